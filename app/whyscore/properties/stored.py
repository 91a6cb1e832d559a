"""The compounds that a database holds: a run's items, and the reference that it keeps."""

from collections.abc import Sequence

from msgspec import Struct
from sqlalchemy import Connection, delete, text

from whyscore.properties.own_columns import Compound
from whyscore.store import bulk, findings
from whyscore.store.runs import RunRecord
from whyscore.store.schema import reference_items

# Kinds of finding: the user's file of conditions, and how the reference was given.
CONDITIONS, _REFERENCE = "conditions", "reference"
_ITEMS = """
SELECT items.item_id, formula, description, structure, extra, label,
    COALESCE(items.prediction, predictions.prediction),
    COALESCE(items.prediction_score, predictions.score)
FROM items LEFT JOIN predictions ON predictions.item_id = items.id
WHERE items.run_id = :run ORDER BY items.item_id"""
_COLUMNS = "item_id, formula, description, structure, extra, label, prediction, score"


class Reference(Struct):
    """The names of a reference's files, and what its items are grouped by."""

    files: list[str] = []
    within: list[str] = []
    cluster_by: str | None = None


def items_of(connection: Connection, run: RunRecord) -> list[Compound]:
    found = [Compound(*row) for row in connection.execute(text(_ITEMS), {"run": run.id})]
    # A control's predictions were turned around, so its scores mean nothing.
    return [each._replace(score=None) for each in found] if run.spec.control_of else found


def load_reference(connection: Connection, run_id: int) -> tuple[Reference, list[Compound]]:
    """A run that was exported has the names of the files, and no rows."""
    query = text(f"SELECT {_COLUMNS} FROM reference_items WHERE run_id = :run ORDER BY position")
    rows = [Compound(*row) for row in connection.execute(query, {"run": run_id})]
    found = findings.load_finding(connection, run_id, _REFERENCE, Reference) or Reference()
    return found, rows


def save_reference(
    connection: Connection, run_id: int, reference: Reference, rows: Sequence[Compound] | None
) -> None:
    """With `rows` None, those that are stored stay."""
    findings.save_finding(connection, run_id, _REFERENCE, reference)
    if rows is not None:
        connection.execute(delete(reference_items).filter_by(run_id=run_id))
        numbered = [(run_id, n, *row) for n, row in enumerate(rows)]
        bulk.insert(connection, f"reference_items (run_id, position, {_COLUMNS})", numbered)
