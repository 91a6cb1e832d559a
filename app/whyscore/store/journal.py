"""Replies that wait for their commit, in files beside a SQLite database, so that a kill loses none.

A commit takes many turns of a busy event loop, and a write to a file takes none. New replies go
to one of two files, while those in the other are being committed.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from stat import S_IMODE
from typing import IO

from msgspec import DecodeError, json
from sqlalchemy import Connection

from whyscore.store import bulk, calls
from whyscore.store.database import Database
from whyscore.store.runs import RunRecord

_encode = json.Encoder(enc_hook=lambda _: None).encode_into  # The hook drops a reply's `stop`.


class Journal:
    """It does nothing with PostgreSQL, or in a process that does not hold the run's lock."""

    def __init__(self, database: Database, run: RunRecord) -> None:
        path = database.path if database.has_lock(run.name) else None
        self._beside, self._run_id = path, run.id
        name = hashlib.sha256(f"{run.id} {run.created_at}".encode()).hexdigest()[:12]
        self._paths = [Path(f"{path}-{name}.{n}.replies") for n in (0, 1) if path]
        self._files: list[IO[bytes]] = []
        self._line = bytearray()
        self._uncommitted = 0

    def recover(self, connection: Connection) -> None:
        """Store what a killed process left. A reply that it had committed is not stored twice."""
        for path in self._paths:
            with suppress(FileNotFoundError):
                for line in path.read_bytes().splitlines():
                    with suppress(DecodeError, UnicodeError):  # A full disk cuts a line short.
                        calls.commit(connection, self._run_id, [json.decode(line, type=calls.Paid)])

    def add(self, paid: calls.Paid) -> None:
        self._uncommitted += 1
        paid.created_at = bulk.now()
        with suppress(OSError):  # The commit will say what is wrong with the disk.
            if self._beside and not self._files:
                mode = S_IMODE(self._beside.stat().st_mode)  # They hold the same words.
                flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
                self._files = [os.fdopen(os.open(p, flags, mode), "ab", 0) for p in self._paths]
            if self._files:
                _encode(paid, self._line)
                self._files[0].write(b"\n" + self._line)

    def committing(self, count: int) -> None:
        """The last `count` replies are about to be committed."""
        if self._files and self._uncommitted == count:  # or an earlier commit failed
            self._files.reverse()
            with suppress(OSError):
                self._files[0].truncate(0)

    def committed(self, count: int) -> None:
        self._uncommitted -= count

    def close(self) -> None:
        for file in self._files:
            file.close()
        for path in self._paths if not self._uncommitted else ():
            with suppress(OSError):
                path.unlink()
