"""A process that repeats fstat() or readlink() gets them answered by the loader, and must not notice."""
import ctypes
import mmap
import os
import signal
import struct
import threading

from probe import AT_EMPTY_PATH, append, attempt, buffer, case, checked, in_child, libc, outcome, show, write

FILES = "mkdir d; echo text >f; echo other >g; touch -d @1000 f"
IN_ATTRIB = 4
SYS_FSTAT = 5


def warm_up():
    for _ in range(200):
        fd = os.open("/etc/passwd", os.O_RDONLY)
        os.fstat(fd)
        os.close(fd)
        outcome(os.readlink, "/usr")


def describe(fd):
    status = os.fstat(fd)
    return oct(status.st_mode), status.st_nlink, status.st_size, status.st_mtime == 1000


@case(FILES)
def fstat_follows_each_change():
    warm_up()
    changes = dict(chmod=lambda: os.chmod("f", 0o600), link=lambda: os.link("f", "h"),
                   write=lambda: append("f", "more"), utime=lambda: os.utime("f", (1000, 1000)),
                   truncate=lambda: os.truncate("f", 2), unlink=lambda: os.unlink("h"),
                   replace=lambda: os.rename("g", "f"))
    for name, change in changes.items():
        fd = os.open("f", os.O_RDWR)
        before = describe(fd)
        change()
        show(name, (before, describe(fd)))


@case(FILES)
def fstat_follows_another_process():
    warm_up()
    for mode in range(0o600, 0o640):
        fd = os.open("f", os.O_RDONLY)
        in_child(os.chmod, "f", mode)
        show(oct(mode), describe(fd))
        os.close(fd)


@case(FILES)
def fstat_follows_an_event():
    warm_up()
    events, (asked, ask), modes, stale = checked(libc.inotify_init()), os.pipe(), [0o600, 0o640] * 500, 0
    checked(libc.inotify_add_watch(events, b"f", IN_ATTRIB))
    if not os.fork():
        for mode in modes:
            os.read(asked, 1)
            os.chmod("f", mode)
        os._exit(0)
    for mode in modes:
        fd = os.open("f", os.O_RDONLY)
        os.write(ask, b".")
        os.read(events, 256)
        stale += os.fstat(fd).st_mode & 0o777 != mode
        os.close(fd)
    os.wait()
    show("stale", stale)


@case(FILES)
def fstat_with_the_loaders_mark_left_in_spare_registers():
    """A signal handler starts with those of the code that it interrupts."""
    status, mark = buffer(256), ctypes.c_uint64(0x756b726e756b726e)
    os.chmod("f", 0o640)
    fd = os.open("f", os.O_RDONLY)
    checked(libc.syscall(SYS_FSTAT, fd, status, mark, mark, mark, mark))
    show("same file", struct.unpack_from("QQ", status) == (os.stat("f").st_dev, os.stat("f").st_ino))


@case(FILES)
def the_call_that_brings_the_patch_runs_once():
    # mov %ecx, %r10d; mov $262, %eax; syscall; cmp $-4095, %rax; jae; ret
    code = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    code.write(bytes.fromhex("4189ca b806010000 0f05 483d01f0ffff 7300 c3"))
    fstatat = ctypes.CFUNCTYPE(ctypes.c_long)(ctypes.addressof(ctypes.c_char.from_buffer(code)))
    fd = os.open("f", os.O_RDONLY)
    # Each call overwrites its own path, with the mode.
    show("results", {fstatat(fd, ctypes.byref(room, 24), room, AT_EMPTY_PATH) for room in map(buffer, [256] * 100)})


@case(FILES)
def fstat_agrees_with_stat():
    warm_up()
    os.mkdir("new")
    write("new/file", "text")
    for path in "f", "d", "new", "new/file", "/usr", "/dev/null", "/proc/self", "/tmp":
        for flags in os.O_RDONLY, os.O_PATH:
            show(path, os.fstat(os.open(path, flags))[:7] == os.stat(path)[:7])
    show("pipe", oct(os.fstat(os.pipe()[0]).st_mode))


@case()
def bad_pointers():
    warm_up()
    pages = mmap.mmap(-1, 8192)
    start = ctypes.addressof(ctypes.c_char.from_buffer(pages))
    pages[4092:4096] = b"/usr"
    checked(libc.mprotect(ctypes.c_void_p(start + 4096), 4096, 0))
    nowhere, unended, room = ctypes.c_void_p(8), ctypes.c_void_p(start + 4092), buffer(256)
    fd = os.open("/etc/passwd", os.O_RDONLY)
    for label, function, *arguments in [
            ("status", libc.fstat, fd, nowhere), ("half a status", libc.fstat, fd, unended),
            ("descriptor", libc.fstat, 999, room), ("empty path", libc.fstatat, fd, nowhere, room, AT_EMPTY_PATH),
            ("a name", libc.fstatat, fd, b"x", room, AT_EMPTY_PATH),
            ("path in the status", libc.fstatat, os.pipe()[0], ctypes.byref(room, 24), room, AT_EMPTY_PATH),
            ("link", libc.readlink, nowhere, room, 9), ("unended link", libc.readlink, unended, room, 9)]:
        attempt(label, lambda: checked(function(*arguments)))


@case()
def only_directories_are_no_links():
    warm_up()
    for path in "/usr", "/usr/", "/us", "/usr/bin", "/usr/bin/sh", "/usr/nothing", "usr", "":
        show(path, {outcome(os.readlink, path) for _ in range(3)})


@case()
def in_threads_and_under_signals():
    warm_up()
    seen = set()

    def look():
        for _ in range(1000):
            fd = os.open("/etc/passwd", os.O_RDONLY)
            seen.add((os.fstat(fd) == os.stat("/etc/passwd"), outcome(os.readlink, "/usr")))
            os.close(fd)

    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
    threads = [threading.Thread(target=look) for _ in range(3)]
    for step in threading.Thread.start, threading.Thread.join:
        [*map(step, threads)]
    signal.setitimer(signal.ITIMER_REAL, 0)
    show("seen", seen)


@case()
def under_a_filter_of_its_own():
    def confined():
        warm_up()
        # Loads the call's number; rt_sigprocmask kills, readlink gets EDOM, the rest pass.
        steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 14), (6, 0, 0, 0x80000000), (0x15, 0, 1, 89), (6, 0, 0, 0x50021),
                 (6, 0, 0, 0x7fff0000)]
        program = buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        checked(libc.prctl(38, 1, 0, 0, 0))
        checked(libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(program)), 0, 0))
        attempt("readlink", os.readlink, "/usr")

    show("status", in_child(confined))
