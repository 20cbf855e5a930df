"""Times commands natively and behind each contender's prefix."""
import math
import shlex
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

NATIVE = "native"
TIMEOUT = 300
PROOT_SECONDS = 10  # once it has used so many on a command, it gets no more turns
SOURCES = Path(__file__).resolve().parent


@dataclass
class Bench:
    scratch: Path  # deleted at the end
    build: Path
    runs: int
    prefixes: dict[str, list[str]]  # by contender, with NATIVE first
    workloads: list[str]  # those that the user chose, or none for all
    failed: bool = False  # ukrun gave a wrong result

    @property
    def environment(self) -> dict[str, str]:
        return {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "HOME": str(self.scratch / "home"),
                "UKRUN_STATE_DIR": str(self.scratch / "state")}

    @property
    def ukrun(self) -> str:
        return str(self.build / "ukrun")

    def directory(self, name: str) -> Path:
        path = self.scratch / name
        path.mkdir(exist_ok=True)
        return path

    def shell(self, script: str, cwd: Path) -> None:
        """Prepares something, natively."""
        subprocess.run(["sh", "-ec", script], cwd=cwd, env=self.environment, check=True)

    def compile(self, name: str) -> Path:
        """Builds one of the benchmark's C programs, and returns the directory that holds it."""
        folder = self.directory(name)
        self.shell(f"cc -O2 -D_GNU_SOURCE -o {name} {shlex.quote(str(SOURCES / name))}.c", folder)
        return folder

    def figure(self, argv: Sequence[str], cwd: Path) -> float:
        """The number that a command prints."""
        _, result = self.time(argv, cwd)
        if result.returncode:
            print(f"bench: `{shlex.join(argv)}` failed:\n{result.stderr[-500:]}", file=sys.stderr)
            self.failed = True
        return math.nan if result.returncode else float(result.stdout)

    def time(self, argv: Sequence[str], cwd: Path) -> tuple[float, subprocess.CompletedProcess[str]]:
        """Uses a timer, since waiting with a timeout polls for the exit and so blurs short times."""
        started: list[subprocess.Popen[str]] = []
        watchdog = threading.Timer(TIMEOUT, lambda: started[0].kill())
        watchdog.daemon = True
        watchdog.start()
        start = time.perf_counter()
        process = subprocess.Popen(argv, cwd=cwd, env=self.environment, stdin=subprocess.DEVNULL,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, errors="replace")
        started.append(process)
        stdout, stderr = process.communicate()
        seconds = time.perf_counter() - start
        watchdog.cancel()
        return seconds, subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)

    def compare(self, argv: Sequence[str], cwd: Path, runs: int, also: Mapping[str, list[str]] | None = None,
                without: Sequence[str] = ()) -> dict[str, float]:
        """Each contender's median seconds, or NaN if its status or output ever differed from native's.

        The contenders take turns, so that a change in the machine's load falls on all of them.
        """
        prefixes = {name: prefix for name, prefix in {**self.prefixes, **(also or {})}.items() if name not in without}
        _, expected = self.time(argv, cwd)
        if expected.returncode:
            sys.exit(f"bench: {argv[-1]} fails natively:\n{expected.stderr}")
        samples: dict[str, list[float]] = {name: [] for name in prefixes}
        for _ in range(runs):
            for name in list(samples):
                if name == "PRoot" and sum(samples[name]) > PROOT_SECONDS:
                    continue
                seconds, result = self.time([*prefixes[name], *argv], cwd)
                samples[name].append(seconds)
                if (result.returncode, result.stdout) != (0, expected.stdout):
                    print(f"bench: {name} got `{argv[-1]}` wrong:\n{result.stderr[-500:]}", file=sys.stderr)
                    self.failed |= name.startswith("ukrun")
                    del samples[name]
        return {name: statistics.median(samples.get(name, [math.nan])) for name in prefixes}
