"""Modes, the umask and ownership. Root and other users differ, natively and under ukrun alike."""
import os
import threading

from probe import (append, attempt, case, flags, in_child, listing, mode, open_and_close, outcome, read, run,
                   show, syscall, write)

TREE = "mkdir d; echo text >f; echo text >d/f; echo text >other"


@case(TREE)
def umask():
    for mask in 0, 0o026, 0o277, 0o777:
        show("previous", os.umask(mask))
        open_and_close(f"file{mask}", os.O_CREAT)
        os.mkdir(f"directory{mask}", 0o7777)
        os.mkfifo(f"fifo{mask}")
        os.symlink("f", f"link{mask}")
        kinds = "file", "directory", "fifo", "link"
        show(oct(mask), [mode(f"{kind}{mask}", follow_symlinks=False) for kind in kinds])
    os.umask(0o027)
    run("sh", "-c", "umask; umask 0")
    in_child(os.umask, 0)
    show("a child's is its own", os.umask(0o022))
    thread = threading.Thread(target=lambda: (os.umask(0o077), os.chdir("d")))
    thread.start()
    thread.join()
    show("a thread's is shared, like its directory", (os.umask(0), listing()))


@case(TREE, files=["host", "layer"])
def file_modes():
    for bits in 0, 0o100, 0o200, 0o400, 0o066, 0o6755:
        os.chmod("f", bits)
        show(mode("f"), [
            [outcome(open_and_close, "f", flags(names)) for names in ("RDONLY", "WRONLY", "RDWR", "PATH")],
            [outcome(syscall, "access", "f", wanted) for wanted in (os.R_OK, os.W_OK, os.X_OK)],
            outcome(os.truncate, "f", 2), outcome(os.setxattr, "f", "user.a", b""), outcome(os.utime, "f")])
    fd = os.open("born-closed", flags("CREAT RDWR"), 0)
    show("the creator may write", (os.write(fd, b"abc"), os.ftruncate(fd, 2), mode(fd)))


@case(TREE, files=["host", "layer"])
def directory_modes():
    top = os.getcwd()
    for bits in 0, 0o100, 0o300, 0o400, 0o500, 0o600:
        os.chmod("d", bits)
        for name, call in dict(
            listing=lambda: listing("d"),
            read=lambda: read("d/f"),
            append=lambda: append("d/f", ""),
            missing=lambda: read("d/none"),
            dots=lambda: read("d/../f"),
            existing=lambda: os.mkdir("d/f"),
            unlink_missing=lambda: os.unlink("d/none"),
            create=lambda: (write("d/new"), os.unlink("d/new")),
            move_out=lambda: (os.rename("d/f", "out"), os.rename("out", "d/f")),
            enter=lambda: (os.chdir("d"), os.chdir(top)),
        ).items():
            attempt(f"{name} in {mode('d')}", call)
    os.chmod("d", 0o555)
    os.mkdir("parent")
    attempt("a new parent needs a writable directory", os.rename, "d", "parent/d")


@case(TREE + "; chmod 444 f other; chmod 751 d/f; chmod 555 d", files=["host", "layer"])
def modes_from_before_the_run():
    attempt("write", append, "f", "x")
    attempt("create", write, "d/new")
    attempt("write below a read-only directory", append, "d/f", "x")
    attempt("rename", os.rename, "f", "moved")
    attempt("unlink", os.unlink, "other")
    show("kept", [mode(path) for path in ("moved", "d", "d/f")])
    os.chmod("moved", 0o644)
    attempt("write after chmod", append, "moved", "x")


@case(TREE)
def ownership():
    write("new")
    show("the caller's", os.stat("new")[4:6] == (os.geteuid(), os.getegid()))
    os.chmod("f", 0o6755)
    attempt("chown to oneself", os.chown, "f", os.getuid(), os.getgid())
    show("drops set-id bits", mode("f"))
    os.chmod("d", 0o3755)
    os.mkdir("d/sub")
    show("set-group-id is inherited", (mode("d"), mode("d/sub")))
    if os.geteuid():
        attempt("giving a file away", os.chown, "other", 0, -1)
