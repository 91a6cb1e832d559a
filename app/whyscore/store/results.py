"""From what the chain found to rows. Writing an item twice leaves the same rows."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection

from whyscore.method.design import Design
from whyscore.method.results import ClaimResult, ItemResult
from whyscore.method.scores import consistency, copies, incoherence
from whyscore.store import bulk, spending
from whyscore.store.items import Stored
from whyscore.store.schema import CLAIMS_PER_ITEM

# In the order of their foreign keys.
_COLUMNS = {
    "predictions": "item_id, call_id, model, prediction, score, one_sided",
    "explanations": """item_id, call_id, model, text, n_claims, n_scored,
        mean_p, min_p, product_p, geomean_p, all_true_low""",
    "claims": "id, explanation_id, position, keyword, text, status, reason, detail",
    "rules": "claim_id, call_id, text, hedged",
    "negations": "claim_id, call_id, text, copies_rule, consistency, incoherence",
    "checks": """claim_id, subject, call_id, p, log_odds, one_sided, token_index, verdicts,
        n_samples, low, high""",
}
Rows = dict[str, list[tuple[Any, ...]]]


class Finished(Struct, gc=False):
    stored: Stored
    result: ItemResult
    # Model and id of the calls that it used and another run paid for.
    reused: list[tuple[str, int]]


def save_results(
    connection: Connection, run_id: int, design: Design, finished: Sequence[Finished]
) -> None:
    # Another worker may have finished an item meanwhile, or an import may have edited it.
    query = "SELECT id, fingerprint, status FROM items WHERE id IN {} ORDER BY id"
    query += "" if connection.dialect.name == "sqlite" else " FOR NO KEY UPDATE"
    found = bulk.among(connection, query, [each.stored.pk for each in finished])
    waiting = {pk: fingerprint for pk, fingerprint, status in found if status == "pending"}
    current = {
        each.stored.pk: each
        for each in finished
        if waiting.get(each.stored.pk) == each.stored.item.fingerprint()
    }

    rows: Rows = defaultdict(list)
    outcomes: dict[tuple[str, str | None, str | None], list[int]] = defaultdict(list)
    reused: dict[str, list[int]] = defaultdict(list)
    for pk, each in current.items():
        _item_rows(rows, design, each.stored, each.result)
        outcomes[each.result.status, each.result.reason, each.result.detail].append(pk)
        for model, call_id in each.reused:
            reused[model].append(call_id)

    bulk.among(connection, "DELETE FROM explanations WHERE item_id IN {}", current)
    predicted = [row[0] for row in rows["predictions"]]
    bulk.among(connection, "DELETE FROM predictions WHERE item_id IN {}", predicted)
    for table, columns in _COLUMNS.items():
        bulk.insert(connection, f"{table} ({columns})", rows[table])
    for outcome, pks in outcomes.items():
        statement = "UPDATE items SET status = ?, reason = ?, detail = ? WHERE id IN {}"
        bulk.among(connection, statement, pks, *outcome)
    spending.count_reuses(connection, run_id, reused)


def _item_rows(rows: Rows, design: Design, stored: Stored, result: ItemResult) -> None:
    pk = stored.pk
    if belief := result.prediction_belief:
        model: str | None = design.endpoint("predict").model
        rows["predictions"].append(
            (pk, belief.call_id, model, result.prediction, belief.p, int(belief.one_sided))
        )
    if explanation := result.explanation:
        written = explanation.call_id is not None
        model = design.endpoint("explain").model if written else stored.item.explanation_model
        counts = len(result.claims), len(result.rule_beliefs())
        aggregates = result.aggregates() or [None] * 5
        rows["explanations"].append(
            (pk, explanation.call_id, model, explanation.text, *counts, *aggregates)
        )
    for claim in result.claims:
        _claim_rows(rows, pk, claim)


def _claim_rows(rows: Rows, pk: int, claim: ClaimResult) -> None:
    claim_id = pk * CLAIMS_PER_ITEM + claim.position
    outcome = claim.status, claim.reason, claim.detail
    rows["claims"].append((claim_id, pk, claim.position, claim.keyword, claim.text, *outcome))
    if not (rule := claim.rule):
        return
    rows["rules"].append((claim_id, rule.call_id, rule.text, int(claim.hedged)))
    if negation := claim.negation:
        both = [claim.beliefs[s].p for s in ("rule", "negation") if s in claim.beliefs]
        against = (consistency(*both), incoherence(*both)) if len(both) == 2 else (None, None)
        copied = int(copies(rule.text, negation.text))
        rows["negations"].append((claim_id, negation.call_id, negation.text, copied, *against))
    for subject, b in claim.beliefs.items():
        read = b.p, b.log_odds, int(b.one_sided), b.answer_index, b.verdicts
        rows["checks"].append((claim_id, subject, b.call_id, *read, b.n_samples, b.low, b.high))
