"""/dev: the harmless devices, descriptors by name, and pseudo-terminals."""
import os
import select
import signal
import termios

from probe import (attempt, case, fork, in_child, listing, mode, open_and_close, outcome, run, show, wait,
                   wait_until_blocked)


@case()
def harmless_devices():
    for name in "null", "zero", "full", "random", "urandom":
        fd = os.open(f"/dev/{name}", os.O_RDWR | os.O_CREAT | os.O_TRUNC)
        show(name, (mode(fd), os.stat(f"/dev/{name}").st_rdev, len(os.read(fd, 8)), outcome(os.write, fd, b"x"),
                    os.isatty(fd), name in listing("/dev")))
    show("links", [os.readlink(f"/dev/{name}") for name in ("fd", "stdin", "stdout", "stderr")])


@case("echo from a file >f", in_container=True)
def descriptors_by_name():
    show("status", run("bash", "-ec", """
        echo from a pipe | cat /dev/stdin
        cat /dev/stdin <f
        { echo to a pipe >/dev/stdout; } | cat
        paste <(echo left) <(echo right)
        cat /dev/fd/5 5<<<'from a string'
        exec 6>>f
        echo appended >>/dev/fd/6
        cat f"""))


def read_until(fd, end):
    data = b""
    while not data.endswith(end) and select.select([fd], [], [], 20)[0]:
        data += os.read(fd, 1)
    return data


@case(in_container=True)
def pseudo_terminals():
    master, slave = os.openpty()
    name = os.ttyname(slave)
    show("name", (os.path.dirname(name), os.path.basename(name) in listing("/dev/pts")))
    show("one device", os.path.samestat(os.stat(name), os.fstat(slave)))
    again = os.open(name, os.O_RDWR | os.O_NOCTTY)
    termios.tcsetwinsize(master, (17, 53))
    show("size", termios.tcgetwinsize(again))
    os.write(master, b"wrong\x15right\n")
    show("edited line, echo", (read_until(again, b"\n"), read_until(master, b"\n")))
    os.close(slave)
    os.close(again)
    attempt("no slave left", os.read, master, 1)
    run("sh", "-c", "script -qec 'test -t 0 && echo under script' /dev/null </dev/null")


@case()
def the_mode_of_a_terminal():
    master, slave = os.openpty()
    name = os.ttyname(slave)
    for file, wanted in (name, 0o622), (slave, 0o640):
        attempt("chmod", os.chmod, file, wanted)
        show("by name and descriptor", (mode(name), mode(slave)))
    attempt("chown", os.chown, name, os.getuid(), os.getgid())
    show("its group", (os.stat(name).st_gid, os.fstat(slave).st_gid))
    show("another terminal", mode(os.openpty()[1]))
    run("sh", "-c", "script -qec 'mesg y; mesg; mesg n; mesg' /dev/null </dev/null")


@case()
def controlling_terminals():
    master, slave = os.openpty()
    name = os.ttyname(slave)

    def session(script):
        os.setsid()
        fd = os.open(name, os.O_RDWR)  # a session leader's first terminal becomes its controlling one
        for number in range(3):
            os.dup2(fd, number)
        os.execv("/bin/sh", ["sh", "-c", script])

    child = fork(session, f"test $(tty) = {name} && echo mine >/dev/tty")
    show("/dev/tty", (read_until(master, b"\n"), wait(child)))
    child = fork(session, "trap 'stty size; exit 3' WINCH; echo ready; read line")
    read_until(master, b"\n")
    show("in the foreground", os.tcgetpgrp(master) == child)
    wait_until_blocked(child)
    termios.tcsetwinsize(master, (20, 90))
    show("resized", (read_until(master, b"\n"), wait(child)))
    child = fork(session, "echo ready; exec cat")
    read_until(master, b"\n")
    wait_until_blocked(child)
    os.write(master, b"\x03")
    show("Ctrl-C", wait(child) == -signal.SIGINT)
    in_child(lambda: (os.setsid(), attempt("none", open_and_close, "/dev/tty", os.O_RDWR)))
