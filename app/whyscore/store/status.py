"""Where a run stands. Read from counters and an index, so that it is quick at any size."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, func, select

from whyscore.store.batches import Batch, batches_of
from whyscore.store.database import Database
from whyscore.store.runs import RunRecord, all_runs, get_run, runs_with_items
from whyscore.store.schema import costs, items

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
        max_cost=run.terms.max_cost,
        model=run.design.endpoint("extract").model,
        judge_model=run.design.endpoint("check").model,
        judge=run.design.method.judge,
        recipe=run.design.recipe_name,
        created_at=run.created_at,
        stop_message=run.stop_message if state == "stopped" else None,
        batches=[_batch_status(batch) for batch in batches_of(connection, run.id)],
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
