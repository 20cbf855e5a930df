"""Measures ukrun beside native execution, the floor, bubblewrap and PRoot."""
import argparse
import importlib
import pkgutil
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from bench import report, sections
from bench.runner import NATIVE, Bench
from bench.sections.workloads import WORKLOADS


def find_sections() -> dict[str, ModuleType]:
    modules = {module.name: importlib.import_module(f"{sections.__name__}.{module.name}")
               for module in pkgutil.iter_modules(sections.__path__)}
    return dict(sorted(modules.items(), key=lambda item: int(item[1].ORDER)))


def parse_arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--build", type=Path, default="build", help="the directory that holds ukrun")
    parser.add_argument("--runs", type=int, default=5, help="how often to time each workload")
    parser.add_argument("--only", type=lambda text: text.split(","), default=[], metavar="NAME,...",
                        help="some of: " + ", ".join(names))
    parser.add_argument("--skip", type=lambda text: text.split(","), default=[], metavar="CONTENDER,...",
                        help="leave out floor, bubblewrap or PRoot")
    parser.add_argument("--also", action="append", default=[], metavar="NAME=PREFIX",
                        help="add a contender, such as an earlier build")
    parser.add_argument("--write", type=Path, metavar="FILE", help="replace the figures in this document")
    arguments = parser.parse_args()
    if unknown := set(arguments.only) - set(names):
        parser.error(f"nothing is called {', '.join(unknown)}; choose from {', '.join(names)}")
    if arguments.runs < 1 or not all("=" in entry for entry in arguments.also):
        parser.error("--runs takes a positive number, and --also takes NAME=PREFIX")
    if arguments.write and set(arguments.only) & set(WORKLOADS):
        parser.error("--write replaces whole sections; name `workloads` in place of single ones")
    return arguments


def works_here(name: str, prefix: list[str]) -> bool:
    """bubblewrap needs namespaces, which a container may refuse."""
    result = subprocess.run(["env", *prefix, "true"], capture_output=True, text=True)
    if result.returncode:
        print(f"bench: leaving out {name}: {result.stderr.strip()}", file=sys.stderr)
    return not result.returncode


def choose_prefixes(arguments: argparse.Namespace, build: Path, scratch: Path) -> dict[str, list[str]]:
    others = {
        "floor": [str(build / "bench/floor")],
        "bubblewrap": ["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev",
                       "--proc", "/proc", "--tmpfs", "/tmp", "--bind", str(scratch), str(scratch)],
        "PRoot": ["proot"],
    }
    return {
        NATIVE: [],
        "ukrun": [str(build / "ukrun"), "-q", "--rm"],
        **{name: shlex.split(prefix) for name, prefix in (entry.split("=", 1) for entry in arguments.also)},
        **{name: prefix for name, prefix in others.items()
           if name not in arguments.skip and works_here(name, prefix)},
    }


def main() -> int:
    modules = find_sections()
    arguments = parse_arguments([*modules, *WORKLOADS])
    workloads = [name for name in arguments.only if name in WORKLOADS]
    chosen = [*arguments.only, *(["workloads"] if workloads else [])] or list(modules)
    parts = [report.machine(arguments.runs)]
    print(parts[0], flush=True)
    with tempfile.TemporaryDirectory(prefix="ukrun-bench.", dir="/var/tmp") as top:
        build, scratch = arguments.build.resolve(), Path(top).resolve()
        bench = Bench(scratch, build, arguments.runs, choose_prefixes(arguments, build, scratch), workloads)
        bench.directory("home")
        for name, module in modules.items():
            if name in chosen:
                parts.append(f"### {module.TITLE}\n\n{module.measure(bench)}")
                print(parts[-1], flush=True)
    if arguments.write and not bench.failed:
        report.replace_figures(arguments.write, parts, not arguments.only)
    return bench.failed


sys.exit(main())
