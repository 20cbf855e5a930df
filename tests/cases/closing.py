"""What a descriptor held is free as soon as it is closed, also while another process keeps the supervisor busy."""
import collections
import contextlib
import fcntl
import os
import signal
import socket

from probe import case, fork, outcome, show, wait


@contextlib.contextmanager
def company():
    def ask_for_ever():
        while True:
            os.stat("/")

    child = fork(ask_for_ever)
    try:
        yield
    finally:
        os.kill(child, signal.SIGKILL)
        wait(child)


def tally(function):
    with company():
        show(function.__name__, collections.Counter(outcome(function) for _ in range(1500)))


@case()
def a_sockets_name():
    def bind():
        with socket.socket(socket.AF_UNIX) as holder:
            holder.bind(f"\0closing-{os.getpid()}")

    tally(bind)


@case("echo >f", files=["host"])
def a_files_lock():
    def flock():
        with open("f", "rb", buffering=0) as holder:
            fcntl.flock(holder, fcntl.LOCK_EX | fcntl.LOCK_NB)

    tally(flock)
