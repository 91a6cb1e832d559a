"""The run's lock, and another client's lock."""

import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from harness import explained, until, write
from services import Hold, Postgres, says
from shared_data import needs
from whyscore.store import status
from whyscore.store.database import Database


@contextmanager
def locked(db):
    """By another client."""
    if "://" in db:
        with needs("psycopg").connect(db) as other:
            other.execute("LOCK TABLE runs, calls IN EXCLUSIVE MODE")
            yield
    else:
        with closing(sqlite3.connect(db, timeout=600)) as other:
            other.execute("BEGIN EXCLUSIVE")
            yield


def test_asking_whether_a_run_is_running_does_not_take_its_lock(db):
    database = Database(db).open(create=True)
    if database.path:  # A killed process leaves its file behind.
        with database.lock("set"):
            (file,) = Path().glob("*.lock")
        file.touch()
    with ThreadPoolExecutor(4) as threads:
        assert not any(threads.map(database.is_running, ["set"] * 60))
        asking = [threads.submit(database.is_running, "set") for _ in range(20)]
        with database.lock("set", wait=0):
            assert (database.is_running("set"), database.is_running("other")) == (True, False)
        assert not any(each.exception() for each in asking)
    assert not database.is_running("set")


def test_a_run_that_ends_while_its_status_is_read_is_not_called_paused(study, db, monkeypatch):
    study.db, database, read = db, Database(db), status.run_statuses
    study.cli("score", write(explained(1)), *study.flags, "--offline")

    def end_the_run_and_read(*arguments):
        with database.write() as connection:
            connection.exec_driver_sql("UPDATE items SET status = 'scored'")
        held.close()
        return read(*arguments)

    monkeypatch.setattr(status, "run_statuses", end_the_run_and_read)
    with ExitStack() as held:
        held.enter_context(database.lock("set"))
        assert status.statuses(database, "set")[0].state in ("running", "finished")


def test_a_lock_in_another_postgresql_database_does_not_count(postgres):
    with Database(postgres.new_database()).lock("set"):
        assert not Database(postgres.new_database()).is_running("set")


def test_the_lock_is_taken_again_after_a_restart(study, server):
    with Postgres() as postgres, ThreadPoolExecutor(1) as thread:
        study.db, hold = postgres.new_database(), Hold(server, 10)
        first = thread.submit(study.score, write(explained(4)))
        with hold:
            postgres.stop()
            postgres.start()
            until(lambda: Database(study.db).is_running("set"))
            assert study.cli("resume").code == 2
        assert first.result().status()["scored"] == 4
    assert len(server.paid) == 32


def test_a_run_stops_if_another_took_its_lock_meanwhile(study, server, db):
    study.db, hold, other = db, Hold(server, 10), Database(db)
    server.latency = 0.5
    first = study.fork("score", write(explained(200)), "--concurrency", 2, *study.flags)
    with hold:
        first.send_signal(signal.SIGSTOP)
    if other.path:
        next(Path().glob("*.lock")).unlink()
    else:
        study.sql("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'")
    with other.lock("set", wait=600):
        first.send_signal(signal.SIGCONT)
        says(first, "Another process took over the run 'set'")
        assert first.wait() == 1
        assert other.is_running("set")
    assert study.value("SELECT count(*) FROM call_log") == len(server.paid)


def test_a_wait_for_another_client_is_announced_and_loses_nothing(study, server, db):
    study.db, hold = db, Hold(server, 10)
    process = study.fork("score", write(explained(40)), *study.flags)
    hold.__enter__()
    with locked(db):
        hold.__exit__()
        says(process, "Waiting for another client to unlock")
        process.send_signal(signal.SIGINT)
        says(process, "Interrupt again")
    assert process.wait() == 130
    assert study.value("SELECT count(*) FROM call_log") == len(server.paid)


def test_a_second_interrupt_ends_that_wait(study, server):
    hold = Hold(server, 10)
    process = study.start("score", write(explained(40)), *study.flags)
    hold.__enter__()
    with locked(study.db):
        hold.__exit__()
        says(process, "Waiting for another client to unlock")
        process.send_signal(signal.SIGINT)
        says(process, "Interrupt again")
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert "Traceback" not in process.stderr.read()


def test_before_the_first_call_one_interrupt_ends_it(study, db):
    study.db = db
    study.score(write(explained(2)), limit=1)
    with locked(db):
        process = study.start("score", "set.jsonl")
        says(process, "Waiting for another client to unlock")
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert "Traceback" not in process.stderr.read()
