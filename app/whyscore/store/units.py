"""Units of work. Those of scoring are rows of `items`, and all others are rows of `units`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import Struct, json
from sqlalchemy import ColumnElement, Connection, Table, case, func, select, update

from whyscore.method.results import RowState, Status
from whyscore.store import bulk, spending
from whyscore.store.runs import SCORE
from whyscore.store.schema import items, units

Input = TypeVar("Input")
Result = TypeVar("Result")


class Unit(Struct, gc=False):
    """A pending unit: its row's id, and what its task works on."""

    pk: int
    input: Any


class Outcome(RowState):
    """How the work on a row of `units` ended, and what it gave."""

    value: Any = None


class Finished(Struct, gc=False):
    """A unit that has gone as far as it can for now, ready to be saved."""

    unit: Unit
    # What its task's `run` gave.
    result: Any
    # Model and id of the calls that it used and another run paid for.
    reused: list[tuple[str, int]]


class UnitResult(NamedTuple, Generic[Input, Result]):
    """A stored unit. It has a result if it is scored, and a reason if it failed."""

    input: Input
    status: Status
    reason: str | None
    result: Result | None


def _table(task: str) -> Table:
    return items if task == SCORE else units


def _of(run_id: int, task: str) -> ColumnElement[bool]:
    in_run = _table(task).c.run_id == run_id
    return in_run if task == SCORE else in_run & (units.c.task == task)


def results(
    connection: Connection,
    run_id: int,
    task: str,
    input_type: type[Input],
    result_type: type[Result],
) -> dict[str, UnitResult[Input, Result]]:
    """Give every unit of a task in a run, by its key."""
    return {
        row.key: UnitResult(
            json.decode(row.input, type=input_type),
            row.status,
            row.reason,
            json.decode(row.result, type=result_type) if row.status == "scored" else None,
        )
        for row in connection.execute(select(units).where(_of(run_id, task)).order_by(units.c.id))
    }


def tasks_of(connection: Connection, run_id: int) -> list[str]:
    """Give the tasks that have rows in `units`."""
    return sorted(connection.scalars(select(units.c.task).filter_by(run_id=run_id).distinct()))


def counts(connection: Connection, run_id: int, *tasks: str) -> dict[str, int]:
    """Give how many units of these tasks are scored, failed and pending."""

    def count(task: str, status: str) -> int:
        where = _of(run_id, task), _table(task).c.status == status
        return connection.scalar(select(func.count()).where(*where)) or 0

    return {s: sum(count(task, s) for task in tasks) for s in ("scored", "failed", "pending")}


def failure_counts(connection: Connection, run_id: int, task: str) -> dict[str, int]:
    """Give how many units failed for each reason, commonest first."""
    column = _table(task).c
    query = select(func.count(), column.reason).where(_of(run_id, task), column.status == "failed")
    found = connection.execute(query.group_by(column.reason))
    return {reason: n for n, reason in sorted(found, reverse=True)}


def pending_ids(
    connection: Connection, run_id: int, task: str, after: int = 0, limit: int | None = None
) -> list[int]:
    column = _table(task).c
    where = _of(run_id, task), column.status == "pending", column.id > after
    return list(
        connection.scalars(select(column.id).where(*where).order_by(column.id).limit(limit))
    )


def pending_among(connection: Connection, pks: Sequence[int], input_type: type) -> list[Unit]:
    query = "SELECT id, input FROM units WHERE status = 'pending' AND id IN {} ORDER BY id"
    found = bulk.among(connection, query, pks)
    return [Unit(pk, json.decode(text, type=input_type)) for pk, text in found]


def _stored(connection: Connection, run_id: int, task: str) -> dict[str, Any]:
    query = select(units.c.key, units.c.id, units.c.input, units.c.status).where(_of(run_id, task))
    return {row.key: row for row in connection.execute(query)}


def to_do(
    connection: Connection | None,
    run_id: int | None,
    task: str,
    wanted: Mapping[str, str] | None,
    statuses: Sequence[str],
) -> Iterator[str]:
    """Give the inputs, as JSON, that will have one of these statuses once `wanted` is stored."""
    stored = _stored(connection, run_id, task) if connection and run_id else {}
    inputs = {key: row.input for key, row in stored.items()} if wanted is None else wanted
    for key, text in inputs.items():
        if not (old := stored.get(key)) or old.input != text or old.status in statuses:
            yield text


def replace(connection: Connection, run_id: int, task: str, wanted: Mapping[str, str]) -> None:
    """Make a task's units those in `wanted`, which has each one's input as JSON, by its key.

    A changed unit gets a new row, so that a worker that still has the old one saves nothing.
    """
    stored = _stored(connection, run_id, task)
    gone = [stored.pop(key).id for key in list(stored) if stored[key].input != wanted.get(key)]
    bulk.among(connection, "DELETE FROM units WHERE id IN {}", gone)
    new = [(run_id, task, *pair, "pending") for pair in wanted.items() if pair[0] not in stored]
    bulk.insert(connection, "units (run_id, task, key, input, status)", new)


def save(connection: Connection, run_id: int, finished: Sequence[Finished]) -> None:
    """Store outcomes in `units`. A unit that another worker has finished stays as it is."""
    if ended := {each.unit.pk: each.result for each in finished if not each.result.waiting}:
        values = {
            name: {pk: getattr(outcome, name) for pk, outcome in ended.items()}
            for name in ("status", "reason", "detail")
        } | {"result": {pk: json.encode(outcome.value).decode() for pk, outcome in ended.items()}}
        connection.execute(  # in one statement, for the reason that bulk.py gives
            update(units)
            .where(units.c.id.in_(ended), units.c.status == "pending")
            .values({name: case(by_id, value=units.c.id) for name, by_id in values.items()})
        )
    count_reuses(connection, run_id, finished)


def count_reuses(connection: Connection, run_id: int, finished: Sequence[Finished]) -> None:
    by_model = defaultdict(list)
    for model, call_id in (call for each in finished for call in each.reused):
        by_model[model].append(call_id)
    spending.count_reuses(connection, run_id, by_model)


def crash_counts(connection: Connection, task: str, pks: Sequence[int]) -> dict[int, int]:
    """Count how often a queue worker took each pending unit and never reported back."""
    column = _table(task).c
    query = select(column.id, column.crashes).where(column.id.in_(pks), column.status == "pending")
    return {row.id: row.crashes for row in connection.execute(query)}


def mark_taken(connection: Connection, task: str, pks: Sequence[int], *, taken: bool) -> None:
    """Count a crash before the work and clear it after, since a crashed worker cannot report."""
    table = _table(task)
    crashes = table.c.crashes + 1 if taken else 0
    connection.execute(update(table).where(table.c.id.in_(pks)).values(crashes=crashes))


def give_up(connection: Connection, task: str, pk: int) -> None:
    failed = {"status": "failed", "reason": "it keeps crashing workers"}
    connection.execute(update(_table(task)).filter_by(id=pk, status="pending").values(failed))
