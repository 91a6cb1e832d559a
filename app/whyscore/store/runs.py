"""Runs: their frozen design, and the terms that may change between passes."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct, field, json
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from whyscore.errors import NotFoundError, UsageError
from whyscore.method.design import Design
from whyscore.store import bulk
from whyscore.store.schema import calls, claims, explanations, failures, items, runs
from whyscore.wording import storable

ANY_REASON = "*"


class RunOptions(Struct):
    max_cost: float | None = None
    # Dollars for a million input and output tokens, by model, where the user gave them.
    prices: dict[str, tuple[float, float]] = field(default_factory=dict)
    # By reason: unusable replies up to this call id are asked for again.
    retry_marks: dict[str, int] = field(default_factory=dict)
    # Whether someone has agreed to its cost through the server, which then does not ask again.
    agreed: bool = False
    # Paths of the files that were read and are no source of items: joins, and labelled statements.
    other_inputs: list[str] = field(default_factory=list)
    # Sentences for the run's summary.
    warnings: list[str] = field(default_factory=list)
    # For workers: the latest hand-over to them, and its --keep-going.
    ticket: str | None = None
    keep_going: bool = False

    def note_inputs(self, paths: Iterable[Path]) -> None:
        new = (storable(str(path.resolve())) for path in paths)
        self.other_inputs = sorted({*self.other_inputs, *new})


class RunRecord(Struct):
    id: int
    name: str
    created_at: str
    design: Design
    options: RunOptions
    state: str | None = None
    stop_message: str | None = None


def read_options(stored: str) -> RunOptions:
    return json.decode(stored, type=RunOptions)


def all_runs(connection: Connection, *where: ColumnElement[bool]) -> list[RunRecord]:
    return [
        RunRecord(
            row.id,
            row.name,
            row.created_at,
            json.decode(row.design, type=Design),
            read_options(row.options),
            row.state,
            row.stop_message,
        )
        for row in connection.execute(select(runs).where(*where).order_by(runs.c.id))
    ]


def find_run(connection: Connection, name: str) -> RunRecord | None:
    return next(iter(all_runs(connection, runs.c.name == storable(name))), None)


def runs_in_state(connection: Connection, state: str) -> list[RunRecord]:
    return all_runs(connection, runs.c.state == state)


def queued_run(connection: Connection, run_id: int, ticket: str) -> RunRecord | None:
    found = all_runs(connection, runs.c.id == run_id, runs.c.state == "queued")
    return next((run for run in found if run.options.ticket == ticket), None)


def runs_with_items(connection: Connection) -> list[RunRecord]:
    """Those of `calibrate` have none."""
    return all_runs(connection, select(items.c.id).where(items.c.run_id == runs.c.id).exists())


def unfinished_runs(connection: Connection) -> list[RunRecord]:
    pending = select(items.c.id).where(items.c.run_id == runs.c.id, items.c.status == "pending")
    return all_runs(connection, pending.exists())


def get_run(connection: Connection, name: str | None) -> RunRecord:
    """The named run. Without a name, the only one."""
    if name is not None and (run := find_run(connection, name)):
        return run
    known = all_runs(connection)
    if name is None and len(studies := runs_with_items(connection)) == 1:
        return studies[0]
    listing = f"The runs are: {', '.join(run.name for run in known) or 'none yet'}."
    if name is None:
        raise UsageError(f"Name a run with --run. {listing}")
    raise NotFoundError(f"There is no run named {name!r}. {listing}")


def save_run(connection: Connection, name: str, design: Design, options: RunOptions) -> RunRecord:
    values = {
        "design": json.encode(design).decode(),
        "judge": design.method.judge,
        "judge_model": design.endpoint("check").model,
        "options": json.encode(options).decode(),
        "stop_message": None,
    }
    if not connection.execute(update(runs).filter_by(name=name).values(values)).rowcount:
        connection.execute(insert(runs).values(name=name, created_at=bulk.now(), **values))
    return get_run(connection, name)


def update_run(connection: Connection, /, run_id: int, **values: Any) -> None:
    connection.execute(update(runs).filter_by(id=run_id).values(values))


def reopen(connection: Connection, run_id: int, reason: str = ANY_REASON) -> None:
    """Make failed rows pending, and have their failed steps asked for again."""

    def matches(column: ColumnElement[str]) -> ColumnElement[bool]:
        if reason == ANY_REASON:
            return column.is_not(None)
        return column.endswith(reason, autoescape=True)  # A row's reason starts with its step.

    pending = {"status": "pending", "reason": None, "detail": None}
    in_run = select(items.c.id).where(items.c.run_id == run_id, items.c.status != "scored")
    failed = matches(claims.c.reason) & claims.c.explanation_id.in_(in_run)
    has_failed_claim = items.c.id.in_(select(claims.c.explanation_id).where(failed))
    affected = (items.c.run_id == run_id) & (matches(items.c.reason) | has_failed_claim)
    connection.execute(update(items).where(affected).values(crashes=0, **pending))
    connection.execute(update(claims).where(failed).values(pending))
    connection.execute(delete(failures).filter_by(run_id=run_id).where(matches(failures.c.reason)))

    options = read_options(
        connection.execute(select(runs.c.options).filter_by(id=run_id)).scalar_one()
    )
    options.retry_marks[reason] = connection.scalar(select(func.max(calls.c.id))) or 0
    update_run(connection, run_id, options=json.encode(options).decode())


def start_over(connection: Connection, run_id: int) -> None:
    """Forget what a run without a reply made of its items, since its design has changed."""
    in_run = select(items.c.id).filter_by(run_id=run_id)
    connection.execute(delete(explanations).where(explanations.c.item_id.in_(in_run)))
    connection.execute(delete(failures).filter_by(run_id=run_id))
    connection.execute(
        update(items).filter_by(run_id=run_id).values(status="pending", reason=None, detail=None)
    )
