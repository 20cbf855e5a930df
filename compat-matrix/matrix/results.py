"""results.json, into which each entry's record is merged as soon as it is measured."""
import configparser
import fcntl
import fnmatch
import json
import os

from matrix import report
from matrix.entry import TOP, Entry, Record

RESULTS = TOP / "results.json"


def load() -> Record:
    empty: Record = {"format": 1, "syscalls": {}, "toolchains": {}, "suites": {}}
    return dict(json.loads(RESULTS.read_text())) if RESULTS.exists() else empty


def cause_of(suite: str, test: str) -> str | None:
    causes = configparser.ConfigParser(interpolation=None)
    causes.read(TOP / "causes.ini", encoding="utf-8-sig")
    for section in causes.values():
        if any(fnmatch.fnmatchcase(f"{suite}:{test}", pattern) for pattern in section.get("tests", "").split()):
            return " ".join(section["cause"].split())
    return None


def sum_up_suite(entry: Entry, record: Record) -> None:
    known = record.get("parts", {})
    record["parts"] = {part: known.get(part, {"could_not_run": "not measured yet"}) for part in entry.parts}
    parts = record["parts"].values()
    record["causes"] = {test: cause_of(entry.name, test) for part in parts for test in part.get("differences", {})}
    record["pass_natively"] = sum(part.get("pass_natively", 0) for part in parts)
    record["pass_under_ukrun"] = record["pass_natively"] - len(record["causes"])


def follow_entries(results: Record, entries: list[Entry]) -> None:
    """The matrix has a row for each entry, measured or not, and for no other."""
    old = {section: results[section] for section in ("toolchains", "suites")}
    results.update({section: {} for section in old})
    for entry in entries:
        record = old[entry.section].get(entry.name, {"result": "could not run", "detail": "not measured yet"})
        record.update(title=entry.title, does=entry.does)
        if entry.section == "suites":
            sum_up_suite(entry, record)
        results[entry.section][entry.name] = record


def merge(entries: list[Entry], section: str = "", name: str = "", record: Record | None = None) -> None:
    """Several measurements may run at once, so this reads and writes under a lock."""
    lock = os.open(TOP, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    results = load()
    if record and section == "syscalls":
        results[section] = record
    elif record:
        old = results[section].get(name, {})
        if "parts" in record and old.get("version") == record["version"]:
            record = {**record, "parts": {**old["parts"], **record["parts"]}}
        results[section][name] = record
    follow_entries(results, entries)
    RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    (TOP / "README.md").write_text(report.render(results))
    os.close(lock)
