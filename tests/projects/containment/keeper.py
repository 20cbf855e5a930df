"""The first process of a cell. It leaves only the directory in its argument writable, and lasts as its input does."""
import ctypes
import fcntl
import os
import signal
import socket
import struct
import sys

AT_FDCWD, AT_RECURSIVE, MS_BIND, MOUNT_ATTR_RDONLY, SYS_MOUNT_SETATTR = -100, 0x8000, 0x1000, 1, 442
SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP = 0x8914, 0x8916, 1
OUTSIDE = "198.51.100.1"  # stands for another machine

libc = ctypes.CDLL(None, use_errno=True)


def check(result):
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def set_read_only(path, read_only, flags=0):
    change = struct.pack("4Q", *((MOUNT_ATTR_RDONLY, 0) if read_only else (0, MOUNT_ATTR_RDONLY)), 0, 0)
    check(libc.syscall(SYS_MOUNT_SETATTR, AT_FDCWD, path, flags, change, ctypes.c_size_t(len(change))))


top = os.fsencode(sys.argv[1])
for directory in top, b"/proc/sys":
    check(libc.mount(directory, directory, None, MS_BIND, None))
set_read_only(b"/", True, AT_RECURSIVE)
for directory in top, b"/proc":
    set_read_only(directory, False)
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
fcntl.ioctl(socket.socket(), SIOCSIFADDR,
            struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(OUTSIDE)))
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
print("ready", flush=True)
sys.stdin.read()
