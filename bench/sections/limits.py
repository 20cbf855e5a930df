"""How far a command that grows as fast as it can gets past a sampled limit."""
import statistics
import subprocess
import time

from bench.report import number, table
from bench.runner import Bench

TITLE = "Overshoot of the limits"
ORDER = 70
LIMIT = 256  # MiB
RUNS_FACTOR = 3

# Each process prints a byte for each MiB that it has taken, and stops by itself at four times the limit.
PROGRAM = """
import os, sys
how, forks, kept = sys.argv[1], int(sys.argv[2]), []
for _ in range(forks):
    os.fork()
fd = os.memfd_create("m") if how == "memfd" else os.open("file", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
for _ in range(%d >> forks):
    kept.append(b"x" * (1 << 20)) if how == "heap" else os.write(fd, b"x" * (1 << 20))
    os.write(1, b".")
""" % (4 * LIMIT)
CASES = {"one process's heap": ("--memory", "heap", 0), "eight processes' heaps": ("--memory", "heap", 3),
         "a memfd": ("--memory", "memfd", 0), "one file": ("--disk", "file", 0)}


def output(bench: Bench, *words: str) -> bytes:
    return subprocess.run([bench.prefixes["ukrun"][0], "--rm", "-q", *words], cwd=bench.directory("limits"),
                          env=bench.environment, stdout=subprocess.PIPE).stdout


def late_ms(bench: Bench) -> float:
    start = time.monotonic()
    output(bench, "--timeout=200ms", "sleep", "5")
    return (time.monotonic() - start) * 1000 - 200


def measure(bench: Bench) -> str:
    runs = range(bench.runs * RUNS_FACTOR)
    figures: dict[str, list[float]] = {
        f"`{option}`, {name}, MiB":
        [len(output(bench, f"{option}={LIMIT}M", "python3", "-c", PROGRAM, how, str(forks))) - LIMIT for _ in runs]
        for name, (option, how, forks) in CASES.items()}
    figures["`--timeout`, with ukrun's start and end, ms"] = [late_ms(bench) for _ in runs]
    return table([["Past the limit", "median", "most"],
                  *([name, number(statistics.median(values), 0), number(max(values), 0)]
                    for name, values in figures.items())])
