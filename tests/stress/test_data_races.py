"""The supervisor under ThreadSanitizer, with guests that keep all of its threads busy."""
import os

import pytest

from harness.stage import copy_sources
from harness.stress import SEED, assert_no_report, in_namespaces, only_in

pytestmark = only_in("test-threads")

SECONDS = int(os.environ.get("FUZZ_SECONDS", 30))
WAYS = {"default": "", "watched": "--fake-root --stats --audit ../../audit --memory 8G --disk 8G --timeout 1h"}


def run(site, *argv, **options):
    result = site.run(*argv, timeout=1200, **options)
    assert_no_report(result.stderr)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("way", WAYS)
def test_parallel_builds(site, thread_sanitized, way):
    """Two runs share the sandbox, and each compiles four files at once."""
    copy_sources(site.workspace)
    site.own(*site.workspace.rglob("*"))
    build = f"{thread_sanitized}/ukrun {WAYS[way]} make -s -j4 CFLAGS=-O0"
    run(site, "sh", "-ec", f"{build} BUILD=one one/libukrun.a & {build} BUILD=two two/librelay.a; wait $!")


@pytest.mark.parametrize("kind", ["processes", "threads", "blocked"])
def test_a_crowd(site, thread_sanitized, kind):
    run(site, thread_sanitized / "ukrun", "crowd", kind, 500, input="\n")


@pytest.mark.parametrize("way", WAYS)
def test_random_calls_of_four_processes(site, thread_sanitized, way):
    site.write({"tree/a/a": "", "tree/b": ""})
    fuzzers = "".join(f"fuzz-calls {SEED * 10**8 + n * 10**6} {10**6} {SECONDS} tree & all=\"$all $!\"; "
                      for n in range(4))
    run(site, *in_namespaces(site), thread_sanitized / "ukrun", *WAYS[way].split(), "sh", "-ec",
        fuzzers + "for one in $all; do wait $one; done")
