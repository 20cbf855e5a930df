"""A supervisor that is stopped at any moment, as by a suspend or a paused container, goes on as if it had not been."""
import os
import signal
import time
from pathlib import Path

import pytest

from harness.site import TIMEOUT, read_line

PAUSES = 500
# Repeats a piece of work until its input has a line, and prints every different result.
REPEAT = """
import select, socket, subprocess, sys
from os import *
server = socket.create_server(("127.0.0.1", 0))

def closed(fd):
    close(fd)
    return fd

def connection():
    with socket.create_connection(server.getsockname()) as client, server.accept()[0] as accepted:
        return client.fileno(), accepted.fileno(), client.send(b"x"), accepted.recv(1)

print("ready", flush=True)
results = set()
while not select.select([sys.stdin], [], [], 0)[0]:
    results.add(eval(sys.argv[1]))
print(results)
"""
WORK = {
    "opens": ("closed(open('/etc/passwd', O_RDONLY))", "{4}"),
    "new files": ("closed(open('new', O_CREAT | O_EXCL)), unlink('new')", "{(4, None)}"),
    "connections": ("connection()", "{(4, 5, 1, b'x')}"),
    "programs": ("subprocess.call(['sh', '-c', 'exit 3'])", "{3}"),
}


@pytest.mark.parametrize("name", WORK)
def test_guests_notice_no_pause(site, name):
    work, expected = WORK[name]
    run = site.start("ukrun", "-q", "python3", "-BSc", REPEAT, work)
    assert read_line(run).strip() == "ready"
    first_child = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()[0]
    with open(os.pidfd_open(int(first_child))) as supervisor:
        for number in [signal.SIGSTOP, signal.SIGCONT] * PAUSES:
            signal.pidfd_send_signal(supervisor.fileno(), number)
            time.sleep(0.0004)
    assert run.communicate("\n", timeout=TIMEOUT) == (expected + "\n", "")
