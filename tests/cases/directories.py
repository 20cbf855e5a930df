"""Listing, renaming and deleting directories, also while they are in use."""
import ctypes
import os
import struct

from probe import (append, attempt, buffer, case, flags, in_child, libc, listing, open_and_close, outcome,
                   read, show, syscall, tree, write)

LARGE = "mkdir big; cd big; seq -f 'entry-with-a-name-of-some-length-%g' 900 | xargs touch"
NESTED = "mkdir -p a/b/c full empty; echo 1 >a/one; echo 2 >a/b/c/two; : >full/x; ln -s b/c/two a/link"


def read_entries(fd, size=2048):
    """One getdents64 call: the name, type, inode number and next offset of each entry."""
    data, entries, at = buffer(size), [], 0
    end = syscall("getdents64", fd, data, size)
    while at < end:
        inode, offset, length, kind = struct.unpack_from("QqHB", data, at)
        entries.append((ctypes.string_at(ctypes.addressof(data) + at + 19).decode(), kind, inode, offset))
        at += length
    return entries


def names(fd):
    while entries := read_entries(fd):
        yield from (entry[0] for entry in entries)


def open_big():
    for number in range(150):
        write(f"big/added-{number}")
    return os.open("big", os.O_RDONLY)


@case(LARGE, in_container=True)
def deleting_while_listing():
    fd, seen = open_big(), []
    for name in names(fd):
        seen.append(name)
        if not name.startswith("."):
            os.unlink(name, dir_fd=fd)
    show("seen, distinct", (len(seen), len(set(seen))))
    os.lseek(fd, 0, os.SEEK_SET)
    show("rewound", sorted(names(fd)))
    os.rmdir("big")
    os.lseek(fd, 0, os.SEEK_SET)
    attempt("deleted", read_entries, fd)


@case(LARGE)
def changing_while_listing():
    fd, seen = open_big(), []
    old = listing("big")
    for name in names(fd):
        seen.append(name)
        if name.endswith("7"):
            append(f"big/{name}", "copied up")
            write(f"big/{name}-beside")
    show("each old name came once", sorted(name for name in seen if name in old) == old)


@case(LARGE, in_container=True)
def positions():
    fd = open_big()
    head = [entry for _ in range(10) for entry in read_entries(fd)]
    told = os.lseek(fd, 0, os.SEEK_CUR)
    tail = list(names(fd))
    show("all, distinct", (len(head + tail), len({entry[0] for entry in head} | set(tail))))
    os.lseek(fd, told, os.SEEK_SET)
    show("back to a told position", list(names(fd)) == tail)
    for name, *_ in head[:-3]:
        outcome(os.unlink, name, dir_fd=fd)
    os.lseek(fd, head[-2][3], os.SEEK_SET)
    show("back to an entry's offset, after deletions before it", list(names(fd)) == [head[-1][0], *tail])

    copy, other = os.dup(fd), os.open("big", os.O_RDONLY)
    show("a duplicate is at the end, another open is not", (read_entries(copy), bool(read_entries(other))))
    os.lseek(copy, told, os.SEEK_SET)
    show("a duplicate moves both", list(names(fd)) == tail)
    os.lseek(fd, 0, os.SEEK_SET)
    in_child(lambda: list(names(fd)))
    show("so does a child", read_entries(fd))
    os.lseek(fd, 0, os.SEEK_SET)
    attempt("room for no entry", read_entries, fd, 16)


@case(LARGE, in_container=True)
def seekdir():
    libc.opendir.restype = libc.readdir.restype = libc.telldir.restype = ctypes.c_long
    stream, marks = ctypes.c_long(libc.opendir(b"big")), {}

    def next_name():
        entry = libc.readdir(stream)
        return entry and ctypes.string_at(entry + 19)

    while (mark := libc.telldir(stream), name := next_name())[1]:
        marks[name] = mark
    wrong = 0
    for name in sorted(marks)[::23]:
        libc.seekdir(stream, ctypes.c_long(marks[name]))
        wrong += next_name() != name
    show("entries, wrong seeks", (len(marks), wrong))
    write("big/late")
    libc.rewinddir(stream)
    show("rewinding shows a new name", b"late" in iter(next_name, 0))


@case(LARGE)
def an_unfinished_listing_leaves_the_next_one_fresh():
    def change(turn):
        for number in range(turn * 100, turn * 100 + 40):
            os.rename(f"big/entry-with-a-name-of-some-length-{number}", f"big/renamed-{number}")

    def is_current(seen):
        return len(set(seen)) == 902 and all(os.path.lexists(f"big/{name}") for name in seen)

    def start():
        fd = os.open("big", os.O_RDONLY)
        return fd, [entry[0] for entry in read_entries(fd, 200)]

    # The first batch is so short that it seldom holds a change, and so both listings go on from one position.
    for turn in range(1, 4):
        os.close(start()[0])
        change(turn)
        fd, head = start()
        show("after one that was closed", is_current(head + list(names(fd))))
    for turn in range(4, 7):
        older, _ = start()
        change(turn)
        fd, head = start()
        read_entries(older, 200)
        show("beside an older one", is_current(head + list(names(fd))))
    for turn, how in enumerate(["rewound", "opened again"], 7):
        older, head = start()
        change(turn)
        fd = older if how == "rewound" else os.open("big", os.O_RDONLY)
        os.lseek(fd, 0, os.SEEK_SET)
        entries = read_entries(fd, 1 << 17)[:len(head)]
        os.lseek(fd, entries[-1][3], os.SEEK_SET)
        show(f"{how}, after a seek back", is_current([entry[0] for entry in entries] + list(names(fd))))


@case(NESTED + "; mkfifo a/pipe")
def entries_agree_with_stat():
    append("a/one", "more")
    write("a/new")
    fd = os.open("a", os.O_RDONLY)
    for name, kind, inode, _ in sorted(read_entries(fd)):
        show(name, (kind, inode == os.lstat(name, dir_fd=fd).st_ino))
    os.lseek(fd, 0, os.SEEK_SET)
    attempt("the old getdents", syscall, "getdents", fd, buffer(999), 999)
    os.lseek(fd, 0, os.SEEK_SET)
    attempt("read", os.read, fd, 1)
    attempt("write", os.write, fd, b"x")
    attempt("fsync", os.fsync, fd)
    attempt("listing a file", read_entries, os.open("a/one", os.O_RDONLY))


@case(NESTED)
def renaming_in_use():
    held, before = os.open("a/b", os.O_RDONLY), os.stat("a/b/c/two")
    os.chdir("a/b/c")
    top = os.path.abspath("../../..")
    os.rename(f"{top}/a", f"{top}/z")
    show("the working directory follows", (os.getcwd(), read("two"), read("../../link")))
    os.chdir(top)
    open_and_close("made", os.O_CREAT, dir_fd=held)
    os.rename("z/b", "full/b")
    show("the descriptor follows", (listing(held), os.readlink(f"/proc/self/fd/{held}")))
    show("so does its parent", os.path.samestat(os.stat("..", dir_fd=held), os.stat("full")))
    show("same file inside", os.path.samestat(before, os.stat("full/b/c/two")))
    for pair in "z:full full:full/b/c/in full/b/c:full full:z/one z/one:empty z:z full:empty z:a".split():
        attempt(pair, os.rename, *pair.split(":"))
    os.mkdir("full")
    show("a new directory under an old name is empty", listing("full"))
    show("left", tree())


@case(NESTED)
def link_counts():
    for step in ("os.stat .", "os.mkdir a/new", "os.mkfifo a/pipe", "os.rename a/b full/b", "os.rmdir a/new",
                 "os.rename full/b empty", "os.rename empty a/back"):
        name, *paths = step.removeprefix("os.").split()
        getattr(os, name)(*paths)
        show(step, [outcome(lambda: os.stat(path).st_nlink) for path in (".", "a", "full", "empty")])


@case(NESTED)
def deleted_working_directory():
    os.chdir("empty")
    held = os.open(".", os.O_RDONLY)
    os.rmdir("../empty")
    os.mkdir("../empty")
    attempt("getcwd", os.getcwd)
    attempt("/proc", os.readlink, "/proc/self/cwd")
    attempt("links", lambda: (os.stat(".").st_nlink, os.fstat(held).st_nlink))
    attempt("listing", listing)
    attempt("create", open_and_close, "x", flags("CREAT"))
    attempt("mkdir", os.mkdir, "x", dir_fd=held)
    attempt("rename into it", os.rename, "../a/one", "x")
    attempt("its parent", listing, "..")
    attempt("leaving", lambda: (os.chdir(".."), os.getcwd()))


@case(r"""mkdir d; : >d/x; : >d/.wh.x; : >d/.wh..wh..opq; : >"d/$(printf '\200\377')" """)
def any_name_is_legal():
    show("at first", listing(b"d"))
    for name in (b".wh.y", b"L" * 255, b"\xff\xfe", b"two\nlines", b" ", b"...", b"x (deleted)", b"X", b"-",
                 b"it's \"%_\\*", "é".encode(), "e\u0301".encode(), b"1", b"01", b"1.0"):
        path = b"d/" + name
        write(path, "kept", "x")
        show(ascii(name[:12]), os.readlink(b"/proc/self/fd/%d" % os.open(path, os.O_RDONLY)).endswith(path))
    os.unlink("d/.wh.x")
    os.rename("d", "e")
    show("at last", [(name[:12], read(b"e/" + name)) for name in listing(b"e")])
    show("nothing stray", (listing(), [name for name in os.listxattr("e") if name.startswith("user.")]))
