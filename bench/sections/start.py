"""The time to run a command that does nothing."""
from bench.report import number, table, target
from bench.runner import Bench

TITLE = "Start-up"
ORDER = 20
RUNS_FACTOR = 20  # a start is short, so it takes more runs to see through the noise


def measure(bench: Bench) -> str:
    seconds = bench.compare(["/bin/true"], bench.directory("start"), bench.runs * RUNS_FACTOR)
    text = table([["", *seconds], ["`true`, ms", *(number(value * 1000, 1) for value in seconds.values())]])
    if "bubblewrap" in seconds:
        text += target("ukrun's start over bubblewrap's", seconds["ukrun"] / seconds["bubblewrap"], 3)
    return text
