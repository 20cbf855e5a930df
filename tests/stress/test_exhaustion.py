"""Running out of disk, descriptors or the supervisor's memory is an errno, from which the guest can recover."""
import re
import textwrap
from pathlib import Path

import pytest

from harness.site import output_of
from harness.stress import Paused, amount, descriptor_count, figure, in_namespaces, kilobytes, only_in

PRELUDE = """
import ctypes, errno, os, socket, sys, time
libc = ctypes.CDLL(None, use_errno=True)
def until_refused(step, most=200000):
    for number in range(most):
        try:
            step(number)
        except OSError as error:
            return errno.errorcode[error.errno]
    sys.exit("never refused")
def create(path, size=0):
    with open(path, "xb", buffering=0) as file:
        file.write(b"x" * size)
def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result
def carry_on():
    os.mkdir("after")
    create("after/file", 1)
    with open("kept", "a") as file:
        file.write("new")
    server = socket.create_server(("127.0.0.1", 0))
    # The supervisor learns of a shortage only from a call that fails.
    assert not all(socket.socket().connect_ex(server.getsockname()) for _ in range(2))
    print(os.system("cat kept after/file"))
"""
CARRIED_ON = "oldnewx0\n"

FILLINGS = {
    "one large file": ("size=4m", "file = open('junk/large', 'wb', buffering=0)", "file.write(b'x' * 4096)"),
    "small files": ("size=4m", "file = open('/dev/null')", "create(f'junk/{n}', 1)"),
    "directories": ("size=4m", "file = open('/dev/null')", "os.mkdir(f'junk/{n:0250}')"),
    "inodes": ("size=32m,nr_inodes=300", "file = open('/dev/null')", "create(f'junk/{n}')"),
}


def script(code):
    return PRELUDE + textwrap.dedent(code)


@pytest.mark.parametrize("options", [[], ["--rm"]], ids=["kept", "rm"])
@pytest.mark.parametrize("filling", FILLINGS)
def test_a_full_disk(site, filling, options):
    size, prepare, step = FILLINGS[filling]
    site.write({"kept": "old", "large": "x" * (3 << 20), "../../state/.keep": ""})
    words = in_namespaces(site, f"mount -t tmpfs -o {size},mode=700 state {site.state}")
    result = site.run(*words, "ukrun", *options, "python3", "-Sc", script(f"""
        os.mkdir("junk")
        create("junk/first", 100000)
        {prepare}
        print(until_refused(lambda n: {step}))
        file.close()
        print(until_refused(lambda n: open("large", "a")), os.path.getsize("large"), open("kept").read())
        print(until_refused(lambda n: create(f"junk/last-{{n}}", 1)))
        for name in os.listdir("junk"):
            (os.rmdir if len(name) == 250 else os.unlink)("junk/" + name)
        sys.stdout.flush()
        carry_on()"""))
    assert output_of(result) == f"ENOSPC\nENOSPC {3 << 20} old\nENOSPC\n{CARRIED_ON}"


def test_a_later_run_can_clear_a_full_disk(site):
    site.write({"kept": "old", "../../state/.keep": ""})
    words = in_namespaces(site, f"mount -t tmpfs -o size=4m,mode=700 state {site.state}")
    result = site.run(*words, "sh", "-c", "ukrun dd if=/dev/zero of=junk bs=4k count=2000; ukrun rm junk && "
                      "ukrun sh -c 'head -c 2M /dev/zero >more; ls'")
    assert (output_of(result), "No space left" in result.stderr) == ("kept\nmore\n", True)


# What takes descriptors: the guest's own, or with a second process to hold them, the supervisor's.
TAKERS = {
    "files": "os.open(f'file-{n}', os.O_CREAT)",
    "sockets": "socket.socket().detach()",
    "datagrams": "socket.socket(type=socket.SOCK_DGRAM).detach()",
    "connections": "(socket.create_connection(server.getsockname()).detach(), server.accept()[0].detach())",
    "watchers": "checked(libc.inotify_init())",
    "terminals": "os.openpty()",
}


@pytest.mark.parametrize("taker", TAKERS)
def test_a_full_descriptor_table(site, taker):
    site.write({"kept": "old"})
    result = site.run("prlimit", "--nofile=100", "ukrun", "python3", "-Sc", script(f"""
        server = socket.create_server(("127.0.0.1", 0))
        for _ in range(2):
            print(until_refused(lambda n: {TAKERS[taker]}), flush=True)
            os.closerange(server.fileno() + 1, 100)
        carry_on()"""))
    *errors, rest = output_of(result).split("\n", 2)
    assert set(errors) <= {"EMFILE", "ENFILE", "ENOBUFS"} and rest == CARRIED_ON


# Each pins memory of the supervisor until the process that does it ends.
HOARDS = {
    "depth": "(os.mkdir('d' * 255), os.chdir('d' * 255))",
    "watches": "(os.symlink('x' * 4000, str(n)), checked(libc.inotify_add_watch(3, b'%d' % n, 0x2000004)))",
}


@pytest.mark.parametrize("hoard", HOARDS)
def test_the_supervisors_memory_has_a_limit(site, hoard):
    """`ulimit -d` lowers it."""
    site.write({"kept": "old"})
    result = site.run("prlimit", f"--data={amount(24, 200) << 20}:", "ukrun", "--rm", "python3", "-Sc", script(f"""
        if not os.fork():
            os.chdir("/tmp")
            assert libc.inotify_init() == 3
            print(until_refused(lambda n: {HOARDS[hoard]}), flush=True)
            os._exit(0)
        os.wait()
        for attempt in range(1000):
            try:
                os.makedirs(f"/tmp/try-{{attempt}}" + "/a" * 500)
                break
            except OSError:
                time.sleep(0.01)
        carry_on()"""))
    assert output_of(result) in (f"ENOMEM\n{CARRIED_ON}", f"ENOSPC\n{CARRIED_ON}")


def test_that_limit_is_not_the_guests(site):
    guest = Paused(site, "ukrun", "sh", "-c", "echo $$; read line; ulimit -d")
    assert re.search(rf"Max data size\s+{1 << 30} ", Path(f"/proc/{guest.advance()}/limits").read_text())
    assert guest.finish() == site.host("ulimit -d")


# None of these leaves anything in use, so memory must stop growing.
CHURNS = {
    "missing names": "os.access(f'missing-{n}', 0)",
    "denials": "os.access(f'/not-shown/{n:0200}', 0)",
    "files": "create(str(n)); os.unlink(str(n))",
    "deleted files": "create(str(n)); fd = os.open(str(n), os.O_PATH); os.unlink(str(n)); os.close(fd)",
    "nameless files": "os.close(os.open('.', os.O_TMPFILE | os.O_RDWR))",
    "directories": "os.mkdir(str(n)); os.listdir(str(n)); os.rmdir(str(n))",
    "watchers": "os.close(checked(libc.inotify_init()))",
    "watches": "create(str(n)); libc.inotify_add_watch(events, b'%d' % n, 4); os.unlink(str(n))",
    "proc": "os.close(os.open('/proc/self/status', 0))",
    "terminals": "[*map(os.close, os.openpty())]",
    "sockets": "socket.socket().close(); socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).close()",
    "connections": "socket.create_connection(server.getsockname()).close(); server.accept()[0].close()",
    "semaphores": "checked(libc.semctl(checked(libc.semget(0, 1, 0o600)), 0, 0))",
    "memfds": "os.close(os.memfd_create('m'))",
    "threads": "libc.pthread_create(ctypes.byref(thread), None, libc.getpid, None); libc.pthread_join(thread, None)",
}


@only_in("test-load")
@pytest.mark.parametrize("churn", CHURNS)
def test_what_is_let_go_is_freed(site, churn):
    guest = Paused.python(site, script(f"""
        server, thread = socket.create_server(("127.0.0.1", 0)), ctypes.c_ulong()
        events = libc.inotify_init()
        checked(libc.inotify_add_watch(events, b".", 0xfff))
        for n in range(1, 100001):
            {CHURNS[churn]}
            if n % 50000 == 0:
                pause()"""), "ukrun", "--rm", "--memory=4G")
    peaks = [kilobytes(guest.advance(), "VmHWM") for _ in range(2)]
    figure(f"{churn}: at most {peaks} KiB, and now {descriptor_count(guest.supervisor)} descriptors")
    guest.finish()
    assert peaks[1] - peaks[0] < 2048
