"""A cell is a site whose commands share PID, mount, network and IPC namespaces of their own.

Every file outside the site is read-only there, so a guard that fails can reach only what the test has made.
"""
import ast
import os
import subprocess

import pytest

from harness.site import TIMEOUT, Site, output_of, read_line

IS_ROOT = os.geteuid() == 0
RACE_ROUNDS = int(os.environ.get("RACE_ROUNDS", 1000))


class Cell(Site):
    def __enter__(self):
        self.keeper = subprocess.Popen(
            ["unshare", *([] if IS_ROOT else ["--map-current-user", "--keep-caps"]), "--pid", "--kill-child",
             "--mount-proc", "--net", "--ipc", "/usr/bin/python3", "-IBS",
             self.stage / "projects/containment/keeper.py", self.top],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        if not self.keeper.stdout.readline():
            complaint = self.keeper.communicate()[1]
            super().__exit__()
            assert complaint.startswith("unshare:"), complaint
            pytest.skip(f"this user cannot make namespaces here ({complaint.strip()})")
        return self

    def __exit__(self, *_):
        self.keeper.communicate()
        super().__exit__()

    def start(self, *argv, cwd=None, privileged=False, **options):
        """Process ids in the result are those of nsenter, which passes the command's fate on."""
        user = ["--user", "--preserve-credentials"]
        if IS_ROOT:
            user = [] if privileged else [f"--setuid={self.user.pw_uid}", f"--setgid={self.user.pw_gid}"]
        enter = ["nsenter", f"--target={self.keeper.pid}", f"--pid=/proc/{self.keeper.pid}/ns/pid_for_children",
                 "--mount", "--net", "--ipc", f"--wdns={cwd or self.workspace}", *user]
        return self.spawn([*enter, *([] if privileged else self.prefix), *argv], **options)

    def inside(self, path):
        """How the test's own process names a path of the cell, such as one in its /proc."""
        return f"/proc/{self.keeper.pid}/root{path}"


class Canary:
    """A process of the user's in a cell, with a server of each kind. See projects/containment/canary.py."""

    def __init__(self, cell):
        self.process = cell.start("python3", "-IBSu", cell.stage / "projects/containment/canary.py")
        self.pid, self.memory, self.addresses = ast.literal_eval(read_line(self.process))

    def touches(self):
        """All that has reached it so far."""
        print(file=self.process.stdin, flush=True)
        return ast.literal_eval(read_line(self.process))


def routes_command(site, expressions):
    return ["python3", "-IBS", site.stage / "projects/containment/routes.py", *expressions]


def try_routes(site, expressions, *prefix, **options):
    """Evaluates the expressions in order in one process. See projects/containment/routes.py."""
    lines = output_of(site.run(*prefix, *routes_command(site, expressions), **options)).splitlines()
    return dict(zip(expressions, map(ast.literal_eval, lines), strict=True))


def assert_closed(site, expected, *ukrun_options, canary=None, **options):
    """In a guest, each expression has its expected value or errno, and neither host nor canary notices."""
    with site.unchanged():
        seen = try_routes(site, expected, "ukrun", "--ro", site.stage, *ukrun_options, **options)
    if site.prefix:  # a container's profile refuses some calls before ukrun does
        refusals = ("ENOSYS", "EINVAL", "EACCES")
        seen.update({route: error for route, error in expected.items()
                     if route.startswith("call(") and seen[route] == "EPERM" and error in refusals})
    assert seen == expected
    assert not canary or canary.touches() == []
    if log := os.environ.get("ROUTES_LOG"):
        with open(log, "a") as file:
            print(len(expected), os.environ["PYTEST_CURRENT_TEST"], file=file)


def assert_open_natively(site, expected, **options):
    """Shows that the routes are real ones: without ukrun, none ends as it does in a guest."""
    seen = try_routes(site, expected, **options)
    assert not [expression for expression, value in expected.items() if seen[expression] == value]


def run_race(site, name, *arguments, under=(), rounds=RACE_ROUNDS, **options):
    """Returns how often the call was allowed, was refused, and reached the canary. See programs/race.c."""
    result = site.run(*under, "race", name, rounds, *arguments, timeout=TIMEOUT + rounds / 100, **options)
    return tuple(map(int, output_of(result).split()))


def assert_race_is_lost(site, name, *arguments, ukrun=(), **options):
    allowed, refused, reached = run_race(site, name, *arguments, under=["ukrun", "--ro", site.stage, *ukrun], **options)
    assert allowed and refused and not reached
    if RACE_ROUNDS > 1000:
        print(f"race {name}: {allowed} allowed, {refused} refused, {reached} reached the canary")


def assert_race_is_won_natively(site, name, *arguments):
    assert run_race(site, name, *arguments, rounds=10**6)[2]
