"""File locks exclude each other, wait without stalling others, and hold across a copy-up."""
import fcntl
import os
import signal
import struct

from probe import (append, attempt, case, checked, fork, in_child, libc, open_and_close, read, show, wait,
                   wait_until_blocked)

FILES = "mkdir d; echo text >f; echo text >g"
TRY = fcntl.LOCK_EX | fcntl.LOCK_NB


def region(kind, start=0, length=0):
    return struct.pack("hhqqi4x", kind, os.SEEK_SET, start, length, 0)


def try_flock(label, path, open_flags=os.O_RDONLY):
    in_child(lambda: attempt(label, fcntl.flock, os.open(path, open_flags), TRY))


def try_lockf(label, path, *where):
    in_child(lambda: attempt(label, fcntl.lockf, os.open(path, os.O_RDWR), TRY, *where))


@case(FILES)
def whole_files():
    for path, open_flags in ("f", os.O_RDWR), ("g", os.O_RDONLY), ("d", os.O_RDONLY):
        fd = os.open(path, open_flags)
        fcntl.flock(fd, fcntl.LOCK_EX)
        try_flock(f"{path} held", path)
        copy = os.dup(fd)
        os.close(fd)
        try_flock(f"{path} held by a duplicate", path)
        os.close(copy)
        try_flock(f"{path} closed", path)


@case(FILES)
def regions():
    fd = os.open("f", os.O_RDWR)
    fcntl.lockf(fd, fcntl.LOCK_EX, 10, 5)
    os.stat("f")
    os.chmod("f", 0o600)
    os.rename("f", "moved")
    try_lockf("inside", "moved", 1, 14)
    try_lockf("beside", "moved", 5, 0)

    def ask():
        *lock, pid = struct.unpack("hhqqi4x", fcntl.fcntl(fd, fcntl.F_GETLK, region(fcntl.F_WRLCK)))
        show("the holder", (lock, pid == os.getppid()))

    in_child(ask)
    os.close(os.open("moved", os.O_RDONLY))
    try_lockf("any close releases", "moved")
    fcntl.fcntl(fd, fcntl.F_OFD_SETLK, region(fcntl.F_WRLCK))
    os.close(os.open("moved", os.O_RDONLY))
    try_lockf("but not an open file's own lock", "moved")
    attempt("a write lock needs a writable descriptor", fcntl.lockf, os.open("g", os.O_RDONLY), TRY)


@case(FILES)
def across_the_first_write():
    whole, part = os.open("f", os.O_RDONLY), os.open("g", os.O_RDONLY)
    fcntl.flock(whole, fcntl.LOCK_SH)
    fcntl.lockf(part, fcntl.LOCK_SH)
    append("f", "changed")
    try_flock("flock", "f", os.O_RDWR)
    try_lockf("lockf", "g")
    os.close(whole)
    os.close(part)
    try_flock("flock after closing", "f", os.O_RDWR)
    try_lockf("lockf after closing", "g")


@case(FILES)
def waiting():
    for lock in fcntl.flock, fcntl.lockf:
        fd = os.open("f", os.O_RDWR)
        lock(fd, fcntl.LOCK_EX)
        waiter = fork(lambda: attempt("got it", lock, os.open("f", os.O_RDWR), fcntl.LOCK_EX))
        wait_until_blocked(waiter)
        show("others go on", read("g"))
        lock(fd, fcntl.LOCK_UN)
        show("waiter", wait(waiter))
    fcntl.flock(fd, fcntl.LOCK_EX)
    signal.signal(signal.SIGALRM, lambda *_: None)
    other = os.open("f", os.O_RDWR)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    attempt("a signal ends the wait", lambda: checked(libc.flock(other, fcntl.LOCK_EX)))
    signal.setitimer(signal.ITIMER_REAL, 0)


@case(FILES)
def who_gets_a_lease():
    def lease(label, fd, kind):
        attempt(label, fcntl.fcntl, fd, fcntl.F_SETLEASE, kind)
        attempt("it has", fcntl.fcntl, fd, fcntl.F_GETLEASE)

    reader, _ = os.open("f", os.O_RDONLY), os.open("f", os.O_PATH)
    for kind in fcntl.F_UNLCK, fcntl.F_WRLCK, fcntl.F_RDLCK, 77:
        lease(f"alone, {kind}", reader, kind)
    second = os.open("f", os.O_RDONLY)
    lease("two to read", second, fcntl.F_RDLCK)
    lease("one of two to write", second, fcntl.F_WRLCK)
    os.close(second)
    lease("opened again", os.open("f", os.O_RDONLY), fcntl.F_UNLCK)
    lease("given up", reader, fcntl.F_UNLCK)
    writer = os.open("f", os.O_WRONLY)
    lease("beside a writer", reader, fcntl.F_RDLCK)
    lease("the writer itself", writer, fcntl.F_RDLCK)
    for other in os.pipe()[0], os.open("g", os.O_PATH), 999:
        lease("no file", other, fcntl.F_RDLCK)


@case(FILES)
def breaking_a_lease():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO, signal.SIGUSR1])
    fd = os.open("f", os.O_RDONLY)
    fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_WRLCK)
    for number, lower, use in [(signal.SIGIO, fcntl.F_RDLCK, lambda: show("read", read("f"))),
                               (signal.SIGUSR1, fcntl.F_UNLCK, lambda: os.truncate("f", 2))]:
        fcntl.fcntl(fd, fcntl.F_SETSIG, 0 if number == signal.SIGIO else number)
        child = fork(use)
        show("told", bool(signal.sigtimedwait([number], 20)))
        wait_until_blocked(child)
        show("meanwhile", (fcntl.fcntl(fd, fcntl.F_GETLEASE), os.waitpid(child, os.WNOHANG), os.pread(fd, 9, 0)))
        fcntl.fcntl(fd, fcntl.F_SETLEASE, lower)
        show("it went on", (wait(child), read("f")))
    fd = os.open("g", os.O_RDWR)
    os.link("g", "twin")
    fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_WRLCK)
    attempt("without waiting", open_and_close, "twin", os.O_WRONLY | os.O_TRUNC | os.O_NONBLOCK)
    os.close(fd)
    attempt("after the close", read, "twin")
