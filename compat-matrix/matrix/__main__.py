"""Runs entries natively and under ukrun, and merges what it finds into the matrix."""
import argparse
import datetime
import os
import platform
import subprocess
import sys
from pathlib import Path

from matrix import results, suites, syscalls, toolchains
from matrix.entry import CannotRun, Entry, Record, check_packages, find_entries, packages_tool
from matrix.lab import Lab, scratch_directory

PERCENT_WANTED = 99.5


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="matrix", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help="syscalls, toolchains, suites, an entry, or SUITE:PART (default: all)")
    parser.add_argument("--build", type=Path, default="build", help="the directory that holds ukrun")
    parser.add_argument("--runs", type=int, default=3, help="how often to time each toolchain")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many cases or parts to run at once")
    parser.add_argument("--install", action="store_true", help="first install the Debian packages that are missing")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="write nothing, and check the quick subset")
    mode.add_argument("--render", action="store_true", help="run nothing, and write the matrix again")
    arguments = parser.parse_args()
    if arguments.runs < 1 or arguments.jobs < 1:
        parser.error("--runs and --jobs take a positive number")
    return arguments


def choose(entries: list[Entry], names: list[str]) -> list[tuple[Entry, list[str]]]:
    """The entries that the names select, each with its selected parts."""
    chosen, known = [], {"syscalls"}
    for entry in entries:
        parts = {f"{entry.name}:{part}": part for part in entry.parts}
        known.update([entry.name, entry.section], parts)
        if not names or entry.name in names or entry.section in names:
            chosen.append((entry, entry.parts))
        elif some := [part for name, part in parts.items() if name in names]:
            chosen.append((entry, some))
    if unknown := set(names) - known:
        raise ValueError(f"nothing is called {', '.join(unknown)}; choose from syscalls, "
                         + ", ".join(entry.name for entry in entries))
    return chosen


def quick_subset(lab: Lab, chosen: list[tuple[Entry, list[str]]]) -> list[tuple[Entry, list[str]]]:
    """A host that cannot give an entry what it needs, such as a container, shows no regression by that."""
    subset = []
    for entry, parts in chosen:
        try:
            if entry.quick:
                lab.check_needs(entry)
                subset.append((entry, [part for part in parts if part in entry.quick]))
        except CannotRun as reason:
            print(f"{entry.name}: skipped: {reason}", flush=True)
    return subset


def stamped(record: Record) -> Record:
    kernel = ".".join(platform.release().split(".")[:2])
    return {**record, "date": str(datetime.date.today()), "host": f"Linux {kernel}, {os.cpu_count()} CPUs"}


def measure(lab: Lab, entry: Entry, parts: list[str], arguments: argparse.Namespace) -> Record:
    try:
        check_packages(entry)
        lab.check_needs(entry)
        if entry.section == "suites":
            return suites.measure(lab, entry, parts, arguments.jobs)
        return toolchains.measure(lab, entry, 1 if arguments.quick else arguments.runs)
    except CannotRun as reason:
        return {"result": "could not run", "detail": str(reason)}


def faults_of(entry: Entry, record: Record) -> list[str]:
    if "detail" in record:
        return [f"{entry.name} {record['result']}: {record['detail']}"]
    faults = []
    for name, part in record.get("parts", {}).items():
        if "could_not_run" in part:
            faults.append(f"{entry.name}:{name} could not run: {part['could_not_run']}")
        faults += [f"{entry.name}:{test} gives `{verdict}`, and causes.ini does not say why"
                   for test, verdict in part.get("differences", {}).items() if not results.cause_of(entry.name, test)]
    return faults


def shortfall(entry: Entry) -> list[str]:
    record = results.load()[entry.section][entry.name]
    expected, passed = record.get("pass_natively", 0), record.get("pass_under_ukrun", 0)
    if 100 * passed >= PERCENT_WANTED * expected:
        return []
    return [f"{entry.name} passes {passed} of {expected} tests, which is less than {PERCENT_WANTED}%"]


def run_all(lab: Lab, entries: list[Entry], arguments: argparse.Namespace) -> list[str]:
    chosen = choose(entries, arguments.names)
    if arguments.quick:
        chosen = quick_subset(lab, chosen)
    faults = []
    if arguments.install:
        subprocess.run(packages_tool("install", [package for entry, _ in chosen for package in entry.packages]))
    if not arguments.names or "syscalls" in arguments.names:
        if arguments.quick:
            record = syscalls.check(lab, results.load()["syscalls"], arguments.jobs)
        else:
            record = syscalls.measure(lab, arguments.jobs)
            results.merge(entries, "syscalls", record=stamped(record))
        print(f"syscalls: {record['supported']} supported", flush=True)
        faults += record["faults"]
    for entry, parts in chosen:
        record = measure(lab, entry, parts, arguments)
        print(f"{entry.name}: {record['result']}", flush=True)
        faults += faults_of(entry, record)
        if not arguments.quick:
            results.merge(entries, entry.section, entry.name, stamped(record))
            faults += shortfall(entry)
    return faults


def main() -> int:
    arguments = parse_arguments()
    entries = find_entries()
    if arguments.render:
        results.merge(entries)
        return 0
    with scratch_directory(Path("/var/tmp")) as top:
        lab = Lab(top, arguments.build.resolve())
        faults = run_all(lab, entries, arguments)
    for fault in faults + ([f"the output of each run is in {lab.logs}"] if faults else []):
        print(f"matrix: {fault}", file=sys.stderr)
    return bool(faults)


try:
    sys.exit(main())
except (ValueError, FileNotFoundError) as error:
    sys.exit(f"matrix: {error}")
