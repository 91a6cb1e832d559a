"""A database that is taken away in mid-run. Every paid reply must be in the file that is named."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fake_openai import Plan
from harness import explained, until, write
from services import Hold
from serving import Site
from whyscore.store.database import Database


def remove(db, pattern):
    for file in db.parent.glob(pattern):
        file.unlink()


def replace(db):
    Database(other := db.with_name("other.db")).open(create=True)
    other.replace(db)


MISHAPS = {
    "renamed": (lambda db: db.rename(db.with_name("new.db")), "was moved", "data/new.db"),
    "moved": (lambda db: db.rename("new.db"), "was moved", "new.db"),
    "folder renamed": (lambda db: db.parent.rename("old"), "was", "*.db"),
    "deleted": (Path.unlink, "was deleted", "data/a-saved-*.db"),
    "all deleted": (lambda db: remove(db, "*"), "was deleted", "data/a-saved-*.db"),
    "folder deleted": (lambda db: shutil.rmtree(db.parent), "was deleted", "a-saved-*.db"),
    "replaced": (replace, "was replaced", "data/a-saved-*.db"),
    "wal deleted": (lambda db: remove(db, "*-wal"), "lost its -wal file", "data/a.db"),
}


def at_call(server, number, act):
    def script(call):
        if len(server.requests) == number:
            act()

    server.script = script


def saved_file(said):
    return Path(re.search(r"All that it held is in (.*?\.db)\.", said)[1])


def assert_whole(study, path):
    study.db = str(path)
    assert study.value("PRAGMA integrity_check") == "ok"
    assert study.value("SELECT count(*) FROM call_log") == len(study.server.paid)


@pytest.mark.parametrize(
    ("mishap", "journal"),
    [*((name, "wal") for name in MISHAPS), ("renamed", "delete"), ("deleted", "delete")],
)
def test_the_run_stops_and_says_where_its_replies_are(study, server, mishap, journal):
    act, event, where = MISHAPS[mishap]
    Path("data").mkdir()
    study.db = str(db := Path("data/a.db").resolve())
    at_call(server, 20, lambda: act(db))
    flags = "--concurrency", 4, "--journal", journal
    result = study.cli("score", write(explained(6)), *study.flags, *flags)

    assert (result.code, f"a.db {event}" in result.err) == (1, True), result
    assert len(server.paid) <= 20 + 2 * 4
    saved = saved_file(result.err)
    assert saved.match(where)
    assert_whole(study, saved)
    assert study.cli(*result.suggested("Resume with")).code == 0
    study.assert_right("set", claims=12)
    assert len(server.paid) == 48
    if mishap == "replaced":  # and no page of the old one has got into it
        study.db = str(db)
        assert study.value("PRAGMA integrity_check") == "ok"
        assert study.value("SELECT count(*) FROM runs") == 0


def test_it_is_noticed_while_a_batch_is_awaited(study, server):
    def plan(batch):
        Path(study.db).unlink()
        return Plan(hold=True)

    server.batch_plan = plan
    result = study.cli("score", write(explained(2)), *study.flags, "--batch")
    assert result.code == 1
    study.db = str(saved_file(result.err))
    assert study.value("SELECT remote_id FROM batches") == server.batches[0].id


def test_the_working_folder_is_deleted_too(study, server, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("work").mkdir()
    study.db, hold = "whyscore.db", Hold(server, 20)
    process = study.start("score", tmp_path / write(explained(10)), *study.flags, cwd="work")
    with hold:
        shutil.rmtree("work")
    _, said = process.communicate()
    assert (process.returncode, saved_file(said).parent) == (1, tmp_path), said
    assert_whole(study, saved_file(said))


def test_the_server_saves_it_and_exits(study, server):
    at_call(server, 20, Path(study.db).unlink)
    with closing(Site(study)) as site:
        site.upload(explained(10))
        assert site.process.wait() == 1
    assert_whole(study, saved_file(until(lambda: "held is in" in (s := "".join(site.log)) and s)))


def test_a_file_that_is_overwritten_stops_the_run(study, server):
    study.score(write(explained(10)), limit=1)
    at_call(server, 20, lambda: Path(study.db).write_text("My thesis."))
    result = study.cli("score", "set.jsonl", "--concurrency", 4)
    assert (result.code, "was overwritten" in result.err) == (1, True), result
    assert len(server.paid) <= 20 + 2 * 4


def test_a_vacuum_is_no_mishap(study, server):
    study.score(write(explained(6)), limit=1)

    def execute(script):
        with closing(sqlite3.connect(study.db, timeout=600)) as other:
            other.executescript(script)

    execute("CREATE TABLE mine AS SELECT zeroblob(2000000); DROP TABLE mine")
    at_call(server, 20, lambda: execute("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"))
    assert study.cli("score", "set.jsonl").code == 0
    assert Path(study.db).stat().st_size < 2_000_000
