"""What the tests of snapshots and of managing sandboxes share."""
from harness.review import report

DESCRIBE = "find . /tmp -mindepth 1 ! -type d -printf '%p %M %n %s %T@ %l\\n' -o -printf '%p %M\\n' | sort; " \
           "find . /tmp -type f | sort | xargs -r cat"


def refusal(site, status, *arguments, **options):
    """The message of a command that must fail with that status."""
    result = site.run("ukctl", *arguments, **options)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert result.stderr.startswith("ukctl: ")
    return result.stderr


def labels(site, *options):
    return [snapshot["label"] for snapshot in report(site, *options, "snapshot", "--list")]


def names(site):
    return [sandbox["name"] for sandbox in report(site, "list", cwd=site.top)]


def directory(site):
    """That of the site's only sandbox."""
    (only,) = (site.state / "sandboxes").iterdir()
    return only


def content_files(site):
    return [path for path in (directory(site) / "files").iterdir() if path.is_file()]
