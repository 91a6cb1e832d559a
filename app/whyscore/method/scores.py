"""A rule against its negation, and an explanation's claims taken together."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple


class Aggregates(NamedTuple):
    mean_p: float
    min_p: float
    product_p: float
    geomean_p: float
    all_true_low: float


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
