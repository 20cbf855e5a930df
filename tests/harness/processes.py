"""Looks at host processes. Guests have the host's process ids."""
import re
from pathlib import Path

from harness.site import wait_until


def state_of(pid):
    """The letter that ps shows, or None once the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def supervisor_of(guest):
    tracer = re.search(r"TracerPid:\s*([1-9]\d*)", Path(f"/proc/{guest}/status").read_text())
    assert tracer, f"process {guest} is not traced"
    return int(tracer[1])


def wait_until_dead(pid):
    """A container's first process may never reap, so a zombie counts."""
    wait_until(lambda: state_of(pid) in (None, "Z"), f"process {pid} is dead")
