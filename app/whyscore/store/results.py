"""From what the chain found to rows. Writing an item twice leaves the same rows."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from whyscore.defaults import LARGE_LEFT_OUT
from whyscore.method.design import Design
from whyscore.method.negations import copies
from whyscore.method.results import ClaimResult, ItemResult, consistency, incoherence
from whyscore.store import bulk
from whyscore.store.runs import lock_row, mark_changed
from whyscore.store.schema import CLAIMS_PER_ITEM
from whyscore.store.units import Finished, Unit, count_reuses

# In the order of their foreign keys.
_COLUMNS = {
    "predictions": "item_id, call_id, model, prediction, score, one_sided",
    "explanations": """item_id, call_id, model, text, n_claims, n_scored,
        mean_p, min_p, product_p, geomean_p, all_true_low, left_out_share""",
    "left_out_parts": "explanation_id, position, kind, text",
    "explanation_counts": """explanation_id, run_id, much_left_out, scores, one_sided, negations,
        invalid_negations""",
    "claims": "id, explanation_id, position, keyword, text, status, reason, detail",
    "rules": "claim_id, call_id, text, hedged, names_compound",
    "negations": "claim_id, call_id, text, form, copies_rule, consistency, incoherence",
    "checks": """claim_id, subject, call_id, p, log_odds, one_sided, token_index, verdicts,
        n_samples, low, high""",
    "theme_members": "claim_id, theme_id, similarity",
    "calibrated_scores": "claim_id, p",
}
Rows = dict[str, list[tuple[Any, ...]]]


def save_results(
    connection: Connection, run_id: int, design: Design, finished: Sequence[Finished]
) -> None:
    lock_row(connection, run_id)  # first, as an import does, so that the two cannot deadlock
    # Another worker may have finished an item meanwhile, or an import may have edited it.
    query = "SELECT id, fingerprint, status FROM items WHERE id IN {} ORDER BY id"
    query += "" if connection.dialect.name == "sqlite" else " FOR NO KEY UPDATE"
    found = bulk.among(connection, query, [each.unit.pk for each in finished])
    waiting = {pk: fingerprint for pk, fingerprint, status in found if status == "pending"}
    current = {
        each.unit.pk: each
        for each in finished
        if waiting.get(each.unit.pk) == each.unit.input.fingerprint()
    }

    rows: Rows = defaultdict(list)
    outcomes: dict[tuple[str, str | None, str | None], list[int]] = defaultdict(list)
    for pk, each in current.items():
        _item_rows(rows, run_id, design, each.unit, each.result)
        outcomes[each.result.status, each.result.reason, each.result.detail].append(pk)

    if rows or any(status != "pending" for status, _, _ in outcomes):
        mark_changed(connection, run_id)
    _keep_findings(connection, rows, current)
    bulk.among(connection, "DELETE FROM explanations WHERE item_id IN {}", current)
    predicted = [row[0] for row in rows["predictions"]]
    bulk.among(connection, "DELETE FROM predictions WHERE item_id IN {}", predicted)
    for table, columns in _COLUMNS.items():
        bulk.insert(connection, f"{table} ({columns})", rows[table])
    for outcome, pks in outcomes.items():
        statement = "UPDATE items SET status = ?, reason = ?, detail = ? WHERE id IN {}"
        bulk.among(connection, statement, pks, *outcome)
    count_reuses(connection, run_id, list(current.values()))


def _keep_findings(connection: Connection, rows: Rows, current: dict[int, Finished]) -> None:
    """An item that is scored again keeps the themes and calibrated scores of unchanged rules."""
    stored = bulk.among(
        connection,
        """SELECT claims.explanation_id, rules.text, checks.p, calibrated_scores.p,
            theme_id, similarity
        FROM claims JOIN rules ON rules.claim_id = claims.id
        LEFT JOIN checks ON checks.claim_id = claims.id AND checks.subject = 'rule'
        LEFT JOIN calibrated_scores ON calibrated_scores.claim_id = claims.id
        LEFT JOIN theme_members ON theme_members.claim_id = claims.id
        WHERE claims.explanation_id IN {}""",
        current,
    )
    by_rule = {(pk, rule): found for pk, rule, *found in stored}
    for pk in {pk for pk, _ in by_rule}:
        for claim in current[pk].result.claims:
            if not (claim.rule and (found := by_rule.get((pk, claim.rule.text)))):
                continue
            claim_id, (p, calibrated, *theme) = pk * CLAIMS_PER_ITEM + claim.position, found
            if theme[0] is not None:
                rows["theme_members"].append((claim_id, *theme))
            if calibrated is not None and (now := claim.beliefs.get("rule")) and now.p == p:
                rows["calibrated_scores"].append((claim_id, calibrated))


def _item_rows(rows: Rows, run_id: int, design: Design, unit: Unit, result: ItemResult) -> None:
    pk = unit.pk
    if belief := result.prediction_belief:
        model: str | None = design.endpoint("predict").model
        rows["predictions"].append(
            (pk, belief.call_id, model, result.prediction, belief.p, int(belief.one_sided))
        )
    if explanation := result.explanation:
        written = explanation.call_id is not None
        model = design.endpoint("explain").model if written else unit.input.explanation_model
        counts = len(result.claims), len(result.rule_beliefs())
        aggregates = result.aggregates() or [None] * 5
        rows["explanations"].append(
            (
                pk,
                explanation.call_id,
                model,
                explanation.text,
                *counts,
                *aggregates,
                result.left_out_share,
            )
        )
        rows["left_out_parts"] += [(pk, n, *part) for n, part in enumerate(result.left_out, 1)]
        rows["explanation_counts"].append((pk, run_id, *_counts(result)))
    for claim in result.claims:
        _claim_rows(rows, pk, claim)


def _counts(result: ItemResult) -> tuple[int, ...]:
    """Give the cells of `explanation_counts` after its two ids."""
    beliefs = (c.beliefs.get(of) for c in result.claims for of in ("rule", "negation"))
    bounds = [belief.one_sided for belief in beliefs if belief]
    valid = [claim.has_valid_negation() for claim in result.claims if claim.pair()]
    much_left_out = (result.left_out_share or 0) >= LARGE_LEFT_OUT
    return int(much_left_out), len(bounds), sum(bounds), len(valid), valid.count(False)


def _claim_rows(rows: Rows, pk: int, claim: ClaimResult) -> None:
    claim_id = pk * CLAIMS_PER_ITEM + claim.position
    outcome = claim.status, claim.reason, claim.detail
    rows["claims"].append((claim_id, pk, claim.position, claim.keyword, claim.text, *outcome))
    if not (rule := claim.rule):
        return
    is_particular = None if claim.names_compound is None else int(claim.names_compound)
    rows["rules"].append((claim_id, rule.call_id, rule.text, int(claim.hedged), is_particular))
    if negation := claim.negation:
        both = claim.pair() if claim.has_valid_negation() else None
        against = (consistency(*both), incoherence(*both)) if both else (None, None)
        form = claim.negation_form
        copied = int(form == "copy" and copies(rule.text, negation.text))
        rows["negations"].append(
            (claim_id, negation.call_id, negation.text, form, copied, *against)
        )
    for subject, b in claim.beliefs.items():
        read = b.p, b.log_odds, int(b.one_sided), b.answer_index, b.verdicts
        rows["checks"].append((claim_id, subject, b.call_id, *read, b.n_samples, b.low, b.high))
