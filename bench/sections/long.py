"""Three long jobs, as a check that the tuning is not to the short workloads alone."""
import io
import json
import shlex
import tarfile
from pathlib import Path

from bench.report import number, table
from bench.runner import NATIVE, SOURCES, Bench

TITLE = "Long workloads, as a multiple of native"
ORDER = 15

# With the number of runs. Each builds inside the workspace, and cleans up. Without -a, Go before 1.20 finds the
# standard library built already.
JOBS = {
    "build ukrun": ("make -s -j2 -C ukrun BUILD=out; ukrun/out/ukrun --version; rm -r ukrun/out", 1),
    "go build std": ("export GOCACHE=$PWD/cache; go build -a std; find cache -name '*-a' | wc -l; rm -r cache", 1),
    "npm install": ("cd app; npm ci --offline --silent --cache ../npm-cache; find node_modules | wc -l; "
                    "rm -r node_modules", 3),
}


def real_packages() -> list[Path]:
    """What npm itself is made of: bundled with it, or beside it in Debian's build."""
    npm = Path("/usr/bin/npm").resolve().parents[1]
    shelf = npm / "node_modules" if (npm / "node_modules/semver").exists() else npm.parent
    return sorted(path.parent for path in shelf.glob("*/package.json") if path.parent != npm)


def pack(package: Path, name: str, archive: Path) -> None:
    """With a bare manifest, so that installing it fetches and runs nothing."""
    manifest = json.dumps({"name": name, "version": "1.0.0"}).encode()
    head = tarfile.TarInfo("package/package.json")
    head.size = len(manifest)
    with tarfile.open(archive, "w:gz", compresslevel=1) as tar:
        tar.addfile(head, io.BytesIO(manifest))
        for path in sorted(package.rglob("*")):
            if path.is_file() and not path.is_symlink() and path.name not in ("package.json", "binding.gyp"):
                tar.add(path, f"package/{path.relative_to(package)}")


def prepare(bench: Bench, folder: Path, count: int = 300) -> None:
    app, packages = bench.directory("long/app"), real_packages()
    for index in range(count):
        pack(packages[index % len(packages)], f"p{index}", app / f"p{index}.tgz")
    (app / "package.json").write_text(json.dumps({"dependencies": {f"p{n}": f"file:p{n}.tgz" for n in range(count)}}))
    bench.shell(f"""
        (cd app; npm install --offline --silent --cache ../npm-cache; rm -r node_modules)
        mkdir ukrun
        tar -C {shlex.quote(str(SOURCES.parent))} --exclude=./build --exclude=./.git -c . | tar -C ukrun -x""", folder)


def measure(bench: Bench) -> str:
    folder = bench.directory("long")
    prepare(bench, folder)
    left_out = ["bubblewrap", "PRoot"]
    others = [name for name in bench.prefixes if name not in (NATIVE, *left_out)]
    rows = []
    for name, (script, runs) in JOBS.items():
        seconds = bench.compare(["/bin/sh", "-ec", script], folder, runs, without=left_out)
        rows.append([name, str(runs), number(seconds[NATIVE], 1),
                     *(number(seconds[who] / seconds[NATIVE]) for who in others)])
    return table([["workload", "runs", "native s", *others], *rows])
