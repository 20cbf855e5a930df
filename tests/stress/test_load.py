"""Crowds of tasks and files. The short form has a tenth of the tasks, and few files."""
import os
import time

import pytest

from harness.review import status
from harness.stress import Paused, amount, descriptor_count, figure, kilobytes, processor_seconds, sandboxes


def report(what, supervisor):
    peak = kilobytes(supervisor, "VmHWM")
    figure(f"{what}: the supervisor has used {processor_seconds(supervisor)} CPU s and at most {peak / 1024:.1f} MiB, "
           f"and has {len(os.listdir(f'/proc/{supervisor}/task'))} threads and {descriptor_count(supervisor)} "
           "descriptors")
    return peak


@pytest.mark.parametrize("kind, count", [("processes", 2000), ("threads", 4000), ("blocked", 2000)])
def test_a_crowd(site, kind, count):
    count, start = amount(count // 10, count), time.monotonic()
    guest = Paused(site, "ukrun", "crowd", kind, count)
    assert report(f"{count} {kind}", guest.advance()) < 64 << 10
    guest.finish()
    figure(f"it took {time.monotonic() - start:.1f} s")


@pytest.mark.parametrize("options", [[], ["--rm"]], ids=["kept", "rm"])
def test_very_many_files(site, options):
    folders = amount(1, 100)
    guest = Paused.python(site, f"""
        for tenth in range(10):
            for folder in range({folders}):
                os.mkdir(path := f"{{tenth}}-{{folder}}")
                for file in range({amount(200, 1000)}):
                    os.close(os.open(f"{{path}}/{{file}}", os.O_CREAT | os.O_WRONLY))
            pause()
        print(sum(len(os.listdir(folder)) for folder in os.listdir()))""", "ukrun", *options)
    peaks = [report(f"{tenth + 1} tenths of the files", guest.advance()) for tenth in range(10)]
    assert int(guest.finish()) == amount(2000, 1000000)
    assert peaks[-1] < 100 << 10
    assert not sandboxes(site, "throwaway")
    assert site.guest("ls | wc -l") == f"{0 if options else 10 * folders}\n"


@pytest.mark.parametrize("maker", ["host", "guest"])
def test_a_very_large_directory(site, maker):
    count = amount(2000, 200000)
    fill = f"os.mkdir('large'); [os.close(os.open(f'large/{{n}}', os.O_CREAT)) for n in range({count})]"
    if maker == "host":
        site.host(f'python3 -Sc "import os; {fill}"')
    guest = Paused.python(site, f"""
        {fill if maker == "guest" else ""}
        pause()
        assert sorted(map(int, os.listdir("large"))) == list(range({count}))
        pause()
        for entry in os.scandir("large"):
            os.unlink(entry.path)
        os.rmdir("large")
        pause()""", "ukrun")
    for step in "made", "listed", "removed":
        assert report(f"{count} entries of the {maker}, {step}", guest.advance()) < 100 << 10
    guest.finish()
    assert site.guest("ls") == ""


def test_a_very_deep_tree(site):
    depth = amount(2200, 20000)
    guest = Paused.python(site, f"""
        for half in range(2):
            for _ in range({depth // 2}):
                os.mkdir("d")
                os.chdir("d")
            pause()
        os.close(os.open("leaf", os.O_CREAT))""", "ukrun")
    for half in 1, 2:
        report(f"{half * depth // 2} levels", guest.advance())
    guest.finish()
    assert site.guest("find -name leaf -printf %d") == str(depth + 1)
    added, held = status(site)
    assert added.startswith("A " + "d/" * 1000) and held.endswith("/d (too-long)")
    assert site.guest("rm -r d; ls") == ""
