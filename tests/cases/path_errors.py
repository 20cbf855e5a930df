"""Every path call, on every awkward path: which errno wins, and what is left behind."""
import ctypes
import os
import stat

from probe import (AT_FDCWD, AT_REMOVEDIR, attempt, buffer, case, flags, listing, open_and_close, outcome,
                   read, show, syscall, tree, write)

TREE = """
mkdir -p d/sub empty; echo text >f; echo inner >d/f
ln -s d ld; ln -s f lf; ln -s nothing dangling; ln -s loop loop; ln -s d/sub lsub; ln -s f/ lslash
"""
LONG = "n" * 256
PATHS = [
    "", ".", "./", "d/.", "d/..", "d/sub/..", "d/sub/./", "f/", "f/.", "f/..", "f/x", "nothing/x",
    "nothing/.", "nothing/../f", "ld/", "ld/.", "lf/", "lslash", "dangling/", "loop/", "loop/x", "lsub/../f",
    LONG, LONG + "/x", "nothing/" + LONG, "f/" + LONG, "new/", "new", "d//./f", "dangling", "loop", "lf",
    "ld", "f", "d/", "d", "empty//",
]


def kind(status):
    return stat.filemode(status.st_mode)[0]


def label(path):
    return ascii(path.replace(LONG, "LONG"))


def survey(**calls):
    for name, call in calls.items():
        for path in PATHS:
            attempt(f"{name} {label(path)}", call, path)
    show("left", tree())


@case(TREE)
def looking():
    survey(stat=lambda path: kind(os.stat(path)),
           lstat=lambda path: kind(os.lstat(path)),
           access=lambda path: syscall("access", path, os.R_OK),
           readlink=os.readlink,
           statfs=lambda path: os.statvfs(path).f_namemax,
           getxattr=lambda path: os.getxattr(path, "user.none"),
           execve=lambda path: os.execv(path, ["name"]))


@case(TREE)
def entering():
    top = os.getcwd()

    def enter(path):
        os.chdir(path)
        place = os.getcwd()
        os.chdir(top)
        return place

    survey(chdir=enter)


@case(TREE)
def opening():
    for names in ("RDONLY", "WRONLY", "DIRECTORY", "NOFOLLOW", "DIRECTORY NOFOLLOW", "PATH", "PATH NOFOLLOW",
                  "PATH DIRECTORY NOFOLLOW", "PATH CREAT WRONLY", "TMPFILE RDWR", "TMPFILE", "TRUNC"):
        survey(**{names: lambda path: open_and_close(path, flags(names))})


@case(TREE)
def creating():
    for names in "CREAT EXCL WRONLY", "CREAT NOFOLLOW", "CREAT RDWR":
        survey(**{names: lambda path: open_and_close(path, flags(names))})


@case(TREE)
def making_names():
    def undone(make, remove=os.unlink):
        return lambda path: (make(path), remove(path))

    survey(mkdir=undone(os.mkdir, os.rmdir),
           mkfifo=undone(os.mkfifo),
           symlink=undone(lambda path: os.symlink("text", path)),
           link_to=undone(lambda path: os.link("f", path)),
           link_from=lambda path: (syscall("link", path, "made"), os.unlink("made")))


@case(TREE)
def changing_attributes():
    survey(chmod=lambda path: os.chmod(path, 0o750),
           chown=lambda path: os.chown(path, -1, os.getgid()),
           lchown=lambda path: os.lchown(path, os.getuid(), -1),
           utime=lambda path: os.utime(path, (1, 2)),
           truncate=lambda path: os.truncate(path, 1),
           setxattr=lambda path: os.setxattr(path, "user.a", b"1"))


@case(TREE)
def removing():
    survey(rmdir=os.rmdir, unlink=os.unlink)


@case(TREE)
def renaming():
    def there_and_back(path):
        os.rename(path, "moved")
        os.rename("moved", path.rstrip("/"))

    def file_onto(path):
        write("source")
        os.rename("source", path)

    def directory_onto(path):
        os.makedirs("folder", exist_ok=True)
        os.rename("folder", path)

    survey(source=there_and_back, directory_onto=directory_onto, file_onto=file_onto)


@case(TREE)
def renaming_a_file_with_a_slash_and_its_directory():
    for old, new in ("d/f/", "d"), ("d", "d/f/"):
        for name, bits in ("plainly", 0), ("exchanging", 2):
            attempt(f"{old} to {new}, {name}", syscall, "renameat2", AT_FDCWD, old, AT_FDCWD, new, bits)


AT_CALLS = {
    "openat": lambda fd, path: os.close(syscall("openat", fd, path, os.O_RDONLY)),
    "newfstatat": lambda fd, path: syscall("newfstatat", fd, path, buffer(256), 0),
    "statx": lambda fd, path: syscall("statx", fd, path, 0, 0x7ff, buffer(256)),
    "faccessat": lambda fd, path: syscall("faccessat", fd, path, os.R_OK),
    "faccessat2": lambda fd, path: syscall("faccessat2", fd, path, os.R_OK, 0),
    "readlinkat": lambda fd, path: syscall("readlinkat", fd, path, buffer(99), 99),
    "fchmodat": lambda fd, path: syscall("fchmodat", fd, path, 0o644),
    "fchownat": lambda fd, path: syscall("fchownat", fd, path, -1, -1, 0),
    "utimensat": lambda fd, path: syscall("utimensat", fd, path, 0, 0),
    "futimesat": lambda fd, path: syscall("futimesat", fd, path, 0),
    "mkdirat": lambda fd, path: syscall("mkdirat", fd, path, 0o755),
    "mknodat": lambda fd, path: syscall("mknodat", fd, path, stat.S_IFIFO | 0o644, 0),
    "symlinkat": lambda fd, path: syscall("symlinkat", "text", fd, path),
    "linkat from": lambda fd, path: syscall("linkat", fd, path, AT_FDCWD, "lf", 0),
    "linkat to": lambda fd, path: syscall("linkat", AT_FDCWD, "f", fd, path, 0),
    "renameat from": lambda fd, path: syscall("renameat", fd, path, AT_FDCWD, "empty"),
    "renameat to": lambda fd, path: syscall("renameat", AT_FDCWD, "empty", fd, path),
    "unlinkat": lambda fd, path: syscall("unlinkat", fd, path, AT_REMOVEDIR),
    "execveat": lambda fd, path: syscall("execveat", fd, path, 0, 0, 0),
}


@case(TREE, in_container=True)
def starting_points():
    starts = {"cwd": AT_FDCWD, "directory": os.open("d", os.O_RDONLY), "O_PATH": os.open("d", os.O_PATH),
              "file": os.open("f", os.O_RDONLY), "link": os.open("ld", flags("PATH NOFOLLOW")),
              "pipe": os.pipe()[0], "closed": 999, "negative": -7, "high bits": (1 << 32) + 999}
    for name, call in AT_CALLS.items():
        for start, fd in starts.items():
            show(f"{name} from {start}", [outcome(call, fd, path) for path in ("f", "", os.getcwd() + "/f")])


@case(TREE, files=["host"])
def bad_pointers():
    for name, call in AT_CALLS.items():
        attempt(name, call, AT_FDCWD, 1)
        attempt(name + " with a closed descriptor too", call, 999, 1)
    for name in ("open", "stat", "lstat", "access", "execve", "truncate", "chdir", "mkdir", "rmdir", "creat",
                 "unlink", "chmod", "chown", "lchown", "utime", "utimes", "statfs", "listxattr"):
        attempt(name + " of NULL", syscall, name, 0, 0, 0)
    for name in "stat", "lstat", "statfs", "readlink", "utime", "utimes", "rename", "link", "symlink":
        attempt(name + " with a bad second argument", syscall, name, "lf", 1, 99)
    attempt("a missing file beats a bad buffer", syscall, "stat", "nothing", 1)
    attempt("fstat", syscall, "fstat", 1, 1)
    attempt("getcwd", syscall, "getcwd", 1, 4096)
    attempt("getdents64", syscall, "getdents64", os.open("d", os.O_RDONLY), 1, 4096)
    attempt("argv", syscall, "execve", "/bin/true", 1, 0)
    attempt("an argument", syscall, "execve", "/bin/true", (ctypes.c_long * 2)(1, 0), 0)


@case(TREE, files=["host"])
def strings_at_the_end_of_memory():
    mmap, mprotect = ctypes.CDLL(None).mmap, ctypes.CDLL(None).mprotect
    mmap.restype = ctypes.c_long
    edge = mmap(None, 8192, 3, 0x22, -1, 0) + 4096
    mprotect(ctypes.c_long(edge), 4096, 0)
    for text in b"d/f\0", b"d/fx":
        ctypes.memmove(edge - 4, text, 4)
        attempt(f"path {text}", syscall, "access", edge - 4, os.F_OK)
    attempt("result across the edge", syscall, "stat", "f", edge - 8)
    attempt("short result before the edge", syscall, "readlink", "lf", edge - 1, 99)
    mprotect(ctypes.c_long(edge), 4096, 1)
    attempt("result in read-only memory", syscall, "stat", "f", edge)


@case(TREE, files=["host"])
def bad_arguments():
    unknown = 1 << 30
    for path in "f", "nothing":
        for call in [
            ("newfstatat", AT_FDCWD, path, buffer(256), unknown),
            ("statx", AT_FDCWD, path, unknown, 0, buffer(256)),
            ("statx", AT_FDCWD, path, 0x6000, 0, buffer(256)),
            ("statx", AT_FDCWD, path, 0, 1 << 31, buffer(256)),
            ("access", path, 8),
            ("faccessat2", AT_FDCWD, path, 0, unknown),
            ("unlinkat", AT_FDCWD, path, unknown),
            ("linkat", AT_FDCWD, path, AT_FDCWD, "new", unknown),
            ("renameat2", AT_FDCWD, path, AT_FDCWD, "new", unknown),
            ("renameat2", AT_FDCWD, path, AT_FDCWD, "new", 3),
            ("fchownat", AT_FDCWD, path, -1, -1, unknown),
            ("utimensat", AT_FDCWD, path, 0, unknown),
            ("utimensat", AT_FDCWD, path, (ctypes.c_long * 4)(0, 10**9, 0, 0), 0),
            ("utimes", path, (ctypes.c_long * 4)(0, 10**6, 0, 0)),
            ("readlink", path, buffer(9), 0),
            ("truncate", path, -1),
            ("mknod", path, stat.S_IFDIR, 0),
            ("mknod", path, stat.S_IFLNK, 0),
            ("symlink", "", path),
        ]:
            attempt(str([word for word in call if isinstance(word, (str, int))]), syscall, *call)
    attempt("getcwd into two bytes", syscall, "getcwd", buffer(2), 2)


@case(TREE)
def limits():
    for length in 4095, 4096:
        attempt(f"path of {length} bytes", read, "d" + "/" * (length - 2) + "f")
        attempt(f"link text of {length} bytes", os.symlink, "x" * length, f"long{length}")
    show("long link", (len(os.readlink("long4095")), os.lstat("long4095").st_size))
    attempt("following it", os.stat, "long4095")
    os.symlink("f", "hop1")
    for hops in range(2, 42):
        os.symlink(f"hop{hops - 1}", f"hop{hops}")
    os.symlink(".", "here")
    for path in "hop40", "hop41", "here/" * 40 + "f", "here/" * 41 + "f", "here/hop39", "here/hop40":
        attempt(path, read, path)
    short = buffer(b"####")
    show("readlink truncates", (syscall("readlink", "lsub", short, 3), short.value))
    show("dot-dot stops at the root", listing("/../.." + os.getcwd() + "/d"))
