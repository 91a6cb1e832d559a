import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.exc import IntegrityError

from fake_openai import Answer
from harness import explained, run_cli, write
from shared_data import ROOT
from whyscore.method.calls import Reply, Request, Token
from whyscore.method.design import Endpoint
from whyscore.store import calls, schema
from whyscore.store.database import Database

ENDPOINT = Endpoint("gpt-6-luna", "api.openai.com", "https://api.openai.com/v1", "none")


def test_cache_keys_are_pinned():
    check = Request("check", 'If Å, "then"\n😀.', "Be brief.", 1.0, 16, 5, draw=2, sample=3)
    assert calls.cache_key(ENDPOINT, check).hex() == "9b7cf18dfcec44160b63d262a5d8a23e"
    assert (
        calls.cache_key(Endpoint("m", "p"), Request("extract", "A.", temperature=0)).hex()
        == "b5c0d9d97081bbb2c66701b27ba3febb"
    )


def test_the_migrations_produce_the_declared_schema(db):
    assert ScriptDirectory(str(ROOT / "migrations")).get_heads() == [schema.REVISION]
    with Database(db).open(create=True).read() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": schema.VERSION_TABLE}
        )
        assert compare_metadata(context, schema.metadata) == []


def test_foreign_keys_are_enforced(db):
    with pytest.raises(IntegrityError), Database(db).open(create=True).write() as connection:
        connection.execute(schema.rules.insert().values(claim_id=1, call_id=1, hedged=0, text=""))


def test_the_first_commit_wins_and_the_second_is_kept_once(study, db):
    study.db = db
    study.score(explained(1))
    request = Request("check", "A.", top_logprobs=5)
    tokens = [Token("True", -0.1, [("True", -0.1), (" False", -9999.0)]), Token(".", 0.0, [])]
    first, second = (
        calls.Paid(b"k" * 16, 0, ENDPOINT, request, Reply(text, tokens=tokens), 1.0)
        for text in "AB"
    )
    for paid in (first, second, second):  # the last as after a lost confirmation
        with Database(db).write() as connection:
            (attempts,) = calls.commit(connection, 1, [paid])
        assert (attempts[0].text, attempts[0].tokens) == ("A", tokens)
    assert [reply.text for reply in attempts] == ["A", "B"]
    assert (
        study.value("SELECT calls FROM run_costs")
        == study.value("SELECT count(*) FROM call_log")
        == 10
    )


def test_rows_are_written_edited_failed_and_removed(study, server, db):
    study.db, rows = db, explained(3)
    server.script = lambda call: Answer("") if "Na2Cl" in call.prompt else None
    run = study.score(write([*rows, {"formula": "KF"}]), max_cost=1, write_explanations=True)
    assert run.status()["failed"] == 1
    server.script = None
    rows[0]["explanation"] = "One claim."
    study.score(write(rows), retry_failed=True, prune=True)
    study.assert_right("set", claims=5)
    assert study.score(like="set", run="copy", offline=True).status()["cached_calls"] == 21
    assert study.rows("copy") == study.rows("set")


def test_batches(study, db):
    study.db = db
    study.score(write(explained(2)), batch=True, poll_seconds=0.01)
    study.assert_right("set", claims=4)


@pytest.mark.parametrize("kind", ["text", "other", "alembic", "newer"])
def test_a_file_that_is_not_ours_is_left_untouched(study, kind):
    path = Path(study.db)
    if kind == "text":
        path.write_text("My thesis. " * 100)
    else:
        if kind == "newer":
            Database(path).open(create=True)
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute({
                "other": "CREATE TABLE runs (id)",
                "alembic": "CREATE TABLE alembic_version AS SELECT '0001' AS version_num",
                "newer": "UPDATE whyscore_version SET version_num = '9999'",
            }[kind])  # fmt: skip
    before = path.read_bytes()
    for command in (["score", write(explained(1)), *study.flags], ["status"]):
        result = study.cli(*command)
        assert (result.code, "left untouched" in result.err) == (2, True)
    assert path.read_bytes() == before
    assert {each.name for each in Path().iterdir()} == {"whyscore.db", "set.jsonl"}


@pytest.mark.parametrize(
    "db", ["absent.db", "no/folder.db", ".", "mysql://me:secret@127.0.0.1/x", ":memory:"]
)
def test_an_unusable_db_flag(db):
    result = run_cli("status", "--db", db)
    assert (result.code, "secret" in result.err, list(Path().iterdir())) == (2, False, [])


@pytest.mark.parametrize(
    ("query", "named"), [("timeout=3", "timeout"), ("connect_timeout=soon", "connect_timeout")]
)
def test_a_url_parameter_that_libpq_would_refuse(postgres, query, named):
    result = run_cli("status", "--db", f"{postgres.url('postgres')}?{query}")
    assert (result.code, named in result.err) == (2, True)


def test_a_suggested_command_keeps_url_parameters_but_no_password(study, postgres):
    url = postgres.new_database()
    study.db = f"{url}?password=hunter2hunter2&sslmode=disable"
    result = study.cli("score", write(explained(1)), *study.flags)
    assert f"{url}?sslmode=disable" in result.suggested("Read one")
    assert "hunter2" not in result.out + result.err


def test_the_journal_stays_as_set(study):
    def mode():
        with closing(sqlite3.connect(study.db)) as connection:
            return connection.execute("PRAGMA journal_mode").fetchone()[0]

    study.score(explained(1))
    assert mode() == "wal"
    study.score(explained(2), journal="delete")
    study.score(explained(3))
    assert mode() == "delete"


def test_the_views_need_nothing_but_sqlite(study):
    study.score(explained(1))
    with closing(sqlite3.connect(study.db)) as connection:
        views = ("explanation_scores", "claim_scores", "token_scores", "call_log", "run_costs")
        counts = [len(connection.execute(f"SELECT * FROM {view}").fetchall()) for view in views]
    assert counts == [1, 2, 20, 8, 1]
