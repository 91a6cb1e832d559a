"""One process for each run. The system or the server frees a dead process's lock."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import create_engine, func, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.pool import NullPool

from whyscore.errors import BusyError, UsageError
from whyscore.store.database import Database


@contextmanager
def lock(database: Database, run: str, *, wait: float = 0.5) -> Iterator[None]:
    """The short wait outlasts `is_running`, which takes the lock for a moment."""
    with (_file_lock if database.is_sqlite else _server_lock)(database, run, wait) as taken:
        if not taken:
            raise BusyError(
                f"Another process is working on the run {run!r} in {database.label}. "
                "Wait for it or stop it. A run with another name can start now."
            )
        yield


def is_running(database: Database, run: str) -> bool:
    if database.is_sqlite and not database.lock_file(run).exists():
        return False
    try:
        with lock(database, run, wait=0):
            return False
    except UsageError as error:
        return isinstance(error, BusyError)


@contextmanager
def _file_lock(database: Database, run: str, wait: float) -> Iterator[bool]:
    from filelock import FileLock, Timeout

    file = FileLock(database.lock_file(run), thread_local=False)
    try:
        file.acquire(wait)
    except Timeout:
        yield False
        return
    except OSError as error:
        raise UsageError(f"Cannot write beside {database.label}: {error.strerror}.") from error
    try:
        yield True
    finally:
        # Removed while still held: filelock tries again if the file that it locked is gone.
        with suppress(OSError):
            database.lock_file(run).unlink()
        file.release()


@contextmanager
def _server_lock(database: Database, run: str, wait: float) -> Iterator[bool]:
    key = int.from_bytes(hashlib.sha256(f"whyscore {run}".encode()).digest()[:7])
    engine = create_engine(database.url, poolclass=NullPool, isolation_level="AUTOCOMMIT")
    with database.explained(UsageError):
        connection = engine.connect()
    try:
        deadline = time.monotonic() + wait
        while not (taken := connection.scalar(select(func.pg_try_advisory_lock(key)))):
            if time.monotonic() >= deadline:
                break
            time.sleep(0.05)
        yield bool(taken)
    finally:
        with suppress(DBAPIError):  # the server may have restarted, which freed it too
            connection.execute(select(func.pg_advisory_unlock(key)))
        connection.close()
