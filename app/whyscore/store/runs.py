"""Runs: the spec of each, and what its latest command left for the next."""

from typing import Any

from msgspec import Struct, field, json
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from whyscore.errors import NotFoundError, StoppedError, UsageError
from whyscore.method.design import Design
from whyscore.phrases import restored, say, stored
from whyscore.store import bulk
from whyscore.store.schema import calls, claims, explanations, failures, items, runs, units
from whyscore.store.spec import RunSpec
from whyscore.wording import storable

ANY_REASON = "*"
SCORE = "score"  # the name of the scoring task
# The task that gives rules their conditions, and that of a run which is a list of rules.
MAP = "map"
DELETED = "deleted"  # the task of a deleted run, whose row stays as the payer of its calls


class RunOptions(Struct):
    """How a run is being worked on. None of this decides its rows."""

    # By reason: unusable replies up to this call id are asked for again.
    retry_marks: dict[str, int] = field(default_factory=dict)
    # Whether someone has agreed to its cost through the server, which then does not ask again.
    agreed: bool = False
    # The tasks that the latest command set to work.
    tasks: list[str] = field(default_factory=lambda: [SCORE])
    # For workers: the ID of the latest --queue submission, and its --keep-going.
    ticket: str | None = None
    keep_going: bool = False


class RunRecord(Struct):
    """A row of `runs`: a run, or the account of a task that has its own lock and costs."""

    id: int
    name: str
    created_at: str
    spec: RunSpec
    options: RunOptions
    state: str | None = None
    stop_message: str | None = None
    task: str = SCORE
    parent_id: int | None = None
    # It grows whenever an item or a score changes, so that a finding can tell if it is current.
    version: int = 0

    @property
    def design(self) -> Design:
        return self.spec.design


def all_runs(
    connection: Connection, *where: ColumnElement[bool], deleted: bool = False
) -> list[RunRecord]:
    query = select(runs).where(*where, *[runs.c.task != DELETED] * (not deleted))
    query = query.order_by(runs.c.id)
    return [
        RunRecord(
            row.id,
            row.name,
            row.created_at,
            json.decode(row.spec, type=RunSpec),
            json.decode(row.options, type=RunOptions),
            row.state,
            row.stop_message
            and (restored(row.stop_phrase) if row.stop_phrase else row.stop_message),
            row.task,
            row.parent_id,
            row.version,
        )
        for row in connection.execute(query)
    ]


def find_run(connection: Connection, name: str) -> RunRecord | None:
    return next(iter(all_runs(connection, runs.c.name == storable(name))), None)


def name_of(connection: Connection, run_id: int) -> str:
    return connection.scalar(select(runs.c.name).filter_by(id=run_id)) or ""


def children_of(connection: Connection, parent_id: int | None) -> list[RunRecord]:
    """Give the accounts that a run's status shows. For None, those that are listed alone."""
    return all_runs(connection, runs.c.parent_id == parent_id)


def parent_of(connection: Connection, account: RunRecord) -> RunRecord | None:
    return next(iter(all_runs(connection, runs.c.id == account.parent_id)), None)


def controls_of(connection: Connection, run: RunRecord) -> list[RunRecord]:
    return [each for each in all_runs(connection) if each.spec.control_of == run.name]


def runs_in_state(connection: Connection, state: str) -> list[RunRecord]:
    return all_runs(connection, runs.c.state == state)


def queued_run(connection: Connection, run_id: int, ticket: str) -> RunRecord | None:
    found = all_runs(connection, runs.c.id == run_id, runs.c.state == "queued")
    return next((run for run in found if run.options.ticket == ticket), None)


def runs_with_content(connection: Connection) -> list[RunRecord]:
    """Give the runs that have items, and the lists of rules."""
    has_items = select(items.c.id).where(items.c.run_id == runs.c.id).exists()
    return all_runs(connection, has_items | (runs.c.task == MAP))


def unfinished_runs(connection: Connection) -> list[RunRecord]:
    has_item, has_unit = (
        select(table.c.id).where(table.c.run_id == runs.c.id, table.c.status == "pending").exists()
        for table in (items, units)
    )
    return all_runs(connection, has_item | has_unit)


def get_run(connection: Connection, name: str | None) -> RunRecord:
    """Give the named run. Without a name, the only one that is no control.

    A list of rules is meant only if there is no other run.
    """
    if name is not None and (run := find_run(connection, name)):
        return run
    known = children_of(connection, None)
    studies = [run for run in runs_with_content(connection) if not run.spec.control_of]
    studies = [run for run in studies if run.task == SCORE] or studies
    if name is None and len(studies) == 1:
        return studies[0]
    listing = f"The runs are: {', '.join(run.name for run in known) or 'none yet'}."
    if name is None:
        raise UsageError(say("Name a run with {--run}. {listing}", listing=listing))
    raise NotFoundError(f"There is no run named {name!r}. {listing}")


def save_run(connection: Connection, name: str, spec: RunSpec, options: RunOptions) -> RunRecord:
    values = {
        "spec": json.encode(spec).decode(),
        "judge": spec.design.method.judge,
        "judge_model": spec.design.endpoint("check").model,
        "options": json.encode(options).decode(),
        "stop_message": None,
    }
    if not connection.execute(update(runs).filter_by(name=name).values(values)).rowcount:
        connection.execute(insert(runs).values(name=name, created_at=bulk.now(), **values))
    return get_run(connection, name)


def update_run(connection: Connection, /, run_id: int, **values: Any) -> None:
    if said := values.get("stop_message"):  # Another face may show it than the one that stopped.
        values["stop_phrase"] = stored(said)
    connection.execute(update(runs).filter_by(id=run_id).values(values))


def save_spec(connection: Connection, run_id: int, spec: RunSpec) -> None:
    update_run(connection, run_id, spec=json.encode(spec).decode())


def mark_changed(connection: Connection, run_id: int) -> None:
    """Put the findings of a run out of date. Its row stays locked until the transaction ends."""
    update_run(connection, run_id, version=runs.c.version + 1)


def lock_row(connection: Connection, run_id: int) -> RunRecord:
    """Lock the run's row until the transaction ends, and give it as it is now."""
    connection.execute(select(runs.c.id).filter_by(id=run_id).with_for_update(key_share=True))
    if not (found := all_runs(connection, runs.c.id == run_id)):
        raise StoppedError("The run was deleted meanwhile.")
    return found[0]


def reopen(connection: Connection, run_id: int, reason: str = ANY_REASON) -> None:
    """Make the current tasks' failed units pending, and have their failed steps asked again."""

    def matches(column: ColumnElement[str]) -> ColumnElement[bool]:
        if reason == ANY_REASON:
            return column.is_not(None)
        return column.endswith(reason, autoescape=True)  # A row's reason starts with its step.

    options = lock_row(connection, run_id).options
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
    mark_changed(connection, run_id)
    in_run = select(items.c.id).filter_by(run_id=run_id)
    connection.execute(delete(explanations).where(explanations.c.item_id.in_(in_run)))
    connection.execute(delete(failures).filter_by(run_id=run_id))
    for table in (items, units):
        in_table = update(table).filter_by(run_id=run_id)
        connection.execute(in_table.values(status="pending", reason=None, detail=None))
