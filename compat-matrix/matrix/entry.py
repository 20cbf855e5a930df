"""An entry is a shell file: comments of the form `# key: value`, and the functions version, setup and run."""
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parent.parent
CHECKOUT = TOP.parent
KEYS = {"title", "does", "packages", "needs", "quick", "parts"}
NEEDS = {"namespaces", "root"}

Record = dict[str, Any]  # what results.json holds about one entry


class CannotRun(Exception):
    """This machine cannot give the entry a verdict."""


@dataclass(frozen=True)
class Entry:
    path: Path
    title: str
    does: str
    packages: list[str]  # each PACKAGE=PROOF, as in mk/packages.mk
    needs: list[str]
    quick: list[str]  # a toolchain's `yes`, or the parts of a suite that the quick subset has
    parts: list[str]

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def section(self) -> str:
        return self.path.parent.name


def read_entry(path: Path) -> Entry:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if path.read_bytes() != text.encode():
        raise ValueError(f"{path}: the shell needs UTF-8 with Unix line ends and no byte order mark")
    words: dict[str, list[str]] = {key: [] for key in KEYS}
    for key, value in re.findall(r"^# (\w+): (.*)", text.partition("\n\n")[0], re.MULTILINE):
        if key.lower() not in KEYS:
            raise ValueError(f"{path}: unknown key {key}; choose from {', '.join(sorted(KEYS))}")
        words[key.lower()] += value.split()
    if not words["title"] or not NEEDS.issuperset(words["needs"]):
        raise ValueError(f"{path}: it must start with `# title: NAME`, and can need only {' or '.join(sorted(NEEDS))}")
    if not set(words["quick"]) <= set(words["parts"] or ["yes"]):
        raise ValueError(f"{path}: `quick` takes {'some of its parts' if words['parts'] else 'only `yes`'}")
    if bool(words["parts"]) != (path.parent.name == "suites"):
        raise ValueError(f"{path}: a suite needs `# parts: NAME...`, and a toolchain has none")
    return Entry(path, " ".join(words["title"]), " ".join(words["does"]), words["packages"], words["needs"],
                 words["quick"], words["parts"])


def find_entries() -> list[Entry]:
    return [read_entry(path) for section in ("toolchains", "suites") for path in sorted(TOP.glob(f"{section}/*.sh"))]


def packages_tool(action: str, packages: list[str]) -> list[str]:
    return [str(CHECKOUT / "mk/packages.sh"), action, *sorted(set(packages))]


def check_packages(entry: Entry) -> None:
    if missing := subprocess.check_output(packages_tool("missing", entry.packages), text=True).split():
        raise CannotRun(f"not installed: {', '.join(missing)}")
