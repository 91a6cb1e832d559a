"""A run's findings for the web page, and starting the analyses that have work to do first.

The slow parts happen in a worker process, which never sends a call. It stores what is to be asked,
and the server then resumes the run, so the calls keep to its limits, its ceiling and its Pause.
"""

import json
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import anyio
from anyio.to_thread import run_sync

from whyscore.analysis.parameters import checked
from whyscore.analysis.registry import ANALYSES
from whyscore.api.service import Service
from whyscore.api.subprocesses import Subprocesses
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
from whyscore.method.labels import WORDS
from whyscore.runs.questions import estimate_line
from whyscore.settings.fields import Settings
from whyscore.store import labels, runs
from whyscore.store.database import Database
from whyscore.store.status import statuses

_PAID = ("evidence", "controls")
_MOST_KEPT = 8  # runs whose findings stay in memory


class Findings(Subprocesses):
    """Reads and starts the analyses of a server's runs."""

    def __init__(self, service: Service) -> None:
        super().__init__(service.database, service.settings.sql_seconds)
        self._service = service
        self._reading, self._working = anyio.Semaphore(1), anyio.Semaphore(1)
        self.last: dict[str, str] = {}

    async def read(self, run: str) -> str:
        """As JSON. It is also kept in `last`, to show while the next is worked out."""
        found: str = await self._call(self._reading, _read, self._address, await self._for(run))
        self.last.pop(run, None)
        self.last[run] = found
        if len(self.last) > _MOST_KEPT:
            del self.last[next(iter(self.last))]
        return found

    async def start(
        self, run: str, kind: str, *, most_calls: int, other: list[str], reference: list[Path]
    ) -> bool:
        """Whether its result is stored. If not, its calls have begun: ask again when they end."""
        settings = await self._for(run)
        if kind == "calibrate":
            is_done: bool = await self._call(self._working, _check_judge, self._address, settings)
        else:
            given = {"other": other or None, "reference": reference or None}
            asked = (settings, kind, checked(ANALYSES[kind].first_parameters, given), most_calls)
            is_done = await self._call(self._working, _start, self._address, *asked)
        self.last.pop(run, None)
        if not is_done:
            await self._service.start([], run=run, yes=True)
        return is_done

    async def _for(self, run: str) -> Settings:
        settings = await run_sync(partial(self._service.settings_for, run=run))
        return settings.but(queue=False, quiet=True)


def _read(database: Database, settings: Settings) -> str:
    require("analysis")
    from whyscore.analysis.report.overview import build_overview

    assert settings.run
    with database.read() as connection:
        found = build_overview(connection, settings.run)
    for section in found["sections"]:
        section["estimate"] = section["obstacle"] = None
        if (kind := section["kind"]) in _PAID:
            try:
                usual = dict(ANALYSES[kind].first_parameters())
                section["estimate"] = _estimate(database, settings, kind, usual).as_dict()
            except WhyscoreError as error:
                section["obstacle"] = str(error)
    return as_json(found)


def _estimate(database: Database, settings: Settings, kind: str, given: dict[str, Any]) -> Estimate:
    # Resuming does all that is pending in a run, which would be more than this estimate covers.
    if statuses(database, settings.run)[0].state != "finished":
        raise BusyError("This can start once the run has finished.")
    estimate: Estimate = resolve_name(ANALYSES[kind].first)(settings.but(dry_run=True), **given)
    return estimate


def _start(
    database: Database, settings: Settings, kind: str, given: dict[str, Any], most_calls: int
) -> bool:
    (entry := ANALYSES[kind]).load()
    first = resolve_name(entry.first)
    if kind not in _PAID:
        first(settings, **given)
        return True
    estimate = _estimate(database, settings, kind, given)
    if round(estimate.calls.high) > most_calls:
        line = estimate_line(estimate)
        raise ApprovalError(line, summary=line, estimate=estimate.as_dict())
    with suppress(StoppedError):  # Offline, it stops at the replies that the cache lacks.
        first(settings.but(offline=True), **given)
        return True
    if not most_calls or statuses(database, settings.run)[0].state == "finished":
        raise UsageError("The run changed meanwhile. Nothing was spent. Try again.")
    return False


def _check_judge(database: Database, settings: Settings) -> bool:
    """On the labels that raters have given to the run's rules. Those are scored, so it is free."""
    require("analysis")
    from whyscore.api.calibrating import calibrate

    with database.read() as connection:
        stored = labels.load_labels(connection, runs.get_run(connection, settings.run).id)
    if all(each.label is None for each in stored):
        raise UsageError("No rule is labelled true or false yet. Label some first.")
    rows = [json.dumps(each._asdict() | {"label": WORDS[each.label]}) for each in stored]
    with tempfile.TemporaryDirectory(prefix="whyscore-") as folder:
        (path := Path(folder, "rule-labels.jsonl")).write_text("\n".join(rows))
        calibrate(path, settings.but(offline=True, sample=None, limit=None), fit=False)
    return True
