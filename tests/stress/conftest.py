"""These tests cost too much to run once for each user, and some must not run as root."""
import os
import pwd
import shutil
import subprocess

import pytest

from harness.stage import BUILD


@pytest.fixture
def user():
    return pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())


def stage_build(scratch, stage, name):
    """A directory with the programs of that build, and the plain ones where it has none."""
    folder = scratch / name
    folder.mkdir()
    shutil.copy(BUILD / name / "tests/stress/ukrun", folder)
    for program in "ukctl", "ukrun-relay", "ukrun-unwind":
        shutil.copy(next(filter(os.path.exists, [BUILD / name / program, stage / "bin" / program])), folder)
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def sanitized(scratch, stage):
    return stage_build(scratch, stage, "sanitized")


@pytest.fixture(scope="session")
def thread_sanitized(scratch, stage):
    return stage_build(scratch, stage, "threads")


@pytest.fixture(params=["plain", "sanitized"])
def programs(request, stage, sanitized):
    """Only the plain ukrun has the supervisor's seccomp filter."""
    return sanitized if request.param == "sanitized" else stage / "bin"
