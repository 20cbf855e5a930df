"""A damaged sandbox gives errors: no crash, no hang, and nothing of the host is changed or shown."""
import os
import random
import shutil
import sqlite3
import time
from contextlib import closing

from harness.site import remove_tree
from harness.stress import LONG, SEED, amount, assert_no_report, figure, sandboxes

SECONDS = 4 * int(os.environ.get("FUZZ_SECONDS", 30))
TABLES = "node", "node", "node", "entry", "entry", "meta", "xattr", "covered", "snapshot"
CANARY = "what the canary holds"

FILL = """echo new >>edited; rm deleted; mv folder moved; echo new >moved/made; mkdir -p made/below; ln edited twin
ln -s edited link; mkfifo fifo; echo text >/tmp/file; python3 -Sc 'import os; os.setxattr("twin", "user.a", b"b")'"""

# A directory may now hold itself, and a FIFO may stand where a file should, on which any reader waits.
USE = """ls -laR . /tmp | head -300; timeout 5 find . /tmp -maxdepth 4 -type f -exec dd iflag=nonblock if={} ';'
cp -a moved copy; chmod 700 made twin; mkdir made/new; mv made/below moved; ln -s a made/new/link
dd of=edited oflag=nonblock </dev/null; rm -r link moved twin"""


def hostile_value(chance, site):
    return chance.choice([
        chance.randrange(16), chance.randrange(16), chance.randrange(16), -1, 2**63 - 1, -2**63, 2**40, 1.5, None,
        0o40755, 0o100644, 0o120777, 0o10644, 0o20644, 0o140644, b"", b".", b"..", b"/", b"a/b", b"a\0b", "text",
        b"x" * 5000, b"../canary", b"1:3", bytes(site.home / "canary"), bytes(site.home), bytes(site.workspace),
        bytes(site.workspace / "../canary"), bytes(site.workspace / ".env")])


def damage_rows(chance, site, sandbox):
    path = chance.choice([sandbox / "layer.db"] * 4 + sorted(sandbox.glob("snapshots/*")))
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA synchronous = OFF")
        for _ in range(chance.randint(1, 4)):
            table = chance.choice(TABLES)
            cursor = database.execute(f"SELECT * FROM {table}")
            rows, columns = cursor.fetchall(), [column[0] for column in cursor.description]
            if not rows:
                continue
            change = f"DELETE FROM {table} WHERE ? IS ? AND" if chance.random() < 0.1 else \
                f"UPDATE OR REPLACE {table} SET {chance.choice(columns)} = coalesce(?, ?) WHERE"
            try:
                database.execute(f"{change} {' AND '.join(column + ' IS ?' for column in columns)}",
                                 [hostile_value(chance, site)] * 2 + list(chance.choice(rows)))
            except sqlite3.IntegrityError:
                pass


def damage_bytes(chance, site, sandbox):
    path = chance.choice(sorted(path for path in sandbox.rglob("*") if path.is_file() and path.parent.name != "files"))
    data = bytearray(path.read_bytes() or b"\0")
    for _ in range(chance.choice([1, 10, 100])):
        data[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
    path.write_bytes(data[:chance.choice([None, None, chance.randrange(len(data))])])


def damage_files(chance, site, sandbox):
    path = chance.choice(sorted(path for path in sandbox.rglob("*") if not path.is_dir()))
    path.unlink()
    chance.choice([lambda: None, path.mkdir, path.touch, lambda: path.symlink_to(site.home / "canary")])()


def test_a_damaged_sandbox(site, sanitized):
    site.write({"edited": "old\n", "deleted": "", "folder/inner": "inner\n", ".env": CANARY, "../canary": CANARY})
    site.guest(FILL)
    site.host("ukctl snapshot first; ukrun sh -c 'echo newer >>edited'")
    (sandbox,) = sandboxes(site)
    saved = shutil.move(sandbox, site.top / "saved")
    end, tried = time.monotonic() + SECONDS, 0

    for seed in range(SEED * 10**6, SEED * 10**6 + amount(10, 10**6)):
        chance = random.Random(seed)
        site.host(f"cp -a {saved} {sandbox}")
        chance.choice([damage_rows] * 4 + [damage_bytes, damage_files])(chance, site, sandbox)
        for path in sandbox.rglob("*"):
            os.lchown(path, site.user.pw_uid, site.user.pw_gid)
        review = chance.choice(["status --all", "diff", "diff", "apply --dry-run", "discard", "discard moved",
                                "restore first", "snapshot", "log", "list"])
        commands = [["ukrun", "sh", "-c", USE], ["ukctl", *review.split()]]
        chance.shuffle(commands)
        print(f"seed {seed}: {review}", end="\r")
        with site.unchanged():
            for program, *arguments in commands:
                result = site.run(sanitized / program, *arguments)
                assert_no_report(result.stderr)
                assert result.returncode in (0, 1, 2, 125, 126, 127), result
                assert CANARY not in result.stdout
        remove_tree(sandbox)
        tried += 1
        if LONG and time.monotonic() > end:
            break
    figure(f"{tried} damaged sandboxes")
