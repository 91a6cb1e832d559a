"""Waiting for a lock that another client holds: announced, and in steps that Ctrl-C can end."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

from sqlalchemy import Connection, Engine, func, select
from sqlalchemy.exc import DBAPIError

from whyscore.log import Reminder, log

# The database itself waits no longer than this, since it cannot be interrupted meanwhile.
STEP_SECONDS = 1
_UNTOLD_SECONDS = 2


@contextmanager
def repeating(work: Callable[[], None], seconds: float) -> Iterator[None]:
    """In a thread, so that it goes on however busy the caller is."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            work()

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def is_locked_out(error: Exception) -> bool:
    cause = getattr(error, "orig", error)
    is_busy = getattr(cause, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
    return is_busy or getattr(cause, "sqlstate", None) == "55P03"  # lock_timeout has passed


class LockWait:
    def __init__(self, label: str) -> None:
        self._label, self._warning = label, Reminder(60)
        # Set by a second Ctrl-C. From then on nothing waits for the database.
        self.is_abandoned = False

    def goes_on(self, started: float) -> bool:
        """Say so once the wait is long. False if it should end."""
        if monotonic() - started >= _UNTOLD_SECONDS:
            self._tell()
        return not self.is_abandoned

    def execute(self, driver: Any, *statements: str) -> None:
        """On a connection of SQLite's own, each statement as soon as it can have its lock."""
        started, cursor = monotonic(), driver.cursor()
        for statement in statements:
            while True:
                try:
                    cursor.execute(statement)
                    break
                except sqlite3.OperationalError as error:
                    if not (is_locked_out(error) and self.goes_on(started)):
                        raise
        cursor.close()

    @contextmanager
    def watched(self, connection: Connection, engine: Engine) -> Iterator[None]:
        """PostgreSQL's driver lets Ctrl-C through, so there the wait only needs announcing."""
        driver: Any = connection.connection.driver_connection
        blockers = select(func.pg_blocking_pids(driver.info.backend_pid))

        def look() -> None:
            with suppress(DBAPIError), engine.connect() as other:
                if other.scalar(blockers):
                    self._tell()

        with repeating(look, _UNTOLD_SECONDS):
            yield

    def _tell(self) -> None:
        if self._warning.due():
            log.warning(
                "database_locked",
                message=f"Waiting for another client to unlock the database {self._label}. "
                "It may be an import, a long query, or an open transaction.",
            )
