"""What a worker process does for a run's findings. It never sends a call."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from msgspec import json

from whyscore.errors import (
    ApprovalError,
    BusyError,
    StoppedError,
    UsageError,
    WhyscoreError,
    require,
)
from whyscore.phrases import plain, worded
from whyscore.settings.fields import Settings
from whyscore.store import runs
from whyscore.store.database import Database
from whyscore.store.status import statuses
from whyscore.studies.base.study import Study
from whyscore.studies.registry import STUDIES

if TYPE_CHECKING:
    from whyscore.engine.estimate import Estimate


def read(database: Database, settings: Settings) -> Iterator[tuple[bool, bytes]]:
    """Give the findings as JSON each time that they have grown, and whether they are whole."""
    require("analysis")
    from whyscore.report.overview import overviews

    with database.read() as connection:
        for found in overviews(connection, settings.run or ""):
            yield found.is_whole, json.encode(found, enc_hook=plain)
    for section in found.sections:
        if (study := STUDIES[section.kind]).works == "paid" and not section.has_run:
            try:
                section.estimate = _estimate(database, settings, study.for_page({}))
            except WhyscoreError as error:
                section.obstacle = worded(str(error), "page")
            yield True, json.encode(found, enc_hook=plain)


def _estimate(database: Database, settings: Settings, study: Study) -> "Estimate | None":
    # Resuming does all that is pending in a run, which would be more than this estimate covers.
    with database.read() as connection:
        is_new = not runs.find_run(connection, settings.run or "")
    if not is_new and statuses(database, settings.run)[0].state != "finished":
        raise BusyError("This can start once the run has finished.")
    found = study.work(settings.but(dry_run=True))
    return None if isinstance(found, str) else found  # type: ignore[return-value]


def start(database: Database, settings: Settings, study: Study, most_calls: int) -> str | None:
    """Do the work. If it needs calls, store what is to be asked, and give the run that pays."""
    require("analysis")
    from whyscore.runs.questions import estimate_line

    if study.works == "free":
        study.work(settings)
        return None
    estimate = _estimate(database, settings, study)
    if estimate and round(estimate.calls.high) > most_calls:
        line = estimate_line(estimate)
        raise ApprovalError(line, summary=line, estimate=asdict(estimate))
    try:
        study.work(settings.but(offline=True))
    except StoppedError:  # Offline, it stops at the replies that the cache lacks.
        status, own = statuses(database, settings.run)[0], study.task()
        waiting = [t.name for t in status.tasks if t.pending and own and t.task == own.name]
        if not (waiting := waiting + [status.run] * bool(status.pending)):
            raise
        if not most_calls:
            raise UsageError("The run changed meanwhile. Nothing was spent. Try again.") from None
        return waiting[0]
    return None
