"""The loopback interface, by netlink and by ioctl."""
import fcntl
import os
import socket
import struct
import subprocess

from probe import attempt, case, read, show
from probe.sockets import bound, dial, listening

SIOCGIF = dict(FLAGS=0x8913, ADDR=0x8915, NETMASK=0x891b, MTU=0x8921, HWADDR=0x8927, INDEX=0x8933)
RTM_GETLINK, RTM_GETADDR, NLMSG_ERROR, NLMSG_DONE = 18, 22, 2, 3
REQUEST, DUMP = 1, 0x300


@case()
def by_ioctl():
    for subject in socket.socket(), socket.socketpair()[0]:
        attempt("no such interface", fcntl.ioctl, subject, SIOCGIF["INDEX"], struct.pack("40s", b"missing"))
    for name, request in SIOCGIF.items():
        show(name, fcntl.ioctl(socket.socket(), request, struct.pack("40s", b"lo"))[16:24])
    attempt("not a socket", fcntl.ioctl, open("/dev/null"), SIOCGIF["INDEX"], bytes(40))
    show("both ways", (socket.if_nametoindex("lo"), socket.if_indextoname(1), socket.if_nameindex()[0]))


@case()
def the_loopbacks_groups():
    show("IPv4", read("/proc/net/igmp").splitlines()[:3])


def ask(link, kind, flags, body):
    """The type and the body of each answer."""
    link.send(struct.pack("IHHII", 16 + len(body), kind, flags, 77, 0) + body)
    while True:
        data, source = link.recvfrom(1 << 16)
        while data:
            size, answer, _, sequence, port = struct.unpack_from("IHHII", data)
            assert (source, sequence, port) == ((0, 0), 77, link.getsockname()[0])
            yield answer, data[16:size]
            if answer in (NLMSG_ERROR, NLMSG_DONE) or not flags & DUMP:
                return
            data = data[size + 3 & ~3:]


@case()
def by_netlink():
    link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)
    show("kind", [link.getsockopt(socket.SOL_SOCKET, option) for option in (socket.SO_DOMAIN, socket.SO_TYPE)])
    for kind, body, size in (RTM_GETLINK, bytes(16), 12), (RTM_GETADDR, bytes([socket.AF_INET]) + bytes(7), 16):
        first, *_, last = ask(link, kind, REQUEST | DUMP, body)
        show("a list", (first[0], first[1][:size], last))
    for index in 1, 9999:
        show("one link", [(kind, body[:4]) for kind, body in ask(link, RTM_GETLINK, REQUEST,
                                                                 struct.pack("4xi8x", index))])


@case()
def localhost_resolves():
    for flags in 0, socket.AI_ADDRCONFIG:
        show("found", ("127.0.0.1", 80) in [entry[4] for entry in socket.getaddrinfo("localhost", 80, flags=flags)])


@case()
def by_file():
    show("/proc/net/dev", [len(line.split()) for line in read("/proc/net/dev").splitlines() if " lo:" in line])
    show("/sys/class/net", [read(f"/sys/class/net/lo/{name}") for name in ("type", "ifindex", "address", "mtu")])


def row_of(table, subject, column):
    inode = str(os.fstat(subject.fileno()).st_ino)
    return next(fields for fields in map(str.split, read(f"/proc/net/{table}").split("\n")[1:])
                if fields[column:column + 1] == [inode])


@case()
def who_listens_where():
    server, udp = listening(), bound(socket.AF_INET, ("127.0.0.1", 0), socket.SOCK_DGRAM)
    for table, subject in ("tcp", server), ("tcp", dial(server)), ("udp", udp):
        row = row_of(table, subject, 9)
        show(table, (row[1] == "0100007F:%04X" % subject.getsockname()[1], row[2][:8], row[3], row[7]))
    row = row_of("unix", listening(socket.AF_UNIX, "name"), 6)
    show("unix", row[3:6] + row[7:])
    listed = subprocess.run(["ss", "-Hltn", "sport", "=", str(server.getsockname()[1])], capture_output=True)
    show("ss", (listed.stdout.split()[:1], listed.stderr))
