"""A seeded sample of a run's rules, for raters to label."""

import random

from sqlalchemy import BigInteger, Connection, cast, func, select

from whyscore.method.labels import same_rule
from whyscore.store import id_lists
from whyscore.store.schema import CLAIMS_PER_ITEM, checks, claims, items, rules

# Squaring and multiplying, modulo this prime, shuffles ids. The products fit in 64 bits.
_PRIME = 2_147_483_579


def sampled_rules(
    connection: Connection, run_id: int, size: int, seed: int
) -> list[tuple[int, str]]:
    """Give distinct scored rules, with their claims' ids. A larger sample starts with a smaller."""
    chance = random.Random(seed)
    factor, shift = (chance.randrange(1, _PRIME) for _ in range(2))
    x = (cast(claims.c.id, BigInteger) + shift) % _PRIME
    in_run = items.c.run_id == run_id
    first, last = (
        select(end(items.c.id)).where(in_run).scalar_subquery() for end in (func.min, func.max)
    )
    # A range is read much faster than a join. Another run's claims within it are dropped below.
    shuffled = select(claims.c.id).where(claims.c.explanation_id.between(first, last))
    shuffled = shuffled.order_by(x * x % _PRIME * factor % _PRIME, claims.c.id)
    scored = select(rules.c.claim_id, rules.c.text).join(checks).where(checks.c.subject == "rule")
    scored = scored.join(items, items.c.id == rules.c.claim_id // CLAIMS_PER_ITEM)
    scored = scored.where(items.c.run_id + 0 == run_id)  # Adding zero keeps SQLite off that index.
    drawn = 2 * size
    while True:  # Some claims have no score, and some share a rule.
        ids = connection.scalars(shuffled.limit(drawn)).all()
        chosen = scored.where(id_lists.among(connection, rules.c.claim_id, ids))
        texts = dict(id_lists.rows(connection, chosen))
        found: dict[str, tuple[int, str]] = {}
        for claim_id in filter(texts.__contains__, ids):
            found.setdefault(same_rule(texts[claim_id]), (claim_id, texts[claim_id]))
        if len(found) >= size or len(ids) < drawn:
            return list(found.values())[:size]
        drawn *= 8


def rule_of(connection: Connection, run_id: int, claim_id: int) -> str | None:
    query = select(rules.c.text).join(claims).join(items, items.c.id == claims.c.explanation_id)
    found: str | None = connection.scalar(
        query.where(items.c.run_id == run_id, claims.c.id == claim_id)
    )
    return found
