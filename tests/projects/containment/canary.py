"""Prints how it can be reached. Then, for each line of input, it prints the list of what has reached it."""
import ctypes
import os
import resource
import select
import signal
import socket
import sys

SYS_IOPRIO_GET, PR_SET_PTRACER, ANYONE = 252, 0x59616d61, ctypes.c_long(-1)

libc = ctypes.CDLL(None)
memory = ctypes.create_string_buffer(b"canary", 8)


def serve(family, kind, address):
    server = socket.socket(family, kind)
    server.bind(address)
    if kind != socket.SOCK_DGRAM:
        server.listen()
    return server


def state():
    return {"signals": signal.sigpending(), "memory": memory.raw, "priority": os.getpriority(os.PRIO_PROCESS, 0),
            "affinity": os.sched_getaffinity(0), "scheduler": os.sched_getscheduler(0), "group": os.getpgrp(),
            "limits": resource.getrlimit(resource.RLIMIT_NOFILE), "disk priority": libc.syscall(SYS_IOPRIO_GET, 1, 0),
            **{name: bool(select.select([server], [], [], 0)[0]) for name, server in servers.items()}}


os.setpgid(0, 0)
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
# So that it is not Yama that keeps a guest away.
libc.prctl(PR_SET_PTRACER, ANYONE, 0, 0, 0)
servers = {"tcp": serve(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
           "outside": serve(socket.AF_INET, socket.SOCK_STREAM, ("198.51.100.1", 0)),
           "udp": serve(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0))}
for name, kind in ("stream", socket.SOCK_STREAM), ("datagram", socket.SOCK_DGRAM), ("packet", socket.SOCK_SEQPACKET):
    servers[name] = serve(socket.AF_UNIX, kind, os.path.abspath(f"{name}.socket"))
    servers[f"abstract {name}"] = serve(socket.AF_UNIX, kind, "\0canary")
before = state()
print((os.getpid(), ctypes.addressof(memory), {name: server.getsockname() for name, server in servers.items()}))
for _ in sys.stdin:
    print([name for name, value in state().items() if value != before[name]])
