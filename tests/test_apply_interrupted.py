"""apply and unapply are killed, or find the disk full, part of the way. UKRUN_EVERY_FAULT=1 tries each call."""
import os
import re
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from harness.review import DESCRIBE, make_repository, status, ukctl
from harness.site import remove_tree

MOVES = ["mkdirat", "linkat", "renameat", "renameat2", "unlinkat"]
WRITES = ["mkdir", "symlinkat", "copy_file_range", "write", "pwrite64", "fsync", "fchmod"]
CALLS = MOVES + WRITES
WORK = """echo new > edited; printf '\\1' >> binary; rm file; mkdir file; ln -s x file/link; mv dir moved
          touch dir; git add -A; GIT_COMMITTER_DATE=2001-01-01T00:00Z git commit -qm x --date=2001-01-01T00:00Z"""
STATE = DESCRIBE + "git --no-optional-locks status --porcelain; git log --format=%s; find . -name '.ukrun-*'"


def set_up(site, command):
    site.reset()
    if site.state.exists():
        remove_tree(site.state)
    make_repository(site, {"edited": "old\n", "binary": "\0", "file": "", "dir/a": "a\n"})
    site.guest(WORK)
    if command == "unapply":
        ukctl(site, "apply")


def trace(site, command, *options):
    with tempfile.NamedTemporaryFile(dir=site.top) as log:
        site.own(log.name)
        result = site.run("strace", "-o", log.name, "-e", "trace=" + ",".join(CALLS), *options, "ukctl", command)
        return result, Path(log.name).read_text()


def points(log, command, fault, call):
    """apply is killed at every call that moves a name. Of the other combinations a sample serves."""
    count = Counter(re.findall(r"^(\w+)\(", log, re.MULTILINE))[call]
    is_whole = os.environ.get("UKRUN_EVERY_FAULT") or (command == "apply" and "KILL" in fault and call in MOVES)
    return range(1, count + 1) if is_whole else sorted({(count + 2) // 3, count} - {0})


@pytest.mark.parametrize("user", ["unprivileged"], indirect=True)
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("fault", ["signal=KILL", "error=ENOSPC"])
@pytest.mark.parametrize("command", ["apply", "unapply"])
def test_the_host_is_as_before_or_complete(site, command, fault, call):
    set_up(site, command)
    before, shown = site.host(STATE), site.guest(STATE)
    result, log = trace(site, command)
    after = site.host(STATE)
    assert result.returncode == 0 and before != after
    for point in points(log, command, fault, call):
        set_up(site, command)
        result, _ = trace(site, command, "-e", f"inject={call}:{fault}:when={point}")
        if "as it was" in result.stderr:
            assert site.host(STATE) == before, point
        assert not [line for line in status(site) if line.startswith("C")], point
        assert site.guest(STATE) == shown, point
        if site.host(STATE) == before:
            ukctl(site, command)
        assert site.host(STATE) == after, point


def kill_half_way(site):
    site.write({"a": "old\n", "b": "old\n"})
    site.guest("echo new | tee a b")
    trace(site, "apply", "-e", "inject=renameat:signal=KILL:when=4")
    assert site.host("cat a b") == "new\nold\n"


def test_an_edit_on_the_host_after_the_crash_survives(site):
    kill_half_way(site)
    site.write({"b": "mine\n"})
    assert "took back" in site.run("ukctl", "status").stderr
    assert site.host("ls -A; cat a b") == "a\nb\nold\nmine\n"


def test_a_run_after_the_crash_loses_nothing(site):
    kill_half_way(site)
    site.guest("echo newer > b")
    assert "completed" in site.run("ukctl", "status").stderr
    assert site.host("cat a b") == "new\nnew\n" and site.guest("cat a b") == "new\nnewer\n"
    assert status(site) == ["M b"]
