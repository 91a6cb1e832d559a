"""What an intervention reads of a run."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from msgspec import Raw
from sqlalchemy import Connection, select

from whyscore.store import findings
from whyscore.store.runs import RunRecord
from whyscore.store.schema import items, predictions, tested_rules


class Citations(NamedTuple):
    """By condition: its words, with the most cited first, and its claims."""

    words: dict[str, str]
    claims: Counter[str]
    # All claims whose rule was given a condition, or was found to have none.
    total: int


def citations(connection: Connection, run_id: int) -> Citations:
    found = findings.finding_of(connection, run_id, findings.EVIDENCE, Raw)
    query = select(tested_rules).filter_by(run_id=run_id).order_by(tested_rules.c.position)
    rows = connection.execute(query).all() if found and found.is_current else []
    claims, words = Counter[str](), dict[str, str]()
    for row in rows:
        if row.condition:
            claims[row.condition] += row.claims
            words.setdefault(row.condition, row.words or row.condition)
    total = sum(row.claims for row in rows if row.mapped_by)
    return Citations({sql: words[sql] for sql, _ in claims.most_common()}, claims, total)


def prompt_cells(connection: Connection, run: RunRecord, ids: Collection[str]) -> dict[str, str]:
    query = select(items.c.item_id, items.c.prompt_cells).filter_by(run_id=run.id)
    rows = connection.execute(query.where(items.c.prompt_cells.is_not(None)))
    return {item: cells for item, cells in sorted(map(tuple, rows)) if item in ids}


def has_predicted(connection: Connection, run_id: int) -> bool:
    """Tell whether the run's own model made any of its predictions."""
    joined = select(predictions.c.item_id).join(items).where(items.c.run_id == run_id)
    return connection.scalar(joined.limit(1)) is not None
