"""Interactive use. A test that takes `prefix` also runs natively, which shows that it expects the right thing.

Commands print their markers through quotes or arithmetic, so that the echo of what is typed never matches.
"""
import os
import signal

import pytest

from harness.processes import wait_until_dead
from harness.site import TIMEOUT
from harness.terminal import CTRL_C, CTRL_D, CTRL_Z, ESCAPE, PROMPT, Terminal

CAT = "sh -c 'echo re\"\"ady; exec cat'"


@pytest.fixture
def terminal(site):
    made = Terminal(site)
    yield made
    made.close()


@pytest.fixture(params=["env", "ukrun"])
def prefix(request):
    return request.param


@pytest.fixture(params=["native", "shell inside", "shell outside"])
def job_prefix(request, terminal):
    """Starts an interactive bash, and gives the word to put before each job."""
    terminal.start_shell("ukrun" if request.param == "shell inside" else "env")
    return "ukrun" if request.param == "shell outside" else "env"


def test_ctrl_c(terminal, job_prefix):
    terminal.type(f"{job_prefix} {CAT}\r")
    terminal.expect("ready")
    terminal.type(CTRL_C)
    terminal.expect(PROMPT)
    terminal.enter("echo status $?", "status 130")


def test_ctrl_z_and_fg(terminal, job_prefix):
    terminal.type(f"{job_prefix} sh -c 'echo re\"\"ady; read word; echo got $word'\r")
    terminal.expect("ready")
    terminal.type(CTRL_Z)
    terminal.expect(f"(?s)Stopped.*{PROMPT}")
    terminal.enter("jobs", "Stopped")
    terminal.type("fg\r")
    terminal.expect("read word")
    terminal.enter("more", "got more")
    terminal.enter("echo status $?", "status 0")


def test_a_background_job_leaves_the_keyboard_alone(terminal, job_prefix):
    terminal.enter(f"{job_prefix} sh -c 'echo re\"\"ady; exec sleep 100' &")
    terminal.enter("echo $((6 * 7))", "42")
    terminal.enter("kill %1; wait %1; echo status $?", "status 143")


def test_a_background_reader_stops_until_fg(terminal, job_prefix):
    terminal.enter(f"{job_prefix} sh -c 'read word; echo got $word' & wait $!; jobs", "Stopped")
    terminal.type("fg\r")
    terminal.expect("fg\r\n(?s:.*)read word")
    terminal.enter("more", "got more")


def test_vim_edits_suspends_and_saves(site, terminal, job_prefix, request):
    site.write({"notes": "first\n"})
    terminal.type(f"{job_prefix} vim -u NONE -i NONE -N notes\r")
    terminal.expect("first")
    terminal.type(f"osecond{ESCAPE}:echo 6 * 7 . 'x'\r")
    terminal.expect("42x")
    terminal.type(CTRL_Z)
    terminal.expect(f"(?s)Stopped.*{PROMPT}")
    terminal.type("fg\r")
    terminal.expect("second")
    terminal.enter(":wq")
    terminal.enter(f"{job_prefix} paste -sd+ notes", r"first\+second")
    assert site.read("notes") == ("first\nsecond\n" if "native" in request.node.name else "first\n")


def test_window_size(terminal, prefix):
    run = terminal.start(prefix, "sh", "-c", "trap 'stty size; exit' WINCH; stty size; "
                                             "for n in $(seq 1200); do sleep 0.05; done")
    terminal.expect("24 200")
    terminal.resize(31, 97)
    terminal.expect("31 97")
    assert run.wait(TIMEOUT) == 0


def test_end_of_input_and_all_output(terminal, prefix):
    run = terminal.start(prefix, "sh", "-c", "echo ready; wc -l; seq 20000")
    terminal.expect("ready\r\n")
    terminal.type("a\rb\r" + CTRL_D)
    expected = "a\r\nb\r\n2\r\n" + "".join(f"{number}\r\n" for number in range(1, 20001))
    assert terminal.expect("(?s)^.*\n20000\r\n")[0] == expected
    assert run.wait(TIMEOUT) == 0


def test_redirected_streams_stay_apart_from_the_terminal(site, terminal, prefix):
    terminal.start_shell()
    terminal.type(f"echo piped | {prefix} sh -c 'cat; echo a\"\"sk >&2; head -n 1 /dev/tty' >answer\r")
    terminal.expect("ask")
    terminal.enter("typed")
    assert site.read("answer") == "piped\ntyped\n"


def test_a_hang_up_ends_the_command(terminal, prefix):
    run = terminal.start(prefix, "sh", "-c", "echo pid $$.; exec sleep 100")
    pid = terminal.expect(r"pid (\d+)\.")[1]
    terminal.hang_up()
    assert run.wait(TIMEOUT) == -signal.SIGHUP
    wait_until_dead(pid)


@pytest.mark.parametrize("ending", ["exit 0", "kill -KILL $$"])
def test_the_users_terminal_is_not_the_guests_and_keeps_its_modes(terminal, ending):
    before = terminal.modes()
    run = terminal.start("ukrun", "sh", "-c", f"stty -echo raw; stat -Lc 'device %r.' /dev/stdin; {ending}")
    assert int(terminal.expect(r"device (\d+)\.")[1]) != os.fstat(terminal.slave).st_rdev
    run.wait(TIMEOUT)
    assert terminal.modes() == before
