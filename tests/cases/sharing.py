"""What processes share: socket pairs, shared memory and scratch directories."""
import os
import socket
import struct

from probe import attempt, case, in_child, listing, mode, outcome, read, run, show, write


@case()
def socket_pairs():
    for kind in socket.SOCK_STREAM, socket.SOCK_SEQPACKET:
        near, far = socket.socketpair(type=kind)
        near.send(b"ab")
        near.sendmsg([b"c", b"d"])
        show(kind.name, (far.recv(1, socket.MSG_PEEK), far.recv(9), outcome(far.recv, 9, socket.MSG_DONTWAIT)))
        show("names", (near.getsockname(), near.getpeername(), mode(near.fileno())))
        far.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        near.send(b"x")
        sender = struct.unpack("3i", far.recvmsg(1, 99)[1][0][2])
        show("credentials", sender == (os.getpid(), os.getuid(), os.getgid()))
        near.shutdown(socket.SHUT_WR)
        show("half closed", (far.recv(1), far.send(b"back"), near.recv(9)))
        near.close()
        attempt("closed", far.send, b"x")


@case("mkdir d; echo text >d/f", in_container=True)
def passing_descriptors():
    near, far = socket.socketpair()

    def receive():
        file, folder = socket.recv_fds(far, 1, 2)[1]
        show("received", (os.read(file, 2), listing(folder), mode("f", dir_fd=folder)))

    fds = [os.open(path, os.O_RDONLY) for path in ("d/f", "d")]
    socket.send_fds(near, [b"x"], fds)
    in_child(receive)
    show("the position is shared", os.read(fds[0], 9))


@case()
def event_loops():
    import asyncio

    async def main():
        child = await asyncio.create_subprocess_exec("rev", stdin=-1, stdout=-1)
        show("subprocess", await child.communicate(b"stressed\n"))
        show("thread", await asyncio.to_thread(listing))

    asyncio.run(main())


@case()
def shared_memory():
    import multiprocessing
    from multiprocessing.shared_memory import SharedMemory

    block, context = SharedMemory(create=True, size=64), multiprocessing.get_context("fork")
    attempt("exclusive", SharedMemory, block.name, create=True, size=1)
    show("in /dev/shm", (block.name in listing("/dev/shm"), os.path.getsize("/dev/shm/" + block.name)))
    written = context.Semaphore(0)
    child = context.Process(target=lambda: (write("/dev/shm/" + block.name, "seen", "r+"), written.release()))
    child.start()
    show("woken", written.acquire(timeout=20))
    block.unlink()
    show("outlives its name", (bytes(block.buf[:4]), outcome(SharedMemory, block.name)))
    with context.Pool(2) as pool:
        show("pool", pool.map(abs, range(-4, 0)))


@case()
def scratch_directories():
    import tempfile

    write("input", "source")
    for number, base in enumerate([os.environ["HOME"], "/tmp", "/var/tmp", "/dev/shm"]):
        with tempfile.TemporaryDirectory(dir=base) as top:
            os.mkdir(top + "/out")
            os.symlink(os.path.abspath("input"), top + "/link")
            write(top + "/part", read(top + "/link"))
            os.rename(top + "/part", top + "/out/result")
            show(base, (mode(top), os.statvfs(top).f_bavail > 0, run("mv", top + "/out", f"out{number}"),
                        read(f"out{number}/result")))
    show("sticky", [mode(path) for path in ("/tmp", "/var/tmp", "/dev/shm")])
