"""Named locks that the system or the server frees when their process dies.

Each gives whether it was taken within `wait` seconds.
"""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import URL, create_engine, func, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.pool import NullPool


def file_for(database: Path, name: str) -> Path:
    return Path(f"{database}-{hashlib.sha256(name.encode()).hexdigest()[:12]}.lock")


@contextmanager
def on_file(database: Path, name: str, wait: float) -> Iterator[bool]:
    from filelock import FileLock, Timeout

    file = FileLock(path := file_for(database, name), thread_local=False)
    try:
        file.acquire(wait)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        # Removed while still held: filelock tries again if the file that it locked is gone.
        with suppress(OSError):
            path.unlink()
        file.release()


@contextmanager
def on_server(url: URL, name: str, wait: float) -> Iterator[bool]:
    key = int.from_bytes(hashlib.sha256(f"whyscore {name}".encode()).digest()[:7])
    connection = create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect()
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
