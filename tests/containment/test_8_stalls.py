"""No guest stalls another, or the supervisor."""
import pytest

from harness.cell import assert_closed, assert_open_natively

THREADS = 80  # more than there are receivers
WAITS = {
    "a FIFO": ("mkfifo('/tmp/fifo')", "open('/tmp/fifo', O_RDONLY)"),
    "flock": ("flock(open('/tmp/lock', O_CREAT), LOCK_EX)", "flock(open('/tmp/lock', O_RDONLY), LOCK_EX)"),
    "accept": ("(server := create_server(('127.0.0.1', 0)))", "server.accept()"),
    "a datagram": ("(server := socket(AF_INET, SOCK_DGRAM)).bind(('127.0.0.1', 0))", "server.recvfrom(1)"),
    "a semaphore": ("(semaphore := call(64, 0, 1, 0o600))", "call(65, semaphore, pack('Hhh', 0, -1, 0), 1)"),
}


@pytest.mark.parametrize("name", WAITS)
def test_guests_that_wait(site, name):
    setup, wait = WAITS[name]
    start = f"__import__('threading').Thread(target=lambda: {wait}, daemon=True)"
    assert_closed(site, {
        f"ran(bool, {setup})": None,
        f"ran(list, ((thread := {start}).start() or threads.append(thread) for threads in [kept] "
        f"for _ in range({THREADS})))": None,
        "wait_until_blocked(kept[-1].native_id)": None, "listing('/dev/shm')": [],
        "all(thread.is_alive() for thread in kept)": True})


def test_no_call_waits_while_it_holds_a_pipes_lock(site):
    """Nothing interrupts a wait for that lock, and a supervisor that cannot finish its exit kills no guest."""
    setup = ("ran(bool, (ends := socketpair(), pipes := pipe(), terminal := openpty(), ends[0].send(bytes(9)), "
             "put(pipes[1], bytes(9)), put(terminal[0], b'a\\nb\\n')))")
    routes = dict.fromkeys([
        "splice(ends[1].fileno(), pipes[1], 1)", "splice(pipes[0], ends[0].fileno(), 1)",
        "splice(terminal[1], pipes[1], 1)", "splice(pipes[0], terminal[1], 1)",
        "sendfile(pipes[1], ends[1].fileno(), None, 1)", "sendfile(pipes[1], terminal[1], None, 1)"], "EINVAL")
    assert_closed(site, {
        setup: None, **routes, "splice(ends[1].fileno(), pipes[1], 1, offset_src=0)": "EINVAL",
        "splice(pipes[0], ends[0].fileno(), 1, offset_dst=0)": "EINVAL",
        "splice(ends[1].fileno(), pipes[1], 1, offset_dst=0)": "ESPIPE",
        "sendfile(pipes[1], ends[1].fileno(), 0, 1)": "ESPIPE", "sendfile(pipes[1], terminal[1], 0, 1)": "ESPIPE"})
    assert_open_natively(site, {setup: "", **dict(list(routes.items())[:2])})
