"""System V IPC. Natively these are the host's objects, so each case touches only its own, and removes them."""
import contextlib
import ctypes
import mmap
import os
import signal
import struct
import threading
import time

from probe import (attempt, buffer, case, checked, eventually, fork, in_child, libc, outcome, show, wait,
                   wait_until_blocked)

CREAT, EXCL, NOWAIT, UNDO = 0o1000, 0o2000, 0o4000, 0x1000
RMID, SET, STAT = 0, 1, 2
GETPID, GETVAL, GETALL, GETNCNT, GETZCNT, SETVAL, SETALL = range(11, 18)
RDONLY, RND, REMAP = NOERROR, EXCEPT, COPY = 0o10000, 0o20000, 0o40000
PAGE = 4096
libc.shmat.restype = ctypes.c_long


def call(name, *arguments):
    return checked(getattr(libc, name)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)))


def control(kind, name, command, data=None):
    return call(kind + "ctl", name, *([0] if kind == "sem" else []), command, data)


@contextlib.contextmanager
def made(kind, *size, key=0, mode=0o600):
    name = call(kind + "get", key, *size, CREAT | EXCL | mode)
    try:
        yield name
    finally:
        outcome(control, kind, name, RMID)


def status(kind, name, layout):
    data = buffer(128)
    control(kind, name, STAT, data)
    return struct.unpack_from(layout, data)


def attached(segment):
    return status("shm", segment, "88xQ")[0]


def operate(name, *operations, timeout=None):
    packed = b"".join(struct.pack("Hhh", *(*operation, 0)[:3]) for operation in operations)
    return call("semtimedop", name, packed, len(operations), timeout and struct.pack("qq", *timeout))


def values(name, count):
    return [call("semctl", name, number, GETVAL) for number in range(count)]


def blocked(name, count, command, function, *arguments):
    """Forks a child, and returns once it is waiter number `count` on semaphore 0."""
    child = fork(function, *arguments)
    assert eventually(lambda: call("semctl", name, 0, command) == count)
    return child


def send(name, kind, text, flags=0):
    return call("msgsnd", name, struct.pack("q", kind) + text, len(text), flags)


def receive(name, kind=0, flags=NOWAIT, size=8192):
    data = buffer(8 + size)
    length = call("msgrcv", name, data, size, kind, flags)
    return struct.unpack_from("q", data)[0], data.raw[8:8 + length]


@case()
def keys_and_permissions():
    for kind, size in ("shm", [100]), ("sem", [2]), ("msg", []):
        key, get = int.from_bytes(os.urandom(3), "big") | 0x5a000000, kind + "get"
        with made(kind, *size, key=key, mode=0o400) as name:
            show(f"{kind} found again", call(get, key, *size, CREAT) == name)
            attempt("exclusive", call, get, key, *size, CREAT | EXCL)
            attempt("for writing", lambda: call(get, key, *size, 0o200) == name)
            if size:
                attempt("larger", call, get, key, 200, 0)
                attempt("empty", call, get, 0, 0, 0o600)
            show("owner and mode", status(kind, name, "iIIIII") == (key, *[os.geteuid(), os.getegid()] * 2, 0o400))
            data = buffer(128)
            control(kind, name, STAT, data)
            struct.pack_into("I", data, 20, 0o7040)
            attempt("chmod", control, kind, name, SET, data)
            attempt("new mode", status, kind, name, "20xI")
            attempt("bad address", control, kind, name, SET, 8)
            attempt("bad command", control, kind, name, 99, data)
        attempt("the key is free", call, get, key, *size, 0)
        attempt("the id is stale", control, kind, name, STAT, data)
        attempt("negative id", control, kind, -1, STAT, data)


@case(in_container=True)
def attachments_follow_fork_exec_and_exit():
    with made("shm", PAGE + 1) as segment:
        address = call("shmat", segment, 0, 0)
        show("attached", attached(segment))
        child = fork(signal.pause)
        show("after fork", attached(segment))
        os.kill(child, signal.SIGKILL)
        wait(child)
        show("after a kill", attached(segment))
        reader, writer = os.pipe()
        child = fork(lambda: (os.dup2(writer, 1), os.execv("/bin/sh", ["sh", "-c", "echo; exec sleep 60"])))
        os.read(reader, 1)
        show("after exec", attached(segment))
        os.kill(child, signal.SIGKILL)
        wait(child)
        control("shm", segment, RMID)
        show("removed", [oct(field) for field in status("shm", segment, "i16xI")])
        second = call("shmat", segment, 0, RDONLY)
        ctypes.memmove(address + PAGE, b"text", 4)
        show("attached once more", (attached(segment), ctypes.string_at(second + PAGE, 4)))
        attempt("made writable", call, "mprotect", second, PAGE, mmap.PROT_WRITE)
        call("munmap", second, 2 * PAGE)
        call("mprotect", address, PAGE, mmap.PROT_READ)
        show("in two pieces", attached(segment))
        attempt("detach in the middle", call, "shmdt", address + PAGE)
        attempt("detach", call, "shmdt", address)
        attempt("again", call, "shmdt", address)
        attempt("gone", attached, segment)


@case()
def attaching_at_an_address():
    with made("shm", PAGE) as segment:
        before = os.listdir("/proc/self/fd")
        address = call("shmat", segment, 0, 0)
        attempt("taken", call, "shmat", segment, address, 0)
        attempt("unaligned", call, "shmat", segment, address + 1, REMAP)
        attempt("replacing nothing", call, "shmat", segment, 0, REMAP)
        show("rounded and replaced", (call("shmat", segment, address + 1, RND | REMAP) - address, attached(segment)))
        call("shmdt", address)
        show("free again", call("shmat", segment, address, 0) - address)
        show("users", status("shm", segment, "80xii") == (os.getpid(),) * 2)
        show("no descriptor is left", os.listdir("/proc/self/fd") == before)


@case()
def semaphore_operations_are_atomic():
    with made("sem", 3) as name:
        control("sem", name, SETALL, struct.pack("3H", 1, 0, 32767))
        for operations in ([(0, -1), (1, -1, NOWAIT)], [(0, 0, NOWAIT)], [(0, 1), (2, 1)], [(3, 1)], [],
                           [(1, 0)] * 501, [(1, 2), (1, -1), (0, -1), (0, 0)]):
            show(operations[:4], (outcome(operate, name, *operations), values(name, 3)))
        attempt("value too large", call, "semctl", name, 0, SETVAL, 32768)
        attempt("values too large", control, "sem", name, SETALL, struct.pack("3H", 1, 40000, 1))
        attempt("no such semaphore", call, "semctl", name, 3, GETVAL)
        data = buffer(6)
        control("sem", name, GETALL, data)
        show("all", (data.raw, call("semctl", name, 1, GETPID) == os.getpid(), status("sem", name, "80xQ")))


@case()
def semaphore_waiters_take_turns():
    with made("sem", 1) as name:
        children = [blocked(name, n + 1, GETNCNT, operate, name, (0, -1)) for n in range(3)]
        os.kill(children[0], signal.SIGKILL)
        show("killed", (wait(children[0]), call("semctl", name, 0, GETNCNT)))
        operate(name, (0, 1))
        show("handed over at once", (values(name, 1), wait(children[1]), os.waitpid(children[2], os.WNOHANG)))
        call("semctl", name, 0, SETVAL, 2)
        wait(children[2])
        child = blocked(name, 1, GETZCNT, operate, name, (0, 0))
        operate(name, (0, -1))
        operate(name, (0, 1))
        show("a brief zero is seen", wait(child))
        child = blocked(name, 1, GETNCNT, attempt, "removed meanwhile", operate, name, (0, -5))
    wait(child)


@case()
def undoing_at_exit():
    with made("sem", 2) as name:
        def in_thread():
            thread = threading.Thread(target=operate, args=[name, (0, 3, UNDO)])
            thread.start()
            thread.join()
            in_child(lambda: None)
            show("outlives a thread and a child", values(name, 1))

        in_child(in_thread)
        show("undone", values(name, 1))
        in_child(lambda: (operate(name, (0, 2, UNDO), (1, 2, UNDO)), operate(name, (0, -1)),
                          call("semctl", name, 1, SETVAL, 7)))
        show("not below zero, and not once set", values(name, 2))
        holder = fork(lambda: (operate(name, (0, 1, UNDO)), os.execv("/bin/sleep", ["sleep", "60"])))
        eventually(lambda: os.readlink(f"/proc/{holder}/exe").endswith("sleep"))
        waiter = blocked(name, 1, GETZCNT, operate, name, (0, 0))
        os.kill(holder, signal.SIGKILL)
        show("kept across exec, undone by a kill", (wait(holder), wait(waiter)))


@case()
def timeouts_and_signals():
    def timed():
        start = time.monotonic()
        attempt("under ignored signals", operate, name, (0, -1), timeout=(0, 100_000_000))
        show("not early", time.monotonic() - start >= 0.1)

    signal.signal(signal.SIGUSR1, lambda *_: None)
    signal.siginterrupt(signal.SIGUSR1, False)
    with made("sem", 1) as name, made("msg") as mailbox:
        for timeout in (0, 0), (0, 1), (-1, 0), (0, 10**9):
            attempt(timeout, operate, name, (0, -1), timeout=timeout)
        child = fork(timed)
        while not os.waitpid(child, os.WNOHANG)[0]:
            os.kill(child, signal.SIGWINCH)
            time.sleep(0.002)
        child = blocked(name, 1, GETNCNT, attempt, "semop never restarts", operate, name, (0, -1))
        os.kill(child, signal.SIGUSR1)
        show("no waiter is left", (wait(child), call("semctl", name, 0, GETNCNT)))
        child = fork(attempt, "nor does msgrcv", receive, mailbox, 0, 0)
        while not os.waitpid(child, os.WNOHANG)[0]:
            os.kill(child, signal.SIGUSR1)
            time.sleep(0.01)


@case()
def choosing_messages():
    with made("msg") as name:
        for kind, text in (3, b"three"), (1, b""), (2, b"two"), (1, b"one"), (5, b"five"), (4, b"four"):
            send(name, kind, text)
        show("bytes, count and limit", status("msg", name, "72xQQQ"))
        for arguments in ([3, NOWAIT, 2], [2, NOWAIT | COPY], [2, COPY], [-2], [3, NOWAIT | EXCEPT], [9], [4],
                          [3, NOERROR, 2], [-2**63], [0], [0]):
            attempt(arguments, receive, name, *arguments)
        attempt("type 0", send, name, 0, b"")
        attempt("too long", send, name, 1, bytes(8193))
        attempt("bad address", call, "msgsnd", name, 8, 1, 0)


@case()
def waiting_for_messages_and_room():
    with made("msg") as name:
        child = fork(attempt, "received", receive, name, 2, 0)
        wait_until_blocked(child)
        send(name, 1, bytes(8192))
        send(name, 2, b"wanted")
        wait(child)
        send(name, 1, bytes(8192))
        attempt("full", send, name, 3, b"x", NOWAIT)
        child = fork(send, name, 3, b"waited")
        wait_until_blocked(child)
        receive(name)
        show("sent", (wait(child), receive(name, 3)))
        child = fork(lambda: show("removed", outcome(receive, name, 9, 0) in ("EIDRM", "EINVAL")))
        wait_until_blocked(child)
    wait(child)


@case()
def a_semaphore_excludes_under_load():
    def count():
        for _ in range(300):
            operate(name, (0, -1, UNDO))
            seen = counter.value
            os.sched_yield()
            counter.value = seen + 1
            operate(name, (0, 1, UNDO))

    with made("sem", 1) as name, made("shm", 8) as segment:
        counter = ctypes.c_long.from_address(call("shmat", segment, 0, 0))
        operate(name, (0, 1))
        show("counted", ([wait(child) for child in [fork(count) for _ in range(4)]], counter.value))


@case()
def semop_itself():
    """glibc's semop() calls semtimedop; musl's does not."""
    with made("sem", 1) as name:
        for change, flags in (2, 0), (-1, 0), (-2, NOWAIT):
            attempt("semop", call, "syscall", 65, name, struct.pack("Hhh", 0, change, flags), 1)
        show("left", values(name, 1))
