"""The targets of tests/fuzz under ASan and UBSan: with seeded damage, or in the long form under libFuzzer."""
import os
import re
import subprocess

import pytest

from fuzz.samples import samples
from harness.stage import BUILD
from harness.stress import LONG, SEED, figure

SECONDS = int(os.environ.get("FUZZ_SECONDS", 30))
SAMPLES = samples()
INPUTS = 5000


def write_samples(folder, target):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"sample-{index}" for index in range(len(SAMPLES[target]))]
    for path, sample in zip(paths, SAMPLES[target]):
        path.write_bytes(sample)
    return paths


def run(target, folder, *argv):
    return subprocess.run(argv, cwd=folder, env={"FUZZ_TARGET": target, "PATH": "/usr/bin"}, capture_output=True,
                          errors="replace", timeout=SECONDS + 120)


def fuzz_with_guidance(target):
    """What it learns stays in the build directory for the next time, beside any input that failed."""
    folder = BUILD / "corpus" / target
    write_samples(folder, target)
    result = run(target, folder.parent, BUILD / "guided/tests/fuzz/guided", folder, f"-seed={SEED}", "-timeout=10",
                 f"-max_total_time={SECONDS}", "-max_len=8192", "-close_fd_mask=2", f"-artifact_prefix={target}-")
    assert result.returncode == 0, result.stderr[-4000:]
    inputs, edges = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", result.stderr).groups()
    figure(f"{target}: {inputs} inputs in {SECONDS} s reached {edges} edges")


@pytest.mark.parametrize("target", SAMPLES)
def test_parser(target, tmp_path):
    result = run(target, tmp_path, BUILD / "sanitized/tests/fuzz/mutate", str(SEED), str(INPUTS),
                 *write_samples(tmp_path, target))
    assert result.returncode == 0, f"{result.stderr[-4000:]}\nwith the input {(tmp_path / 'input').read_bytes()}"
    if LONG:
        fuzz_with_guidance(target)
