"""A run's findings for the web page, and starting the analyses that have work to do first.

The slow parts happen in a worker process, which never sends a call. It stores what is to be asked,
and the server then resumes the run, so the calls keep to its limits, its ceiling and its Pause.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import partial

import anyio
from anyio.to_thread import run_sync

from whyscore.engine.estimate import Estimate
from whyscore.errors import (
    ApprovalError,
    BusyError,
    StoppedError,
    UsageError,
    WhyscoreError,
    require,
)
from whyscore.exports.formats import as_json
from whyscore.phrases import worded
from whyscore.runs.plan import find_run
from whyscore.runs.questions import estimate_line
from whyscore.server.service import Service
from whyscore.server.subprocesses import Subprocesses
from whyscore.settings.fields import Settings
from whyscore.store.database import Database
from whyscore.store.status import statuses
from whyscore.studies.base.study import Study
from whyscore.studies.registry import STUDIES

_MOST_KEPT = 8  # runs whose findings stay in memory


class Findings(Subprocesses):
    """Reads and starts the analyses of a server's runs."""

    def __init__(self, service: Service) -> None:
        super().__init__(service.database, service.settings.sql_seconds)
        self._service = service
        self._reading, self._working = anyio.Semaphore(1), anyio.Semaphore(1)
        self.last: dict[str, str] = {}

    async def read(self, run: str) -> str:
        """Give the findings as JSON. It is also kept in `last`, to show while the next is worked
        out.
        """
        found: str = await self._call(self._reading, _read, self._address, await self._for(run))
        self.last.pop(run, None)
        self.last[run] = found
        if len(self.last) > _MOST_KEPT:
            del self.last[next(iter(self.last))]
        return found

    async def start(
        self,
        run: str,
        kind: str,
        given: Mapping[str, object],
        most_calls: int,
        column: dict[str, str] | None = None,
    ) -> bool:
        """Tell whether the result is stored. If not, its calls have begun: ask when they end."""
        if kind not in STUDIES or not STUDIES[kind].works:
            raise UsageError(f"There is no study {kind!r} that has work to do.")
        asked = await self._for(run, column), STUDIES[kind].for_page(given), most_calls
        is_done: bool = await self._call(self._working, _start, self._address, *asked)
        self.last.pop(run, None)
        if not is_done:
            await self._service.start([], run=run, yes=True)
        return is_done

    async def _for(self, run: str, column: dict[str, str] | None = None) -> Settings:
        settings = await run_sync(partial(self._service.settings_for, run=run, column=column))
        return settings.but(queue=False, quiet=True)


def _read(database: Database, settings: Settings) -> str:
    require("analysis")
    from whyscore.report.overview import build_overview

    assert settings.run
    with database.read() as connection:
        found = build_overview(connection, settings.run)
    for section in found.sections:
        if (study := STUDIES[section.kind]).works == "paid":
            try:
                section.estimate = _estimate(database, settings, study.for_page({}))
            except WhyscoreError as error:
                section.obstacle = worded(str(error), "page")
    return as_json(found)


def _estimate(database: Database, settings: Settings, study: Study) -> Estimate:
    # Resuming does all that is pending in a run, which would be more than this estimate covers.
    is_new = not find_run(database, settings.run or "", must=False)
    if not is_new and statuses(database, settings.run)[0].state != "finished":
        raise BusyError("This can start once the run has finished.")
    estimate = study.work(settings.but(dry_run=True))
    assert isinstance(estimate, Estimate)
    return estimate


def _start(database: Database, settings: Settings, study: Study, most_calls: int) -> bool:
    require("analysis")
    if study.works == "free":
        study.work(settings)
        return True
    estimate = _estimate(database, settings, study)
    if round(estimate.calls.high) > most_calls:
        line = estimate_line(estimate)
        raise ApprovalError(line, summary=line, estimate=asdict(estimate))
    with suppress(StoppedError):  # Offline, it stops at the replies that the cache lacks.
        study.work(settings.but(offline=True))
        return True
    if not most_calls or statuses(database, settings.run)[0].state == "finished":
        raise UsageError("The run changed meanwhile. Nothing was spent. Try again.")
    return False
