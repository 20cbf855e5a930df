"""What the tests of status, diff and apply share."""
import json
import os
import stat

from harness.site import output_of

LINES = "".join(f"line {number}\n" for number in range(1, 21))

# Runs natively and as a guest. It leaves out git directories.
DESCRIBE = r"""
find . -name .git -prune -o -type f -printf '%p f %m %s\0' -o -type l -printf '%p l %l\0' \
    -o -printf '%p %y %m\0' | sort -z | tr '\0' '\n'
find . -name .git -prune -o -type f -print0 | sort -z | xargs -0r cksum
"""


def ukctl(site, *arguments, **options):
    return output_of(site.run("ukctl", *arguments, **options))


def status(site, *arguments, **options):
    """The lines of `ukctl status` that are about the workspace."""
    lines = ukctl(site, "status", *arguments, **options).splitlines()
    return [line for line in lines if "outside the workspace" not in line]


def report(site, *arguments, **options):
    return json.loads(ukctl(site, *arguments, "--json", **options))


def refused(site, code, *arguments):
    """Runs a ukctl command that must fail and leave the host alone."""
    before = contents(site.home)
    result = site.run("ukctl", *arguments)
    assert result.returncode == code, result.stdout + result.stderr
    assert contents(site.home) == before
    return result


def contents(top):
    """Each path's mode and content, without the times and inode numbers that an undone change moves."""
    found = {}
    for path, folders, files in os.walk(top):
        for name in folders + files:
            whole = os.path.join(path, name)
            mode, data = os.lstat(whole).st_mode, None
            if stat.S_ISLNK(mode):
                data = os.readlink(whole)
            elif stat.S_ISREG(mode):
                with open(whole, "rb") as file:
                    data = file.read()
            found[os.path.relpath(whole, top)] = (mode, data)
    return found


def make_repository(site, files, **options):
    site.write({site.home / ".gitconfig": "[user]\nname = A\nemail = a@example.org\n"
                "[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n", **files})
    site.host("git init -q; git add -A; git commit -qm first", **options)
