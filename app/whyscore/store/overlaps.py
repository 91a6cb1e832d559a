"""Noticing two runs that work on the same items at once."""

from collections.abc import Collection

from sqlalchemy import Connection, func, select

from whyscore.log import log
from whyscore.method.design import MODELS, Design
from whyscore.store.database import Database
from whyscore.store.runs import (
    SCORE,
    RunRecord,
    unfinished_runs,
)
from whyscore.store.schema import items
from whyscore.wording import count


def warn_of_overlaps(database: Database, run: RunRecord, but: Collection[str] = ()) -> None:
    """Warn if another process is scoring the same items, whose calls would be paid twice.

    `but` names the runs of this process, which do merge their calls.
    """
    with database.read() as connection:
        for other in unfinished_runs(connection):
            both_score = SCORE in run.options.tasks and SCORE in other.options.tasks
            if other.id == run.id or other.name in but or not both_score:
                continue
            at_work = other.state == "queued" or database.is_running(other.name)
            if (
                at_work
                and _ask_alike(run.design, other.design)
                and (shared := _pending_in_both(connection, run.id, other.id))
            ):
                log.warning(
                    "overlap",
                    message=f"The run {other.name!r} is working on {count(shared, 'item')} that "
                    f"{run.name!r} has too. Calls that both make at once are paid twice. To pay "
                    f"once, stop {run.name!r} and resume it when the other has ended.",
                    other=other.name,
                    items=shared,
                )


def _ask_alike(one: Design, other: Design) -> bool:
    """Whether some step has the same model, and so may make the same calls."""
    pairs = ((one.endpoints[role], other.endpoints[role]) for role in MODELS)
    return any((a.provider, a.model) == (b.provider, b.model) for a, b in pairs)


def _pending_in_both(connection: Connection, run_id: int, other_id: int) -> int:
    theirs = select(items.c.fingerprint).filter_by(run_id=other_id, status="pending")
    ours = select(func.count()).select_from(items).filter_by(run_id=run_id, status="pending")
    return connection.scalar(ours.where(items.c.fingerprint.in_(theirs.correlate(None)))) or 0
