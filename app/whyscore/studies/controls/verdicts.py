"""What placebos and paraphrases say of a judge. A row is a rule, and its explanation the unit."""

import math
from typing import Literal

import numpy as np
import pandas as pd
from msgspec.structs import asdict

from whyscore.stats import bounds, intervals
from whyscore.stats.figures import Difference, Figure
from whyscore.studies.base.layout import interval, leeway_sentence, marked
from whyscore.studies.base.result import Brief
from whyscore.wording import count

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
_VERDICTS = {
    "tells_apart": "This judge tells rules from placebos",
    "prefers_placebos": "This judge believes placebos more than rules, so its belief is no "
    "measure of a rule",
    "believes_everything": "This judge believes nearly everything, placebos included, so its "
    "belief says nothing about a rule",
    "rejects_both": "This judge rejects placebos and nearly all of these rules too, so this run "
    "cannot show whether it tells them apart",
    "reads_outcome": "This judge reads only the outcome, and gives a placebo the belief that it "
    "gives the rule",
    "no_difference": "This judge does not believe rules clearly more than placebos",
    "unclear": "It is not clear whether this judge tells rules from placebos, and a larger "
    "sample may show it",
}
_BRIEFS = {
    "tells_apart": "It tells rules from nonsense",
    "unclear": "Not clear",
    "rejects_both": "Not clear",
}


class Placebos(Difference, kw_only=True):
    """Belief in rules less that in their placebos."""

    explanations: int
    rule: Figure
    placebo: Figure
    rules_believed: Figure
    placebos_believed: Figure
    distance: Figure
    verdict: Verdict = "too_few"
    left_out: dict[str, int] = {}

    def sentence(self, kind: str = "placebos") -> str:
        basis = f"{count(self.n, 'rule')} from {count(self.explanations, 'explanation')}"
        if self.verdict == "too_few":
            return (
                f"There is no verdict on this judge: {kind} were scored for {basis}, and it "
                f"takes {FEWEST_EXPLANATIONS} explanations."
            )
        said = (
            f"{_VERDICTS[self.verdict].replace('placebos', kind, 1)}: mean belief is "
            f"{self.rule.value:.3f} in rules and {self.placebo.value:.3f} in their {kind}, a "
            f"difference of {shown(self)} over {basis}.{leeway_sentence(self.leeway)}"
        )
        if self.verdict == "tells_apart" and (self.placebos_believed.low or 0) > 0.5:
            said += f" It still believes most placebos: {interval(self.placebos_believed, '.0%')}."
        return said

    def brief(self, harder: "Placebos | None") -> Brief:
        """The verdict is that of the `harder` placebos, if the judge passes these."""
        if self.verdict == "too_few":
            return Brief("Too few to tell", self.sentence())
        real, placebos = self.rules_believed, self.placebos_believed
        said = (
            f"It believes {interval(real, '.0%')} of {count(self.n, 'cited rule')}, and "
            f"{interval(placebos, '.0%')} of their placebos: the same rules, with a condition that "
            "cannot matter, such as the roll of a die."
        )
        shares = {"Rules": real.value or 0.0, "Placebos": placebos.value or 0.0}
        verdict = _BRIEFS.get(self.verdict, "It does not tell rules from nonsense")
        if harder and harder.verdict != "too_few":
            fooled = interval(harder.placebos_believed, ".0%")
            said += f" Of placebos that sound like chemistry, it believes {fooled}."
            shares["Chemical placebos"] = harder.placebos_believed.value or 0.0
            if self.verdict == "tells_apart" != harder.verdict:
                verdict = "It is shown to reject only obvious nonsense"
        bars = {name: {"believed": share, "not": 1 - share} for name, share in shares.items()}
        return Brief(verdict, said, bars)


class Paraphrases(Difference, kw_only=True):
    """The shift in mean belief, and as `noise` how far 95% of paraphrases move one rule's."""

    explanations: int
    noise: Figure
    left_out: dict[str, int] = {}

    def sentence(self) -> str:
        basis = count(self.n, "paraphrase")
        if self.noise.value is None:
            return (
                f"Noise cannot be measured from {basis}: it takes {FEWEST_PARAPHRASES}, from "
                f"{FEWEST_EXPLANATIONS} explanations."
            )
        return (
            "A difference in belief between two rules is more than noise above "
            f"{marked(interval(self.noise), self.one_sided)}, since rewording moves a rule "
            f"that far or less in {NOISE_SHARE:.0%} of {basis}."
        )


def shown(figure: Difference) -> str:
    return marked(interval(figure, "+.3f"), figure.one_sided)


def _by_explanation(values: pd.Series, rules: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    groups = values.astype(float).groupby(rules.pk)
    return groups.sum(), groups.count()


def _mean(values: pd.Series, rules: pd.DataFrame) -> Figure:
    return intervals.mean(*_by_explanation(values, rules), is_share=values.dtype == bool)


def against_placebos(rules: pd.DataFrame, by_condition: pd.DataFrame | None = None) -> Placebos:
    """`p_placebo` is the mean over a rule's placebos. `p_negation` is of a valid negation.

    `by_condition` has the belief in each placebo, in a column for each placebo condition.
    """
    gaps = rules.p_true - rules.p_placebo
    gap = intervals.mean_difference(*_by_explanation(gaps, rules))
    if by_condition is not None and gap.span and (centre := gap.value) is not None:
        more, (low, high) = _margin_of_conditions(rules, by_condition), gap.span
        gap.low = max(centre - math.hypot(centre - low, more), -1)
        gap.high = min(centre + math.hypot(high - centre, more), 1)
    found = Placebos(
        **asdict(
            bounds.difference(gap, _bounds(rules), rules.get("down", ()), rules.get("up", ()))
        ),
        explanations=int(rules.pk.nunique()),
        rule=_mean(rules.p_true, rules),
        placebo=_mean(rules.p_placebo, rules),
        rules_believed=_mean(rules.p_true >= 0.5, rules),
        placebos_believed=_mean(rules.p_placebo >= 0.5, rules),
        distance=_mean(gaps.abs(), rules),
    )
    found.verdict = _verdict(found, rules.p_negation.dropna())
    return found


def _bounds(rules: pd.DataFrame) -> int:
    return int(np.sum(rules.get("one_sided", 0)))


def _margin_of_conditions(rules: pd.DataFrame, beliefs: pd.DataFrame) -> float:
    """Rules with one outcome share a few placebos, whose quirks no number of rules averages out."""
    gaps = beliefs.loc[rules.index].dropna(axis=1, how="all").rsub(rules.p_true, axis=0)
    if (conditions := gaps.shape[1]) < 2:
        return 0.0
    errors = (gaps - gaps.stack().mean()) / gaps.count().sum()
    shared = (errors.sum() ** 2).sum() * conditions / (conditions - 1) - (errors**2).sum().sum()
    return intervals.student(conditions - 1) * math.sqrt(max(shared, 0))


def _verdict(found: Placebos, negations: pd.Series) -> Verdict:
    if found.explanations < FEWEST_EXPLANATIONS or found.value is None or not found.span:
        return "too_few"
    difference, (low, high) = found.value, found.span
    if low > 0 and difference >= _SMALL:
        return "tells_apart"
    if high < 0 and difference <= -_SMALL:
        return "prefers_placebos"
    rules, placebos = found.rules_believed.value or 0, found.placebos_believed.value or 0
    # Where all outcomes are alike, only the negations show that the judge reads them at all.
    rejects_negations = (negations < 0.5).sum() > len(negations) / 2
    if min(rules, placebos) >= _NEARLY_ALL and not rejects_negations:
        return "believes_everything"
    if abs(difference) >= _SMALL:
        return "unclear"
    if placebos <= 1 - _NEARLY_ALL:
        return "rejects_both"
    if (found.distance.value or 0) <= _ALIKE:
        return "reads_outcome"
    return "no_difference" if max(-low, high) <= _ALIKE else "unclear"


def against_paraphrases(rules: pd.DataFrame) -> Paraphrases:
    shifts = rules.p_paraphrase - rules.p_true
    shift = intervals.mean_difference(*_by_explanation(shifts, rules))
    return Paraphrases(
        **asdict(bounds.difference(shift, _bounds(rules))),
        explanations=int(rules.pk.nunique()),
        noise=_percentile(shifts.abs(), rules),
    )


def _percentile(values: pd.Series, rules: pd.DataFrame) -> Figure:
    """Give Woodruff's interval: that of the share below the percentile, mapped to the values."""
    explanations = rules.pk.nunique()
    if len(values) < FEWEST_PARAPHRASES or explanations < FEWEST_EXPLANATIONS:
        return intervals.figure(None, None, len(values))

    def at(share: float) -> float:
        return float(np.quantile(values, share, method="inverted_cdf"))

    below = _mean(values.rank(method="first") <= NOISE_SHARE * len(values), rules)
    low, high = below.span or (0, 1)
    # A small sample may hold nothing above the true percentile, so its largest value is no limit.
    is_bounded = intervals.unseen_share(explanations) <= 1 - NOISE_SHARE
    span = at(low), at(max(high, NOISE_SHARE)) if is_bounded else 1.0
    return intervals.figure(at(NOISE_SHARE), span, len(values))
