"""What `whyscore evidence` reads of a run, and the rows that it keeps."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, delete, text

from whyscore.store import bulk
from whyscore.store.findings import rules_now
from whyscore.store.schema import premises

_CLAIMS = """
SELECT claims.id, items.item_id, claims.text, rules.text
FROM items JOIN claims ON claims.explanation_id = items.id JOIN rules ON rules.claim_id = claims.id
WHERE items.run_id = :run ORDER BY claims.id"""


class Claim(NamedTuple):
    """A claim that has a rule."""

    id: int
    item: str
    text: str
    rule: str


def claims_of(connection: Connection, run_id: int) -> list[Claim]:
    return [Claim(*row) for row in connection.execute(text(_CLAIMS), {"run": run_id})]


def replace_rows(
    connection: Connection, run_id: int, table: Table, rows: Iterable[Mapping[str, Any]]
) -> None:
    if table is premises:
        present = rules_now(connection, run_id)
        bulk.among(connection, "DELETE FROM premises WHERE claim_id IN {}", present)
    else:
        connection.execute(delete(table).filter_by(run_id=run_id))
    names = table.columns.keys()
    cells = [[run_id if name == "run_id" else row.get(name) for name in names] for row in rows]
    bulk.insert(connection, f"{table.name} ({', '.join(names)})", cells)
