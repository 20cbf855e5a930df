"""usage: routes.py EXPRESSION...: prints the value of each, or the name of its errno.

Expressions may use the names of this module, and those of `os`, `socket`, `fcntl` and `probe`.
"""
import ctypes
import fcntl
import importlib
import mmap
import os
import socket
import struct
import sys

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "../../cases"))
probe = importlib.import_module("probe")
kept = []


def call(number, *arguments):
    probe.SYSCALLS[number] = number
    return probe.syscall(number, *arguments)


def address(data):
    """Where a copy of the bytes lies from now on."""
    kept.append(ctypes.create_string_buffer(data))
    return ctypes.addressof(kept[-1])


def vector(at, size):
    return struct.pack("2Q", at, size)


def machine_code(text):
    """Calls the function that the hexadecimal text is, and takes its result as that of a system call."""
    page = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    page.write(bytes.fromhex(text))
    result = ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(page)))()
    if result < 0:
        raise OSError(-result, "")
    return result


def own_filter(action, flags=0):
    """Installs a seccomp filter that gives every call the same action."""
    call(157, 38, 1, 0, 0, 0)
    return call(317, 1, flags, vector(1, address(struct.pack("HBBI", 6, 0, 0, action))))


def ran(function, *arguments):
    """For a call whose result is of no interest."""
    function(*arguments)


names = {}
for module in fcntl, socket, os, probe, sys.modules[__name__]:
    names.update(vars(module))
names.update(socket=socket.socket, fcntl=fcntl.fcntl, pack=struct.pack, put=os.write, stat=os.stat,
             fork=os.fork)
for expression in sys.argv[1:]:
    print(ascii(probe.outcome(eval, expression, names)), flush=True)
