"""The stored evidence as typed values: its principles, and how many claims it reaches."""

from collections import defaultdict
from typing import TypeVar

import pandas as pd
from msgspec import Struct, convert
from sqlalchemy import Table, select, text

from whyscore.stats import intervals
from whyscore.stats.figures import Figure
from whyscore.store import schema
from whyscore.studies.base.frames import Frames, records
from whyscore.studies.evidence.comparisons import Comparison
from whyscore.studies.evidence.effects import Effect
from whyscore.studies.evidence.entries import Direction
from whyscore.studies.evidence.kept import Counterexamples, Kept
from whyscore.studies.evidence.mapping import NOT_SAMPLED
from whyscore.studies.evidence.translating import CIRCULAR, VAGUE
from whyscore.studies.evidence.verdicts import TestedRule, Verdict

_Row = TypeVar("_Row")
_LISTED = 10
_PREMISES = """
SELECT claim_id, claims.text AS claim, principle, premise, working
FROM items JOIN claims ON claims.explanation_id = items.id JOIN premises ON claim_id = claims.id
WHERE items.run_id = :run"""


class Principle(Struct, kw_only=True):
    """Rules that favour nearly the same items. The commonest gives it a condition and a verdict."""

    number: int
    condition: str
    title: str
    direction: Direction | None  # with the condition
    rules: int
    claims: int
    belief: Figure
    one_sided: int
    false_premises: int
    verdict: Verdict | None
    reason: str | None
    within: str | None
    adjusted: float | None
    low: float | None
    high: float | None
    risk_ratio: float | None
    placebo_high: float | None
    counterexamples: Counterexamples | None
    typical_rule: str


class Coverage(Struct):
    """Counts of claims, or of the rules of a list. Those outside a sample are in none of them."""

    claims: int
    mapped: int
    tested: int
    share: Figure
    untestable: Figure  # too vague, or circular
    reasons: dict[str, int]
    not_sampled: int


class FalsePremise(Struct):
    item_id: str
    name: str
    position: int
    claim: str
    rule: str
    working: str | None


class Premises(Struct):
    """How many claims are true of their item. The share is of those that could be settled."""

    true: int
    false: int
    unclear: int
    unchecked: int
    false_share: Figure
    examples: list[FalsePremise]


def rows_of(frames: Frames, table: Table, kind: type[_Row]) -> list[tuple[str, _Row]]:
    """Give each row after its condition."""
    query = select(table).filter_by(run_id=frames.run.id).order_by(*table.primary_key)
    rows = frames.connection.execute(query).mappings()
    return [(row["condition"], convert({str(n): row[n] for n in row}, kind)) for row in rows]


def effects_of(frames: Frames) -> dict[str, Effect]:
    effects = dict(rows_of(frames, schema.condition_effects, Effect))
    order = ["none", "ratio", "system", "formula"]
    compared = rows_of(frames, schema.comparisons, Comparison)
    for condition, each in sorted(
        compared, key=lambda row: [*order, row[1].within].index(row[1].within)
    ):
        effects[condition].comparisons.append(each)
    return effects


def claims_with_evidence(frames: Frames) -> pd.DataFrame:
    found = pd.read_sql(text(_PREMISES), frames.connection, params={"run": frames.run.id})
    found = found.astype({"claim_id": frames.claims.claim_id.dtype})
    return frames.claims.drop(columns="claim", errors="ignore").merge(found, on="claim_id")


def principles_of(
    rules: list[TestedRule], effects: dict[str, Effect], claims: pd.DataFrame, kept: Kept
) -> list[Principle]:
    members, found = defaultdict(list), []
    for rule in rules:
        members[rule.principle].append(rule)
    cited = dict(list(claims.groupby("principle")))
    for number, (first, *others) in members.items():
        if not (number and first.condition):
            continue
        effect, own = effects[first.condition], cited.get(number, claims[:0])
        beliefs = own.p_true.groupby(own.pk)
        principle = Principle(
            number=number,
            condition=first.condition,
            title=first.words or first.condition,
            direction=first.direction and ("easier" if first.helps else "harder"),
            rules=1 + len(others),
            claims=len(own),
            belief=intervals.mean(beliefs.sum(), beliefs.count(), wary=True),
            one_sided=int(own.one_sided.sum()),
            false_premises=int((own.premise == "false").sum()),
            verdict=first.verdict,
            reason=first.reason or first.detail,
            within=effect.within,
            adjusted=effect.adjusted,
            low=effect.low,
            high=effect.high,
            risk_ratio=effect.deciding.risk_ratio if effect.deciding else None,
            placebo_high=effect.placebo_high,
            counterexamples=kept.counterexamples.get(number)
            if first.verdict == "borne_out"
            else None,
            typical_rule=first.rule,
        )
        found.append(principle)
    return sorted(found, key=lambda each: (-each.claims, -each.rules))


def coverage_of(rules: list[TestedRule]) -> Coverage:
    """A rule is drawn with all of its claims, so it is the unit of the intervals."""
    rules = [rule for rule in rules if rule.claims] or rules  # A user's own are no reasons.
    asked = [rule for rule in rules if rule.reason != NOT_SAMPLED]
    sizes = pd.Series([rule.claims or 1 for rule in asked], dtype=int)
    reasons = pd.Series([rule.reason for rule in asked], dtype=object)
    tested, untestable = sizes * reasons.isna(), sizes * reasons.isin([VAGUE, CIRCULAR])
    return Coverage(
        claims=int(sizes.sum()),
        mapped=sum(rule.claims or 1 for rule in asked if rule.condition),
        tested=int(tested.sum()),
        share=intervals.mean(tested, sizes, is_share=True),
        untestable=intervals.mean(untestable, sizes, is_share=True),
        reasons={
            r: int(n) for r, n in sizes.groupby(reasons).sum().sort_values(ascending=False).items()
        },
        not_sampled=sum(rule.claims or 1 for rule in rules) - int(sizes.sum()),
    )


def premises_of(claims: pd.DataFrame) -> Premises:
    settled = claims[claims.premise.isin(["true", "false"])]
    by_item = (is_false := settled.premise == "false").groupby(settled.pk)
    false = settled[is_false].head(_LISTED)
    return Premises(
        true=len(settled) - int(is_false.sum()),
        false=int(is_false.sum()),
        unclear=int((claims.premise == "unclear").sum()),
        unchecked=int(claims.premise.isna().sum()),
        false_share=intervals.mean(by_item.sum(), by_item.size(), is_share=True),
        examples=records(false.assign(name=false.formula.fillna(false.item_id)), FalsePremise),
    )
