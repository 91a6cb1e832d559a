"""Starting any task but scoring, through the same plan and runner as scoring."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from msgspec import json
from msgspec.structs import replace

from whyscore.engine.estimate import Estimate
from whyscore.errors import BusyError
from whyscore.inputs.staging import StagingTable
from whyscore.log import log
from whyscore.method.design import Design
from whyscore.phrases import say
from whyscore.runs.importing import Import
from whyscore.runs.plan import Plan, find_run, name_from
from whyscore.runs.unit_task import Input, UnitTask
from whyscore.settings import designs
from whyscore.settings.fields import Settings
from whyscore.store import runs, status
from whyscore.store.database import Database


class Account(NamedTuple):
    """A row of `runs` for one task alone, which gives it a lock, ceiling and costs of its own."""

    name: str
    design: Design
    # The file that its units come from.
    file: Path | None
    # The run in whose status it is shown.
    parent_id: int | None
    # An earlier account whose ceiling and prices a new one starts with.
    after: runs.RunRecord | None


# What to tell a user whose task is queued.
WHEN_QUEUED = say(
    "When {$`whyscore status`} shows the work done, the same command prints the result."
)


def run_task(
    task: UnitTask[Input],
    inputs: Mapping[str, Input],
    settings: Settings,
    account: Account | None = None,
    locked: Database | None = None,
) -> Estimate | status.RunStatus:
    """Make `inputs` the task's units, each under its key, and work on those that are pending.

    They belong to the run that `settings` names, or the only one, unless an account is given.
    Gives the estimate for --dry-run, and otherwise the status. Raises if the work stops early.
    A caller that holds the run's lock gives its database as `locked`.
    """
    database = locked or Database(settings.db)
    designs.refuse_conflicts(settings, database)
    if database.exists() or not account:
        database.open()
    if account:
        name = account.name
    else:
        with database.read() as connection:
            name = runs.get_run(connection, settings.run).name
    with ExitStack() as stack:
        if not (settings.dry_run or locked):
            stack.enter_context(database.lock(name))
        run = find_run(database, name, must=False)
        if run and run.options.tasks != [task.name]:
            refuse_if_queued(database, run)
        design = account.design if account else designs.design_of(database, settings, run, None)
        spec = designs.spec_for(settings, design, run, account and account.after)
        options = replace(run.options if run else runs.RunOptions(), tasks=[task.name])
        designs.check_batches(database, settings, design, run)
        imports = Import(database, settings, stack.enter_context(closing(StagingTable())))
        planned = Plan(
            database, settings, name, spec, options, run, None, imports, {task.name: task}
        )
        planned.wanted = {key: json.encode(given).decode() for key, given in inputs.items()}
        if account:
            spec.file = name_from(account.file) + account.file.suffix if account.file else None
            planned.columns = {"task": task.name, "parent_id": account.parent_id}
        if settings.dry_run:
            return planned.preview
        if work := planned.begin():
            work.wait()
            if work.interrupted or work.error:
                done = f"{work.progress.scored:,} of {work.progress.items:,} {task.nouns}"
                log.info("unfinished", message=f"Done so far: {done}. Run it again to go on.")
            work.raise_if_cut_short()
    return status.statuses(database, name)[0]


def refuse_if_queued(database: Database, run: runs.RunRecord) -> None:
    """Workers hold no lock on their run, so the lock alone does not show that it is at rest."""
    if run.state == "queued" and status.statuses(database, run.name)[0].state == "queued":
        raise BusyError(f"Workers are working on the run {run.name!r}. Wait until it has finished.")
