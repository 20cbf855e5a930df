"""Helpers for the socket cases."""
import errno
import select
import socket
import struct

FAMILIES = [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")]
PATIENCE = 30


def families():
    """The host, which gives the expected result, may lack IPv6; a case's `setup` can say so for both runs."""
    with open("families") as file:
        return FAMILIES[:int(file.read())]


FIND_FAMILIES = "if grep -qs '^0*1 ' /proc/net/if_inet6; then echo 2; else echo 1; fi >families"


def bound(family, address, kind=socket.SOCK_STREAM, **options):
    made = socket.socket(family, kind)
    for name, value in options.items():
        level = socket.IPPROTO_IPV6 if name.startswith("IPV6") else socket.SOL_SOCKET
        made.setsockopt(level, getattr(socket, name), value)
    made.bind(address)
    return made


def listening(family=socket.AF_INET, address=("127.0.0.1", 0), backlog=16, kind=socket.SOCK_STREAM, **options):
    server = bound(family, address, kind, **options)
    server.listen(backlog)
    return server


def dial(server):
    client = socket.socket(server.family, server.type)
    client.connect(server.getsockname())
    return client


def connection(*arguments, **keywords):
    with listening(*arguments, **keywords) as server:
        return dial(server), server.accept()[0]


def events(subject, wanted=select.POLLIN | select.POLLOUT | select.POLLRDHUP, timeout=0):
    poller = select.poll()
    poller.register(subject, wanted)
    found = sum(mask for _, mask in poller.poll(timeout * 1000))
    return [name for name in ("IN", "PRI", "OUT", "ERR", "HUP", "RDHUP") if found & getattr(select, "POLL" + name)]


def wait_for(subject, name):
    assert name in events(subject, getattr(select, "POLL" + name), PATIENCE), f"no {name} on {subject}"


def pending_error(subject):
    return errno.errorcode.get(subject.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))


def read_all(subject):
    return b"".join(iter(lambda: subject.recv(1 << 16), b""))


def abort(subject):
    subject.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    subject.close()


def set_timeout(subject, option, seconds):
    subject.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", 0, int(seconds * 1e6)))
