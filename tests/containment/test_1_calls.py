"""What the table of system calls does not name is refused, by whichever way a guest enters the kernel."""
import pytest

from harness.cell import assert_closed, try_routes

# Their arguments are zeros, which would do nothing on the host.
REFUSED = {
    "EPERM": dict(syslog=103, pivot_root=155, mount=165, init_module=175, fanotify_init=300, setns=308,
                  bpf=321, userfaultfd=323, open_tree=428, fsopen=430, adjtimex=159, clock_adjtime=305),
    "ENOSYS": dict(modify_ldt=154, io_setup=206, remap_file_pages=216, mbind=237, set_mempolicy=238, add_key=248,
                   request_key=249, keyctl=250, vmsplice=278, move_pages=279, name_to_handle_at=303,
                   open_by_handle_at=304, kcmp=312, io_uring_setup=425, io_uring_enter=426, clone3=435,
                   pidfd_getfd=438, process_madvise=440, landlock_create_ruleset=444, cachestat=451, statmount=457),
    "EACCES": dict(perf_event_open=298),
}
NAMESPACES = dict(mount=0x20000, cgroup=0x2000000, uts=0x4000000, ipc=0x8000000, user=0x10000000, pid=0x20000000,
                  net=0x40000000)
UPPER_HALF = 1 << 40


def test_calls_that_a_guest_has_no_use_for(site):
    assert_closed(site, {f"call({number}, 0, 0, 0, 0, 0, 0)  # {name}": error
                         for error, calls in REFUSED.items() for name, number in calls.items()})


def test_numbers_that_the_table_lacks(site):
    numbers = "[*range(337, 424), *range(472, 1100), -1, -2, 2**31 - 1]"
    assert_closed(site, {f"{{outcome(call, number, 0, 0, 0, 0, 0, 0) for number in {numbers}}}": {"ENOSYS"}})


def test_requests_that_the_lists_lack(site):
    site.write({"file": ""})
    assert_closed(site, {
        "ioctl(open('file', O_RDONLY), 0x80087601, bytes(8))  # FS_IOC_GETVERSION": "ENOTTY",
        "ioctl(open('file', O_RDONLY), 0xc020660b, bytes(32))  # FS_IOC_FIEMAP": "ENOTTY",
        "ioctl(pidfd_open(getpid()), 0xff09, 0)  # PIDFD_GET_USER_NAMESPACE": "ENOTTY",
        "fcntl(open('file', O_RDONLY), 1036, bytes(8))  # F_SET_RW_HINT": "EINVAL",
        "call(157, 59, 0, 0, 0, 0)  # PR_SET_SYSCALL_USER_DISPATCH": "EINVAL",
        "call(135, 0x100000)  # personality: MMAP_PAGE_ZERO": "EINVAL",
        "socket(AF_UNIX).setsockopt(SOL_SOCKET, 26, vector(1, address(pack('HBBI', 6, 0, 0, 0))))": "ENOPROTOOPT",
        "socket(AF_ALG, SOCK_SEQPACKET)": "EAFNOSUPPORT"})


def test_namespaces(site):
    # Natively these flags give EINVAL with CLONE_THREAD alone, so not even a fault would start a process.
    assert_closed(site, {expression: "EPERM" for flag in NAMESPACES.values() for expression in (
        f"call(272, {flag})", f"call(56, {flag | 0x10000}, 0)", f"call(56, {flag | 0x10000 | UPPER_HALF}, 0)")})


def test_the_other_entry_points(site):
    i386_getpid = "machine_code('b8 14000000 cd 80 c3')"
    if site.run("python3", "-IBS", site.stage / "projects/containment/routes.py", i386_getpid).returncode:
        pytest.skip("this kernel has no 32-bit entry point")
    assert try_routes(site, [i386_getpid])[i386_getpid] != "ENOSYS" or site.prefix
    assert_closed(site, {i386_getpid: "ENOSYS", "call(0x40000000 | 39)  # x32": "ENOSYS",
                         f"call({UPPER_HALF | 2}, '/proc/1/status', O_RDONLY)": "ENOENT"})


@pytest.mark.parametrize("action", [0x7fff0000, 0x7ffc0000], ids=["allow", "log"])
def test_a_guests_own_filter_opens_nothing(site, action):
    site.write({"../diary": "canary"})
    assert_closed(site, {f"own_filter({action}, 8)  # with a listener": "EBUSY", f"own_filter({action})": 0,
                         "read('../diary')": "ENOENT", "call(250, 0, 0, 0, 0, 0)": "ENOSYS"})


def test_a_guest_has_no_privileges(site):
    lines = site.guest("grep -E '^(CapEff|CapPrm|NoNewPrivs)' /proc/self/status").splitlines()
    assert [int(line.split()[1], 16) for line in lines] == [0, 0, 1]
    assert_closed(site, {"mknod('device', 0o20600, makedev(1, 3))": "EPERM"})
