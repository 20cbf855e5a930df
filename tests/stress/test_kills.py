"""kill -9 of ukrun or the supervisor at random moments, from before its start to after its end."""
import collections
import fcntl
import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

from harness.site import TIMEOUT, output_of, remove_tree
from harness.stress import SEED, amount, assert_whole, figure, sandboxes

RECORDS = 8
RUNS_IN_ONE_SANDBOX = 5


def fill(site, name):
    site.write({f"{name}/log": "0\n", f"{name}/latest": "0\n", f"{name}/even/file": "inner\n"})


def kill_supervisor(run):
    """It is ukrun's first child. Returns False if there is none at the moment."""
    children = Path(f"/proc/{run.pid}/task/{run.pid}/children")
    for first in children.read_text().split()[:1]:
        try:
            pidfd = os.pidfd_open(int(first))
        except ProcessLookupError:
            break
        with open(pidfd):
            if first in children.read_text().split():
                signal.pidfd_send_signal(pidfd, signal.SIGKILL)
                return True
    return False


def run_and_kill(site, victim, delay, *arguments):
    """Returns the last record that was synced, or None if the victim was not there to be killed."""
    run = site.start("ukrun", *arguments, RECORDS)
    time.sleep(delay)
    if victim == "ukrun":
        os.kill(run.pid, signal.SIGKILL)
    elif not kill_supervisor(run):
        victim = None
    stdout, stderr = run.communicate(timeout=TIMEOUT)
    site.processes.remove(run)
    assert run.returncode in (0, 125, -signal.SIGKILL), stderr
    # Linux may close the listener a moment before it kills the guests, even in the middle of a line.
    complaints = re.findall(r"^journal.*(?=\n)", re.sub(r"ukrun: .*\n", "", stderr), re.M)
    assert all(line.endswith(("not implemented", "Error 38")) for line in complaints), stderr
    return len(stdout.split()) if victim and run.returncode else None


def await_release(site):
    """A killed supervisor holds its locks until its last thread has gone."""
    for sandbox in sandboxes(site) + sandboxes(site, "throwaway"):
        fd = os.open(sandbox, os.O_RDONLY)
        fcntl.flock(fd, fcntl.LOCK_EX)
        os.close(fd)


def time_a_run(site, *options):
    fill(site, "timed")
    start = time.monotonic()
    output_of(site.ukrun(*options, "journal", "timed", RECORDS))
    return time.monotonic() - start


def assert_records(site, name, synced):
    """The record after the last synced one may be there in part, but each of its steps whole."""
    lines = site.guest(f"cd {name}; echo $(cat log); cat latest; echo */file $(cat */file); "
                       "for record in record-*; do test ! -e $record || echo $record $(cat $record); done").splitlines()
    log, latest, folder, *records = lines
    assert log.split() in [list(map(str, range(synced + extra))) for extra in (1, 2)]
    assert int(latest) in (synced, synced + 1)
    assert folder in ("even/file inner", "odd/file inner")
    assert sorted(records) in [[f"record-{n} {n}" for n in range(1, synced + extra)] for extra in (1, 2)]


@pytest.mark.parametrize("victim", ["ukrun", "supervisor"])
def test_what_was_synced_is_there(site, victim):
    chance, span = random.Random(SEED), time_a_run(site)
    kills = collections.Counter()
    while kills.total() < amount(15, 500):
        remove_tree(site.state)
        site.reset()
        for name in map(str, range(RUNS_IN_ONE_SANDBOX)):
            fill(site, name)
            with site.unchanged():
                synced = run_and_kill(site, victim, chance.uniform(0, span), "journal", name)
            await_release(site)
            # Following the runs' length keeps the moments spread over it, however busy the machine is.
            span *= 0.8 if synced is None else 1.03
            if synced is not None:
                kills["before" if not synced else "after" if synced == RECORDS else "between"] += 1
                assert_records(site, name, synced)
            for sandbox in sandboxes(site):
                assert not assert_whole(sandbox), "content files are left over"
    figure(f"{kills.total()} kills of {victim}, by their place among the records: {dict(kills)}")


@pytest.mark.parametrize("victim", ["ukrun", "supervisor"])
def test_killed_throw_away_runs_are_swept(site, victim):
    chance, span = random.Random(SEED), time_a_run(site, "--rm")
    kills = left = 0
    while kills < amount(10, 100) or (victim == "ukrun" and not left):
        killed = run_and_kill(site, victim, chance.uniform(0, span), "--rm", "journal", "timed") is not None
        span *= 1.03 if killed else 0.8
        kills += killed
        await_release(site)
        left += len(sandboxes(site, "throwaway"))
        site.guest("true", *chance.choice([[], ["--rm"]]))
        assert not sandboxes(site, "throwaway")
    figure(f"{kills} kills of {victim} under --rm left {left} sandboxes to the next run")
