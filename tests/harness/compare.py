"""Runs one command natively and under ukrun, and demands the same output and status."""
import difflib
import shlex

import pytest

from harness.site import output_of

# Where the files that a test starts with are kept.
ON_HOST = "host"  # made before the run, and seen copy-on-write
IN_LAYER = "layer"  # made by the guest
READ_WRITE = "rw"  # made before the run, and changed for real


def assert_same(native, sandboxed):
    expected = output_of(native)
    assert expected, "the test printed nothing, so it compares nothing"
    if (sandboxed.returncode, sandboxed.stdout) != (0, expected):
        lines = difflib.unified_diff(expected.splitlines(), sandboxed.stdout.splitlines(), "native", "ukrun",
                                     lineterm="", n=0)
        report = [line for line in lines if not line.startswith("@@")]
        pytest.fail("\n".join([f"status {sandboxed.returncode} under ukrun", *report[:80], sandboxed.stderr]),
                    pytrace=False)


def compare(site, setup, argv, files=ON_HOST, prefix=(), **options):
    """The sandbox goes first: it leaves the host as it was, so the native run finds the very same files."""
    ukrun = [*prefix, "ukrun", "--ro", site.stage]
    if files == IN_LAYER:
        argv = ["sh", "-ec", f"({setup}\n) >/dev/null\nexec {shlex.join(map(str, argv))}"]
    else:
        site.host(setup, **options)

    if files == READ_WRITE:
        sandboxed = site.run(*ukrun, "--rw", ".", *argv, **options)
        site.reset()
        site.host(setup, **options)
    else:
        with site.unchanged():
            sandboxed = site.run(*ukrun, *argv, **options)
    assert_same(site.run(*argv, **options), sandboxed)
