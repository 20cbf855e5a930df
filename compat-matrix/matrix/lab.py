"""Runs commands natively and under ukrun, as an unprivileged user, in scratch directories."""
import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from matrix.entry import CHECKOUT, TOP, CannotRun, Entry

TIMEOUT = 900
IS_ROOT = os.geteuid() == 0
USER = pwd.getpwnam("nobody") if IS_ROOT else pwd.getpwuid(os.geteuid())

AS_USER = (["setpriv", f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}", "--clear-groups"] if IS_ROOT
           else ["setpriv", "--inh-caps=-all", "--ambient-caps=-all"])

# The shell stays as process 1, to reap orphans. When it ends, so does all that the command started.
# VSOCK leads out of any network namespace. Suites find it by its device, so that is covered.
INIT = """
ip link set lo up
test ! -e /dev/vsock || mount --bind /dev/null /dev/vsock
"$@"
exit
"""
IN_NAMESPACES = ["unshare", *([] if IS_ROOT else ["--map-current-user", "--keep-caps"]), "--net", "--ipc", "--pid",
                 "--mount-proc", "--kill-child", "sh", "-ec", INIT, "init"]

# What real root changes goes to overlays, which end with the mount namespace.
OVER_THE_SYSTEM = ["sh", "-ec", """
mount -t tmpfs tmpfs /run
for tree in etc usr var; do
    mkdir /run/$tree.upper /run/$tree.work
    mount -t overlay -o lowerdir=/$tree,upperdir=/run/$tree.upper,workdir=/run/$tree.work overlay /$tree
done
cd "$PWD"
exec "$@"
""", "overlay"]


@dataclass
class Outcome:
    status: int
    output: str
    errors: str
    seconds: float

    def complaint(self) -> str:
        last = (self.errors.strip() or self.output.strip()).rpartition("\n")[2]
        return f"status {self.status}: {last[:200]}"


@contextlib.contextmanager
def scratch_directory(parent: Path) -> Iterator[Path]:
    top = Path(tempfile.mkdtemp(prefix="ukrun-compat.", dir=parent)).resolve()
    top.chmod(0o755)
    try:
        yield top
    finally:
        subprocess.run(["chmod", "-R", "u+rwx", "--", top])
        subprocess.run(["rm", "-rf", "--", top])


class Lab:
    """Holds copies of the programs and entries where the user can read them."""

    def __init__(self, top: Path, build: Path) -> None:
        self.top, self.stage, self.logs = top, top / "stage", build / "compat"
        self.logs.mkdir(exist_ok=True)
        shutil.copytree(build / "tests/bin", self.stage / "bin")
        for program in "ukrun", "ukrun-relay", "ukrun-unwind", "ukctl":
            shutil.copy(build / program, self.stage / "bin")
        for folder in TOP / "toolchains", TOP / "suites", CHECKOUT / "tests/cases":
            shutil.copytree(folder, self.stage / folder.name)
        for folder in TOP / "projects", CHECKOUT / "tests/projects":
            shutil.copytree(folder, self.stage / "projects", dirs_exist_ok=True)
        subprocess.run(["chmod", "-R", "a+rX", self.stage], check=True)
        self.has_namespaces = not subprocess.run([*IN_NAMESPACES, "true"], capture_output=True).returncode

    def check_needs(self, entry: Entry) -> None:
        if "root" in entry.needs and not IS_ROOT:
            raise CannotRun("the native run needs root")
        if entry.needs and not self.has_namespaces:
            raise CannotRun("this host gives it no namespaces")

    @contextlib.contextmanager
    def place(self, label: str) -> Iterator["Place"]:
        with scratch_directory(self.top) as top:
            yield Place(self, top, label)

    def calling(self, entry: Entry, *call: str) -> list[str]:
        """The command that calls one of the entry's functions."""
        script = 'PROJECTS=$1; . "$2"; shift 2; export TMPDIR="$HOME/tmp"; mkdir -p "$TMPDIR"; "$@"'
        return ["sh", "-ec", script, entry.name, str(self.stage / "projects"),
                str(self.stage / entry.section / entry.path.name), *call]

    def version_of(self, entry: Entry) -> str:
        with self.place(entry.name) as place:
            return place.prepare(self.calling(entry, "version"), "version").output.partition("\n")[0].strip()


class Place:
    """A home directory with a workspace. Run ukrun first: it leaves the same files for the native run."""

    def __init__(self, lab: Lab, top: Path, label: str) -> None:
        self.lab, self.label, self.workspace = lab, label.replace("/", "-"), top / "home/work"
        self.workspace.mkdir(parents=True)
        for path in top, top / "home", self.workspace:
            os.chown(path, USER.pw_uid, USER.pw_gid)
        self.environment = {"PATH": f"/usr/bin:/bin:/usr/sbin:/sbin:{lab.stage}/bin", "HOME": str(top / "home"),
                            "USER": USER.pw_name, "LC_ALL": "C.UTF-8", "TERM": "xterm",
                            "UKRUN_STATE_DIR": str(top / "state")}

    def run(self, argv: Sequence[str], step: str, prefix: Sequence[str] = AS_USER) -> Outcome:
        log = self.lab.logs / f"{self.label}.{step}"
        start = time.perf_counter()
        # Pipes would wait for any daemon that keeps them open.
        with open(f"{log}.out", "w+", errors="replace") as output, open(f"{log}.err", "w+", errors="replace") as errors:
            process = subprocess.Popen(
                ["timeout", "--signal=KILL", str(TIMEOUT), *(IN_NAMESPACES if self.lab.has_namespaces else []),
                 *prefix, "env", "--default-signal", *argv], cwd=self.workspace, env=self.environment,
                stdin=subprocess.DEVNULL, stdout=output, stderr=errors, start_new_session=True, umask=0o022)
            try:
                status = process.wait()
            except KeyboardInterrupt:
                os.killpg(process.pid, signal.SIGKILL)
                raise
            output.seek(0)
            errors.seek(0)
            return Outcome(status, output.read(), errors.read(), time.perf_counter() - start)

    def prepare(self, argv: Sequence[str], step: str = "setup") -> Outcome:
        outcome = self.run(argv, step)
        if outcome.status:
            raise CannotRun(f"its {step} gave {outcome.complaint()}")
        return outcome

    def native(self, argv: Sequence[str], as_root: bool = False) -> Outcome:
        assert self.lab.has_namespaces or not as_root
        return self.run(argv, "native", OVER_THE_SYSTEM if as_root else AS_USER)

    def sandboxed(self, argv: Sequence[str], as_root: bool = False) -> Outcome:
        options = ["--rm", "--ro", str(self.lab.stage), *(["--fake-root"] if as_root else [])]
        return self.run(["ukrun", *options, *argv], "ukrun")
