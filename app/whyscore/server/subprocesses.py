"""Queries, exports, analyses and reports for a server, each in a worker process.

A process is used once, so that a query's limits bind nothing else and a report's memory is freed.
"""

import pickle
import sys
from base64 import b64decode
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.to_thread import run_sync

from whyscore.errors import NotFoundError, UsageError, WhyscoreError, require
from whyscore.exports import files, formats
from whyscore.inputs import crystals
from whyscore.report import write_report
from whyscore.server import sandbox
from whyscore.store.browsing import Filters, chosen_rows
from whyscore.store.database import Database
from whyscore.store.runs import get_run
from whyscore.store.user_queries import reader_url
from whyscore.studies.base.result import as_data
from whyscore.studies.base.study import Study
from whyscore.studies.registry import STUDIES
from whyscore.studies.running import read_study

# -P keeps the files in the server's folder from being imported.
# It is short-lived, so collecting garbage during its imports would only cost time.
_START = "import gc; gc.set_threshold(200_000); from whyscore.server.worker import work; work()"
_WORKER = [sys.executable, "-P", "-c", _START]
# A download writes every row, so it may take this many times as long as a query.
_DOWNLOAD_FACTOR = 10


class Subprocesses:
    """A server's slow reading, kept out of its own process so that scoring goes on."""

    def __init__(self, database: Database, sql_seconds: float) -> None:
        self._database, self._seconds = database, sql_seconds
        self._address = database.address
        self._reader: str | None = self._address if database.is_sqlite else None
        self._queries, self._others = anyio.Semaphore(2), anyio.Semaphore(1)
        self._making_role = anyio.Lock()

    async def query(self, query: str) -> Any:
        """Give JSON with `columns`, `rows` and `truncated`."""
        reader = await self._reading_address()
        return await self._call(self._queries, sandbox.answer, reader, query, self._seconds)

    async def save_query(self, query: str, path: Path) -> None:
        reader = await self._reading_address()
        seconds = _DOWNLOAD_FACTOR * self._seconds
        await self._call(self._queries, sandbox.save, reader, query, seconds, path, seconds=seconds)

    async def export(
        self, run: str, level: str, path: Path, filters: Filters | None = None
    ) -> None:
        await self._call(self._others, _export, self._address, path, run, level, filters)

    async def report(self, run: str, path: Path) -> None:
        await self._call(self._others, write_report, self._address, run, path)

    async def analysis(self, run: str, kind: str, given: Mapping[str, str]) -> Any:
        """Give a study's JSON, from what is stored."""
        if kind not in STUDIES:
            raise NotFoundError(f"There is no analysis {kind!r}. There are {', '.join(STUDIES)}.")
        study = STUDIES[kind].for_reading(given)
        return await self._call(self._others, _analysis, self._address, run, study)

    async def _reading_address(self) -> str:
        async with self._making_role:
            self._reader = self._reader or await run_sync(reader_url, self._database)
            return self._reader

    async def structure(self, text: str) -> str:
        found: str = await self._call(self._queries, _structure, self._address, text)
        return found

    async def _call(
        self,
        turn: anyio.Semaphore,
        function: Callable[..., Any],
        *given: Any,
        seconds: float = 0,
        on_part: Callable[[Any], None] = lambda _: None,
    ) -> Any:
        """`given` starts with a database's address, and `function` gets that database.

        Gives its value, or the last that it yields. If this is cancelled, the process is killed.
        """
        answer = None
        async with turn, await anyio.open_process(_WORKER, stderr=DEVNULL) as process:
            assert process.stdin
            assert process.stdout
            lines = BufferedByteReceiveStream(process.stdout)
            with suppress(anyio.IncompleteRead, anyio.BrokenResourceError):
                await process.stdin.send(pickle.dumps((function, *given)))
                while True:
                    answer = pickle.loads(b64decode(await lines.receive_until(b"\n", 2**31)))
                    if not isinstance(answer, WhyscoreError):
                        on_part(answer)
        if process.returncode == sandbox.TOO_LONG:
            seconds = seconds or self._seconds
            message = f"The query ran past the limit of {seconds:g} seconds."
            raise UsageError(message, code="query_too_long", seconds=seconds)
        if process.returncode:
            raise UsageError("It ran out of memory, or failed.", code="worker_failed")
        if isinstance(answer, WhyscoreError):
            raise answer
        return answer


def _structure(_: Database, text: str) -> str:
    require("chemistry")
    return crystals.for_viewer(text)


def _export(database: Database, path: Path, run: str, level: str, filters: Filters | None) -> None:
    only = None
    if filters:
        with database.read() as connection:
            only = chosen_rows(connection, get_run(connection, run).id, filters)
    files.export(database, path, run, level, only)


def _analysis(database: Database, run: str, study: Study) -> str:
    return formats.as_json(as_data(read_study(database, run, study)))
