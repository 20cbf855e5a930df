"""POSIX message queues. Natively these are the host's, so each case uses a random name, and removes it."""
import contextlib
import os
import select
import signal
import struct
import time

from probe import attempt, buffer, case, fork, in_child, outcome, show, wait, wait_until_blocked
from system_v import call

SI_MESGQ = -3


def open_queue(name, flags=os.O_RDWR, length=2, size=16, mode=0o600):
    return call("mq_open", name, flags, mode, struct.pack("qqq40x", 0, length, size))


@contextlib.contextmanager
def made(flags=0, **options):
    name = b"/ukrun-test-" + os.urandom(8).hex().encode()
    queue = open_queue(name, os.O_RDWR | os.O_CREAT | os.O_EXCL | flags, **options)
    try:
        yield name, queue
    finally:
        outcome(call, "mq_unlink", name)


def send(queue, text, priority=0, deadline=None):
    return call("mq_timedsend", queue, text, len(text), priority, deadline)


def receive(queue, size=16, deadline=None):
    text, priority = buffer(size), buffer(4)
    length = call("mq_timedreceive", queue, text, size, priority, deadline)
    return text.raw[:length], struct.unpack("I", priority)[0]


def attributes(queue, flags=None):
    old = buffer(64)
    call("mq_setattr", queue, None if flags is None else struct.pack("q56x", flags), old)
    return struct.unpack_from("4q", old)


def notify(queue, number=signal.SIGUSR1):
    return call("mq_notify", queue, struct.pack("qii48x", 7, number, 0))


@case(in_container=True)
def names_and_descriptors():
    os.umask(0o277)
    with made(os.O_NONBLOCK) as (name, queue):
        attempt("exclusive", open_queue, name, os.O_CREAT | os.O_EXCL)
        attempt("the umask applies", lambda: open_queue(name) > 0)
        for bad in b"/", name + b"/x", name + b"x" * 300, name + b"-missing":
            attempt("bad name", open_queue, bad)
        attempt("bad length", open_queue, name + b"-x", os.O_CREAT, length=0)
        reader = open_queue(name, os.O_RDONLY)
        show("inherited", os.get_inheritable(reader))
        attempt("sending on a reader", send, reader, b"")
        attempt("on another file", receive, os.pipe()[0])
        show("attributes", (attributes(reader, os.O_NONBLOCK), attributes(os.dup(reader)), attributes(queue, 0)))
        attempt("bad flags", attributes, queue, os.O_APPEND)
    attempt("unlinked", open_queue, name)
    with made():
        send(queue, b"still there")
    show("outlives its name", receive(reader))


@case()
def priorities_and_limits():
    with made(os.O_NONBLOCK, length=4) as (_, queue):
        for text, priority in (b"a", 1), (b"", 32767), (b"c", 1), (bytes(17), 0), (b"d", 32768), (b"e", 0), (b"f", 9):
            attempt("send", send, queue, text, priority)
        attempt("small buffer", receive, queue, 15)
        show("received", [attributes(queue), *(outcome(receive, queue) for _ in range(5))])


@case()
def polling():
    def ready():
        return [bool(found) for found in select.select([reader], [writer], [], 0)[:2]]

    with made() as (name, queue):
        reader, writer = open_queue(name, os.O_RDONLY), open_queue(name, os.O_WRONLY)
        os.close(queue)
        for step in [lambda: 0] + [lambda: send(writer, b"x")] * 2 + [lambda: receive(reader)] * 2:
            show("readable and writable", (step(), ready()))
        poller = select.epoll()
        poller.register(reader, select.EPOLLIN)
        child = fork(send, writer, b"wakes")
        show("epoll", ([events for _, events in poller.poll()], wait(child)))


@case()
def waiting():
    signal.signal(signal.SIGUSR1, lambda *_: None)
    with made(length=1) as (_, queue):
        deadline = time.time_ns() + 50_000_000
        attempt("timeout", receive, queue, deadline=struct.pack("qq", *divmod(deadline, 10**9)))
        show("not early", time.time_ns() >= deadline)
        attempt("bad time", receive, queue, deadline=struct.pack("qq", 0, -1))
        signal.siginterrupt(signal.SIGUSR1, False)
        child = fork(attempt, "restarted", receive, queue)
        wait_until_blocked(child)
        os.kill(child, signal.SIGUSR1)
        send(queue, b"late", 3)
        wait(child)
        send(queue, b"first")
        signal.siginterrupt(signal.SIGUSR1, True)
        child = fork(attempt, "interrupted", send, queue, b"never")
        while not os.waitpid(child, os.WNOHANG)[0]:
            os.kill(child, signal.SIGUSR1)
            time.sleep(0.01)
        child = fork(send, queue, b"second")
        wait_until_blocked(child)
        show("in order", (receive(queue), receive(queue), wait(child), attributes(queue)))


@case()
def notification():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    with made() as (name, queue):
        in_child(notify, queue)
        attempt("its last owner has ended", notify, queue)
        in_child(attempt, "taken", notify, queue)
        sender = fork(send, queue, b"x")
        info = signal.sigwaitinfo([signal.SIGUSR1])
        show("signal", (info.si_code == SI_MESGQ, info.si_pid == sender, wait(sender)))
        notify(queue)
        send(queue, b"y")
        show("only for an empty queue", (signal.sigpending(), receive(queue), receive(queue)))
        call("mq_notify", queue, None)
        notify(queue)
        os.close(queue)
        queue = open_queue(name)
        send(queue, b"z")
        show("cancelled by close", signal.sigpending())
        attempt("bad signal", notify, queue, 99)
