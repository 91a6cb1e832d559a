"""Queries, exports and reports for a server. Each gets a process, so that scoring goes on."""

import json
import os
import sys
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from whyscore.errors import UsageError
from whyscore.store.database import Database
from whyscore.store.user_queries import reader_url

_START_SECONDS = 3


class Subprocesses:
    def __init__(self, database: Database, sql_seconds: float) -> None:
        self._database, self._seconds = database, sql_seconds
        self._address = str(database.path or database.url.render_as_string(hide_password=False))
        self._reader: str | None = self._address if database.is_sqlite else None
        self._queries, self._files = anyio.Semaphore(2), anyio.Semaphore(1)
        self._making_role = anyio.Lock()

    async def query(self, query: str) -> bytes:
        """JSON with `columns`, `rows` and `truncated`."""
        async with self._making_role:
            self._reader = self._reader or await run_sync(reader_url, self._database)
        asked = json.dumps({"db": self._reader, "query": query, "seconds": self._seconds}).encode()
        limit = {"PGOPTIONS": f"-c statement_timeout={self._seconds * 1000:.0f}"}
        async with self._queries:
            with anyio.move_on_after(self._seconds + _START_SECONDS):
                return await _run("whyscore.api.sandbox", [], limit, asked)
        raise UsageError(f"The query ran past the limit of {self._seconds:g} seconds.")

    async def export(self, run: str, level: str, path: Path) -> None:
        await self._command("export", str(path), f"--run={run}", f"--level={level}")

    async def report(self, run: str, path: Path) -> None:
        await self._command("report", f"--output={path}", f"--run={run}")

    async def _command(self, *words: str) -> None:
        async with self._files:
            await _run(
                "whyscore", [*words, "--quiet", "--log-format=text"], {"WHYSCORE_DB": self._address}
            )


async def _run(
    module: str, words: list[str], variables: dict[str, str], given: bytes | None = None
) -> bytes:
    command = [sys.executable, "-P", "-m", module, *words]
    done = await anyio.run_process(command, input=given, env=os.environ | variables, check=False)
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        if done.returncode == UsageError.exit_code:
            raise UsageError(last_line.removeprefix("Error: "))
        raise UsageError("It ran out of memory or time, or failed.")
    return done.stdout
