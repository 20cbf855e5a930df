"""Runs make in the checkout, on what is already built."""
import subprocess

from harness.site import output_of
from harness.stage import BUILD, CHECKOUT


def tool(*argv, **options):
    """The output of a command of whoever runs the tests. It gets none of the outer make's flags."""
    return output_of(subprocess.run(argv, **{"env": {"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8"}, **options},
                                    capture_output=True, text=True))


def make(*arguments):
    """Builds nothing, since other tests are using the build."""
    build = BUILD.relative_to(CHECKOUT) if BUILD.is_relative_to(CHECKOUT) else BUILD
    return tool("make", "-s", "-o", "programs", "-o", "manuals", f"BUILD={build}", *arguments, cwd=CHECKOUT)


def files_below(top):
    return sorted(str(path.relative_to(top)) for path in top.rglob("*") if not path.is_dir())
