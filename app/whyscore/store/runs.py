"""Runs: their frozen design, and the options that may change from one command to the next."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct, field, json
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from whyscore.errors import NotFoundError, UsageError
from whyscore.method.design import Design
from whyscore.store import bulk
from whyscore.store.schema import calls, claims, explanations, failures, items, runs, units
from whyscore.wording import storable

ANY_REASON = "*"
SCORE = "score"  # the name of the scoring task


class RunOptions(Struct):
    """What a run remembers between commands, apart from what decides its results."""

    max_cost: float | None = None
    # Dollars for a million input and output tokens, by model, where the user gave them.
    prices: dict[str, tuple[float, float]] = field(default_factory=dict)
    # By reason: unusable replies up to this call id are asked for again.
    retry_marks: dict[str, int] = field(default_factory=dict)
    # Whether someone has agreed to its cost through the server, which then does not ask again.
    agreed: bool = False
    # Paths of the files that were read and are no source of items: joins, and labelled statements.
    other_inputs: list[str] = field(default_factory=list)
    # Columns of the input that hold prose, while a model writes the explanations.
    prose_columns: list[str] = field(default_factory=list)
    # The tasks that the latest command set to work.
    tasks: list[str] = field(default_factory=lambda: [SCORE])
    # For a calibration: the name of its file of statements.
    file: str | None = None
    # For workers: the ID of the latest --queue submission, and its --keep-going.
    ticket: str | None = None
    keep_going: bool = False
    # For a run made with --opposite, or --like such a run: the run whose predictions it reverses.
    control_of: str | None = None

    @property
    def control_notice(self) -> str | None:
        return self.control_of and (
            f"This run is a control of {self.control_of!r}. It explains the opposite of each "
            "prediction, so no analysis uses its predictions."
        )

    @property
    def warnings(self) -> list[str]:
        return [
            f"The column {name!r} holds prose and is not scored: a model writes the explanations "
            "in its place. If it holds your explanations, add --column "
            f"{shlex.quote(f'explanation={name}')}."
            for name in self.prose_columns
        ]

    def note_inputs(self, paths: Iterable[Path]) -> None:
        new = (storable(str(path.resolve())) for path in paths)
        self.other_inputs = sorted({*self.other_inputs, *new})


class RunRecord(Struct):
    """A row of `runs`: a run, or the account of a task that has its own lock and costs."""

    id: int
    name: str
    created_at: str
    design: Design
    options: RunOptions
    state: str | None = None
    stop_message: str | None = None
    task: str = SCORE
    parent_id: int | None = None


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
            row.task,
            row.parent_id,
        )
        for row in connection.execute(select(runs).where(*where).order_by(runs.c.id))
    ]


def find_run(connection: Connection, name: str) -> RunRecord | None:
    return next(iter(all_runs(connection, runs.c.name == storable(name))), None)


def children_of(connection: Connection, parent_id: int | None) -> list[RunRecord]:
    """The accounts that are shown in a run's status. For None, the rows that are listed alone."""
    return all_runs(connection, runs.c.parent_id == parent_id)


def parent_of(connection: Connection, account: RunRecord) -> RunRecord | None:
    return next(iter(all_runs(connection, runs.c.id == account.parent_id)), None)


def controls_of(connection: Connection, run: RunRecord) -> list[RunRecord]:
    return [each for each in all_runs(connection) if each.options.control_of == run.name]


def runs_in_state(connection: Connection, state: str) -> list[RunRecord]:
    return all_runs(connection, runs.c.state == state)


def queued_run(connection: Connection, run_id: int, ticket: str) -> RunRecord | None:
    found = all_runs(connection, runs.c.id == run_id, runs.c.state == "queued")
    return next((run for run in found if run.options.ticket == ticket), None)


def runs_with_items(connection: Connection) -> list[RunRecord]:
    return all_runs(connection, select(items.c.id).where(items.c.run_id == runs.c.id).exists())


def unfinished_runs(connection: Connection) -> list[RunRecord]:
    has_item, has_unit = (
        select(table.c.id).where(table.c.run_id == runs.c.id, table.c.status == "pending").exists()
        for table in (items, units)
    )
    return all_runs(connection, has_item | has_unit)


def get_run(connection: Connection, name: str | None) -> RunRecord:
    """The named run. Without a name, the only one that is no control."""
    if name is not None and (run := find_run(connection, name)):
        return run
    known = children_of(connection, None)
    studies = [run for run in runs_with_items(connection) if not run.options.control_of]
    if name is None and len(studies) == 1:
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


def lock_row(connection: Connection, run_id: int) -> RunOptions:
    """Lock the run's row until the transaction ends. Gives its options as they are now."""
    row = select(runs.c.options).filter_by(id=run_id).with_for_update(key_share=True)
    return read_options(connection.execute(row).scalar_one())


def reopen(connection: Connection, run_id: int, reason: str = ANY_REASON) -> None:
    """Make the current tasks' failed units pending, and have their failed steps asked again."""

    def matches(column: ColumnElement[str]) -> ColumnElement[bool]:
        if reason == ANY_REASON:
            return column.is_not(None)
        return column.endswith(reason, autoescape=True)  # A row's reason starts with its step.

    options = lock_row(connection, run_id)
    pending = {"status": "pending", "reason": None, "detail": None}
    in_run = select(items.c.id).where(items.c.run_id == run_id, items.c.status != "scored")
    failed = matches(claims.c.reason) & claims.c.explanation_id.in_(in_run)
    has_failed_claim = items.c.id.in_(select(claims.c.explanation_id).where(failed))
    affected = (items.c.run_id == run_id) & (matches(items.c.reason) | has_failed_claim)
    if SCORE in options.tasks:
        connection.execute(update(items).where(affected).values(crashes=0, **pending))
        connection.execute(update(claims).where(failed).values(pending))
    of_tasks = units.c.run_id == run_id, units.c.task.in_(options.tasks), matches(units.c.reason)
    connection.execute(update(units).where(*of_tasks).values(crashes=0, **pending))
    connection.execute(delete(failures).filter_by(run_id=run_id).where(matches(failures.c.reason)))
    options.retry_marks[reason] = connection.scalar(select(func.max(calls.c.id))) or 0
    update_run(connection, run_id, options=json.encode(options).decode())


def start_over(connection: Connection, run_id: int) -> None:
    """Make every item and unit of a run pending, since its design has changed."""
    in_run = select(items.c.id).filter_by(run_id=run_id)
    connection.execute(delete(explanations).where(explanations.c.item_id.in_(in_run)))
    connection.execute(delete(failures).filter_by(run_id=run_id))
    for table in (items, units):
        in_table = update(table).filter_by(run_id=run_id)
        connection.execute(in_table.values(status="pending", reason=None, detail=None))
