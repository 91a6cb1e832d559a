"""A SQLite file that is moved, replaced or deleted while it is open.

SQLite goes on writing to the files that it opened, and the latest commits are in a second file,
the WAL, which stays under the old name. Only an open connection can still bring the two together.
"""

import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

_CHECKPOINT_TRIES = 10


class OpenFiles:
    """Remembers which files a connection opened, to notice a change and save their contents."""

    def __init__(self, connection: Connection, path: Path) -> None:
        self._path, self._wal = path, Path(f"{path}-wal")
        self._identity, self._wal_identity = _identity(path), _identity(self._wal)
        self._size, self._schema = _size(path), _schema_version(connection)
        self._is_overwritten = False

    def are_gone(self) -> bool:
        """Tell whether their names lead to other files by now, or to none."""
        if _identity(self._path) != self._identity:
            return True
        return bool(self._wal_identity) and _identity(self._wal) != self._wal_identity

    def are_sound(self, connection: Connection) -> bool:
        """Tell whether it is safe to write.

        It is asked inside each write transaction, so that nothing is written to a file that another
        process has just rescued.
        """
        # The size comes first, or a file that is moved in between would seem to have shrunk.
        before, self._size = self._size, _size(self._path)
        if self.are_gone():
            return False
        # A database only grows, unless VACUUM rewrites it, which changes its schema version.
        if self._size < before and _schema_version(connection) == self._schema:
            self._is_overwritten = True
        return not self._is_overwritten

    def rescue(self, connection: Connection) -> tuple[Path | None, str]:
        """Give the file that now holds every commit, and what happened, in words."""
        cursor = connection.connection.cursor()
        if self._is_overwritten:
            event = "was overwritten"
        else:
            # Also empties the WAL, which would damage a new file of the old name.
            is_whole = _checkpoint(cursor)
            found = self._find()
            if found == self._path:
                event = "lost its -wal file"
            else:
                gone = "was replaced" if self._path.exists() else "was deleted or moved away"
                event = "was moved" if found else gone
            if found and is_whole:
                return found, event
        time.sleep(0.3)  # `rm -r` may still be emptying the folder
        for folder in _folders(self._path):
            with suppress(OSError, sqlite3.Error):
                return self._copy(cursor, folder), event
        return None, event

    def _find(self) -> Path | None:
        # Linux lists the present name of each open file in /proc.
        for folder in (self._path.parent, Path(), Path("/proc/self/fd")):
            with suppress(OSError):
                for file in folder.iterdir():
                    same = _identity(file) == self._identity
                    if same and _identity(found := file.resolve()) == self._identity:
                        return found
        return None

    def _copy(self, cursor: Any, folder: Path) -> Path:
        handle, name = tempfile.mkstemp(".db", f"{self._path.stem[:100]}-saved-", folder)
        os.close(handle)
        try:
            cursor.execute("VACUUM INTO ?", (name,))
            if self._wal_identity:
                with closing(sqlite3.connect(name)) as copy:
                    copy.execute("PRAGMA journal_mode = wal")
        except sqlite3.Error:
            Path(name).unlink()
            raise
        return Path(name)


def _folders(database: Path) -> Iterator[Path]:
    yield database.parent
    for find in (Path.cwd, Path.home, tempfile.gettempdir):
        with suppress(OSError, RuntimeError):
            yield Path(find())


def _checkpoint(cursor: Any) -> bool:
    with suppress(sqlite3.Error):
        for _ in range(_CHECKPOINT_TRIES):
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if not cursor.fetchall()[0][0]:  # else a long query is in the way
                return True
    return False


def _schema_version(connection: Connection) -> int:
    return int(connection.exec_driver_sql("PRAGMA schema_version").scalar_one())


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0
