"""What `whyscore evidence` reads of a run, and what it keeps."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, insert, select, text

from whyscore.store import bulk
from whyscore.store.findings import rules_now
from whyscore.store.schema import condition_effects, premises, reference_items

# Kinds of finding: the user's map and conditions, and the reference's file names.
RULE_MAP, CONDITIONS, REFERENCE = "rule_map", "conditions", "reference"

_ITEMS = """
SELECT items.id, items.item_id, items.fingerprint, formula, description, label, extra,
    COALESCE(items.prediction_score, predictions.score)
FROM items LEFT JOIN predictions ON predictions.item_id = items.id
WHERE items.run_id = :run ORDER BY items.item_id"""
_RULES = """
SELECT items.id, claims.id, rules.text
FROM items JOIN claims ON claims.explanation_id = items.id JOIN rules ON rules.claim_id = claims.id
WHERE items.run_id = :run ORDER BY claims.id"""


class Facts(NamedTuple):
    """What conditions are computed from and tested against, of an item or a reference's row."""

    pk: int
    item_id: str
    fingerprint: str
    formula: str | None
    description: str | None
    label: str | None
    extra: str | None
    score: float | None


def facts_of(connection: Connection, run_id: int) -> Iterator[Facts]:
    query = text(_ITEMS).execution_options(yield_per=1000)
    return (Facts(*row) for row in connection.execute(query, {"run": run_id}))


def load_reference(connection: Connection, run_id: int) -> list[Facts]:
    query = select(reference_items).filter_by(run_id=run_id).order_by(reference_items.c.position)
    return [Facts(0, name, "", *cells) for _, _, name, *cells in connection.execute(query)]


def save_reference(connection: Connection, run_id: int, rows: Sequence[Facts]) -> None:
    connection.execute(delete(reference_items).filter_by(run_id=run_id))
    target = f"reference_items ({', '.join(reference_items.columns.keys())})"
    bulk.insert(
        connection, target, [(run_id, n, row.item_id, *row[3:]) for n, row in enumerate(rows)]
    )


def rules_of(connection: Connection, run_id: int) -> list[tuple[int, int, str]]:
    """The item's id, the claim's id and the text of each rule."""
    found = connection.execute(text(_RULES), {"run": run_id})
    return [(pk, claim, rule) for pk, claim, rule in found]


def save(
    connection: Connection,
    run_id: int,
    claims: Sequence[Sequence[Any]],
    effects: Sequence[Mapping[str, Any]],
) -> None:
    """Replaces the run's evidence. A claim is a row of `premises`."""
    present = rules_now(connection, run_id)
    bulk.among(connection, "DELETE FROM premises WHERE claim_id IN {}", present)
    target = f"premises ({', '.join(premises.columns.keys())})"
    bulk.insert(connection, target, claims)
    connection.execute(delete(condition_effects).filter_by(run_id=run_id))
    for effect in effects:
        row = {name: effect.get(name) for name in condition_effects.columns.keys()}  # noqa: SIM118
        connection.execute(insert(condition_effects).values(row | {"run_id": run_id}))
