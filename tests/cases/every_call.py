"""Uses each call that the other cases leave out, so that the compatibility matrix has a test for every one.

A call that this kernel or CPU lacks must fail as it does natively.
"""
import ctypes
import mmap
import os
import select
import signal
import socket
import struct
import threading
import time

from probe import (AT_FDCWD, SYSCALLS, attempt, buffer, case, fork, in_child, libc, mode, outcome,
                   read, show, syscall, wait)

SYSCALLS.update(
    poll=7, lseek=8, mmap=9, munmap=11, pread64=17, pwrite64=18, readv=19, writev=20, pipe=22, select=23,
    sched_yield=24, mremap=25, msync=26, mincore=27, madvise=28, dup=32, dup2=33, pause=34, nanosleep=35, getitimer=36,
    alarm=37, setitimer=38, sendfile=40, accept=43, fork=57, vfork=58, exit=60, uname=63, fsync=74, fdatasync=75,
    ftruncate=77, gettimeofday=96, getrlimit=97, getrusage=98, sysinfo=99, times=100, getuid=102, getgid=104,
    setuid=105, setgid=106, geteuid=107, getegid=108, getpgrp=111, setreuid=113, setregid=114, getgroups=115,
    setgroups=116, setresuid=117, getresuid=118, setresgid=119, getresgid=120, setfsuid=122, setfsgid=123, capget=125,
    capset=126, rt_sigpending=127, rt_sigtimedwait=128, rt_sigqueueinfo=129, rt_sigsuspend=130, sigaltstack=131,
    personality=135, getpriority=140, setpriority=141, sched_setparam=142, sched_getparam=143, sched_setscheduler=144,
    sched_getscheduler=145, sched_get_priority_max=146, sched_get_priority_min=147, sched_rr_get_interval=148,
    mlock=149, munlock=150, mlockall=151, munlockall=152, setrlimit=160, sync=162, gettid=186, readahead=187,
    lsetxattr=189, fsetxattr=190, lgetxattr=192, fgetxattr=193, llistxattr=195, flistxattr=196, lremovexattr=198,
    fremovexattr=199, tkill=200, time=201, futex=202, epoll_create=213, restart_syscall=219, fadvise64=221,
    timer_create=222, timer_settime=223, timer_gettime=224, timer_getoverrun=225, timer_delete=226, clock_gettime=228,
    clock_getres=229, clock_nanosleep=230, exit_group=231, epoll_ctl=233, ioprio_set=251, ioprio_get=252,
    inotify_init=253, inotify_add_watch=254, inotify_rm_watch=255, pselect6=270, ppoll=271, unshare=272,
    get_robust_list=274, splice=275, tee=276, sync_file_range=277, epoll_pwait=281, signalfd=282, timerfd_create=283,
    eventfd=284, fallocate=285, timerfd_settime=286, timerfd_gettime=287, signalfd4=289, eventfd2=290,
    epoll_create1=291, dup3=292, pipe2=293, preadv=295, pwritev=296, rt_tgsigqueueinfo=297, recvmmsg=299, syncfs=306,
    sendmmsg=307, getcpu=309, process_vm_readv=310, process_vm_writev=311, sched_setattr=314, sched_getattr=315,
    seccomp=317, getrandom=318, memfd_create=319, membarrier=324, mlock2=325, copy_file_range=326, preadv2=327,
    pwritev2=328, pkey_mprotect=329, pkey_alloc=330, pkey_free=331, close_range=436, epoll_pwait2=441, futex_waitv=449,
    map_shadow_stack=453, futex_wake=454, futex_wait=455, futex_requeue=456, mseal=462)

PAGE = mmap.PAGESIZE
NOW, SOON = struct.pack("2q", 0, 0), struct.pack("2q", 0, 1000)
ONCE_SOON, ONCE_IN_AN_HOUR = NOW + SOON, NOW + struct.pack("2q", 3600, 0)
USR1 = struct.pack("Q", 1 << signal.SIGUSR1 - 1)


def call(name, *arguments):
    attempt(name, syscall, name, *arguments)


def fill(name, layout, *arguments):
    """Shows the result, and what the call wrote where `...` stands."""
    out = buffer(512)
    result = outcome(syscall, name, *(out if value is ... else value for value in arguments))
    show(name, (result, struct.unpack_from(layout, out)))


def vector(data):
    return struct.pack("2Q", ctypes.addressof(data), len(data))


def pages(count, fd=-1):
    flags = mmap.MAP_SHARED if fd >= 0 else mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    return syscall("mmap", 0, count * PAGE, mmap.PROT_READ | mmap.PROT_WRITE, flags, fd, 0)


@case("printf 0123456789 >f", files=["host"])
def moving_bytes():
    fd, copy = os.open("f", os.O_RDWR), os.open("copy", os.O_RDWR | os.O_CREAT)
    letters, got = buffer(b"ab", 2), buffer(4)
    call("pwrite64", fd, "x", 1, 9)
    fill("pread64", "3s", fd, ..., 3, 7)
    for writing, reading in ("writev", "readv"), ("pwritev", "preadv"), ("pwritev2", "preadv2"):
        call(writing, fd, vector(letters), 1, 4, 0, 0)
        show(reading, (syscall(reading, fd, vector(got), 1, 3, 0, 0), got.raw))
    call("lseek", fd, 0, os.SEEK_SET)
    call("sendfile", copy, fd, 0, 3)
    call("copy_file_range", fd, 0, copy, 0, 3, 0)
    first, second = (ctypes.c_int * 2)(), (ctypes.c_int * 2)()
    call("pipe", first)
    call("pipe2", second, os.O_NONBLOCK)
    os.write(first[1], letters)
    call("tee", first[0], second[1], 2, 0)
    call("splice", second[0], 0, copy, 0, 2, 0)
    call("fallocate", copy, 0, 0, 12)
    call("ftruncate", copy, 10)
    call("readahead", fd, 0, 10)
    call("fadvise64", fd, 0, 0, os.POSIX_FADV_WILLNEED)
    call("sync_file_range", fd, 0, 0, 2)
    call("fsync", fd)
    call("fdatasync", fd)
    call("syncfs", first[0])
    show("left", (read("f"), read("copy")))
    call("dup", fd)
    call("dup2", fd, 40)
    call("dup3", fd, 41, os.O_CLOEXEC)
    call("close_range", 40, 40, 0)
    show("still open", [outcome(os.get_inheritable, number) for number in (40, 41)])


@case("printf 0123456789 >f", files=["host"], in_container=True)
def splicing_moves_the_position():
    source, copy = os.open("f", os.O_RDONLY), os.open("copy", os.O_RDWR | os.O_CREAT)
    reader, writer = os.pipe2(os.O_NONBLOCK)
    for name, *arguments in [
            ("sendfile", writer, source, 0, 3), ("splice", source, 0, writer, 0, 4, 0),
            ("splice", reader, 0, copy, 0, 5, 0), ("sendfile", copy, source, 0, 9), ("sendfile", copy, source, 0, 9),
            ("splice", reader, 0, copy, 0, 9, 0), ("splice", reader, 0, copy, 0, 9, 0),
            ("splice", source, 0, copy, 0, 1, 0), ("sendfile", copy, reader, 0, 1), ("sendfile", copy, 99, 0, 1),
            ("splice", reader, 0, 99, 0, 1, 0), ("sendfile", source, copy, 0, 1)]:
        call(name, *arguments)
        show("positions", [os.lseek(fd, 0, os.SEEK_CUR) for fd in (source, copy)])
    show("copied", read("copy"))
    second, data = os.pipe2(os.O_NONBLOCK), bytes(range(250)) * 40
    os.write(writer, data)
    for size in 1, 4100, 99999, 1:
        call("splice", reader, 0, second[1], 0, size, 2)
    show("from pipe to pipe", os.read(second[0], 99999) == data)


@case("echo text >f; ln -s f link", files=["host"])
def syncing_and_attributes():
    fd = os.open("f", os.O_RDONLY)
    for setter, getter, lister, remover, file in [("lsetxattr", "lgetxattr", "llistxattr", "lremovexattr", "link"),
                                                  ("lsetxattr", "lgetxattr", "llistxattr", "lremovexattr", "f"),
                                                  ("fsetxattr", "fgetxattr", "flistxattr", "fremovexattr", fd)]:
        call(setter, file, "user.a", "value", 5, 0)
        fill(getter, "5s", file, "user.a", ..., 9)
        names = buffer(512)
        syscall(lister, file, names, 512)
        show(lister, b"user.a" in names.raw)
        call(remover, file, "user.a")
        call(getter, file, "user.a", 0, 0)
    fill("fstat", "24xI20xq", fd, ...)
    call("fchmodat", AT_FDCWD, "f", 0o600)
    call("sync")
    show("afterwards", (mode("f"), read("f")))


@case()
def memory():
    start = syscall("mremap", pages(1), PAGE, 2 * PAGE, 1)
    ctypes.memset(start, 1, 1)
    fill("mincore", "B", start, PAGE, ...)
    call("madvise", start, PAGE, mmap.MADV_DONTNEED)
    show("dropped", ctypes.string_at(start, 1))
    call("mlock", start, PAGE)
    call("munlock", start, PAGE)
    call("mlock2", start, PAGE, 1)
    call("mlockall", 2)
    call("munlockall")
    call("membarrier", 16, 0, 0)
    key = outcome(syscall, "pkey_alloc", 0, 0)
    show("pkey_alloc", key)
    call("pkey_mprotect", start, PAGE, mmap.PROT_READ, key if key == 1 else -1)
    call("pkey_free", 1)
    show("a write to it", in_child(ctypes.memset, start, 1, 1))
    call("mseal", start, PAGE, 0)
    call("munmap", start, PAGE)
    attempt("map_shadow_stack", lambda: syscall("map_shadow_stack", 0, PAGE, 0) > 0)
    fd = syscall("memfd_create", "name", 0)
    os.write(fd, b"a" * PAGE + b"b")
    shared = pages(1, fd)
    call("msync", shared, PAGE, 4)
    show("mapped", ctypes.string_at(shared, 1))
    child, got = fork(signal.pause), buffer(1)
    call("process_vm_writev", child, vector(buffer(b"c", 1)), 1, struct.pack("2Q", shared, 1), 1, 0)
    call("process_vm_readv", child, vector(got), 1, struct.pack("2Q", shared, 1), 1, 0)
    os.kill(child, signal.SIGKILL)
    show("from the child", (got.raw, wait(child)))


@case()
def waiting_for_descriptors():
    ready, idle = syscall("eventfd", 5), syscall("eventfd2", 0, os.O_NONBLOCK)
    for name, timeout in ("poll", 0), ("ppoll", buffer(NOW)):
        polled = buffer(struct.pack("ihhihh", ready, select.POLLIN, 0, idle, select.POLLIN, 0))
        show(name, (syscall(name, polled, 2, timeout, 0, 8), polled.raw))
    for name in "select", "pselect6":
        bits = buffer(struct.pack("Q", 1 << ready | 1 << idle))
        show(name, (syscall(name, 64, bits, 0, 0, buffer(NOW), 0), bits.raw))
    for poller in syscall("epoll_create", 1), syscall("epoll_create1", 0):
        call("epoll_ctl", poller, 1, ready, struct.pack("=IQ", select.EPOLLIN, 77))
        fill("epoll_pwait", "=IQ", poller, ..., 1, 0, 0, 8)
        fill("epoll_pwait2", "=IQ", poller, ..., 1, NOW, 0, 8)
    show("counters", (os.eventfd_read(ready), outcome(os.eventfd_read, idle)))
    watcher = syscall("inotify_init")
    call("inotify_rm_watch", watcher, syscall("inotify_add_watch", watcher, ".", 0x100))
    show("its event", os.read(watcher, 99))


@case()
def futexes():
    word = ctypes.c_int(1)
    waiter = struct.pack("2QI4x", 0, ctypes.addressof(word), 2)
    call("futex", ctypes.byref(word), 0, 1, SOON)
    call("futex_waitv", waiter, 1, 0, 0, 0)
    call("futex_wait", ctypes.byref(word), 1, 0xffffffff, 2, SOON, time.CLOCK_MONOTONIC)
    call("futex_wake", ctypes.byref(word), 0xffffffff, 1, 2)
    call("futex_requeue", waiter * 2, 0, 1, 1)
    fill("get_robust_list", "Q", os.getpid(), buffer(8), ...)


@case()
def clocks_and_timers():
    now = buffer(16)
    syscall("gettimeofday", now, 0)
    show("the time", [abs(seconds - time.time()) < 600 for seconds in (syscall("time", 0), *struct.unpack("q8x", now))])
    fill("clock_getres", "2q", time.CLOCK_MONOTONIC, ...)
    call("clock_gettime", ~os.getpid() << 3 | 2, now)
    call("nanosleep", SOON, 0)
    call("clock_nanosleep", time.CLOCK_MONOTONIC, 0, SOON, 0)
    call("alarm", 3600)
    call("setitimer", 0, ONCE_IN_AN_HOUR[16:] * 2, 0)
    fill("getitimer", "2q", 0, ...)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
    timer = ctypes.c_int()
    call("timer_create", time.CLOCK_MONOTONIC, 0, ctypes.byref(timer))
    call("timer_settime", timer, 0, ONCE_SOON, 0)
    show("it fired", signal.sigwaitinfo([signal.SIGALRM]).si_code)
    fill("timer_gettime", "4q", timer, ...)
    call("timer_getoverrun", timer)
    call("timer_delete", timer)
    fd = syscall("timerfd_create", time.CLOCK_MONOTONIC, 0)
    call("timerfd_settime", fd, 0, ONCE_SOON, 0)
    show("it expired", os.read(fd, 8))
    fill("timerfd_gettime", "4q", fd, ...)


@case()
def signals():
    pid, queued = os.getpid(), struct.pack("3i12xi100x", signal.SIGUSR1, 0, -1, 42)
    signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    call("rt_sigqueueinfo", pid, signal.SIGUSR1, queued)
    fill("rt_sigpending", "Q", ..., 8)
    fill("rt_sigtimedwait", "3i12xi", USR1, ..., NOW, 8)
    for name in "signalfd", "signalfd4":
        call("rt_tgsigqueueinfo", pid, pid, signal.SIGUSR1, queued)
        show(name, struct.unpack_from("I40xi", os.read(syscall(name, -1, USR1, 8, 0), 128)))
    call("tkill", pid, signal.SIGUSR1)
    call("rt_sigsuspend", bytes(8), 8)
    call("sigaltstack", struct.pack("3Q", pages(16), 0, 16 * PAGE), 0)
    fill("sigaltstack", "8xi4xQ", 0, ...)
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    result = outcome(syscall, "pause")
    signal.setitimer(signal.ITIMER_REAL, 0)
    show("pause", result)
    call("restart_syscall")


@case()
def identity():
    """Without capabilities, root is refused what any user is."""
    uid, gid, header = os.getuid(), os.getgid(), buffer(struct.pack("2I", 0x20080522, 0))
    call("capset", header, bytes(24))
    fill("capget", "6I", header, ...)
    for own, names in [(uid, ("setuid", "setreuid", "setresuid", "setfsuid")),
                       (gid, ("setgid", "setregid", "setresgid", "setfsgid"))]:
        for name in names:
            show(name, [outcome(syscall, name, wanted, wanted, wanted) for wanted in (own, 4242)])
    call("setgroups", 0, 0)
    fill("getgroups", "4I", 128, ...)
    fill("getresuid", "I", buffer(4), buffer(4), ...)
    fill("getresgid", "I", buffer(4), buffer(4), ...)
    for name in "getuid", "geteuid", "getgid", "getegid":
        call(name)


@case()
def scheduling():
    pid, none = os.getpid(), bytes(4)
    call("sched_setscheduler", pid, os.SCHED_BATCH, none)
    call("sched_getscheduler", pid)
    call("sched_setparam", pid, none)
    fill("sched_getparam", "i", pid, ...)
    call("sched_setattr", pid, struct.pack("2IQi28x", 48, os.SCHED_OTHER, 0, 19), 0)
    fill("sched_getattr", "2IQi", pid, ..., 48, 0)
    call("setpriority", os.PRIO_PROCESS, pid, 19)
    call("getpriority", os.PRIO_PROCESS, pid)
    call("sched_rr_get_interval", pid, buffer(16))
    call("sched_get_priority_max", os.SCHED_FIFO)
    call("sched_get_priority_min", os.SCHED_FIFO)
    call("ioprio_set", 1, pid, 2 << 13 | 7)
    call("ioprio_get", 1, pid)
    os.sched_setaffinity(pid, [max(os.sched_getaffinity(pid))])
    call("sched_yield")
    fill("getcpu", "I", ..., 0, 0)


@case()
def the_process_and_its_machine():
    fill("uname", "65s", ...)
    fill("sysinfo", "32xQ", ...)
    show("times", syscall("times", buffer(32)) > 0)
    call("getrusage", 0, buffer(256))
    call("setrlimit", 7, struct.pack("2Q", 50, 60))
    fill("getrlimit", "2Q", 7, ...)
    call("personality", 0x40000)
    call("personality", 0xffffffff)
    call("unshare", 0x200)
    show("getrandom", len({os.getrandom(16) for _ in range(9)}))
    show("ids", (syscall("gettid") == os.getpid(), syscall("getpgrp") == os.getpgid(0)))
    for name in "fork", "exit":
        child = syscall("fork")
        if not child:
            syscall("exit_group" if name == "fork" else name, 7)
        show(name, os.waitid(os.P_PID, child, os.WEXITED).si_status)
    show("vfork", os.waitstatus_to_exitcode(libc.system(b"/bin/true; exit 3")))
    allow = buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))
    syscall("prctl", 38, 1, 0, 0, 0)
    call("seccomp", 1, 0, struct.pack("HQ", 1, ctypes.addressof(allow)))
    thread = threading.Thread(target=show, args=("a thread", "runs under the filter"))
    thread.start()
    thread.join()


@case()
def the_parent_can_be_watched():
    """Under ukrun the parent is the supervisor. Natively it may be another user's process."""
    parent = os.getppid()
    show("alive", outcome(os.kill, parent, 0) != "ESRCH")
    pidfd = os.pidfd_open(parent)
    show("it has not ended", select.select([pidfd], [], [], 0)[0])
    show("alive by its pidfd", outcome(signal.pidfd_send_signal, pidfd, 0) in (None, "EPERM"))
    for look in os.getpgid, os.getsid, os.sched_getscheduler, os.sched_getparam, os.sched_getaffinity:
        show(look.__name__, look(parent) is not None)
    show("getpriority", os.getpriority(os.PRIO_PROCESS, parent) == os.getpriority(os.PRIO_PROCESS, 0))


@case()
def several_messages_at_once():
    first, second = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
    sent, got = [buffer(text, 3) for text in (b"one", b"two")], [buffer(3), buffer(3)]
    for name, end, contents in ("sendmmsg", first, sent), ("recvmmsg", second, got):
        vectors = [buffer(vector(content)) for content in contents]
        headers = b"".join(struct.pack("16x2Q32x", ctypes.addressof(one), 1) for one in vectors)
        call(name, end.fileno(), buffer(headers), 2, 0, 0)
    show("received", [content.raw for content in got])
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        os.write(syscall("accept", server.fileno(), 0, 0), b"accepted")
        show("accept", client.recv(8))
