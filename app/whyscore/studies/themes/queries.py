"""What themes read of a run, and what they keep."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, delete, select

from whyscore.store import bulk
from whyscore.store.findings import rules_now
from whyscore.store.schema import claims, items, themes

CODEBOOK = "codebook"  # the kind of its finding


def load_embeddings(connection: Connection, keys: Iterable[bytes]) -> dict[bytes, bytes]:
    return dict(bulk.among(connection, "SELECT key, vector FROM embeddings WHERE key IN {}", keys))


def save_embeddings(connection: Connection, vectors: Sequence[tuple[bytes, bytes]]) -> None:
    bulk.insert(connection, "embeddings (key, vector)", vectors, "ON CONFLICT DO NOTHING")


def save_themes(
    connection: Connection,
    run_id: int,
    names: Sequence[str],
    members: Iterable[tuple[int, str, int, float]],
) -> None:
    """Replace the run's themes. A member is a claim's id, rule, theme's number and similarity."""
    present = rules_now(connection, run_id)
    connection.execute(delete(themes).filter_by(run_id=run_id))
    numbered = [(run_id, number, name) for number, name in enumerate(names, 1)]
    bulk.insert(connection, "themes (run_id, number, name)", numbered)
    query = select(themes.c.id).filter_by(run_id=run_id).order_by(themes.c.number)
    ids = connection.scalars(query).all()
    rows = [
        (claim, ids[number - 1], near)
        for claim, rule, number, near in members
        if present.get(claim) == rule
    ]
    bulk.insert(connection, "theme_members (claim_id, theme_id, similarity)", rows)


def load_keywords(connection: Connection, run_id: int) -> list[tuple[int, int, str]]:
    """Give the id, the explanation's id and the keyword of each claim that has one."""
    query = select(claims.c.id, claims.c.explanation_id, claims.c.keyword).join(
        items, items.c.id == claims.c.explanation_id
    )
    query = query.where(items.c.run_id == run_id, claims.c.keyword.is_not(None))
    return [(a, b, word) for a, b, word in connection.execute(query.order_by(claims.c.id))]
