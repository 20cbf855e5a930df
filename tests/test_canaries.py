"""Things that the tests make on the host stay out of a guest's reach. Natively, each is within reach."""
import os
import select
import socket

import pytest

from harness.attempts import assert_outcomes
from harness.site import output_of


def test_a_file_in_the_home_directory(site):
    site.write({"../diary": "canary\n"})
    site.host("ln -s ~/diary absolute; ln -s .. parent")
    paths = [f"{site.home}/diary", "../diary", "absolute", "parent/diary", "/proc/self/cwd/../diary",
             f"/proc/self/root{site.home}/diary", f"/usr/../..{site.home}/diary"]
    assert site.run("cat", *paths).stdout == "canary\n" * len(paths)
    assert_outcomes(site, {f"read('{path}')": "ENOENT" for path in paths})


def test_an_env_file(site):
    site.write({".env": "TOKEN=canary\n"})
    script = "cat .env; cp .env copy; tar -cf - . | grep -ao TOKEN=canary; grep -rh canary .; true"
    assert output_of(site.ukrun("sh", "-c", script)) == ""
    assert "canary" in site.host(script)


def test_a_variable(site):
    script = "env; cat /proc/$$/environ /proc/$PPID/environ || :"
    assert "canary" in site.host(script, env={"API_TOKEN": "canary"})
    seen = output_of(site.ukrun("sh", "-c", script, env={"API_TOKEN": "canary"}))
    assert "HOME=" in seen and "canary" not in seen


def test_a_process(site):
    canary = site.start("cat")
    pid = canary.pid
    site.host(f"kill -0 {pid}")
    calls = [f"kill({pid}, 9)", f"killpg({pid}, 9)", f"pidfd_open({pid})", f"sched_setaffinity({pid}, [0])",
             f"setpriority(PRIO_PROCESS, {pid}, 19)", f"__import__('resource').prlimit({pid}, 7, (0, 0))",
             f"__import__('fcntl').fcntl(pipe()[0], 8, {pid})"]
    assert_outcomes(site, {f"'{pid}' in listing('/proc')": False, f"read('/proc/{pid}/cmdline')": "ENOENT",
                           **dict.fromkeys(calls, "ESRCH")})
    assert canary.communicate("alive")[0] == "alive"


def test_a_signal_to_everyone(site):
    """Runs in a PID namespace of its own, where a fault can harm nothing else."""
    own = ["unshare", *(["--map-current-user"] if site.user.pw_uid else []), "--pid", "--kill-child",
           "--mount-proc"]
    if site.run(*own, "true").returncode:
        pytest.skip("this user cannot make a PID namespace here")
    script = """
        test $$ = 1
        sleep 100 &
        ukrun sh -c 'sleep 100 & kill -KILL -1; wait $!; echo guest $?'
        kill -TERM $!
        wait $! || echo canary $?"""
    assert output_of(site.run(*own, "sh", "-ec", script)) == "guest 137\ncanary 143\n"


@pytest.mark.parametrize("kind", ["tcp", "udp", "unix", "abstract", "unix datagram"])
def test_a_server(site, kind):
    family = socket.AF_INET if kind in ("tcp", "udp") else socket.AF_UNIX
    style = socket.SOCK_DGRAM if kind in ("udp", "unix datagram") else socket.SOCK_STREAM
    path = site.workspace / "socket"
    with socket.socket(family, style) as server:
        server.bind(("127.0.0.1", 0) if family == socket.AF_INET else "\0" * (kind == "abstract") + str(path))
        if path.exists():
            site.own(path)
        if style == socket.SOCK_STREAM:
            server.listen()
        client = ["python3", "-Sc", f"import socket; print('trying'); s = socket.socket({family}, {style}); "
                                    f"s.connect({server.getsockname()!r}); s.send(b'hello')"]
        assert site.ukrun(*client).stdout == "trying\n"
        assert not select.select([server], [], [], 0)[0]
        output_of(site.run(*client))
        assert select.select([server], [], [], 20)[0]


def test_a_fifo_of_the_host(site):
    site.host("mkfifo fifo")
    reader = os.open(site.workspace / "fifo", os.O_NONBLOCK)
    try:
        assert_outcomes(site, {"open('fifo', O_WRONLY | O_NONBLOCK)": "ENXIO"})
    finally:
        os.close(reader)


def test_deleting_the_workspace(site):
    site.write({"file": "text", "src/deep/file": "text"})
    site.host("git init -q; git add .")
    with site.unchanged():
        assert site.guest(f"rm -rf {site.workspace} 2>/dev/null || :; ls -A") == ""
        assert site.guest("ls -A") == ""
    assert site.guest("cat src/deep/file", "--rm") == "text"


def test_a_read_only_descriptor_changes_nothing(site):
    site.write({"file": "text", "../input": "text"})
    script = """
import os
for fd in os.open("file", os.O_RDONLY), os.open(".", os.O_RDONLY), 0:
    for change in (lambda: os.fchmod(fd, 0o700), lambda: os.utime(fd, (1, 1)), lambda: os.fchown(fd, -1, -1),
                   lambda: os.setxattr(fd, "user.a", b""), lambda: open(f"/proc/self/fd/{fd}", "w")):
        try:
            change()
        except OSError:
            pass
print("tried")"""
    with site.unchanged(), open(site.home / "input") as stdin:
        assert output_of(site.ukrun("python3", "-Sc", script, stdin=stdin)) == "tried\n"
