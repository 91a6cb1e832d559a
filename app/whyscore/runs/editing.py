"""Renaming and deleting a run. Its calls stay in the cache."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from msgspec import json
from sqlalchemy import Connection, delete, update

from whyscore.errors import UsageError
from whyscore.phrases import say
from whyscore.runs.tasks import refuse_if_queued
from whyscore.settings.fields import load_settings
from whyscore.store import batches, runs
from whyscore.store.database import Database
from whyscore.store.journal import Journal
from whyscore.store.opposites import opposite_model
from whyscore.store.runs import DELETED, RunOptions, RunRecord
from whyscore.store.schema import costs, items, metadata
from whyscore.store.schema import runs as runs_table
from whyscore.store.search_index import SearchIndex
from whyscore.store.spec import RunSpec


def rename_run(database: Database, old: str, new: str) -> None:
    load_settings(run=new)  # It refuses what cannot be a run's name.
    with _at_rest(database, old, new) as (connection, run, _):
        if runs.find_run(connection, new):
            raise UsageError(f"There is a run named {new!r} already.", code="name_taken")
        _rename(connection, run, new)


def delete_run(database: Database, name: str) -> None:
    """Delete a run with its calibrations. An empty row stays, as the payer of its calls."""
    journals = []
    with _at_rest(database, name) as (connection, run, accounts):
        if controls := runs.controls_of(connection, run):
            raise UsageError(f"{controls[0].name!r} is a control of {name!r}. Delete that first.")
        for each in (run, *accounts):
            if batches.open_batches(connection, each.id):
                raise UsageError(
                    say(
                        "The run {name!r} has batches that are paid for and not collected. Resume "
                        "it first, or give them up with {--give-up-batch}.",
                        name=each.name,
                    )
                )
            journals.append(Journal(database, each))
            journals[-1].recover(connection)
            _empty(connection, each)
    for journal in journals:
        journal.close()
    if index := SearchIndex(database).path:  # It holds the run's words, and can be built again.
        with suppress(OSError):
            index.unlink()


@contextmanager
def _at_rest(
    database: Database, name: str, *also: str
) -> Iterator[tuple[Connection, RunRecord, list[RunRecord]]]:
    """Give a transaction, the run and its accounts, while nobody else can work on them."""
    with database.read() as connection:
        run = runs.get_run(connection, name)
        accounts = runs.children_of(connection, run.id)
    with ExitStack() as stack:
        for locked in {name, *also, *(each.name for each in accounts)}:
            stack.enter_context(database.lock(locked))
        for each in (run, *accounts):
            refuse_if_queued(database, each)
        connection = stack.enter_context(database.write())
        yield connection, runs.get_run(connection, name), accounts


def _rename(connection: Connection, run: RunRecord, name: str) -> None:
    for control in runs.controls_of(connection, run):
        control.spec.control_of = name
        runs.save_spec(connection, control.id, control.spec)
        reversed_items = update(items).filter_by(run_id=control.id)
        connection.execute(reversed_items.values(prediction_model=opposite_model(name)))
    for other in runs.all_runs(connection):
        if (words := other.spec.sampling.arguments)[:2] == ["--like", run.name]:
            words[1] = name
            runs.save_spec(connection, other.id, other.spec)
    runs.update_run(connection, run.id, name=name)


def _empty(connection: Connection, run: RunRecord) -> None:
    for table in reversed(metadata.sorted_tables):
        parents = {key.column.table for key in table.foreign_keys if key.ondelete == "CASCADE"}
        if runs_table in parents and table is not costs:
            connection.execute(delete(table).filter_by(run_id=run.id))
    runs.save_spec(connection, run.id, RunSpec(run.design))
    cleared = {"options": json.encode(RunOptions()).decode(), "state": None, "stop_message": None}
    cleared |= {"stop_phrase": None}
    # No user's run has a slash in its name.
    runs.update_run(connection, run.id, name=f"deleted/{run.id}", task=DELETED, **cleared)
