"""A user's terminal: types keys at a program and waits for what it shows."""
import fcntl
import os
import re
import select
import termios
import time

from harness.site import TIMEOUT

PROMPT = "prompt> "
CTRL_C, CTRL_D, CTRL_Z, ESCAPE = "\x03", "\x04", "\x1a", "\x1b"


class Terminal:
    def __init__(self, site):
        self.site, self.unread = site, ""
        self.master, self.slave = os.openpty()
        os.fchown(self.slave, site.user.pw_uid, -1)
        self.resize(24, 200)

    def close(self):
        os.close(self.slave)
        self.hang_up()

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
        self.master = None

    def start(self, *argv, **options):
        """Starts a session leader with this as its controlling terminal."""
        streams = dict(stdin=self.slave, stdout=self.slave, stderr=self.slave)
        return self.site.start(*argv, preexec_fn=lambda: fcntl.ioctl(self.slave, termios.TIOCSCTTY, 0),
                               **{**streams, **options})

    def start_shell(self, *prefix):
        shell = self.start(*prefix, "env", f"PS1={PROMPT}", "HISTFILE=", "bash", "--norc", "-i")
        self.expect(PROMPT)
        return shell

    def resize(self, rows, columns):
        termios.tcsetwinsize(self.master, (rows, columns))

    def modes(self):
        return termios.tcgetattr(self.slave)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, pattern):
        """Consumes output up to the first match, and returns the match."""
        deadline = time.monotonic() + TIMEOUT
        while not (match := re.search(pattern, self.unread)):
            ready = select.select([self.master], [], [], max(0, deadline - time.monotonic()))[0]
            assert ready, f"the terminal never showed {pattern!r}, only {self.unread[-2000:]!r}"
            self.unread += os.read(self.master, 65536).decode("latin-1")
        self.unread = self.unread[match.end():]
        return match

    def enter(self, line, pattern=""):
        """Types a line at the shell, and waits for the pattern and then the next prompt."""
        self.type(line + "\r")
        match = self.expect(pattern)
        self.expect(PROMPT)
        return match
