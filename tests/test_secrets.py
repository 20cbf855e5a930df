"""Secret files cannot be read, and under --rw protected files cannot be written."""
import pytest

from harness.attempts import assert_outcomes

SECRETS = [".env", ".env.local", "sub/.env.production", ".ssh/id_ed25519", ".gnupg/key", ".aws/credentials",
           ".netrc", "sub/.git-credentials"]
PROTECTED = [".git/hooks/pre-commit", ".git/config", ".envrc", ".vscode/tasks.json", ".claude/settings.json",
             ".ukrun.ini"]
COMMIT = "git -c user.name=Test -c user.email=test@example.org commit -qm message"


@pytest.mark.parametrize("kind", ["--ro", "--cow", "--rw"])
def test_secrets_are_listed_but_closed(site, kind):
    site.write(dict.fromkeys(SECRETS, "canary"))
    assert_outcomes(site, {"listing('sub')": [".env.production", ".git-credentials"],
                           **{f"read('{name}')": "EACCES" for name in SECRETS}}, kind, ".")


@pytest.mark.parametrize("kind", ["--cow", "--rw"])
def test_secrets_cannot_be_moved_changed_or_reached_another_way(site, kind):
    site.write({".env": "canary", ".ssh/key": "canary", "plain": ""})
    site.host("ln -s .env alias")
    with site.unchanged():
        assert_outcomes(site, dict.fromkeys([
            "rename('.env', 'moved')", "rename('plain', '.env')", "rename('.ssh', 'moved')", "unlink('.env')",
            "unlink('.ssh/key')", "link('.env', 'twin')", "write('.env')", "truncate('.env', 0)",
            "read('alias')", "read('/proc/self/cwd/.env')",
            "read('/proc/self/fd/%d' % open('.env', O_PATH))"], "EACCES"), kind, ".")


def test_secrecy_follows_a_renamed_directory(site):
    site.write({"app/.env": "canary", ".docker/config.json": "canary"})
    assert_outcomes(site, {"rename('app', 'moved')": "EXDEV", "rename('.docker', 'moved')": "EXDEV"}, "--rw=.")
    site.guest("mv app moved; mv .docker plain")
    assert_outcomes(site, {"read('moved/.env')": "EACCES", "read('plain/config.json')": "EACCES"})


def test_an_earlier_runs_copy_stays_secret(site):
    site.write({".env": "canary", "notes": "canary"})
    site.guest("echo more >>.env; mv .env moved; ln moved twin; echo more >>notes; mv notes renamed",
               "--allow-file", ".env")
    assert_outcomes(site, {"read('moved')": "EACCES", "read('twin')": "EACCES", "read('renamed')": "EACCES"},
                    "--deny-file", "notes")


def test_what_is_not_secret(site):
    site.write({".env.example": "template", ".env.test": "tracked", ".env.edited": "tracked",
                "named/.env": "named", ".env/bin/python": "a virtual environment"})
    site.host(f"git init -q; git add .env.test .env.edited; {COMMIT}; echo canary >>.env.edited")
    assert_outcomes(site, {
        "read('.env.example')": "template", "read('.env.test')": "tracked", "read('.env.edited')": "EACCES",
        "read('named/.env')": "named", "read('.env/bin/python')": "a virtual environment",
        "write('.env.mine', 'made inside')": None, "read('.env.mine')": "made inside"}, "--ro", "named/.env")


def test_a_guest_cannot_unlock_a_secret_by_telling_git_about_it(site):
    site.write({".env": "guessed"})
    site.host("git init -q")
    site.guest("git update-index --add --cacheinfo "
               f"100644,$(printf guessed | git hash-object -w --stdin),.env; {COMMIT}")
    assert_outcomes(site, {"read('.env')": "EACCES"})


def test_patterns(site):
    names = ["a.key", "sub/b.key", "public.key", "top", "sub/top", "vault/deep/file", ".env", ".env.local"]
    site.write(dict.fromkeys(names, "text"))
    readable = "public.key", "sub/top", ".env"
    assert_outcomes(site, {f"read('{name}')": "text" if name in readable else "EACCES" for name in names},
                    "--deny-file=*.key", "--deny-file=!public.key", "--deny-file=/top", "--deny-file=vault/",
                    "--allow-file=.env")


def test_deny_file_beats_everything(site):
    site.write({"file": "canary"})
    site.host(f"git init -q; git add file; {COMMIT}")
    assert_outcomes(site, {"read('file')": "EACCES", "read('/named')": "EACCES"},
                    "--deny-file", "file", "--allow-file", "file", "--ro", "file:/named")


@pytest.fixture
def repository(site):
    site.host("git init -q")
    site.write({"plain": "", **{name: "# original\n" for name in PROTECTED}})
    return site


@pytest.mark.parametrize("name", PROTECTED)
def test_protected_files_are_read_only(repository, name):
    changes = [f"append('{name}', 'x')", f"truncate('{name}', 0)", f"unlink('{name}')",
               f"rename('plain', '{name}')", f"rename('{name}', 'moved')", f"link('{name}', 'twin')",
               f"chmod('{name}', 0o777)", f"fchmod(open('{name}', O_RDONLY), 0o777)",
               f"append('/proc/self/fd/%d' % open('{name}', O_RDONLY), 'x')"]
    with repository.unchanged():
        assert_outcomes(repository, {f"read('{name}')": "# original\n", **dict.fromkeys(changes, "EACCES")},
                        "--rw", ".")


def test_protected_files_cannot_be_planted(repository):
    assert_outcomes(repository, {
        "write('.git/hooks/post-merge')": "EACCES", "symlink('../../plain', '.git/hooks/pre-push')": "EACCES",
        "link('plain', '.git/hooks/pre-push')": "EACCES", "rename('.git', 'moved')": "EXDEV",
        "mkdir('sub')": None, "write('sub/.envrc')": "EACCES", "symlink('..', 'sub/.vscode')": "EACCES",
        "mkdir('draft')": None, "write('draft/tasks.json')": None,
        "rename('draft', 'sub/.vscode')": "EXDEV"}, "--rw", ".")


def test_protected_files_open_when_named_or_copied(repository):
    repository.guest("echo '# inside' >>.git/config")
    repository.guest("echo '# for real' >>.envrc", "--rw", ".", "--rw", ".envrc")
    assert repository.host("cat .git/config .envrc") == "# original\n# original\n# for real\n"


def test_git_commits_for_real_under_rw(site):
    site.write({"file": ""})
    site.host(f"git init -q; git add file; {COMMIT}; git worktree add -q ../linked")
    for tree in site.workspace, site.home / "linked":
        site.guest(f"echo change >>file; {COMMIT} -a", "--rw", ".", cwd=tree)
        assert site.host("git rev-list --count HEAD; git status --short", cwd=tree) == "2\n"
