"""Where a run stands. Read from counters and an index, so that it is quick at any size."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Literal

from sqlalchemy import Connection, func, select

from whyscore.defaults import LARGE_LEFT_OUT, NEARLY_ALL
from whyscore.store.batches import Batch, batches_of
from whyscore.store.database import Database
from whyscore.store.runs import RunRecord, all_runs, get_run, runs_with_items
from whyscore.store.schema import costs, explanation_counts, items
from whyscore.store.spending import set_aside
from whyscore.wording import count, mostly_bounds

State = Literal["running", "queued", "paused", "stopped", "finished"]


@dataclass(kw_only=True)
class BatchStatus:
    id: str | None
    collected: bool
    status: str
    requests: int
    completed: int
    failed: int
    created_at: str


@dataclass(kw_only=True)
class ScoreCounts:
    """How much of a run its scores leave out, or only bound."""

    # Explanations with a large share of their words in no claim.
    much_left_out: int
    # Of rules and negations, and those of them that are only bounds.
    scores: int
    one_sided: int
    # Those that are scored along with their rule, and those of them that test no consistency.
    negations: int
    invalid_negations: int


@dataclass(kw_only=True)
class RunStatus:
    """What `status --json`, `Run.status` and the HTTP API give. Its fields are public."""

    run: str
    state: State
    items: int
    scored: int
    failed: int
    pending: int
    failures: dict[str, int]
    calls: int
    cached_calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    max_cost: float | None
    model: str
    judge_model: str
    judge: str
    recipe: str
    created_at: str
    stop_message: str | None
    batches: list[BatchStatus]
    # Counts against the ceiling beside `cost_usd`, since it may yet be billed.
    set_aside_usd: float
    counts: ScoreCounts
    warnings: list[str]


def statuses(database: Database, name: str | None = None) -> list[RunStatus]:
    """Of the named run, or of all."""
    with database.read() as connection:
        runs = [get_run(connection, name)] if name is not None else all_runs(connection)
        return _of(database, connection, runs)


def status_page(database: Database, offset: int, limit: int) -> tuple[int, list[RunStatus]]:
    """How many runs have items, and some of them, newest first."""
    with database.read() as connection:
        runs = runs_with_items(connection)[::-1]
        return len(runs), _of(database, connection, runs[offset : offset + limit])


def _of(database: Database, connection: Connection, runs: list[RunRecord]) -> list[RunStatus]:
    return [run_status(connection, run, running=database.is_running(run.name)) for run in runs]


def run_status(connection: Connection, run: RunRecord, *, running: bool = False) -> RunStatus:
    in_run = select(func.count()).select_from(items).filter_by(run_id=run.id)
    counts = {
        name: connection.scalar(in_run.filter_by(status=name)) or 0
        for name in ("scored", "failed", "pending")
    }
    reasons = in_run.add_columns(items.c.reason).filter_by(status="failed").group_by(items.c.reason)
    paid = connection.execute(select(costs).filter_by(run_id=run.id)).all()
    state = _state(run, counts["pending"], running)
    sums = (
        func.coalesce(func.sum(explanation_counts.c[f.name]), 0).label(f.name)
        for f in fields(ScoreCounts)
    )
    found = ScoreCounts(
        **connection.execute(select(*sums).filter_by(run_id=run.id)).one()._asdict()
    )
    return RunStatus(
        run=run.name,
        state=state,
        items=sum(counts.values()),
        **counts,
        failures={reason: n for n, reason in sorted(connection.execute(reasons), reverse=True)},
        calls=sum(row.calls for row in paid),
        cached_calls=sum(row.cached_calls for row in paid),
        input_tokens=sum(row.input_tokens for row in paid),
        output_tokens=sum(row.output_tokens for row in paid),
        cost_usd=None if any(r.unpriced_calls for r in paid) else sum(r.cost_usd for r in paid),
        max_cost=run.options.max_cost,
        model=run.design.endpoint("extract").model,
        judge_model=run.design.endpoint("check").model,
        judge=run.design.method.judge,
        recipe=run.design.recipe_name,
        created_at=run.created_at,
        stop_message=run.stop_message if state == "stopped" else None,
        batches=[_batch_status(batch) for batch in batches_of(connection, run.id)],
        set_aside_usd=set_aside(connection, run.id),
        counts=found,
        warnings=[*run.options.warnings, *_warnings(found)],
    )


def _warnings(counts: ScoreCounts) -> Iterator[str]:
    if counts.scores and counts.one_sided >= NEARLY_ALL * counts.scores:
        yield mostly_bounds(counts.one_sided, counts.scores)
    if invalid := counts.invalid_negations:
        yield (
            f"{invalid:,} of {count(counts.negations, 'negation')} "
            f"({invalid / counts.negations:.0%}) are not known to be valid, so they test no "
            "consistency. A valid one keeps its rule's condition and contradicts the outcome."
        )
    if counts.much_left_out:
        yield (
            f"In {count(counts.much_left_out, 'explanation')}, {LARGE_LEFT_OUT:.0%} or more of the "
            "words were left out as remarks, and not scored. The view left_out lists them."
        )


def _state(run: RunRecord, pending: int, running: bool) -> State:
    if not pending:
        return "finished"
    if run.state == "queued":
        return "queued"
    if running:
        return "running"
    return "stopped" if run.stop_message else "paused"


def _batch_status(batch: Batch) -> BatchStatus:
    return BatchStatus(
        id=batch.remote_id,
        collected=bool(batch.closed),
        status=batch.status,
        requests=batch.requests,
        completed=batch.completed,
        failed=batch.failed,
        created_at=batch.created_at,
    )
