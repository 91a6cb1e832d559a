"""The rows that belong to one run, worked out from the schema's foreign keys."""

from collections.abc import Collection
from typing import Any

from msgspec import json
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Table,
    and_,
    case,
    func,
    select,
    union,
    update,
)

from whyscore.errors import UsageError
from whyscore.log import log
from whyscore.store.findings import KEPT, calibration_place, load_finding, save_finding
from whyscore.store.runs import SCORE, RunRecord, all_runs, controls_of
from whyscore.store.schema import calls, findings, metadata, runs, token_logprobs

# Caches that all runs share. Nothing that is stored needs them, and they cost no call to refill.
LEFT_OUT = ("structures", "embeddings")


def ids_with(connection: Connection, run: RunRecord) -> list[int]:
    """The run, its controls, and the accounts of their calibrations."""
    if first := run.options.control_of:
        raise UsageError(f"{run.name!r} is a control of {first!r}, and is exported with that run.")
    if run.task != SCORE:
        raise UsageError(f"{run.name!r} is a {run.task} task. Name a run with --run.")
    ids = [each.id for each in (run, *controls_of(connection, run))]
    # A calibration of the run's judge that was made for no run in particular.
    owner, _ = calibration_place(connection, run) or (None, None)
    is_loose = (runs.c.id == owner) & (runs.c.task != SCORE) & runs.c.parent_id.is_(None)
    return ids + [each.id for each in all_runs(connection, runs.c.parent_id.in_(ids) | is_loose)]


def borrow_calibration(
    source: Connection, copy: Connection, run: RunRecord, ids: Collection[int]
) -> None:
    """Where the report shows another run's calibration of this judge, keep its figures alone."""
    place = calibration_place(source, run)
    if not place or place[0] in ids:
        return
    owner, kind = place
    shown = (findings.c.kind == kind) | findings.c.kind.startswith(KEPT)
    for row in source.execute(select(findings).filter_by(run_id=owner).where(shown)).all():
        own_kind = "calibration" if row.kind == kind else row.kind
        save_finding(copy, run.id, own_kind, json.decode(row.result))


def queries(ids: Collection[int], main: int) -> dict[Table, Select[Any]]:
    """For each table, its rows of these runs. A table that no run owns raises `LookupError`."""
    kept: dict[Table, ColumnElement[bool]] = {runs: runs.c.id.in_(ids)}
    for table in metadata.sorted_tables:
        if table in (runs, calls, token_logprobs) or table.name in LEFT_OUT:
            continue
        # A row belongs to the rows with which it would be deleted.
        owners = [key for key in table.foreign_keys if key.ondelete == "CASCADE"]
        if not owners:
            raise LookupError(f"The table {table.name} is part of no run, and is not in LEFT_OUT.")
        kept[table] = and_(
            *(key.parent.in_(select(key.column).where(kept[key.column.table])) for key in owners)
        )
    used = (
        select(key.parent).where(where)
        for table, where in kept.items()
        for key in table.foreign_keys
        if key.column.table is calls
    )
    is_paid = calls.c.run_id.in_(ids)
    call_ids = union(select(calls.c.id).where(is_paid), *used)
    kept |= {
        calls: calls.c.id.in_(call_ids),
        token_logprobs: token_logprobs.c.call_id.in_(call_ids),
    }

    found = {
        table: select(table).where(kept[table]) for table in metadata.sorted_tables if table in kept
    }
    # The run that paid for a reused call is absent, so the call becomes this run's, at no cost.
    instead = {"run_id": main, "cost_usd": 0.0}
    found[calls] = found[calls].with_only_columns(
        *(case((is_paid, c), else_=instead[c.name]) if c.name in instead else c for c in calls.c)
    )
    return found


def warn_of_comparisons(copy: Connection) -> None:
    """The report needs them, and they are all that the copy tells of other runs."""
    present = all_runs(copy)
    kept = (load_finding(copy, run.id, "comparisons") for run in present)
    named = {name for found in kept if found for name in found["runs"]}
    if absent := sorted(named - {run.name for run in present}):
        log.warning(
            "compared_runs",
            message=f"The report shows what `whyscore compare` found against {', '.join(absent)}. "
            "So the file has those figures, with each run's name and settings, but not its items.",
        )


def detach(copy: Connection) -> None:
    """Clear what the copied runs remember of the database that they came from."""
    last_call = copy.scalar(select(func.max(calls.c.id))) or 0
    for run in all_runs(copy):
        options = run.options
        # An account inherits the paths of an earlier one, which may be another run's.
        options.other_inputs, options.ticket = [], None
        # A mark past the last call would have each new unusable reply asked for again.
        options.retry_marks = {why: min(n, last_call) for why, n in options.retry_marks.items()}
        models = {endpoint.model for endpoint in run.design.endpoints.values()}
        options.prices = {name: rates for name, rates in options.prices.items() if name in models}
        values = {"options": json.encode(options).decode(), "state": None}
        copy.execute(update(runs).filter_by(id=run.id).values(values))
