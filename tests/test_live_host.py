"""The host goes on changing under a sandbox: stale copies, git's own files, and the hint after a run."""
import pytest

from harness.control import content_files
from harness.review import make_repository, ukctl
from harness.site import TIMEOUT

GIT_STATE = "git status --porcelain; git rev-parse HEAD; git branch --show-current; git log --format=%s"


def said(site, script, *options):
    result = site.ukrun(*options, "sh", "-ec", script)
    assert result.returncode == 0, result.stderr
    return result.stderr.splitlines()


@pytest.mark.parametrize("script, hints", [
    ("echo x >>file", 1), ("rm file", 1), ("chmod +x file", 1), ("mkdir new", 1), ("echo x >>own/file", 1),
    ("mv own other", 1), ("cat file own/file", 0), ("touch /tmp/x ~/x", 0), (": >>own/file; touch file", 0),
    ("mkdir d; touch d/x own/x x; rm -r d own/x x", 0), ("sed -i s/absent// file", 0),
])
def test_the_hint_follows_a_run_that_changed_the_workspace(site, script, hints):
    site.write({"file": "text\n"})
    site.guest("mkdir own; echo own >own/file")
    lines = said(site, script)
    assert len(lines) == hints and all("`ukctl diff`" in line for line in lines)


def test_the_hint_fits_the_sandbox(site):
    assert "`ukctl --name mine apply`" in said(site, "touch a", "--name", "mine")[0]
    assert said(site, "touch a", "--rm") == said(site, "touch a", "--quiet") == []


def test_a_copy_that_hides_a_newer_file_gets_one_warning(site):
    site.write({name: "old\n" for name in ("edited", "replaced", "touched", "unused")})
    site.guest("sed -i s/old/ours/ replaced; echo ours | tee edited touched unused both")
    site.write({name: "theirs\n" for name in ("edited", "replaced", "unused", "both")})
    site.host("touch touched")
    lines = said(site, "cat edited replaced touched both edited; cat edited")
    assert [line.split("newer ")[1].split(",")[0] for line in lines] == ["edited", "replaced", "both"]


@pytest.mark.parametrize("script", [": >>file", "touch file", "cp file x; mv x file", "chmod +x file; chmod -x file"])
@pytest.mark.parametrize("edit", ["echo new >file", "rm file"])
def test_an_equal_copy_hides_nothing(site, script, edit):
    site.host("printf 'old\\0' >file")
    site.guest(script)
    site.host(edit)
    assert ukctl(site, "status") == ""
    show = "ls; cat file 2>&1 || :"
    assert (site.guest(show), said(site, show), content_files(site)) == (site.host(show), [], [])


def test_work_that_reached_the_host_another_way_stops_hiding_it(site):
    make_repository(site, {"file": "old\n"})
    site.guest("echo ours >file; git commit -qam ours")
    ukctl(site, "fork", "branch")
    ukctl(site, "--name", "branch", "apply")
    assert said(site, "cat file; git status") == []
    site.host("echo later >file; git commit -qam later")
    assert site.guest(f"cat file; {GIT_STATE}") == site.host(f"cat file; {GIT_STATE}")


def test_hidden_git_settings_get_a_warning(site):
    make_repository(site, {"file": ""})
    site.guest("git config user.name B")
    site.host("git remote add other ../other")
    (line,) = said(site, "git remote")
    assert "newer .git/config" in line


def test_hidden_packed_refs_get_a_warning(site):
    make_repository(site, {"file": ""})
    site.guest("git gc -q")
    site.host("git branch theirs; git gc -q")
    (line,) = said(site, "git branch; git tag")
    assert ".git/packed-refs" in line
    ukctl(site, "apply")
    assert (site.guest("git branch"), said(site, "git branch")) == (site.host("git branch"), [])


def test_a_workspace_made_anew_is_told_of_its_old_sandbox_once(site):
    if site.host("stat -c %W .") == "0\n":
        pytest.skip("this file system records no birth times")
    site.guest("touch old; sleep 0.02")
    site.host("cd ..; rmdir work; mkdir work")
    assert "made anew" in site.run("ukctl", "status").stderr
    (line,) = said(site, "sleep 0.02")
    assert "`ukctl rm --force work-" in line and said(site, "true") == []


def test_a_subdirectory_without_a_repository_points_to_the_sandbox_above(site):
    site.write({"folder/file": ""})
    site.guest("echo ours >folder/file")
    assert f"sandbox of {site.workspace}," in site.run("sh", "-c", "cd folder; ukctl status").stderr


def test_an_equal_copy_keeps_its_time_and_later_writes(site):
    site.write({"file": "old\n"})
    site.guest("touch -d @5 file")
    assert site.guest("stat -c %Y file; ls") == "5\nfile\n"
    site.guest("echo ours >>file")
    site.write({"file": "theirs\n"})
    assert site.guest("cat file") == "old\nours\n"


def test_a_copy_that_another_run_has_open_stays(site):
    site.write({"file": "old\n"})
    writer, _ = site.start_guest("exec 3>>file; echo open; read -r line; echo late >&3")
    site.guest(": >>file")
    writer.communicate("\n", TIMEOUT)
    assert site.guest("cat file") == "old\nlate\n"


def test_a_directory_made_on_both_sides_shows_both(site):
    site.write({"again/old": ""})
    site.guest("mkdir -p both/deep; touch both/deep/ours; rm -r again; mkdir again")
    site.write({"both/deep/theirs": "", "again/theirs": ""})
    assert site.guest("find . -type f | sort").split() == ["./both/deep/ours", "./both/deep/theirs"]


@pytest.fixture(params=["plain", "linked"])
def clone(site, request):
    """A work tree on the branch `topic`, whose upstream is 40 files ahead."""
    site.write({"../.gitconfig": "[user]\nname = A\nemail = a@example.org\n[pull]\nff = only\n"})
    site.host("git init -qb topic ../upstream; cd ../upstream; echo old >file; git add .; git commit -qm first")
    if request.param == "plain":
        site.host("git clone -q ../upstream .")
    else:
        site.host("git clone -q ../upstream ../main; cd ../main; git checkout -qb idle; "
                  "git worktree add -q ../work topic")
    site.host("cd ../upstream; for i in $(seq 40); do echo $i >theirs$i; done; git add .; git commit -qm second")


@pytest.mark.parametrize("inside", [
    "touch file; git add file", "echo x >>file; git stash -q", "git gc -q",
    "git update-ref refs/remotes/origin/topic HEAD",
    "for i in $(seq 99); do echo ours$i >ours; git add ours; done; git rm -qf ours",
])
def test_git_follows_a_pull_on_the_host(site, clone, inside):
    site.guest(inside)
    site.host("git pull -q")
    show = GIT_STATE + "; git rev-parse origin/topic; git archive HEAD | cksum"
    assert (site.guest(show), said(site, show)) == (site.host(show), [])


def test_git_follows_the_host_during_a_run(site, clone):
    run, _ = site.start_guest(f"touch file; git add file; echo ready; read -r line; {GIT_STATE}")
    site.host("git pull -q")
    assert run.communicate("\n", TIMEOUT)[0] == site.host(GIT_STATE)


def test_staged_work_outlasts_a_refresh_of_the_hosts_index(site, clone):
    site.guest("echo ours >ours; git add ours")
    site.host("touch -d @5 file; git status")
    assert site.guest("git status --porcelain") == "A  ours\n"


def test_commits_outlast_a_visit_to_another_branch(site, clone):
    before = site.guest(f"echo ours >ours; git add ours; git commit -qm ours; {GIT_STATE}")
    site.host("git fetch -q; git checkout -qb other origin/topic")
    assert site.guest(GIT_STATE) == "?? ours\n" + site.host(GIT_STATE)
    site.host("git checkout -q topic")
    assert site.guest(GIT_STATE) == before


def test_a_branch_that_moved_on_both_sides_stays_with_a_warning(site, clone):
    site.guest("echo ours >ours; git add ours; git commit -qm ours")
    site.host("git pull -q")
    assert site.guest("git diff --cached --name-only; git log --format=%s") == "ours\nfirst\n"
    (line,) = said(site, "git status; git status")
    assert "another commit" in line
