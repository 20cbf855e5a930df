"""Streams, statuses and signals are as if ukrun were not there."""
import os
import signal
import socket

import pytest

from harness.attempts import assert_own_words, assert_refused
from harness.processes import state_of, supervisor_of, wait_until_dead
from harness.site import TIMEOUT, output_of, read_line, wait_until


@pytest.mark.parametrize("status", [0, 1, 124, 125, 127, 255])
def test_exit_status(site, status):
    result = site.ukrun("sh", "-c", f"echo out; echo err >&2; exit {status}")
    assert (result.returncode, result.stdout, result.stderr) == (status, "out\n", "err\n")


@pytest.mark.parametrize("name", ["INT", "QUIT", "KILL", "SEGV", "PIPE", "TERM"])
def test_death_by_a_signal(site, name):
    with site.unchanged():
        result = site.ukrun("env", "--default-signal", "sh", "-c", f"kill -{name} $$")
    assert result.returncode == -signal.Signals["SIG" + name]


@pytest.mark.parametrize("command, status", [
    ("no-such-command", 127), ("./missing", 127), ("./no-interpreter", 127), ("./plain", 126), ("/usr", 126)])
def test_a_command_that_cannot_run(site, command, status):
    site.write({"plain": "", "no-interpreter": "#!/no/such/shell\n"})
    site.host("chmod +x no-interpreter")
    assert site.run("env", command).returncode == status
    assert_refused(site.ukrun(command), command, status=status)


@pytest.mark.parametrize("script", [
    "seq 300000 | $RUN cat | cksum",
    "printf '\\0\\377\\r\\n' | $RUN od -c",
    "$RUN sh -c 'echo 1; echo 2 >&2; echo 3' 2>&1",
    "seq 3 >file; { $RUN sh -c 'read line'; cat; } <file",
    "seq 3 | { $RUN true; cat; }",
    "{ echo 1; $RUN echo 2; echo 3; } >file; $RUN echo 4 >>file; cat file",
    "seq 3 >../outside; $RUN sh -c 'stat -Lc %s /dev/stdin; cat /dev/stdin' <../outside",
    "$RUN sh -c 'echo by name >>/dev/stdout' >../outside; cat ../outside",
    "{ $RUN yes || echo $? >status; } | head -n 1; cat status",
    "$RUN sh -c 'cat 2>/dev/null || echo closed' <&-",
    "$RUN sh -c 'echo x || exit 7' >&- 2>&- || echo $?",
    "$RUN sh -c 'test -t 0 || test -t 1 || tty || cat /dev/tty' 2>&1 || :",
    "mkfifo back; $RUN sh -c 'exec >&-; read end <&2' 2<>back | { cat; echo early end; echo >back; }",
    "umask 027; ulimit -Sn 200; $RUN sh -c 'umask; ulimit -Sn; ulimit -Hn; id -u; id -g'",
    "nice -n 3 $RUN nice",
    "env --ignore-signal=HUP,CHLD --block-signal=USR1 $RUN grep '^Sig[BI]' /proc/self/status",
    "timeout 0.3 $RUN sleep 30 || echo $?",
])
def test_same_as_env(site, script):
    expected = site.host(script, env={"RUN": "env"})
    site.reset()
    assert expected and site.host(script, env={"RUN": "ukrun"}) == expected


def test_a_socket_as_a_stream_is_relayed(site):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        run = site.start("ukrun", "sh", "-c", "stat -Lc %i /dev/stdin; rev", stdin=theirs, stdout=theirs)
        inode = os.fstat(theirs.fileno()).st_ino
        theirs.close()
        ours.settimeout(TIMEOUT)
        ours.sendall(b"stressed\n")
        ours.shutdown(socket.SHUT_WR)
        seen, answer = ours.makefile().read().split()
    assert (answer, run.wait(TIMEOUT)) == ("desserts", 0)
    assert int(seen) != inode


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("name", ["HUP", "INT", "TERM", "USR1"])
def test_signals_reach_the_command(site, name, send):
    run = site.start("ukrun", "python3", "-Suc", f"""
from signal import *
pthread_sigmask(SIG_BLOCK, [SIG{name}])
print()
print(sigwait([SIG{name}]).name)
raise SystemExit(3)""")
    read_line(run)
    send(run.pid, signal.Signals["SIG" + name])
    assert (run.communicate(timeout=TIMEOUT)[0], run.returncode) == (f"SIG{name}\n", 3)


def test_ukrun_stops_and_continues_with_the_command(site):
    run, _ = site.start_guest("echo; kill -STOP $$; echo continued")
    wait_until(lambda: state_of(run.pid) == "T", "ukrun stops")
    run.send_signal(signal.SIGCONT)
    assert run.communicate(timeout=TIMEOUT)[0] == "continued\n"


def test_remaining_processes_are_killed_with_a_word(site):
    result = site.ukrun("sh", "-c", "setsid sleep 100 & echo $!")
    assert state_of(int(output_of(result))) in (None, "Z")
    assert_own_words(result.stderr)
    assert "killed" in result.stderr


@pytest.mark.parametrize("victim", ["ukrun", "supervisor"])
def test_no_guest_outlives_ukrun_or_the_supervisor(site, victim):
    run, pids = site.start_guest("setsid sleep 100 & echo $$ $!; wait")
    os.kill(run.pid if victim == "ukrun" else supervisor_of(pids.split()[0]), signal.SIGKILL)
    for pid in pids.split():
        wait_until_dead(pid)
    assert run.wait(TIMEOUT) == (-signal.SIGKILL if victim == "ukrun" else 125)
