"""Finds for each served call a behaviour case that makes it, and prints under ukrun what it prints natively."""
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from matrix.entry import CannotRun, Record
from matrix.lab import Lab
from matrix.toolchains import difference

PYTHON = ["/usr/bin/python3", "-B", "-S", "-u"]
LIST_CASES = """
import glob, inspect, json, probe
modules = {path[:-3]: __import__(path[:-3]) for path in glob.glob("*.py")}
print(json.dumps([[name, case.setup, inspect.getsource(getattr(modules[name.split(".")[0]], name.split(".")[1]))]
                  for name, case in sorted(probe.CASES.items()) if "host" in (case.files or ["host"])]))
"""
QUICK_MODULE = "every_call"


@dataclass
class Case:
    name: str
    setup: str
    source: str
    counts: dict[str, int] | None = None  # of its calls, once it has matched native
    fault: str | None = None
    lacking: set[str] = field(default_factory=set)  # the calls that natively gave ENOSYS


def find_cases(lab: Lab) -> list[Case]:
    listing = subprocess.check_output([*PYTHON, "-c", LIST_CASES], cwd=lab.stage / "cases")
    return [Case(*fields) for fields in json.loads(listing)]


def run_case(lab: Lab, case: Case) -> None:
    """The case is run a second time to count its calls, since counting stops each one and so changes timing."""
    argv = [*PYTHON, str(lab.stage / "cases/probe"), case.name]
    try:
        with lab.place(case.name) as place:
            place.prepare(["sh", "-ec", case.setup])
            sandboxed = place.sandboxed(argv)
            counted = place.run(["ukctl", "compat", "--json", "--ro", str(lab.stage), "--", *argv], "count")
            native = place.native(argv)
            case.fault = difference(native, sandboxed)
            case.lacking = set(re.findall(r"^(\w+): \(?'ENOSYS'", native.output, re.MULTILINE))
    except CannotRun as reason:
        case.fault = f"could not run: {reason}"
    if not case.fault and not counted.status:
        case.counts = {call["name"]: call["count"] for call in json.loads(counted.output)["calls"]}


def best_case(call: str, cases: list[Case]) -> str | None:
    """Of the cases that make the call: one that names it, if any does, and then the one that makes it most often."""
    ranked = [(bool(re.search(rf'"{call}"|\.{call}\b', case.source)), case.counts[call], case.name)
              for case in cases if case.counts and call in case.counts]
    return max(ranked)[2] if ranked else None


def conclude(lab: Lab, cases: list[Case], jobs: int, known: dict[str, str]) -> Record:
    """`known` has the tests of calls that these cases need not show."""
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(lambda case: run_case(lab, case), cases))
    calls = json.loads(subprocess.check_output([lab.stage / "bin/ukctl", "syscalls", "--json"]))
    served = [call for call in calls if call["disposition"] != "refused"]
    for call in served:
        call["test"] = best_case(call["name"], cases) or known.get(call["name"])
        call["host_lacks"] = any(call["name"] in case.lacking for case in cases)
    faults = [f"the case {case.name} differs: {case.fault}" for case in cases if case.fault]
    faults += [f"no case shows {call['name']}; add one to tests/cases" for call in served if not call["test"]]
    supported = sum(bool(call["test"]) and not call["host_lacks"] for call in served)
    return {"supported": supported, "cases": len(cases), "faults": faults, "calls": calls}


def measure(lab: Lab, jobs: int) -> Record:
    return conclude(lab, find_cases(lab), jobs, {})


def check(lab: Lab, published: Record, jobs: int) -> Record:
    """Runs only the cases that were written for the matrix. The others must still exist: `make test` runs them."""
    cases = find_cases(lab)
    quick = [case for case in cases if case.name.startswith(f"{QUICK_MODULE}.")]
    others = {case.name for case in cases if case not in quick}
    tests = {call["name"]: call["test"] for call in published["calls"] if call.get("test")}
    record = conclude(lab, quick, jobs, {name: test for name, test in tests.items() if test in others})
    record["faults"] += [f"{call['name']} is published as supported, but is now refused"
                         for call in record["calls"] if call["disposition"] == "refused" and call["name"] in tests]
    return record
