"""Toolchains. `run` must succeed and print the same under ukrun as natively."""
import difflib
import statistics

from matrix.entry import CannotRun, Entry, Record
from matrix.lab import Lab, Outcome


def difference(native: Outcome, sandboxed: Outcome) -> str | None:
    if native.status:
        raise CannotRun(f"natively it gave {native.complaint()}")
    if not native.output:
        raise CannotRun("it prints nothing, so there is nothing to compare")
    if sandboxed.status:
        return sandboxed.complaint()
    lines = difflib.ndiff(native.output.splitlines(keepends=True), sandboxed.output.splitlines(keepends=True))
    return next((f"{'lacks' if line[0] == '-' else 'adds'} the line: {line[2:200].rstrip()}"
                 for line in lines if line[0] in "+-"), None)


def run_pair(lab: Lab, entry: Entry) -> tuple[Outcome, Outcome]:
    run, as_root = lab.calling(entry, "run"), "root" in entry.needs
    with lab.place(entry.name) as place:
        place.prepare(lab.calling(entry, "setup"))
        sandboxed = place.sandboxed(run, as_root)
        return place.native(run, as_root), sandboxed


def measure(lab: Lab, entry: Entry, runs: int) -> Record:
    version = lab.version_of(entry)
    pairs = []
    for _ in range(runs):
        pairs.append(run_pair(lab, entry))
        if detail := difference(*pairs[-1]):
            return {"result": "differs", "version": version, "detail": detail}
    native, sandboxed = (round(statistics.median(outcome.seconds for outcome in side), 3) for side in zip(*pairs))
    return {"result": "same", "version": version, "runs": runs, "native_seconds": native, "ukrun_seconds": sandboxed}
