"""openat2, statx, renameat2, O_PATH and O_TMPFILE."""
import os
import struct

from probe import (AT_EACCESS, AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW,
                   RENAME_EXCHANGE, RENAME_NOREPLACE, append, attempt, buffer, case, flags, listing, mode,
                   outcome, read, show, syscall, tree, write)

TREE = """
mkdir -p d/sub e; printf outer >f; printf second >g; printf inner >d/f; : >e/child
ln -s f d/near; ln -s /f d/absolute; ln -s ../f d/up; ln -s /made d/to-made
"""
RESOLVE = dict(PLAIN=0, NO_XDEV=1, NO_MAGICLINKS=2, NO_SYMLINKS=4, BENEATH=8, IN_ROOT=16)


def openat2(start, path, resolve, open_flags=0, permissions=0):
    return syscall("openat2", start, path, struct.pack("3Q", open_flags, permissions, resolve), 24)


@case(TREE)
def resolve_flags():
    start = os.open("d", os.O_PATH)
    for name, resolve in RESOLVE.items():
        for path in "f", "near", "up", "../f", "sub/../f", "sub/../../d/f", "absolute", "/f":
            attempt(f"{name} {path}", lambda: os.read(openat2(start, path, resolve), 9))
        attempt(f"{name} magic link", lambda: os.read(openat2(start, "/proc/self/cwd/f", resolve), 9))
    attempt("the link itself", lambda: mode(openat2(start, "near", 4, flags("PATH NOFOLLOW"))))
    attempt("create in the root", lambda: mode(openat2(start, "to-made", 16, flags("CREAT WRONLY"), 0o666)))
    show("left", tree())


@case(TREE, files=["host"])
def open_how_is_strict():
    for how in [(1 << 40, 0, 0), (0, 0o644, 0), (os.O_CREAT, 0o10000, 0), (0, 0, 1 << 20), (0, 0, 24),
                (flags("PATH RDWR"), 0, 0)]:
        attempt(str(how), syscall, "openat2", AT_FDCWD, "f", struct.pack("3Q", *how), 24)
    for label, how in ("short", bytes(16)), ("zero tail", bytes(32)), ("set tail", bytes(31) + b"\1"):
        attempt(label, lambda: os.close(syscall("openat2", AT_FDCWD, "f", how, len(how))))
    attempt("huge", syscall, "openat2", AT_FDCWD, "f", bytes(8192), 8192)
    attempt("bad pointer", syscall, "openat2", AT_FDCWD, "f", 1, 24)


def statx(start, path, at_flags=0):
    result = buffer(256)
    syscall("statx", start, path, at_flags, 0x7ff, result)
    mask, links, uid, gid, file_mode, inode, size = struct.unpack_from("I12xIIIH2xQQ", result)
    seconds, nanoseconds = struct.unpack_from("qI", result, 112)
    device = os.makedev(*struct.unpack_from("II", result, 136))
    return mask & 0x7ff, (file_mode, inode, device, links, uid, gid, size), seconds * 10**9 + nanoseconds


@case(TREE)
def statx_agrees_with_stat():
    append("g", "!")
    write("new")
    for path in "f", "g", "new", "d", "d/near", "/dev/null", "/usr/bin":
        status = os.lstat(path)
        expected = (0x7ff, status[:7], status.st_mtime_ns)
        show(path, (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW) == expected,
                    statx(os.open(path, flags("PATH NOFOLLOW")), "", AT_EMPTY_PATH) == expected))
    show("the working directory", statx(AT_FDCWD, "", AT_EMPTY_PATH) == statx(AT_FDCWD, "."))
    show("a pipe", oct(statx(os.pipe()[0], "", AT_EMPTY_PATH)[1][0]))


@case(TREE)
def rename_flags():
    os.link("f", "twin")
    os.unlink("d/up")
    for flag, pairs in [
        (RENAME_NOREPLACE, "f:g f:f f:twin d:e f:d/.. none:g g:d/up d/up:g"),
        (RENAME_EXCHANGE, "f:g g:twin f:none none:f d:d/sub d/sub:d f/:g g:f/ d:e e/sub:f g:d/ g:g"),
    ]:
        for pair in pairs.split():
            old, new = pair.split(":")
            attempt(f"{flag} {pair}", syscall, "renameat2", AT_FDCWD, old, AT_FDCWD, new, flag)
    show("left", [(path, outcome(read, path), os.lstat(path).st_nlink) for path, _ in tree()])


@case(TREE, in_container=True)
def path_descriptors():
    for path in "f", "d", "d/near":
        fd = os.open(path, flags("PATH NOFOLLOW"))
        for name, call in dict(
            fstat=lambda: mode(fd),
            statfs=lambda: os.statvfs(fd).f_namemax,
            read=lambda: os.read(fd, 1),
            write=lambda: os.write(fd, b"x"),
            getdents=lambda: syscall("getdents64", fd, buffer(999), 999),
            fchmod=lambda: os.fchmod(fd, 0o700),
            fchown=lambda: os.fchown(fd, -1, -1),
            futimens=lambda: os.utime(fd),
            fgetxattr=lambda: os.getxattr(fd, "user.a"),
            readlinkat=lambda: os.readlink("", dir_fd=fd),
            fchownat=lambda: syscall("fchownat", fd, "", -1, -1, AT_EMPTY_PATH),
            faccessat2=lambda: syscall("faccessat2", fd, "", os.W_OK, AT_EMPTY_PATH | AT_EACCESS),
            proc_link=lambda: os.readlink(f"/proc/self/fd/{fd}"),
            reopen=lambda: read(f"/proc/self/fd/{fd}"),
        ).items():
            attempt(f"{name} on {path}", call)
    fd = os.open("g", os.O_PATH)
    os.chmod(f"/proc/self/fd/{fd}", 0o600)
    append(f"/proc/self/fd/{fd}", " more")
    show("changed through /proc", (mode("g"), mode(fd), read("g")))
    os.fchdir(os.open("d", os.O_PATH))
    show("fchdir", listing())


@case(TREE)
def fchmodat2():
    if outcome(syscall, "fchmodat2", AT_FDCWD, "f", 0o600, AT_SYMLINK_NOFOLLOW) == "ENOSYS":
        os.chmod("f", 0o600)  # before Linux 6.6, only the sandbox has the call
    show("changed", mode("f"))
    attempt("libc's lchmod of a link", lambda: outcome(
        syscall, "fchmodat2", AT_FDCWD, "d/near", 0o600, AT_SYMLINK_NOFOLLOW) in ("ENOTSUP", "ENOSYS"))
    show("its target", mode("d/f"))


@case(TREE)
def unnamed_files():
    def give_name(fd, name):
        syscall("linkat", AT_FDCWD, f"/proc/self/fd/{fd}", AT_FDCWD, name, AT_SYMLINK_FOLLOW)

    fd = os.open("e", flags("TMPFILE RDWR"), 0o666)
    os.write(fd, b"unnamed")
    show("at first", (mode(fd), os.fstat(fd).st_nlink, listing("e"), read(f"/proc/self/fd/{fd}")))
    os.fchmod(fd, 0o640)
    attempt("over a name", give_name, fd, "f")
    attempt("to a new name", give_name, fd, "e/named")
    os.write(fd, b" no more")
    show("named", (read("e/named"), mode("e/named"), os.fstat(fd).st_nlink))
    show("one file", os.path.samestat(os.fstat(fd), os.stat("e/named")))
    os.unlink("e/named")
    attempt("once deleted", give_name, fd, "again")
    attempt("with O_EXCL", give_name, os.open(".", flags("TMPFILE RDWR EXCL")), "never")
