"""What placebos and paraphrases say of a judge. A row is a rule, and its explanation the unit."""

import math
from typing import Literal

import numpy as np
import pandas as pd

from whyscore.analysis.layout import Result
from whyscore.analysis.stats import intervals

Verdict = Literal[
    "too_few",
    "tells_apart",
    "prefers_placebos",
    "believes_everything",
    "rejects_both",
    "reads_outcome",
    "no_difference",
    "unclear",
]

FEWEST_EXPLANATIONS = 10  # for a verdict
FEWEST_PARAPHRASES = 20  # for a 95th percentile
NOISE_SHARE = 0.95
_SMALL = 0.1  # a difference in belief that is too small to call the two apart
_ALIKE = 0.15
_NEARLY_ALL = 0.9


def _by_explanation(values: pd.Series, rules: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    groups = values.astype(float).groupby(rules.pk)
    return groups.sum(), groups.count()


def _mean(values: pd.Series, rules: pd.DataFrame) -> Result:
    return intervals.mean(*_by_explanation(values, rules), is_share=values.dtype == bool)


def as_difference(figure: Result) -> Result:
    return {"n": figure["n"], "difference": figure["value"]} | {
        end: figure[end] for end in ("low", "high")
    }


def against_placebos(rules: pd.DataFrame, by_condition: pd.DataFrame | None = None) -> Result:
    """`p_placebo` is the mean over a rule's placebos. `p_negation` is of a valid negation.

    `by_condition` has the belief in each placebo, in a column for each placebo condition.
    """
    gaps = rules.p_true - rules.p_placebo
    found = as_difference(intervals.mean_difference(*_by_explanation(gaps, rules)))
    if by_condition is not None and found["low"] is not None:
        more, centre = _margin_of_conditions(rules, by_condition), found["difference"]
        found["low"] = max(centre - math.hypot(centre - found["low"], more), -1)
        found["high"] = min(centre + math.hypot(found["high"] - centre, more), 1)
    found |= {
        "explanations": int(rules.pk.nunique()),
        "rule": _mean(rules.p_true, rules),
        "placebo": _mean(rules.p_placebo, rules),
        "rules_believed": _mean(rules.p_true >= 0.5, rules),
        "placebos_believed": _mean(rules.p_placebo >= 0.5, rules),
        "distance": _mean(gaps.abs(), rules),
    }
    return found | {"verdict": _verdict(found, rules.p_negation.dropna())}


def _margin_of_conditions(rules: pd.DataFrame, beliefs: pd.DataFrame) -> float:
    """Rules with one outcome share a few placebos, whose quirks no number of rules averages out."""
    gaps = beliefs.loc[rules.index].dropna(axis=1, how="all").rsub(rules.p_true, axis=0)
    if (conditions := gaps.shape[1]) < 2:
        return 0.0
    errors = (gaps - gaps.stack().mean()) / gaps.count().sum()
    shared = (errors.sum() ** 2).sum() * conditions / (conditions - 1) - (errors**2).sum().sum()
    return intervals.student(conditions - 1) * math.sqrt(max(shared, 0))


def _verdict(found: Result, negations: pd.Series) -> Verdict:
    if found["explanations"] < FEWEST_EXPLANATIONS:
        return "too_few"
    difference, low, high = found["difference"], found["low"], found["high"]
    if low > 0 and difference >= _SMALL:
        return "tells_apart"
    if high < 0 and difference <= -_SMALL:
        return "prefers_placebos"
    rules, placebos = (found[name]["value"] for name in ("rules_believed", "placebos_believed"))
    # Where all outcomes are alike, only the negations show that the judge reads them at all.
    rejects_negations = (negations < 0.5).sum() > len(negations) / 2
    if min(rules, placebos) >= _NEARLY_ALL and not rejects_negations:
        return "believes_everything"
    if abs(difference) >= _SMALL:
        return "unclear"
    if placebos <= 1 - _NEARLY_ALL:
        return "rejects_both"
    if found["distance"]["value"] <= _ALIKE:
        return "reads_outcome"
    return "no_difference" if max(-low, high) <= _ALIKE else "unclear"


def against_paraphrases(rules: pd.DataFrame) -> Result:
    """The shift in mean belief, and as `noise` how far 95% of paraphrases move one rule's."""
    shifts = rules.p_paraphrase - rules.p_true
    return as_difference(intervals.mean_difference(*_by_explanation(shifts, rules))) | {
        "explanations": int(rules.pk.nunique()),
        "noise": _percentile(shifts.abs(), rules),
    }


def _percentile(values: pd.Series, rules: pd.DataFrame) -> Result:
    """Woodruff's interval: that of the share below the percentile, read off the sorted values."""
    explanations = rules.pk.nunique()
    if len(values) < FEWEST_PARAPHRASES or explanations < FEWEST_EXPLANATIONS:
        return intervals.figure(None, None, len(values))

    def at(share: float) -> float:
        return float(np.quantile(values, share, method="inverted_cdf"))

    below = _mean(values.rank(method="first") <= NOISE_SHARE * len(values), rules)
    # A small sample may hold nothing above the true percentile, so its largest value is no limit.
    is_bounded = intervals.unseen_share(explanations) <= 1 - NOISE_SHARE
    span = at(below["low"]), at(max(below["high"], NOISE_SHARE)) if is_bounded else 1.0
    return intervals.figure(at(NOISE_SHARE), span, len(values))
