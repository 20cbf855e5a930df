"""Calls that a guest may not make fail with an errno, and so does running out of something."""
import pytest

from harness.attempts import assert_outcomes

# Their arguments are zeros, which would do nothing on the host.
REFUSED = dict(bpf=321, clone3=435, init_module=175, io_uring_setup=425, keyctl=250, landlock_create_ruleset=444,
               mount=165, open_by_handle_at=304, open_tree=428, perf_event_open=298, pivot_root=155, unknown=999)


def test_calls_outside_the_table_are_refused(site):
    script = f"""
import ctypes, errno
libc = ctypes.CDLL(None, use_errno=True)
for name, number in {REFUSED}.items():
    print(name, libc.syscall(number, 0, 0, 0, 0, 0, 0) == -1 and errno.errorcode[ctypes.get_errno()])"""
    answers = dict(line.split() for line in site.ukrun("python3", "-Sc", script).stdout.splitlines())
    assert answers.keys() == REFUSED.keys() and set(answers.values()) <= {"EACCES", "ENOSYS", "EPERM"}, answers
    assert answers["unknown"] == answers["clone3"] == "ENOSYS"


def test_a_guest_has_no_privileges(site):
    lines = site.guest("grep -E '^(CapEff|CapPrm|NoNewPrivs)' /proc/self/status").splitlines()
    assert [int(line.split()[1], 16) for line in lines] == [0, 0, 1]
    assert site.ukrun("unshare", "--user", "true").returncode == 1
    assert_outcomes(site, {"mknod('device', 0o20600, makedev(1, 3))": "EPERM"})


@pytest.mark.parametrize("limit", ["-n 64", "-s 256", "-v 2000000"])
def test_ukrun_works_under_tight_limits(site, limit):
    site.host("mkdir -p $(seq -s / 100); seq 300 | xargs -I{} touch file{}")
    assert site.host(f"ulimit {limit}; ukrun sh -ec 'cat file*; chmod -R go= .; find . | wc -l; rm -r ./*'") == "401\n"


def test_a_copy_up_that_does_not_fit_is_an_error_and_loses_nothing(site):
    site.host("head -c 4M /dev/urandom >big")
    assert site.host("ulimit -f 4096; ukrun sh -c 'true >>big || echo refused'") == "refused\n"
    assert site.guest("cksum big") == site.host("cksum big")
