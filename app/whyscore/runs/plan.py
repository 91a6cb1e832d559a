"""Everything before the first call: the run's name, design and items, and what they will cost."""

import dataclasses
import uuid
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import anyio
from msgspec import json
from msgspec.structs import replace
from sqlalchemy import Connection

from whyscore import consent
from whyscore.engine.context import RetryState, load_retry_state
from whyscore.engine.estimate import ROUGH_SAMPLE, SAMPLE, Estimate, estimate, sample_of
from whyscore.engine.runner import Mode
from whyscore.engine.task import Task
from whyscore.errors import ApprovalError, UsageError, require
from whyscore.inputs.files import stem_of
from whyscore.inputs.staging import StagingTable
from whyscore.log import log, printable
from whyscore.method.design import Design, differences
from whyscore.phrases import say
from whyscore.runs import keys, questions
from whyscore.runs.changes import Changes
from whyscore.runs.importing import Import, Rows
from whyscore.runs.opposites import control_of
from whyscore.runs.running import LocalRun, limits_of
from whyscore.runs.unit_task import UnitTask
from whyscore.settings import designs
from whyscore.settings.fields import Settings
from whyscore.store import batches, calls, runs, served, spending, units
from whyscore.store.database import Database
from whyscore.store.previews import previewed
from whyscore.store.runs import ANY_REASON, SCORE, RunOptions, RunRecord
from whyscore.store.spec import RunSpec
from whyscore.wording import count, storable

LARGE_RUN = 2000  # uncached calls
T = TypeVar("T")


@dataclass
class Plan:
    """What a command is about to do to a run. Nothing is written until `apply` is called."""

    database: Database
    settings: Settings
    name: str
    spec: RunSpec
    options: RunOptions
    existing: RunRecord | None
    like: RunRecord | None
    imports: Import
    # Each kind of paid work that the run may have, by name.
    tasks: Mapping[str, Task]
    # For a plan with one task that is not scoring: the JSON input of each unit, by its key.
    wanted: dict[str, str] | None = None
    # More values for its row of `runs`.
    columns: dict[str, Any] = field(default_factory=dict)

    @property
    def is_approved(self) -> bool:
        return self.settings.yes or self.settings.offline or self.spec.max_cost is not None

    @property
    def _starts_over(self) -> bool:
        return bool(self.existing and differences(self.existing.design, self.spec.design))

    @cached_property
    def estimate(self) -> Estimate:
        return _in_own_loop(partial(self._estimate, self.spec.design))

    @property
    def preview(self) -> Estimate:
        """The estimate for a dry run, with what the real one would ask."""
        return dataclasses.replace(self.estimate, warnings=[str(each) for each in self.questions])

    @cached_property
    def questions(self) -> list[ApprovalError]:
        """What the user must agree to, apart from the cost of a large run."""
        settings, found = self.settings, list(questions.about_items(self.imports, self.name))
        if settings.offline:
            return found
        unknown = [] if settings.queue else list(keys.about_servers(settings, self.spec.design))
        if unknown and self.estimate.expected_calls:
            found += unknown
        return found if settings.yes else [*found, *self._paying_again()]

    def _paying_again(self) -> Iterator[ApprovalError]:
        """Ask if the cache has a new run's calls under the name of another server."""
        design = self.spec.design
        if (self.existing and not self._starts_over) or not self.database.exists():
            return
        with self.database.read() as connection:
            stored = [run.design for run in reversed(runs.all_runs(connection, deleted=True))]
        for old, new, setting in designs.other_names(design, stored):
            moved = _in_own_loop(partial(self._estimate, designs.renamed(design, new, old)))
            if (saved := moved.cached_calls - self.estimate.cached_calls) > 0:
                yield questions.about_paying_again(saved, old, new, setting)
                return

    async def _estimate(self, design: Design) -> Estimate:
        settings, run = self.settings, self.existing
        again = settings.retry_failed or self._starts_over
        with self.database.read_if_present() as connection:
            retry_state = load_retry_state(connection, run) if connection else RetryState()
            if again:
                retry_state.failures.clear()
            if settings.retry_failed:
                retry_state.retry_marks[ANY_REASON] = retry_state.last_call_id
            statuses = ["pending", *["failed"] * again, *["scored"] * self._starts_over]
            # A small sample will do when nobody has to approve the estimate.
            size = ROUGH_SAMPLE if self.is_approved and not settings.dry_run else SAMPLE
            tasks = self.options.tasks
            return await estimate(
                [
                    (self.tasks[t], *sample_of(self._to_do(connection, t, statuses), size))
                    for t in tasks
                ],
                design,
                retry_state=retry_state,
                connection=connection,
                prices=self.spec.prices,
                limits=limits_of(settings),
            )

    def _to_do(
        self, connection: Connection | None, name: str, statuses: Sequence[str]
    ) -> Iterator[object]:
        """Give the inputs of a task's units that will be pending once the plan is applied."""
        if not isinstance(task := self.tasks[name], UnitTask):
            return self.imports.to_do(connection, self.existing, *statuses)
        run_id = self.existing.id if self.existing else None
        inputs = units.to_do(connection, run_id, name, self.wanted, statuses)
        return (json.decode(text, type=task.input_type) for text in inputs)

    @property
    def is_large(self) -> bool:
        return not self.settings.offline and self.estimate.expected_calls > LARGE_RUN

    @property
    def mode(self) -> Mode:
        settings = self.settings
        return Mode(
            offline=settings.offline,
            batch=settings.batch,
            trial=settings.batch and self.is_large,
            poll_seconds=settings.poll_seconds,
            keep_going=settings.keep_going or settings.retry_failed,
        )

    def begin(self) -> LocalRun | None:
        """Ask for approval and apply the plan. Gives the work to wait for, or None if queued."""
        for each in self.questions:
            consent.ask(each)
            if url := each.facts.get("url"):
                keys.remember_servers(self.settings, url)
            if each.code == "unused_prose":
                self.imports.let_model_write()
        if self.is_large:
            cost = questions.about_cost(self.estimate, batch=self.settings.batch)
            if self.is_approved:
                log.info("estimate", message=cost.facts["summary"])
            else:
                consent.ask(cost)
        mode = self.mode  # before the import, which the estimate must not see
        if not self.settings.queue:
            return LocalRun(self.database, self.apply(), self.settings, mode, self.tasks)
        self.hand_over()
        return None

    def hand_over(self) -> None:
        require("cluster")
        from whyscore.engine.cluster.queue import hand_over

        self.options.ticket, self.options.keep_going = uuid.uuid4().hex, self.mode.keep_going
        _in_own_loop(partial(hand_over, self.database, self.apply("queued")))

    def apply(self, state: str | None = None) -> RunRecord:
        """Apply the plan in one transaction, so that an import is all or nothing."""
        keys.remember_servers(self.settings)
        self.database.open(create=True, journal=self.settings.journal)
        with self.database.write() as connection:
            run = runs.save_run(connection, self.name, self.spec, self.options)
            if self._starts_over:
                runs.start_over(connection, run.id)
            spending.price_unpriced(connection, run.id, self.spec.prices)
            batches.give_up(connection, run.id, self.settings.give_up_batch)
            if self.settings.accept_served_model:
                served.accept(connection, run.id)
            self.imports.apply(connection, run)
            if self.like and self.settings.offline:
                calls.copy_failures(connection, self.like.id, run.id)
            if self.settings.retry_failed:
                runs.reopen(connection, run.id)
            runs.update_run(connection, run.id, state=state, **self.columns)
            run = runs.get_run(connection, self.name)
            if self.wanted is not None:
                units.replace(connection, run.id, task := self.options.tasks[0], self.wanted)
                self.tasks[task].save(connection, run, [])  # It concludes, if no unit is pending.
        _tell_changes(self.name, self.imports.changes)
        return run


@contextmanager
def plan(
    inputs: Sequence[Path],
    rows: Rows | None,
    settings: Settings,
    tasks: Mapping[str, Task],
    *,
    uploaded: bool = False,
) -> Iterator[Plan]:
    """Hold the run's lock while it is open, unless it is a dry run."""
    with ExitStack() as stack:
        database = Database(settings.db)
        designs.refuse_conflicts(settings, database)
        if settings.dry_run:
            database = stack.enter_context(previewed(database))
        imports = Import(database, settings, stack.enter_context(closing(StagingTable())), uploaded)
        has_input = bool(inputs) or rows is not None
        if not has_input or settings.like or database.exists():
            database.open()
        like = find_run(database, settings.like, must=True) if settings.like else None
        if settings.run:
            name = settings.run
        elif inputs:
            name = name_from(inputs[0])
        elif rows is not None:
            imports.read((), rows, None, like)
            name = f"rows-{imports.stage.sources[-1].digest}"
        elif like:
            name = f"{like.name}-{'opposite' if settings.opposite else 'copy'}"
        else:
            name = _only_unfinished(database)
        if like and like.name == name:
            raise UsageError(say("{--like} starts a new run. Name it with {--run}."))
        if not settings.dry_run:
            stack.enter_context(database.lock(name))

        existing = find_run(database, name, must=not has_input and not like)
        for run in (like, existing if has_input or like else None):
            if run and run.task != SCORE:
                raise UsageError(f"{run.name!r} is the name of a {run.task} task. Use another.")
        opposed = control_of(database, settings, existing, like, has_input=has_input)
        design = designs.design_of(database, settings, existing, like)
        spec = replace(designs.spec_for(settings, design, existing, like), control_of=opposed)
        begun = _begun(database, existing) if existing else {SCORE}
        options = replace(
            existing.options if existing else RunOptions(), tasks=[t for t in tasks if t in begun]
        )
        designs.check_batches(database, settings, design, existing)
        if not imports.stage.sources:
            imports.read(inputs, rows, existing, like)
        elif existing:
            imports.match((), existing)
        imports.complete(existing, like)
        designs.introduce(settings, design, is_new=not existing and not like)
        yield Plan(database, settings, name, spec, options, existing, like, imports, tasks)


def _tell_changes(run: str, changes: Changes) -> None:
    words = {
        "added": "added",
        "edited": "edited, to be scored again",
        "removed": "removed (the calls stay cached)",
    }
    counts = changes.counts()
    if told := [f"{count(n, 'item')} {words[kind]}" for kind, n in counts.items() if n]:
        log.info("imported", message=f"Run {run}: {'; '.join(told)}.", **counts)


def _in_own_loop(work: Callable[[], Awaitable[T]]) -> T:
    """Run some work in a thread of its own, since a notebook's already has an event loop."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(lambda: anyio.run(work)).result()


def name_from(path: Path) -> str:
    return printable(storable(stem_of(path))) or "run"


def find_run(database: Database, name: str, *, must: bool) -> RunRecord | None:
    if not database.exists():
        return None
    with database.read() as connection:
        return (runs.get_run if must else runs.find_run)(connection, name)


def _begun(database: Database, run: RunRecord) -> set[str]:
    """Give the tasks that were begun in a run, all of which `score` and `resume` finish."""
    with database.read() as connection:
        return {run.task, *units.tasks_of(connection, run.id)}


def _only_unfinished(database: Database) -> str:
    """Give the run that a bare `resume` means. A calibration comes after unfinished runs."""
    with database.read() as connection:
        unfinished = runs.unfinished_runs(connection)
        scoring = [run for run in runs.all_runs(connection) if run.task == SCORE]
    meant = [run for run in unfinished if run.task == SCORE] or unfinished or scoring[-1:]
    if len(meant) == 1:
        return meant[0].name
    names = ", ".join(run.name for run in unfinished) or "none"
    raise UsageError(f"Name the run to resume. Those with pending items are: {names}.")
