"""Waiting for a lock that another client holds, with a warning, in steps that Ctrl-C can end."""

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
_WARN_AFTER_SECONDS = 2


@contextmanager
def repeating(work: Callable[[], None], seconds: float) -> Iterator[None]:
    """Call `work` every `seconds` in a thread, so that it goes on however busy the caller is."""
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
    """Waits for one database's lock, and tells the user why nothing is happening."""

    def __init__(self, label: str) -> None:
        self._label, self._warning = label, Reminder(60)
        # Set by a second Ctrl-C. From then on nothing waits for the database.
        self.is_abandoned = False

    def goes_on(self, started: float) -> bool:
        """Tell whether to keep waiting. Warns once the wait is long."""
        if monotonic() - started >= _WARN_AFTER_SECONDS:
            self._warn()
        return not self.is_abandoned

    def execute(self, driver: Any, *statements: str) -> None:
        """Run statements on a raw SQLite connection, trying each until it gets its lock."""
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
                    self._warn()

        with repeating(look, _WARN_AFTER_SECONDS):
            yield

    def _warn(self) -> None:
        if self._warning.due():
            log.warning(
                "database_locked",
                message=f"Waiting for another client to unlock the database {self._label}. "
                "It may be an import, a long query, or an open transaction.",
            )
