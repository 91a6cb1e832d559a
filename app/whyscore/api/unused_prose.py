"""Finding a run's columns that hold prose, while a model is paid to write its explanations."""

from itertools import islice

from whyscore.inputs.prose import prose_columns
from whyscore.inputs.staging import StagingTable
from whyscore.store import items
from whyscore.store.database import Database
from whyscore.store.runs import RunRecord

_MOST_NAMED = 5


def unused_prose_columns(
    database: Database, stage: StagingTable, run: RunRecord | None
) -> list[str]:
    """The columns to warn of, in the run as it will be once the staged items are imported."""
    found = [name for n in range(len(stage.sources)) for name in prose_columns(stage.items(n))]
    stored = run.options.prose_columns if run else []
    if stored and not stage.sources:
        return stored
    if run and (stored or not stage.sources):
        with database.read() as connection:
            if not stored:  # A database of format 0001 has not noted them.
                pending = islice(items.items_with(connection, run.id, "pending"), 200)
                found += prose_columns(each.item for each in pending)
            else:
                staged = {source.key: source for source in stage.sources}
                for n, old in items.sources_of(connection, run.id).items():
                    if not (new := staged.get(old.key)):
                        found += prose_columns(items.items_from(connection, n))
                    elif not new.complete:
                        rows = items.items_from(connection, n)
                        found += prose_columns(row for row in rows if not stage.has(row.id))
    return [name[:100] for name in list(dict.fromkeys(found))[:_MOST_NAMED]]
