"""Outside suites. `run PART` prints a line `pass|fail|skip NAME` for each test."""
import hashlib
import json
import platform
import re
from concurrent.futures import ThreadPoolExecutor

from matrix.entry import CannotRun, Entry, Record
from matrix.lab import Lab, Outcome, Place


def verdicts_of(outcome: Outcome) -> dict[str, str]:
    """A name that comes twice passes only if it passes both times."""
    verdicts: dict[str, str] = {}
    for verdict, name in re.findall(r"^(pass|fail|skip) (.+)", outcome.output, re.MULTILINE):
        if verdicts.get(name, "pass") == "pass":
            verdicts[name] = verdict
    return verdicts


def passing_natively(place: Place, entry: Entry, part: str, version: str) -> list[str]:
    """The answer is kept in the build directory, for as long as the suite and the kernel stay the same."""
    functions = entry.path.read_text().partition("\n\n")[2]
    key = hashlib.sha256(repr((functions, part, version, platform.release())).encode()).hexdigest()[:16]
    kept = place.lab.logs / f"{place.label}.{key}.json"
    if kept.exists():
        return list(json.loads(kept.read_text()))
    outcome = place.native(place.lab.calling(entry, "run", part))
    verdicts = verdicts_of(outcome)
    if not verdicts:
        raise CannotRun(f"natively it ran no test, and gave {outcome.complaint()}")
    names = [name for name, verdict in verdicts.items() if verdict == "pass"]
    kept.write_text(json.dumps(names))
    return names


def measure_part(lab: Lab, entry: Entry, part: str, version: str) -> Record:
    try:
        with lab.place(f"{entry.name}.{part}") as place:
            place.prepare(lab.calling(entry, "setup", part))
            verdicts = verdicts_of(place.sandboxed(lab.calling(entry, "run", part)))
            expected = passing_natively(place, entry, part, version)
    except CannotRun as reason:
        print(f"{entry.name}:{part}: could not run: {reason}", flush=True)
        return {"could_not_run": str(reason)}
    differences = {name: verdicts.get(name, "no result") for name in expected if verdicts.get(name) != "pass"}
    print(f"{entry.name}:{part}: {len(expected) - len(differences)} of {len(expected)}", flush=True)
    return {"pass_natively": len(expected), "differences": differences}


def measure(lab: Lab, entry: Entry, parts: list[str], jobs: int) -> Record:
    version = lab.version_of(entry)
    with ThreadPoolExecutor(jobs) as pool:
        records = pool.map(lambda part: measure_part(lab, entry, part, version), parts)
        return {"result": "ran", "version": version, "parts": dict(zip(parts, records))}
