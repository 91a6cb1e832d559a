"""The rows that belong to one run, worked out from the schema's foreign keys."""

from collections.abc import Collection
from pathlib import PurePath
from typing import Any

from msgspec import json
from msgspec.structs import replace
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
from whyscore.method.items import ReadOptions
from whyscore.phrases import say
from whyscore.store.findings import calibration_place, drop_finding
from whyscore.store.items import sources_of
from whyscore.store.runs import MAP, SCORE, RunRecord, all_runs, controls_of, save_spec, update_run
from whyscore.store.schema import calls, findings, metadata, runs, sources, token_logprobs

# Caches that all runs share, and a data set that is not the run's. No stored result needs them.
LEFT_OUT = ("structures", "properties", "embeddings", "reference_items")


def ids_with(connection: Connection, run: RunRecord) -> list[int]:
    """Give the run, its controls, and the accounts of their calibrations."""
    if first := run.spec.control_of:
        raise UsageError(f"{run.name!r} is a control of {first!r}, and is exported with that run.")
    if run.task not in (SCORE, MAP):
        raise UsageError(
            say("{name!r} is a {task} task. Name a run with {--run}.", name=run.name, task=run.task)
        )
    ids = [each.id for each in (run, *controls_of(connection, run))]
    return ids + [each.id for each in all_runs(connection, runs.c.parent_id.in_(ids))]


def queries(ids: Collection[int], main: int) -> dict[Table, Select[Any]]:
    """Give each table's rows of these runs. A table that no run owns raises `LookupError`."""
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


def drop_other_runs(source: Connection, copy: Connection, run: RunRecord) -> None:
    """Delete the findings that tell of a run which is not in the copy, and say what it lacks."""
    ids, lacks = {each.id for each in all_runs(copy)}, []
    for row in copy.execute(select(findings).where(findings.c.others.is_not(None))).all():
        if not json.decode(row.others, type=dict[int, int]).keys() <= ids:
            drop_finding(copy, row.run_id, row.kind)
            lacks = ["comparisons with other runs"]
    if (place := calibration_place(source, run)) and place[0] not in ids:
        lacks.append("a check of its judge that was not made for this run")
    if lacks:
        log.info("left_out", message=f"The file and its report lack {', and '.join(lacks)}.")


def detach(copy: Connection) -> None:
    """Clear what the copied runs remember of the machine and the database that they came from."""
    last_call = copy.scalar(select(func.max(calls.c.id))) or 0
    for run in all_runs(copy):
        spec, options = run.spec, run.options
        # A mark past the last call would have each new unusable reply asked for again.
        options.retry_marks = {why: min(n, last_call) for why, n in options.retry_marks.items()}
        models = {endpoint.model for endpoint in run.design.endpoints.values()}
        spec.prices = {name: rates for name, rates in spec.prices.items() if name in models}
        spec.reading, spec.sampling.arguments = _without_folders(spec.reading), []
        save_spec(copy, run.id, spec)
        options.ticket = None
        update_run(copy, run.id, options=json.encode(options).decode(), state=None)
        if run.stop_message:
            update_run(copy, run.id, stop_message="It had stopped when it was exported.")
        for n, source in sources_of(copy, run.id).items():
            key = f"exported:{n}" if PurePath(source.key).is_absolute() else source.key
            stored = json.encode(_without_folders(source.options)).decode()
            copy.execute(update(sources).filter_by(id=n).values(key=key, options=stored))


def _without_folders(options: ReadOptions) -> ReadOptions:
    return replace(options, join=tuple(PurePath(path).name for path in options.join))
