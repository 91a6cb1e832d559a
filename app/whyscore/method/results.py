"""What the chain found for one item, and the scores that follow from it."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from msgspec import Struct, field

from whyscore.method.negations import NegationForm, is_valid
from whyscore.method.replies.beliefs import Belief
from whyscore.method.splitting import LeftOut


class Aggregates(NamedTuple):
    """Five ways to make an explanation's score from the beliefs in its rules."""

    mean_p: float
    min_p: float
    product_p: float
    geomean_p: float
    all_true_low: float  # the least chance that all rules are true, however they are related


def consistency(p_true: float, p_negation_true: float) -> str:
    """The negation is a contrary, so both can be false: neither is scaled by the other."""
    if p_true >= 0.5:
        return "contradictory" if p_negation_true >= 0.5 else "supported"
    return "rejected" if p_negation_true >= 0.5 else "neither"


def incoherence(p_true: float, p_negation_true: float) -> float:
    return max(0.0, p_true + p_negation_true - 1)


def aggregate(beliefs: Sequence[float]) -> Aggregates:
    n, total, weakest = len(beliefs), math.fsum(beliefs), min(beliefs)
    # Through logs, since the product of many small beliefs underflows before their mean does.
    geomean = math.exp(math.fsum(map(math.log, beliefs)) / n) if weakest > 0 else 0.0
    all_true_low = min(weakest, max(0.0, total - (n - 1)))
    return Aggregates(total / n, weakest, math.prod(beliefs), geomean, all_true_low)


def is_hedged(rule: str, hedges: tuple[str, ...]) -> bool:
    return bool(hedges) and _any_word(hedges).search(rule.lower()) is not None


@lru_cache
def _any_word(words: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(re.escape(word.lower()) for word in words)})\b")


Status = Literal["pending", "scored", "failed"]


class Text(Struct, gc=False):
    """An explanation, rule or negation, with the call that wrote it, if a model did."""

    text: str
    call_id: int | None


class RowState(Struct, kw_only=True):
    """Pending while any step waits for a reply, otherwise failed if any step failed."""

    waiting: bool = False
    reason: str | None = None
    detail: str | None = None
    # Whether the failure leaves a rule without a score, as that of a negation does not.
    lacks_score: bool = False

    @property
    def status(self) -> Status:
        if self.waiting:
            return "pending"
        return "failed" if self.reason else "scored"

    def fail(self, reason: str, detail: str | None = None, *, lacks_score: bool = True) -> None:
        """Of several failures, the one that explains a missing score is kept."""
        # Steps run concurrently. Keeping the least reason makes rows independent of their order.
        if self.reason is None or (not lacks_score, reason) < (not self.lacks_score, self.reason):
            self.reason, self.detail, self.lacks_score = reason, detail, lacks_score

    def absorb(self, parts: Iterable["RowState"]) -> None:
        for part in parts:
            self.waiting |= part.waiting
            if part.reason and (not self.reason or (part.lacks_score and not self.lacks_score)):
                self.fail(part.reason, part.detail, lacks_score=part.lacks_score)


class ClaimResult(RowState):
    position: int
    keyword: str | None
    text: str
    rule: Text | None = None
    hedged: bool = False
    names_compound: bool | None = None
    negation: Text | None = None
    negation_form: NegationForm | None = None
    # By the subject of each check, such as "rule".
    beliefs: dict[str, Belief] = field(default_factory=dict)

    def pair(self) -> tuple[float, float] | None:
        """Give belief in the rule and in its negation, once both are known."""
        rule, negation = self.beliefs.get("rule"), self.beliefs.get("negation")
        return (rule.p, negation.p) if rule and negation else None

    def has_valid_negation(self) -> bool:
        contradicts = self.beliefs.get("contradicts")
        return is_valid(self.negation_form, contradicts.p if contradicts else None)


class ItemResult(RowState):
    # Set only when the `predict` step made it.
    prediction: str | None = None
    prediction_belief: Belief | None = None
    explanation: Text | None = None
    claims: list[ClaimResult] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    left_out_share: float | None = None

    def rule_beliefs(self) -> list[float]:
        return [claim.beliefs["rule"].p for claim in self.claims if "rule" in claim.beliefs]

    def aggregates(self) -> Aggregates | None:
        """Give None until every rule has a score, since a minimum over some would mislead."""
        beliefs = self.rule_beliefs()
        return aggregate(beliefs) if beliefs and len(beliefs) == len(self.claims) else None
