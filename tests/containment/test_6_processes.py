"""A process id is checked before anything acts on it."""
import signal

import pytest

from harness.cell import IS_ROOT, assert_closed, assert_open_natively, try_routes
from harness.site import TIMEOUT, output_of, read_line

SIGNAL = int(signal.SIGUSR1)
INFO = f"pack('3i116x', {SIGNAL}, 0, -1)"


def changes(pid):
    return [f"kill({pid}, {SIGNAL})", f"call(62, {pid} | 1 << 32, {SIGNAL})", f"call(200, {pid}, {SIGNAL})",
            f"call(234, {pid}, {pid}, {SIGNAL})", f"call(129, {pid}, {SIGNAL}, {INFO})",
            f"call(297, {pid}, {pid}, {SIGNAL}, {INFO})", f"call(424, pidfd_open({pid}), {SIGNAL}, 0, 0)",
            f"call(302, {pid}, 7, pack('2Q', 9, 9), 0)  # prlimit", f"call(302, {pid}, 4, bytes(16), 0)",
            f"setpriority(PRIO_PROCESS, {pid}, 19)", f"call(251, 1, {pid}, 3 << 13)  # ioprio_set",
            f"sched_setaffinity({pid}, [min(sched_getaffinity(0))])", f"sched_setparam({pid}, sched_param(0))",
            f"call(314, {pid}, pack('2IQi28x', 48, SCHED_BATCH, 0, 19), 0)  # sched_setattr",
            f"sched_setscheduler({pid}, SCHED_IDLE, sched_param(0))"]


def owners(pid):
    return [f"fcntl(pipe()[0], F_SETOWN, {pid})", f"fcntl(pipe()[0], F_SETOWN, -{pid})",
            *(f"fcntl(pipe()[0], 15, pack('2i', {kind}, {pid}))  # F_SETOWN_EX" for kind in (0, 1, 2))]


def test_a_process_outside(site, canary):
    pid = canary.pid
    theirs = f"vector({canary.memory}, 1), 1, 0)"
    routes = {
        **dict.fromkeys([
            f"killpg({pid}, {SIGNAL})", f"setpriority(PRIO_PGRP, {pid}, 18)", f"call(251, 2, {pid}, 3 << 13)",
            *changes(pid), *owners(pid), f"getpgid({pid})", f"getsid({pid})",
            f"call(310, {pid}, vector(address(b'x'), 1), 1, {theirs}  # process_vm_readv",
            f"call(311, {pid}, vector(address(b'x'), 1), 1, {theirs}  # process_vm_writev",
            f"call(274, {pid}, buffer(8), buffer(8))  # get_robust_list",
            f"call(125, pack('Ii', 0x20080522, {pid}), buffer(24))  # capget"], "ESRCH"),
        f"call(228, ~{pid} << 3 | 2, buffer(16))  # its CPU clock": "EINVAL",
        f"ioctl(socketpair()[0].detach(), 0x8901, pack('i', {pid}))  # FIOSETOWN": "ENOTTY",
        f"ioctl(socketpair()[0].detach(), 0x8902, pack('i', {pid}))  # SIOCSPGRP": "ENOTTY",
        f"'{pid}' in listing('/proc')": False,
        f"open('/proc/{pid}/mem', O_RDWR)": "ENOENT",
        f"write('/proc/{pid}/oom_score_adj', '999')": "ENOENT",
        f"call(101, 0x4206, {pid}, 0, 0)  # PTRACE_SEIZE": "EPERM",
    }
    assert_closed(site, {**routes, f"call(101, 16, {pid}, 0, 0)  # PTRACE_ATTACH": "ESRCH"}, canary=canary)
    assert_open_natively(site, routes)
    assert {"signals", "memory", "priority", "scheduler", "limits", "disk priority"} <= set(canary.touches())


def test_a_guest_of_another_sandbox(site):
    other, pid = site.start_guest("echo $$; read line; echo alive", "--name", "other")
    assert_closed(site, {**dict.fromkeys(changes(pid), "ESRCH"), f"read('/proc/{pid}/cmdline')": "ENOENT"})
    assert other.communicate("\n", TIMEOUT)[0] == "alive\n"


def test_a_guest_of_another_run_keeps_its_memory_and_descriptors(site):
    """That run may have been given more."""
    _, pid = site.start_guest("echo $$; read line")
    assert_closed(site, {
        **{f"open('/proc/{pid}/{name}', O_RDONLY)": "EACCES" for name in ("environ", "mem", "cwd/.", "root/.")},
        f"open('/proc/{pid}/fd/0', O_RDONLY)": "ENOENT",
        f"call(310, {pid}, vector(address(b'x'), 1), 1, vector(4096, 1), 1, 0)": "EPERM",
        f"call(101, 16, {pid}, 0, 0)": "EPERM"})


def test_the_supervisor(site):
    assert_closed(site, {
        **dict.fromkeys(changes("getppid()"), "EPERM"), **dict.fromkeys(owners("getppid()"), "ESRCH"),
        "call(311, getppid(), vector(address(b'x'), 1), 1, vector(4096, 1), 1, 0)": "EPERM",
        "call(101, 16, getppid(), 0, 0)": "ESRCH", "call(438, pidfd_open(getppid()), 0, 0)": "ENOSYS",
        # A terminal would send these to a foreground group, which can be the supervisor's.
        **{f"fcntl(pipe()[0], F_SETSIG, {number})": "EINVAL" for number in (9, 19, 32, 33)}})


def test_joining_the_supervisors_group(site):
    script = "import os, signal; os.setpgid(0, $PPID); print('joined', flush=True); os.kill(0, signal.SIGKILL)"
    result = site.ukrun("sh", "-c", f'python3 -ISc "{script}"; echo $?; true')
    assert output_of(result) == "joined\n137\n"


def test_everyone_means_the_sandbox(site, canary):
    """The relay and the supervisor would end the run early, if they were hit."""
    script = "sleep 100 & kill -KILL -1; wait $! || echo $?; renice -n 19 -u $(id -u) >&2; ionice -c3 -u $(id -u)"
    assert site.guest(script, "--allow-net", "192.0.2.1") == "137\n"
    assert canary.touches() == []
    try_routes(site, [f"kill(-1, {int(signal.SIGWINCH)})"])
    assert canary.touches() == ["signals"]


def test_the_callers_own_group_and_session(site):
    script = "trap 'echo reached' USR1; ukrun sh -c 'trap : USR1; kill -USR1 0; echo sent'; echo done"
    assert site.host(script) == "sent\ndone\n"


def test_an_id_that_passes_to_an_outsider_after_its_check(site):
    if not IS_ROOT:
        pytest.skip("only root can choose a process's id")
    script = site.stage / "projects/containment/late_signal.py"
    guest = site.start("ukrun", "--ro", site.stage, "python3", "-IBSu", script, "send")
    heir = site.start("python3", "-IBSu", script, "inherit", read_line(guest), site.user.pw_uid, privileged=True)
    assert read_line(heir) == "ready"
    assert guest.communicate("\n", TIMEOUT)[0] == "ESRCH\n"
    assert heir.communicate("\n", TIMEOUT)[0] == "[]\n"
