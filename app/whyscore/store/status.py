"""Where a run stands. Read from counters and an index, so that it is quick at any size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from itertools import groupby
from operator import itemgetter
from typing import Literal, get_args

from sqlalchemy import Connection, func, select

from whyscore.defaults import LARGE_LEFT_OUT, NEARLY_ALL
from whyscore.store import served, units
from whyscore.store.batches import Batch, batches_of
from whyscore.store.database import Database
from whyscore.store.runs import (
    RunRecord,
    children_of,
    get_run,
    runs_with_content,
)
from whyscore.store.schema import costs, explanation_counts
from whyscore.store.spending import set_aside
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


def statuses(database: Database, name: str | None = None) -> list[RunStatus]:
    """Give the status of the named run, or of all."""
    # Asked before the snapshot too, or a run that ends just after it would seem paused.
    was_running = name is not None and database.is_running(storable(name))

    def is_running(run: str) -> bool:
        return (was_running and run == name) or database.is_running(run)

    with database.read() as connection:
        runs = [get_run(connection, name)] if name is not None else children_of(connection, None)
        return [run_status(connection, run, is_running) for run in runs]


def status_page(database: Database, offset: int, limit: int) -> tuple[int, list[RunStatus]]:
    """Give how many runs have items, and some of them, newest first."""
    with database.read() as connection:
        runs = runs_with_content(connection)[::-1]
        page = runs[offset : offset + limit]
        return len(runs), [run_status(connection, run, database.is_running) for run in page]


def cost_of(connection: Connection, run_id: int) -> float | None:
    """Give a run's cost, or None if a model's price is unknown."""
    paid = connection.execute(select(costs).filter_by(run_id=run_id)).all()
    return None if any(row.unpriced_calls for row in paid) else sum(row.cost_usd for row in paid)


def run_status(
    connection: Connection, run: RunRecord, is_running: Callable[[str], bool] = lambda _: False
) -> RunStatus:
    def line(of: RunRecord, task: str) -> TaskStatus:
        counts = units.counts(connection, of.id, task)
        state = _state(of, task, counts, is_running)
        return TaskStatus(
            task=task,
            name=of.name,
            state=state,
            **counts,
            cost_usd=cost_of(connection, of.id) if task == of.task else None,
            stop_message=of.stop_message if state == "stopped" else None,
        )

    main = line(run, run.task)
    others = [line(run, task) for task in units.tasks_of(connection, run.id) if task != run.task]
    state = min((each.state for each in (main, *others)), key=get_args(State).index)
    paid = connection.execute(select(costs).filter_by(run_id=run.id)).all()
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
        items=main.scored + main.failed + main.pending,
        scored=main.scored,
        failed=main.failed,
        pending=main.pending,
        failures=units.failure_counts(connection, run.id, run.task),
        calls=sum(row.calls for row in paid),
        cached_calls=sum(row.cached_calls for row in paid),
        input_tokens=sum(row.input_tokens for row in paid),
        output_tokens=sum(row.output_tokens for row in paid),
        cost_usd=main.cost_usd,
        max_cost=run.spec.max_cost,
        model=run.design.endpoint("extract").model,
        judge_model=run.design.endpoint("check").model,
        refused_models=sorted({n for _, n in served.names(connection, run.id, accepted=False)}),
        judge=run.design.method.judge,
        recipe=run.design.recipe_name,
        created_at=run.created_at,
        stop_message=run.stop_message if state == "stopped" else None,
        batches=[_batch_status(batch) for batch in batches_of(connection, run.id)],
        set_aside_usd=set_aside(connection, run.id),
        counts=found,
        warnings=[
            *filter(None, [run.spec.control_notice]),
            *_pooled(served.names(connection, run.id, accepted=True)),
            *_warnings(found),
        ],
        task=run.task,
        terms=TermNames(**run.design.method.recipe.terms.as_dict()),
        control_of=run.spec.control_of,
        tasks=others + [line(child, child.task) for child in children_of(connection, run.id)],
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
