"""`send` holds a checked signal back until its target has gone. `inherit ID UID` is an outsider with that id.

To make a call in the guest's place, the tracer sends it back to its syscall instruction with every signal
blocked. A guest that has put a loop there meanwhile chooses when the call is made.
"""
import ctypes
import errno
import mmap
import os
import signal
import struct
import sys
import threading
import time

SYSCALL, LOOP = 0x050f, 0xfeeb
SYS_CLONE3 = 435


def is_held(thread):
    with open(f"/proc/self/task/{thread.native_id}/status") as status:
        return "SigBlk:\tffff" in status.read()


def send():
    target = os.fork()
    if not target:
        signal.signal(signal.SIGWINCH, signal.SIG_IGN)
        while True:
            signal.pause()
    # Repeats pidfd_send_signal(edi, esi, 0, 0) until it fails.
    page = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    page.write(bytes.fromhex("31d2 4531d2 b8a8010000 0f05 85c0 74f0 c3"))
    instruction = ctypes.c_uint16.from_buffer(page, 10)
    repeat = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int)(ctypes.addressof(instruction) - 10)
    thread = threading.Thread(target=lambda fd: print(errno.errorcode[-repeat(fd, signal.SIGWINCH)]),
                              args=[os.pidfd_open(target)])
    thread.start()
    while True:
        time.sleep(0.001)
        instruction.value = LOOP
        time.sleep(0.02)
        if is_held(thread):
            break
        instruction.value = SYSCALL
    os.kill(target, signal.SIGKILL)
    os.waitpid(target, 0)
    print(target)
    input()
    instruction.value = SYSCALL
    thread.join()


def inherit(pid, uid):
    wanted = ctypes.c_int(pid)
    arguments = struct.pack("10Q", 0, 0, 0, 0, signal.SIGCHLD, 0, 0, 0, ctypes.addressof(wanted), 1)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
    os.setresuid(uid, 0, uid)
    child = ctypes.CDLL(None).syscall(SYS_CLONE3, arguments, ctypes.c_size_t(len(arguments)))
    if child:
        os.waitpid(pid, 0)
        return
    print("ready")
    input()
    print(list(signal.sigpending()))


{"send": send, "inherit": inherit}[sys.argv[1]](*map(int, sys.argv[2:]))
