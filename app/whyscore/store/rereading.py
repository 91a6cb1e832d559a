"""What an upgrade works out with today's method. A migration cannot, since that code may change."""

from collections import defaultdict
from contextlib import suppress

from sqlalchemy import Connection, bindparam, select, update

from whyscore.method.calls import Failed
from whyscore.method.generality import names_compound
from whyscore.method.negations import negation_form
from whyscore.method.splitting import Claim, LeftOut, split_explanation
from whyscore.method.splitting.kept import keep
from whyscore.store import bulk
from whyscore.store.schema import CLAIMS_PER_ITEM, explanations, items, negations, rules

_PAGE = 500


def reread(connection: Connection) -> None:
    _mark_rules(connection)
    _doubt_copies(connection)
    _keep_claims(connection)


def _mark_rules(connection: Connection) -> None:
    query = select(rules.c.claim_id, rules.c.text, items.c.formula).filter_by(names_compound=None)
    query = query.join(items, items.c.id == rules.c.claim_id // CLAIMS_PER_ITEM)
    marked = defaultdict(list)
    for claim, rule, formula in connection.execute(query.execution_options(yield_per=1000)):
        marked[names_compound(rule, formula)].append(claim)
    for mark in (0, 1):
        statement = "UPDATE rules SET names_compound = ? WHERE claim_id IN {}"
        bulk.among(connection, statement, marked[bool(mark)], mark)


def _doubt_copies(connection: Connection) -> None:
    query = select(rules.c.claim_id, rules.c.text, negations.c.text).join(negations)
    copies = connection.execute(query.where(negations.c.form == "copy"))
    doubted = [claim for claim, *pair in copies if negation_form(*pair) != "copy"]
    bulk.among(connection, "UPDATE negations SET form = NULL WHERE claim_id IN {}", doubted)


def _keep_claims(connection: Connection) -> None:
    """Pin the claims of each explanation that would now be split otherwise, or need a call."""
    query = select(explanations.c.item_id, explanations.c.text).order_by("item_id").limit(_PAGE)
    after = 0
    while texts := dict(connection.execute(query.where(explanations.c.item_id > after)).all()):
        after, claims, left_out = max(texts), defaultdict(list), defaultdict(list)
        parts = (
            "SELECT explanation_id, {}, text FROM {} WHERE explanation_id IN {{}} ORDER BY position"
        )
        for pk, *claim in bulk.among(connection, parts.format("keyword", "claims"), texts):
            claims[pk].append(Claim(*claim))
        for pk, *part in bulk.among(connection, parts.format("kind", "left_out_parts"), texts):
            left_out[pk].append(LeftOut(*part))
        pinned = [
            {"pk": pk, "kept_split": keep(text, claims[pk], left_out[pk])}
            for pk, text in texts.items()
            if (claims[pk] or left_out[pk]) and not _splits_into(text, claims[pk])
        ]
        if pinned:
            connection.execute(update(items).where(items.c.id == bindparam("pk")), pinned)


def _splits_into(text: str, claims: list[Claim]) -> bool:
    with suppress(Failed):
        return not (split := split_explanation(text)).passages and split.claims == claims
    return False
