#!/usr/bin/python3
"""usage: run_untrusted.py SECONDS <SCRIPT

Runs other people's Python under ukrun, as a service would, and prints what happened as JSON.
"""
import json
import subprocess
import sys
import tempfile
from typing import Any

OUTPUT_MAX = 1 << 20


def run_untrusted(code: bytes, seconds: float) -> dict[str, Any]:
    with tempfile.TemporaryFile() as script, tempfile.TemporaryFile() as result:
        script.write(code)
        script.seek(0)
        argv = ["ukrun", "--isolated", "--quiet", f"--timeout={seconds:f}", "--memory=512M", "--disk=100M",
                "--pids=64", "--cpus=1", f"--result=/dev/fd/{result.fileno()}", "/usr/bin/python3", "-u", "-"]
        # ukrun gets the result's descriptor, and the script does not. No limit of ukrun's covers the output.
        with subprocess.Popen(argv, stdin=script, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              pass_fds=[result.fileno()]) as process:
            assert process.stdout
            output = process.stdout.read(OUTPUT_MAX)
        result.seek(0)
        return {**json.load(result), "output": output.decode(errors="replace")}


if __name__ == "__main__":
    print(json.dumps(run_untrusted(sys.stdin.buffer.read(), float(sys.argv[1]))))
