"""A run's findings for the web page, and the work that its buttons start.

The server resumes the run for any calls, so they keep to its limits, its ceiling and its Pause.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from time import time
from typing import Any

import anyio
from anyio.to_thread import run_sync
from more_itertools import collapse
from msgspec import Struct

from whyscore.errors import BusyError, UsageError, WhyscoreError
from whyscore.server import studying
from whyscore.server.service import Service
from whyscore.server.subprocesses import Subprocesses
from whyscore.settings.fields import Settings
from whyscore.store import findings, runs
from whyscore.studies.registry import STUDIES

_MOST_KEPT = 8  # runs whose findings stay in memory
_OWED = "owed work"


class Owed(Struct):
    """A study that has more to do once its calls are made. It outlasts the server."""

    kind: str
    given: dict[str, Any]


class Findings(Subprocesses):
    """Reads and starts the analyses of a server's runs."""

    def __init__(self, service: Service) -> None:
        super().__init__(service.database, service.settings.sql_seconds)
        self._service = service
        self._reading, self._working = anyio.Semaphore(2), anyio.Semaphore(1)
        # By run: whether its findings are whole, and their JSON.
        self.last: dict[str, tuple[bool, bytes]] = {}

    async def read(self, run: str) -> bytes:
        """Give the findings as JSON. Meanwhile `last` has as much of them as there is."""

        def keep(part: tuple[bool, bytes]) -> None:
            if part[0] or not self.last.get(run, [False])[0]:
                self.last.pop(run, None)
                self.last[run] = part
            if len(self.last) > _MOST_KEPT:
                del self.last[next(iter(self.last))]

        given = self._address, await self._for(run, {})
        found: bytes = (await self._call(self._reading, studying.read, *given, on_part=keep))[1]
        return found

    async def start(
        self, run: str, kind: str, given: Mapping[str, Any], most_calls: int, **choices: Any
    ) -> bool:
        """Tell whether the result is stored. If not, it will be once the calls are made."""
        if kind not in STUDIES or not STUDIES[kind].works:
            raise UsageError(f"There is no study {kind!r} that has work to do.")
        asked = await self._for(run, choices), STUDIES[kind].for_page(given), most_calls
        self._service.studying[run] = kind
        try:
            payer = await self._call(self._working, studying.start, self._address, *asked)
        finally:
            self._service.studying.pop(run, None)
        self.last.pop(run, None)
        if not payer:
            self._service.studied[run] = time(), None
            return True
        if STUDIES[kind].ends_after_calls:  # The run has kept what was in the files.
            typed = {
                k: v
                for k, v in given.items()
                if not any(isinstance(x, Path) for x in collapse([v]))
            }
            run_id = await run_sync(self._owe, run, Owed(kind, typed))
            self._service.tasks.start_soon(self._finish, run_id)
        await self._service.start([], run=payer, yes=True)
        return False

    async def take_up(self) -> None:
        with self._database.read() as connection:
            for run_id in findings.runs_with(connection, _OWED):
                self._service.tasks.start_soon(self._finish, run_id)

    def _owe(self, run: str, owed: Owed | None) -> int:
        with self._database.write() as connection:
            findings.drop_finding(connection, run_id := runs.get_run(connection, run).id, _OWED)
            if owed:
                findings.save_finding(connection, run_id, _OWED, owed)
        return run_id

    def _owed(self, run_id: int) -> tuple[str, Owed | None]:
        """Give its name too, since a paused run may be renamed."""
        with self._database.read() as connection:
            owed = findings.load_finding(connection, run_id, _OWED, Owed)
            return runs.name_of(connection, run_id), owed

    async def _finish(self, run_id: int) -> None:
        """It asks, and does not wait to be told, since any process may finish the calls."""
        while True:
            await anyio.sleep(0.5)
            try:
                run, owed = await run_sync(self._owed, run_id)
                if not owed:
                    return
                if (await self._service.recent_status(run)).state != "finished":
                    continue
            except WhyscoreError:  # The database is away for now.
                continue
            try:
                await self.start(run, owed.kind, owed.given, 0)
            except BusyError:
                continue
            except WhyscoreError as error:
                self._service.studied[run] = time(), str(error)
            with suppress(WhyscoreError):
                await run_sync(self._owe, run, None)
            return

    async def _for(self, run: str, choices: dict[str, Any]) -> Settings:
        settings = await run_sync(partial(self._service.admission.settings_for, run=run, **choices))
        return settings.but(queue=False, quiet=True)
