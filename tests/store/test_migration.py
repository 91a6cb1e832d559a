"""Upgrading a database in format 0001: all or nothing, and with the user's own additions kept."""

import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

import pytest
from sqlalchemy import MetaData, create_engine, inspect, select

import bench_migration
from services import says
from shared_data import needs
from whyscore.store.database import Database
from whyscore.store.migrating import migrate
from whyscore.store.schema import REVISION, VERSION_TABLE

FORMATS = Path(__file__).with_name("formats")
# `whyscore status`, which stands still once every row is rewritten and two views are replaced.
# With so small a cache, SQLite has by then written the changed pages to disk.
STANDS_STILL = """
import sys
from sqlalchemy import Engine, event
from whyscore.cli import main

@event.listens_for(Engine, "before_cursor_execute")
def watch(connection, cursor, statement, *_):
    if "RENAME COLUMN" in statement and connection.dialect.name == "sqlite":
        cursor.execute("PRAGMA cache_size = 1")
    if "CREATE VIEW left_out" in statement:
        print("Standing still.", file=sys.stderr, flush=True)
        input()

main()
"""


def load(path, revision):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((FORMATS / f"{revision}.sql").read_text("utf-8"))
    return path


@contextmanager
def client(db):
    """A transaction of another program, which upgrades nothing."""
    engine = create_engine(Database(db).url)
    with engine.begin() as connection:
        yield connection
    engine.dispose()


def tables_of(connection):
    (found := MetaData()).reflect(connection)
    return found.sorted_tables


def contents(db):
    with client(db) as connection:
        rows = {t.name: connection.execute(select(t)).all() for t in tables_of(connection)}
        return rows, inspect(connection).get_view_names()


@pytest.fixture
def old(study, db):
    """A study whose database, of each kind, holds the rows that the release wrote."""
    study.db = db
    if Database(db).is_sqlite:
        load(db, "0001")
        return study
    with client(load("release.db", "0001")) as source, client(db) as target:
        migrate(target, "0001")
        for table in tables_of(source):
            rows = source.execute(select(table)).mappings().all()
            if rows and table.name != VERSION_TABLE:
                target.execute(table.insert(), rows)
    return study


@contextmanager
def half_upgraded(db):
    command = [sys.executable, "-c", STANDS_STILL, "status", "--db", db]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            assert "Upgrading" in says(process, "Standing still")
            yield process
        finally:
            process.kill()


def assert_killing_it_loses_nothing(study):
    before = contents(study.db)
    with half_upgraded(study.db):
        pass
    assert contents(study.db) == before
    status = study.score(like="old", run="new", offline=True).status()
    assert (status["scored"], status["calls"]) == (2, 0)
    assert study.rows("new")["claim_scores"] == study.rows("old")["claim_scores"]


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_a_kill_half_way_loses_nothing(study, journal):
    with closing(sqlite3.connect(load(study.db, "0001"))) as connection:
        connection.execute(f"PRAGMA journal_mode = {journal}")
    assert_killing_it_loses_nothing(study)


@pytest.mark.parametrize("db", ["postgresql"], indirect=True)
def test_a_kill_half_way_loses_nothing_on_a_server(old):
    with client(old.db) as connection:
        connection.exec_driver_sql("""SELECT setval('runs_id_seq', 9), setval('items_id_seq', 9),
            setval('sources_id_seq', 9)""")
    assert_killing_it_loses_nothing(old)


def test_a_second_process_says_that_it_waits(study):
    with closing(sqlite3.connect(load(study.db, "0001"))) as connection:
        connection.execute("PRAGMA journal_mode = wal")
    with half_upgraded(study.db) as first:
        says(second := study.start("status"), "Waiting while")
        first.communicate("\n")
    out, err = second.communicate()
    assert (first.returncode, second.returncode, "2 scored" in out, err) == (0, 0, True, "")


def test_it_is_announced_once(old):
    first, second = old.cli("status", "--json"), old.cli("status", "--json")
    assert ("Upgrading" in first.err, second.err, first.json) == (True, "", second.json)


@pytest.mark.parametrize("db", ["postgresql"], indirect=True)
def test_a_dry_run_does_not_upgrade_a_server(old):
    before = contents(old.db)
    result = old.cli("score", "--like", "old", "--dry-run")
    assert (result.code, "does not upgrade it" in result.err) == (2, True)
    assert contents(old.db) == before


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_a_dry_run_counts_its_cached_calls_and_leaves_it_as_it_is(old):
    before = contents(old.db)
    estimate = old.cli("score", "--like", "old", "--dry-run", "--json").json
    assert (estimate["expected_calls"], estimate["cached_calls"] > 9) == (0, True)
    assert old.cli("controls", "--dry-run").code == 0
    assert contents(old.db) == before


def test_it_is_not_upgraded_under_a_run_at_work(old):
    before = contents(old.db)
    with Database(old.db).lock("old"):
        result = old.cli("status")
    assert (result.code, "working on the run 'old'" in result.err) == (2, True)
    assert contents(old.db) == before
    assert old.cli("status").code == 0


@pytest.mark.parametrize("db", ["postgresql"], indirect=True)
async def test_it_is_not_upgraded_under_workers(old):
    pgqueuer, connect = needs("pgqueuer"), needs("psycopg").AsyncConnection.connect
    async with await connect(old.db, autocommit=True) as connection:
        await pgqueuer.Queries(pgqueuer.PsycopgDriver(connection)).install()
        await connection.execute("""INSERT INTO pgqueuer (priority, status, entrypoint)
            VALUES (0, 'picked', 'whyscore')""")
    result = old.cli("status")
    assert (result.code, "workers of an earlier whyscore" in result.err) == (2, True)
    with client(old.db) as connection:  # as a worker that was killed leaves its job
        connection.exec_driver_sql("UPDATE pgqueuer SET heartbeat = now() - interval '1 hour'")
    assert old.cli("status").code == 0


def test_a_users_own_view_still_works(old):
    with client(old.db) as connection:
        connection.exec_driver_sql("""CREATE VIEW mine AS SELECT rule, mean_p
            FROM claim_scores JOIN explanation_scores USING (run, item_id)""")
        before = connection.exec_driver_sql("SELECT * FROM mine ORDER BY 1").mappings().all()
    assert old.cli("status").code == 0
    assert old.sql("SELECT * FROM mine ORDER BY 1") == before != []


@pytest.mark.parametrize("db", ["postgresql"], indirect=True)
def test_colleagues_may_still_read_the_views(old):
    with client(old.db) as connection:
        connection.exec_driver_sql("GRANT SELECT ON claim_scores TO PUBLIC")
        connection.exec_driver_sql(f'CREATE ROLE "{(login := f"Reads {uuid4()}")}"')
        connection.exec_driver_sql(f'GRANT SELECT ON ALL TABLES IN SCHEMA public TO "{login}"')
    assert old.cli("status").code == 0
    readable = [
        old.value(f"SELECT has_table_privilege('{who}', '{what}', 'SELECT')")
        for who in ("public", login)
        for what in ("claim_scores", "claim_evidence", "run_costs", "costs", "served_models")
    ]
    assert readable == [True, True, False, False, False, *[True] * 5]


@pytest.mark.parametrize("own", ["TABLE labels", "VIEW left_out"])
def test_a_name_that_the_user_has_taken_is_not_overwritten(old, own):
    with client(old.db) as connection:
        connection.exec_driver_sql(f"CREATE {own} AS SELECT 1 AS mine")
    before, result = contents(old.db), old.cli("status")
    assert (result.code, "left as it is" in result.err) == (2, True)
    assert own.split()[1] in result.err
    assert contents(old.db) == before


def test_a_read_only_file_is_explained(study, monkeypatch):
    load(study.db, "0001")
    monkeypatch.setattr("os.access", lambda *_: False)  # Root may write whatever the mode says.
    result = study.cli("status")
    assert (result.code, "read-only. Open a copy" in result.err) == (2, True)


def test_the_frozen_format_is_what_the_migrations_make():
    def definitions(path):
        with client(path) as connection:
            return set(connection.exec_driver_sql("SELECT name, sql FROM sqlite_master"))

    Database("new.db").open(create=True)
    Database(load("upgraded.db", "0001")).open()
    frozen = definitions(load("frozen.db", REVISION))
    assert definitions("new.db") == definitions("upgraded.db") == frozen


def test_the_benchmark_would_notice_a_loss():
    original, copy = Path(load("original.db", "0001")), Path(load("copy.db", "0001"))
    columns = bench_migration.columns_of(original)
    before = bench_migration.checksums(original, columns)

    def changes():
        tables = bench_migration.changed_tables(copy, columns, before)
        return tables, bench_migration.changed_negations(copy, original)

    database = Database(copy).open()
    assert changes() == ([], (0, 0))
    with database.write() as connection:
        for damage in (
            "UPDATE calls SET reply = reply || ' ' WHERE id = 3",
            "DELETE FROM checks WHERE claim_id = 1001 AND subject = 'rule'",
            "UPDATE negations SET consistency = NULL, incoherence = NULL WHERE claim_id = 1002",
        ):
            connection.exec_driver_sql(damage)
    assert changes() == (["calls", "checks"], (0, 1))
