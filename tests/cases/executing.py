"""Every way to start a program, and every way for that to fail."""
import ctypes
import os
import resource
import signal
import threading

from probe import (AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW, attempt, case, fork, in_child, libc, listing,
                   open_and_close, outcome, read, run, show, syscall, wait, write)

TOOL = 'mkdir bin; cp "$(command -v identity)" bin/tool; ln -s bin/tool link'
PR_GET_DUMPABLE, PR_SET_DUMPABLE = 3, 4


def strings(*words):
    return (ctypes.c_char_p * (len(words) + 1))(*map(os.fsencode, words), None)


def start(label, path, *argv, at=AT_FDCWD, flags=0):
    print(label)
    arguments = strings(*argv or [path])
    show("  status", in_child(attempt, "  failed", syscall, "execveat", at, path, arguments, strings(), flags))


def script(path, text):
    write(path, text)
    os.chmod(path, 0o755)
    return path


def memfd(path, flags):
    fd = os.memfd_create("program", flags)
    with open(path, "rb") as file:
        os.write(fd, file.read())
    return fd


@case('for kind in "" -static -static-pie -no-pie -execstack; do cp "$(command -v identity$kind)" .; done',
      in_container=True)
def kinds_of_program():
    for name in listing():
        start(name, f"./{name}", name, "again")


@case(TOOL)
def own_identity():
    start("through a symlink", "link")
    start("under another name", "bin/tool", "", "two words")
    os.link("bin/tool", "a-name-longer-than-fifteen-bytes")
    start("through a hard link", "a-name-longer-than-fifteen-bytes")
    run("cp", "bin/tool", "copy")
    start("renames itself", "copy", "copy", "rename")
    start("deletes itself", "bin/tool", "bin/tool", "unlink")
    show("no arguments at all", in_child(syscall, "execve", "renamed", 0, 0))


@case(TOOL)
def scripts():
    for line in ("#!bin/tool\n", "#! \tbin/tool  one  argument \t\n", "#!link", "#!bin/tool\r\n", "#!\n",
                 "#!none\n", "#!bin\n", "#!script\n", "echo no line\n", "#!bin/tool " + "a" * 300,
                 "#!" + "./" * 200 + "link\n"):
        start(ascii(line[:40]), script("script", line), "ignored", "extra")
    interpreter = "bin/tool"
    for depth in range(1, 7):
        interpreter = script(f"chain{depth}", f"#!{interpreter} level{depth}\n")
        start(f"chain of {depth}", interpreter)


@case(TOOL)
def from_descriptors():
    for name in "RDONLY", "PATH":
        start(name, "", "name", at=os.open("bin/tool", getattr(os, "O_" + name)), flags=AT_EMPTY_PATH)
    folder = os.open("bin", os.O_RDONLY)
    start("relative", "tool", at=folder)
    start("the directory", "", at=folder, flags=AT_EMPTY_PATH)
    start("a symlink, not followed", "link", flags=AT_SYMLINK_NOFOLLOW)
    start("unknown flag", "link", flags=1)
    start("memfd", "", "name", at=memfd("bin/tool", os.MFD_CLOEXEC), flags=AT_EMPTY_PATH)
    fd = os.open(script("script", '#!/bin/sh\necho "  as $0"\n'), os.O_RDONLY)
    start("script that exec would close", "", "name", at=fd, flags=AT_EMPTY_PATH)
    start("script in a memfd", "", "name", at=memfd("script", 0), flags=AT_EMPTY_PATH)
    fd = os.open("bin/tool", os.O_RDONLY)
    os.unlink("bin/tool")
    start("deleted, through /proc", f"/proc/self/fd/{fd}")


@case(TOOL + """
head -c 40 bin/tool >truncated; : >empty; cp bin/tool plain; mkfifo fifo
echo 'int main(void) { return 0; }' >main.c
cc -o orphan main.c -Wl,--dynamic-linker=/no/such/loader
cc -o misled main.c -Wl,--dynamic-linker=./text; seq 99 >text; cc -c -o object main.c
chmod +x truncated empty fifo text object; chmod -x plain""", files=["host"])
def failures():
    for path in "truncated", "empty", "plain", "fifo", "orphan", "misled", "object", "/dev/null":
        start(path, path)
    start("one huge argument", "link", "name", "x" * (128 << 10))
    start("too many arguments", "link", *["x" * 100_000] * 80)
    show("many that fit", run("sh", "-c", "echo $#", *["argument"] * 20_000))
    before = listing("/proc/self/fd")
    attempt("a failure", os.execv, "link", ["x" * 200_000])
    show("leaves the caller as it was", (listing("/proc/self/fd") == before, os.readlink("/proc/self/exe")))


@case(TOOL + "; cp /bin/cat .")
def busy_text():
    fd = os.open("bin/tool", os.O_WRONLY)
    start("while open for writing", "bin/tool")
    os.close(fd)
    start("once closed", "bin/tool")

    (stdin, feed), (echo, stdout) = os.pipe(), os.pipe()
    cat = fork(lambda: (os.dup2(stdin, 0), os.dup2(stdout, 1), os.execv("cat", ["cat"])))
    os.write(feed, b"x")
    os.read(echo, 1)
    attempt("writing a running program", open_and_close, "cat", os.O_WRONLY)
    os.close(feed)
    wait(cat)
    attempt("once it has ended", open_and_close, "cat", os.O_WRONLY)


@case(TOOL, files=["host"])
def from_a_thread():
    def replace_the_process():
        os.chdir("bin")
        threading.Thread(target=signal.pause).start()
        check = f"test $$ = {os.getpid()} && ls /proc/$$/task | wc -l && ./tool"
        threading.Thread(target=os.execv, args=("/bin/sh", ["sh", "-c", check])).start()
        signal.pause()

    show("status", in_child(replace_the_process))


@case()
def with_one_free_descriptor():
    def fill_and_exec():
        resource.setrlimit(resource.RLIMIT_NOFILE, (12, 12))
        for number in range(3, 11):
            os.dup2(0, number)
        os.execv("/bin/echo", ["echo", "it ran"])

    show("status", in_child(fill_and_exec))


@case()
def what_is_inherited():
    os.dup2(os.open("/dev/null", os.O_RDONLY), 7)
    os.dup2(7, 8, inheritable=False)
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    signal.signal(signal.SIGUSR2, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, 1 << 22))
    in_child(os.execvp, "ls", ["ls", "/proc/self/fd"])
    in_child(os.execvp, "grep", ["grep", "^Sig[BI]", "/proc/self/status"])
    in_child(os.execvp, "sh", ["sh", "-c", "ulimit -s"])
    in_child(syscall, "execve", "/usr/bin/env", strings("env"), strings("A=1", "no sign", "A=2", "B=\n"))


@case("echo text >f", files=["host"])
def undumpable():
    def work(label):
        os.symlink("f", label)
        show(label, (libc.prctl(PR_GET_DUMPABLE), outcome(read, label), listing(), os.getcwd()))

    syscall("prctl", PR_SET_DUMPABLE, 0)
    work("itself")
    in_child(work, "child")
    thread = threading.Thread(target=work, args=["thread"])
    thread.start()
    thread.join()
    attempt("a bad value", syscall, "prctl", PR_SET_DUMPABLE, 2)
    run("python3", "-Sc", f"import ctypes; print('after exec:', ctypes.CDLL(None).prctl({PR_GET_DUMPABLE}))")
