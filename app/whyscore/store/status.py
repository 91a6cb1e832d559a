"""Where a run stands. Read from counters and an index, so that it is quick at any size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal, get_args

from more_itertools import map_reduce
from sqlalchemy import Connection, select

from whyscore.defaults import LARGE_LEFT_OUT, NEARLY_ALL
from whyscore.store import bulk, schema
from whyscore.store.database import Database
from whyscore.store.id_lists import among
from whyscore.store.runs import RunRecord, all_runs, children_of, get_run, runs_with_content
from whyscore.store.schema import costs
from whyscore.wording import count, mostly_bounds, storable

# A run whose tasks differ has the state that comes first here.
State = Literal["running", "queued", "stopped", "paused", "finished"]


@dataclass(kw_only=True)
class BatchStatus:
    """One batch at the provider, as of the last time that it was asked about."""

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
class TaskStatus:
    """Where a task other than scoring stands."""

    task: str
    # What to give `resume`: the run's name, or that of the task's own account.
    name: str
    state: State
    scored: int
    failed: int
    pending: int
    # None if the price is unknown, or if the task has no account and the run's cost includes it.
    cost_usd: float | None
    stop_message: str | None


@dataclass(kw_only=True)
class TermNames:
    """What a recipe calls an item and the two classes."""

    classes: list[str]
    noun: str
    plural: str | None
    labels: str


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
    # Names that its server gave to a model, and whose replies the run does not use.
    refused_models: list[str]
    judge: str
    recipe: str
    created_at: str
    stop_message: str | None
    batches: list[BatchStatus]
    # Counts against the ceiling beside `cost_usd`, since it may yet be billed.
    set_aside_usd: float
    counts: ScoreCounts
    warnings: list[str]
    # Whose units the counts above are: "score", or "calibrate" for a calibration's account.
    task: str
    tasks: list[TaskStatus]
    # For a run made with --opposite: the run whose predictions it reverses.
    control_of: str | None
    terms: TermNames


_COUNTED = [each.name for each in fields(ScoreCounts)]
_GROUPED = "SELECT run_id, {0} AS task, {1}, count(*) AS n FROM {2} run_id IN {{}} GROUP BY 1, {3}"
_QUERIES = {
    "items": _GROUPED.format("'score'", "status", "items WHERE", "3"),
    "units": _GROUPED.format("task", "status", "units WHERE", "2, 3"),
    "failed items": _GROUPED.format("'score'", "reason", "items WHERE status = 'failed' AND", "3"),
    "failed units": _GROUPED.format("task", "reason", "units WHERE status = 'failed' AND", "2, 3"),
    "counts": f"SELECT run_id, {', '.join(f'sum({name})' for name in _COUNTED)} "
    "FROM explanation_counts WHERE run_id IN {} GROUP BY 1",
    "costs": "SELECT run_id, costs.* FROM costs WHERE run_id IN {}",
    "served": "SELECT run_id, model, served_model, accepted FROM served_models WHERE run_id IN {}",
    "batches": "SELECT run_id, batches.* FROM batches WHERE run_id IN {} ORDER BY id",
    "held": "SELECT id, held_usd FROM runs WHERE id IN {}",
}
# By query and by run.
_Rows = dict[str, dict[int, list[Any]]]


def statuses(database: Database, name: str | None = None) -> list[RunStatus]:
    """Give the status of the named run, or of all."""
    # Asked before the snapshot too, or a run that ends just after it would seem paused.
    was_running = name is not None and database.is_running(storable(name))

    def is_running(run: str) -> bool:
        return (was_running and run == name) or database.is_running(run)

    with database.read() as connection:
        runs = [get_run(connection, name)] if name is not None else children_of(connection, None)
        return run_statuses(connection, runs, is_running)


def status_page(database: Database, offset: int, limit: int) -> tuple[int, list[RunStatus]]:
    """Give how many runs have items, and some of them, newest first."""
    with database.read() as connection:
        runs = runs_with_content(connection)[::-1]
        page = runs[offset : offset + limit]
        return len(runs), run_statuses(connection, page, database.is_running)


def cost_of(connection: Connection, run_id: int) -> float | None:
    return _cost(connection.execute(select(costs).filter_by(run_id=run_id)).all())


def _cost(paid: Sequence[Any]) -> float | None:
    """Give None if a model's price is unknown."""
    return None if any(row.unpriced_calls for row in paid) else sum(row.cost_usd for row in paid)


def run_statuses(
    connection: Connection,
    runs: Sequence[RunRecord],
    is_running: Callable[[str], bool] = lambda _: False,
) -> list[RunStatus]:
    """The number of queries does not grow with that of the runs."""
    ids = [run.id for run in runs]
    accounts = all_runs(connection, among(connection, schema.runs.c.parent_id, ids))
    rows: _Rows = {
        name: map_reduce(
            bulk.among(connection, query, ids + [each.id for each in accounts]), itemgetter(0)
        )
        for name, query in _QUERIES.items()
    }
    children = map_reduce(accounts, lambda each: each.parent_id)
    return [_status(run, children.get(run.id, []), rows, is_running) for run in runs]


def _status(
    run: RunRecord, accounts: list[RunRecord], rows: _Rows, is_running: Callable[[str], bool]
) -> RunStatus:
    def own(name: str, of: RunRecord = run) -> list[Any]:
        return rows[name].get(of.id, [])

    def line(of: RunRecord, task: str) -> TaskStatus:
        counts = dict.fromkeys(("scored", "failed", "pending"), 0)
        counts |= {r.status: r.n for r in own("items", of) + own("units", of) if r.task == task}
        state = _state(of, task, counts, is_running)
        return TaskStatus(
            task=task,
            name=of.name,
            state=state,
            **counts,
            cost_usd=_cost(own("costs", of)) if task == of.task else None,
            stop_message=of.stop_message if state == "stopped" else None,
        )

    main, paid = line(run, run.task), own("costs")
    others = [line(run, task) for task in sorted({row.task for row in own("units")} - {run.task})]
    state = min((each.state for each in (main, *others)), key=get_args(State).index)
    sums = next((row[1:] for row in own("counts")), [0] * len(_COUNTED))
    found = ScoreCounts(**dict(zip(_COUNTED, map(int, sums), strict=True)))
    failed = [r for r in own("failed items") + own("failed units") if r.task == run.task]
    held = sum(
        row.held_usd or 0.0 for row in own("held") + [b for b in own("batches") if not b.closed]
    )
    return RunStatus(
        run=run.name,
        state=state,
        items=main.scored + main.failed + main.pending,
        scored=main.scored,
        failed=main.failed,
        pending=main.pending,
        failures={
            row.reason: row.n for row in sorted(failed, key=lambda r: (r.n, r.reason), reverse=True)
        },
        calls=sum(row.calls for row in paid),
        cached_calls=sum(row.cached_calls for row in paid),
        input_tokens=sum(row.input_tokens for row in paid),
        output_tokens=sum(row.output_tokens for row in paid),
        cost_usd=main.cost_usd,
        max_cost=run.spec.max_cost,
        model=run.design.endpoint("extract").model,
        judge_model=run.design.endpoint("check").model,
        refused_models=sorted({row.served_model for row in own("served") if not row.accepted}),
        judge=run.design.method.judge,
        recipe=run.design.recipe_name,
        created_at=run.created_at,
        stop_message=run.stop_message if state == "stopped" else None,
        batches=[_batch_status(batch) for batch in own("batches")],
        set_aside_usd=max(round(held, 12), 0.0),
        counts=found,
        warnings=[
            *filter(None, [run.spec.control_notice]),
            *_pooled({(r.model, r.served_model) for r in own("served") if r.accepted}),
            *_warnings(found),
        ],
        task=run.task,
        terms=TermNames(**run.design.method.recipe.terms.as_dict()),
        control_of=run.spec.control_of,
        tasks=others + [line(child, child.task) for child in accounts],
    )


def _pooled(names: set[tuple[str, str]]) -> Iterator[str]:
    for model, pairs in groupby(sorted(names), key=itemgetter(0)):
        if len(found := [name for _, name in pairs]) > 1:
            yield (
                f"Its results pool the replies of {' and '.join(found)}, each served for {model}. "
                "The view call_log says which gave each."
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
            "words were left out as remarks, and not scored. Each explanation lists them."
        )


def _state(
    run: RunRecord, task: str, counts: dict[str, int], is_running: Callable[[str], bool]
) -> State:
    if not counts["pending"]:
        return "finished"
    if task not in run.options.tasks:
        return "paused"
    if run.state == "queued":
        return "queued"
    if is_running(run.name):
        return "running"
    return "stopped" if run.stop_message else "paused"


def _batch_status(batch: Any) -> BatchStatus:
    return BatchStatus(
        id=batch.remote_id,
        collected=bool(batch.closed),
        status=batch.status,
        requests=batch.requests,
        completed=batch.completed,
        failed=batch.failed,
        created_at=batch.created_at,
    )
