"""Named locks that the system or the server frees when their process dies.

A lock can also be lost while its process lives: PostgreSQL restarts, or someone deletes the file.
So a thread looks after the locks that are held, and takes them again.
"""

import hashlib
import math
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from sqlalchemy import Connection, Engine, Select, func, select, text
from sqlalchemy.exc import DBAPIError

from whyscore.store.waiting import repeating

if TYPE_CHECKING:
    from filelock import BaseFileLock

_RENEWAL_SECONDS = 0.2


class Locks(ABC):
    """The locks that one process holds. A subclass keeps them in files or in PostgreSQL."""

    def __init__(self) -> None:
        # Names that another process took before they could be taken again.
        self.lost: set[str] = set()
        self._held: set[str] = set()
        self._shared: set[str] = set()
        self._mutex = threading.Lock()

    @contextmanager
    def kept(self) -> Iterator[Self]:
        """Renew the locks while the block runs, and release them all at its end."""
        try:
            with repeating(self._renew_all, _RENEWAL_SECONDS):
                yield self
        finally:
            for name in list(self._held):
                self.release(name)
            self._close()

    def take(self, name: str, wait: float = 0, *, shared: bool = False) -> bool:
        """On PostgreSQL, any number of processes can hold a lock that is `shared`."""
        deadline = time.monotonic() + wait
        if shared:
            self._shared.add(name)
        while True:
            with self._mutex:
                if name not in self._held and self._take(name):
                    self._held.add(name)
                    return True
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.05)

    def release(self, name: str) -> None:
        with self._mutex:
            if name in self._held:
                self._held.remove(name)
                self._release(name)
            self.lost.discard(name)

    def _renew_all(self) -> None:
        with self._mutex, suppress(OSError, DBAPIError):  # it is tried again in a moment
            self._renew()

    def _take_again(self, name: str) -> None:
        if not self._take(name):
            self._held.remove(name)
            self.lost.add(name)

    @abstractmethod
    def is_held(self, name: str) -> bool:
        """Tell whether any process holds it. Asking does not take the lock, even for a moment."""

    @abstractmethod
    def _take(self, name: str) -> bool: ...

    @abstractmethod
    def _release(self, name: str) -> None: ...

    @abstractmethod
    def _renew(self) -> None: ...

    @abstractmethod
    def _close(self) -> None: ...


class FileLocks(Locks):
    """Locks for SQLite. Each is a file beside the database."""

    def __init__(self, database: Path, suffix: str = "lock") -> None:
        super().__init__()
        self._database, self._suffix = database, suffix
        self._files: dict[str, tuple[BaseFileLock, int]] = {}  # with its inode

    def is_held(self, name: str) -> bool:
        try:
            with self._path(name).open("rb") as file:
                if sys.platform == "win32":
                    file.read(1)  # refused where it is locked
                else:
                    import fcntl

                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(
                error, PermissionError if sys.platform == "win32" else BlockingIOError
            )
        return False

    def _path(self, name: str) -> Path:
        return Path(f"{self._database}-{_digest(name).hex()[:12]}.{self._suffix}")

    def _take(self, name: str) -> bool:
        from filelock import FileLock, Timeout

        file = FileLock(path := self._path(name), thread_local=False)
        while not file.is_locked:
            try:
                file.acquire(0.01)
            except Timeout:
                if self.is_held(name):  # otherwise only `is_held` of another process was in the way
                    return False
        self._files[name] = file, path.stat().st_ino
        return True

    def _is_ours(self, name: str) -> bool:
        with suppress(OSError):
            return self._path(name).stat().st_ino == self._files[name][1]
        return False

    def _release(self, name: str) -> None:
        # Removed while still held: filelock tries again if the file that it locked is gone.
        if self._is_ours(name):
            with suppress(OSError):
                self._path(name).unlink()
        self._files.pop(name)[0].release()

    def _renew(self) -> None:
        for name in list(self._held):
            if not self._is_ours(name) and self._database.exists():
                self._take_again(name)

    def _close(self) -> None:
        self._files.clear()


class ServerLocks(Locks):
    """PostgreSQL's advisory locks, on one connection.

    The server frees them if the connection is idle for `silence` seconds.
    """

    def __init__(self, engine: Engine, silence: float = math.inf) -> None:
        super().__init__()
        self._engine, self._silence = engine, silence
        self._connection: Connection | None = None
        self._connected_at = self._answered_at = math.inf

    def is_held(self, name: str) -> bool:
        with self._engine.connect() as connection:
            return bool(holders(connection, name))

    def held_since(self, moment: float) -> bool:
        """Tell whether the locks are sure to have been held since that `time.monotonic`."""
        return self._connected_at <= moment and time.monotonic() - self._answered_at < self._silence

    def _take(self, name: str) -> bool:
        connection = self._connection or self._connect()
        try:
            return bool(connection.scalar(self._advisory("pg_try_advisory_lock", name)))
        except DBAPIError:
            self._close()
            raise

    def _release(self, name: str) -> None:
        if self._connection:
            try:
                self._connection.execute(self._advisory("pg_advisory_unlock", name))
            except DBAPIError:
                self._close()

    def _advisory(self, function: str, name: str) -> Select[Any]:
        return select(getattr(func, function + "_shared" * (name in self._shared))(_key(name)))

    def _renew(self) -> None:
        if self._connection:
            try:
                asked_at = time.monotonic()
                self._connection.exec_driver_sql("SELECT 1")
                self._answered_at = asked_at
            except DBAPIError:
                self._close()
        if self._held and not self._connection:
            self._connect()

    def _connect(self) -> Connection:
        asked_at = time.monotonic()
        self._connection = connection = self._engine.connect()
        try:
            if self._silence < math.inf:
                # Through pg_settings, since PostgreSQL 13 lacks the setting.
                limit = """SELECT set_config(name, :milliseconds, false) FROM pg_settings
                    WHERE name = 'idle_session_timeout'"""
                connection.execute(text(limit), {"milliseconds": f"{self._silence * 1000:.0f}"})
            for name in list(self._held):
                self._take_again(name)
        except DBAPIError:
            self._close()
            raise
        self._connected_at = self._answered_at = asked_at
        return connection

    def _close(self) -> None:
        connection, self._connection, self._connected_at = self._connection, None, math.inf
        if connection:
            with suppress(DBAPIError):
                connection.close()


def holders(connection: Connection, name: str) -> int:
    """Give how many processes hold one of PostgreSQL's locks."""
    query = text(
        """SELECT count(*) FROM pg_locks JOIN pg_database ON pg_database.oid = database
        WHERE datname = current_database() AND locktype = 'advisory' AND granted
        AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = :key"""
    )
    return connection.scalar(query, {"key": _key(name)}) or 0


def _digest(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()


def _key(name: str) -> int:
    return int.from_bytes(_digest(f"whyscore {name}")[:7])
