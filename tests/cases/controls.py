"""The ioctl, fcntl and prctl requests that ordinary programs make, and calls about oneself."""
import ctypes
import fcntl
import os
import resource
import select
import signal
import struct
import termios
import time

from probe import (attempt, buffer, case, eventually, fork, in_child, mode, outcome, read, run, show, syscall, wait,
                   wait_until_blocked)

PR_SET_PDEATHSIG, PR_SET_NAME, PR_GET_NAME, PR_SET_CHILD_SUBREAPER = 1, 15, 16, 36


@case("mkdir d; echo text >f")
def on_each_kind_of_descriptor():
    fds = {path: os.open(path, os.O_RDONLY) for path in ("f", "d", "/dev/null")} | {"pipe": os.pipe()[0]}
    for name, fd in fds.items():
        for label, call in dict(
            terminal=lambda: fcntl.ioctl(fd, termios.TIOCGWINSZ, bytes(8)),
            nonblocking=lambda: (fcntl.ioctl(fd, termios.FIONBIO, struct.pack("i", 1)), os.get_blocking(fd)),
            inheritable=lambda: (fcntl.ioctl(fd, termios.FIONCLEX), os.get_inheritable(fd)),
            duplicate=lambda: mode(fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 50)),
            access=lambda: fcntl.fcntl(fd, fcntl.F_GETFL) & (os.O_ACCMODE | os.O_APPEND),
            pipe_size=lambda: fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, 8192),
            advise=lambda: os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_SEQUENTIAL),
            sync=lambda: os.fdatasync(fd),
            truncate=lambda: os.ftruncate(fd, 0),
            enter=lambda: os.fchdir(fd),
            ready=lambda: bool(select.select([fd], [], [], 0)[0]),
            unknown=lambda: fcntl.fcntl(fd, 9999),
        ).items():
            attempt(f"{label} on {name}", call)
    show("unread bytes", fcntl.ioctl(fds["f"], termios.FIONREAD, bytes(4)))


@case()
def sealed_memory_files():
    fd = os.memfd_create("name", os.MFD_ALLOW_SEALING)
    os.write(fd, b"text")
    os.fchmod(fd, 0o600)
    fcntl.fcntl(fd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_WRITE | fcntl.F_SEAL_SHRINK)
    link = f"/proc/self/fd/{fd}"
    show("sealed", (fcntl.fcntl(fd, fcntl.F_GET_SEALS), outcome(os.write, fd, b"x"), outcome(os.truncate, link, 0)))
    show("by name", (os.readlink(link), read(link), mode(link), os.stat(link).st_size))


@case()
def signal_driven_input():
    reader, writer = os.pipe()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
    fcntl.fcntl(reader, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(reader, fcntl.F_SETFL, os.O_ASYNC)
    os.write(writer, b"x")
    show("owner, signal", (fcntl.fcntl(reader, fcntl.F_GETOWN) == os.getpid(),
                           signal.sigtimedwait([signal.SIGIO], 20).si_signo))


@case()
def a_subreaper_adopts_and_a_death_signal_arrives():
    def grandchild(writer):
        syscall("prctl", PR_SET_PDEATHSIG, signal.SIGUSR1)
        os.write(writer, b"x")
        time.sleep(20)

    syscall("prctl", PR_SET_CHILD_SUBREAPER, 1)
    reader, writer = os.pipe()
    in_child(lambda: (fork(grandchild, writer), os.read(reader, 1)))
    show("the orphan", os.waitstatus_to_exitcode(os.wait()[1]))
    attempt("no one else", os.wait)


@case()
def own_name_and_ids():
    name = buffer(16)
    syscall("prctl", PR_SET_NAME, "a) name (that is long")
    syscall("prctl", PR_GET_NAME, name)
    show("name", (name.value, read("/proc/self/stat").split(None, 1)[1][:19]))
    uid, gid = os.getuid(), os.getgid()
    show("ids", (os.getresuid(), os.getresgid(), os.getgroups(), os.uname()[:]))
    show("setting them again", (outcome(os.setuid, uid), outcome(os.setgid, gid), outcome(os.setresuid, -1, uid, -1)))
    run("id")


@case("echo text >f")
def file_size_limit():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    attempt("write", os.pwrite, os.open("f", os.O_WRONLY), b"x", 1000)
    attempt("ftruncate", os.ftruncate, os.open("f", os.O_WRONLY), 1001)
    attempt("truncate", os.truncate, "f", 1001)
    show("size", os.path.getsize("f"))


@case()
def an_ignored_signal_never_shortens_a_write():
    reader, writer = os.pipe()
    child = fork(lambda: show("written", os.write(writer, bytes(200_000))))
    os.close(writer)
    eventually(lambda: select.select([reader], [], [], 0)[0])
    wait_until_blocked(child)
    os.kill(child, signal.SIGWINCH)
    wait_until_blocked(child)
    total = sum(map(len, iter(lambda: os.read(reader, 1 << 16), b"")))
    show("status, read", (wait(child), total))


@case()
def deep_stacks_and_big_heaps():
    resource.setrlimit(resource.RLIMIT_STACK, (64 << 20, resource.getrlimit(resource.RLIMIT_STACK)[1]))
    show("recursion", run("python3", "-Sc", "import sys; sys.setrecursionlimit(10**6); "
                                            "down = lambda n: n and sum(map(down, [n - 1])); down(50_000)"))
    sbrk = ctypes.CDLL(None).sbrk
    sbrk.restype = ctypes.c_long
    show("the break can grow", sbrk(256 << 20) != -1)
