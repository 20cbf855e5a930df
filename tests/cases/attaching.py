"""The ptrace requests that stop a thread and look at it, and pidfds."""
import ctypes
import mmap
import os
import select
import signal
import struct
import time

from probe import attempt, buffer, case, eventually, fork, in_child, outcome, show, wait, wait_until_blocked
from system_v import call

PEEKDATA, GETREGS, ATTACH, DETACH, GETREGSET = 2, 12, 16, 17, 0x4204
WALL, CLONE_PIDFD, CLONE_UNTRACED = 0x40000000, 0x1000, 0x800000
SYS_clone, PR_SET_PTRACER = 56, 0x59616d61


def attach(pid):
    call("ptrace", ATTACH, pid, 0, 0)
    return os.WSTOPSIG(os.waitpid(pid, WALL)[1])


@case()
def an_attached_process_stands_still():
    counter = ctypes.c_long.from_buffer(mmap.mmap(-1, 8))

    def count():
        while True:
            counter.value += 1

    def moves():
        seen = counter.value
        return eventually(lambda: counter.value != seen)

    child = fork(lambda: (outcome(call, "prctl", PR_SET_PTRACER, -1, 0, 0, 0), count()))
    moves()
    attempt("not attached", call, "ptrace", GETREGS, child, 0, buffer(216))
    attempt("itself", attach, os.getpid())
    show("stopped by", attach(child))
    seen = counter.value
    in_child(attempt, "a second tracer", attach, child)
    time.sleep(0.05)
    show("still", call("ptrace", PEEKDATA, child, ctypes.addressof(counter), 0) == seen == counter.value)
    plain, whole = buffer(216), buffer(512)
    vector = buffer(struct.pack("QQ", ctypes.addressof(whole), 512))
    call("ptrace", GETREGS, child, 0, plain)
    call("ptrace", GETREGSET, child, 1, vector)
    show("registers", (struct.unpack_from("8xQ", vector), whole.raw[:216] == plain.raw != bytes(216)))
    call("ptrace", DETACH, child, 0, 0)
    show("detached", moves())
    show("a tracer that ends lets go", (in_child(attach, child), moves()))
    attach(child)
    os.kill(child, signal.SIGKILL)
    show("killed while attached", wait(child))


@case("mkfifo pipe", files=["host"])
def a_blocked_call_goes_on_after_detaching():
    child = fork(lambda: show("read", open("pipe").read()))
    wait_until_blocked(child)
    attach(child)
    call("ptrace", DETACH, child, 0, 0)
    with open("pipe", "w") as pipe:
        pipe.write("text")
    show("child", wait(child))


@case(in_container=True)
def clone_gives_a_pidfd():
    for flags in CLONE_PIDFD, CLONE_PIDFD | CLONE_UNTRACED:
        pidfd = ctypes.c_int(-1)
        if not call("syscall", SYS_clone, flags | signal.SIGCHLD, 0, ctypes.byref(pidfd), 0, 0):
            os.execv("/bin/sleep", ["sleep", "60"])
        show("running", os.waitid(os.P_PIDFD, pidfd.value, os.WEXITED | os.WNOHANG))
        signal.pidfd_send_signal(pidfd.value, signal.SIGTERM)
        select.select([pidfd.value], [], [])
        attempt("a zombie", signal.pidfd_send_signal, pidfd.value, 0)
        show("ended by", os.waitid(os.P_PIDFD, pidfd.value, os.WEXITED).si_status)
        attempt("reaped", signal.pidfd_send_signal, pidfd.value, 0)
