"""Starting any task but scoring, through the same plan and runner as scoring."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from msgspec import json

from whyscore.api.importing import Import
from whyscore.api.planning import Plan, find_run, name_from
from whyscore.engine.estimate import Estimate
from whyscore.errors import BusyError
from whyscore.inputs.staging import StagingTable
from whyscore.log import log
from whyscore.method.design import Design
from whyscore.settings import designs
from whyscore.settings.fields import Settings
from whyscore.store import runs, status
from whyscore.store.database import Database
from whyscore.tasks.unit_task import Input, UnitTask


class Account(NamedTuple):
    """A row of `runs` for one task alone, which gives it a lock, ceiling and costs of its own."""

    name: str
    design: Design
    # The file that its units come from.
    file: Path
    # The run in whose status it is shown.
    parent_id: int | None
    # An earlier account whose ceiling and prices a new one starts with.
    after: runs.RunRecord | None


# What to tell a user whose task is queued.
WHEN_QUEUED = "When `whyscore status` shows the work done, the same command prints the result."


def run_task(
    task: UnitTask[Input],
    inputs: Mapping[str, Input],
    settings: Settings,
    account: Account | None = None,
) -> Estimate | status.RunStatus:
    """Make `inputs` the task's units, each under its key, and work on those that are pending.

    They belong to the run that `settings` names, or the only one, unless an account is given.
    Gives the estimate for --dry-run, and otherwise the status. Raises if the work stops early.
    """
    database = Database(settings.db)
    designs.refuse_conflicts(settings, database)
    if database.exists() or not account:
        database.open()
    if account:
        name = account.name
    else:
        with database.read() as connection:
            name = runs.get_run(connection, settings.run).name
    with ExitStack() as stack:
        if not settings.dry_run:
            stack.enter_context(database.lock(name))
        run = find_run(database, name, must=False)
        if run and run.state == "queued" and run.options.tasks != [task.name]:
            _refuse_if_queued(status.statuses(database, name)[0])
        design = account.design if account else designs.design_of(database, settings, run, None)
        options = designs.options_for(settings, design, run or (account and account.after), None)
        options.tasks = [task.name]
        designs.check_batches(database, settings, design, run)
        imports = Import(database, settings, stack.enter_context(closing(StagingTable())))
        planned = Plan(database, settings, name, design, options, run, None, imports)
        planned.wanted = {key: json.encode(given).decode() for key, given in inputs.items()}
        if account:
            options.note_inputs([account.file])
            options.file = name_from(account.file) + account.file.suffix
            planned.columns = {"task": task.name, "parent_id": account.parent_id}
        if settings.dry_run:
            return planned.estimate
        if work := planned.begin():
            work.wait()
            if work.interrupted or work.error:
                done = f"{work.progress.scored:,} of {work.progress.items:,} {task.nouns}"
                log.info("unfinished", message=f"Done so far: {done}. Run it again to go on.")
            work.raise_if_cut_short()
    return status.statuses(database, name)[0]


def _refuse_if_queued(now: status.RunStatus) -> None:
    """Starting one task would drop the workers' jobs for the others."""
    if now.state == "queued":
        raise BusyError(f"Workers are working on the run {now.run!r}. Wait until it has finished.")
