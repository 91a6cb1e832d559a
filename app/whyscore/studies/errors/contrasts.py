"""Tests of belief between the labels. The two predictions got opposite prompts, so items are
compared only within one prediction.
"""

from collections.abc import Sequence

import pandas as pd
from msgspec import Struct

from whyscore.method.terms import Terms
from whyscore.stats.figures import Figure
from whyscore.stats.matching import Adjustment, Contrast, TooFew, contrast
from whyscore.studies.base.layout import interval, leeway_sentence, marked, p_value


class Trial(Struct, kw_only=True):
    """One test, or the reason why it could not be made."""

    result: Contrast | None
    reason: str | None = None


class Exploratory(Trial, kw_only=True):
    prediction: str
    aggregate: str


class Main(Struct):
    """The primary test for one prediction, and the same with more adjusted for."""

    primary: Contrast | None
    reason: str | None
    adjusted: dict[str, Trial]

    def trials(self) -> dict[str, Trial]:
        more = {f"also for {name}": trial for name, trial in self.adjusted.items()}
        return {"primary": Trial(result=self.primary, reason=self.reason)} | more

    def sentence(self, prediction: str, measure: str, terms: Terms) -> str:
        if not (test := self.primary):
            return (
                "Whether wrong predictions have weaker reasons cannot be tested. Among predicted "
                f"{terms.name(prediction)}, {self.reason}."
            )
        if test.low <= 0 <= test.high or (terms.ordinary and test.p >= 0.05):
            verdict = "no detectably different"
        else:
            verdict = "weaker" if test.effect < 0 else "stronger"
        like = "no prediction score to match on"
        if test.matched_on_score:
            like = "a similar prediction score"
        first, second = counts(test, prediction, terms)
        if terms.is_default:
            who = "Among compounds predicted unsynthesizable, those that have been made"
            compared = f"{first} made with {second} not yet made"
        elif terms.ordinary:
            who = f"Among {terms.nouns} predicted {terms.name(prediction)}, wrong predictions"
            compared = f"{first} wrong with {second} right"
        else:
            who = terms.reword("Among compounds predicted U, those labelled P")
            compared = terms.reword(f"{first} labelled P with {second} labelled U")
        p = f"{'corrected ' * terms.ordinary}p {'= ' * (test.p >= 0.001)}{p_value(test.p)}"
        return (
            f"{who} had {verdict} reasons: {measure} differed by "
            f"{marked(f'{test.effect:+.3f}', test.one_sided)} (95% interval {test.low:+.3f} to "
            f"{test.high:+.3f}, {p}), comparing {compared}, with {like} and adjusted for claim "
            f"count.{leeway_sentence(test.leeway)}"
        )


def attempt(items: pd.DataFrame, terms: Terms, outcome: str, also: Adjustment | None) -> Trial:
    """Test label P minus label U or, with ordinary labels, wrong minus right."""
    try:
        found = contrast(items, outcome, also)
    except TooFew as error:
        return Trial(result=None, reason=terms.reword(str(error)))
    found.one_sided = int(items.one_sided.sum())
    if terms.ordinary and (items.prediction == "P").all():
        found.reverse()
    return Trial(result=found)


def correct(family: Sequence[Trial]) -> None:
    """Adjust the p-values by Holm's method."""
    ran = sorted((trial.result for trial in family if trial.result), key=lambda each: each.p_value)
    highest = 0.0
    for n, result in enumerate(ran):
        result.p_holm = highest = max(highest, min((len(ran) - n) * result.p_value, 1.0))


def counts(test: Contrast, prediction: str, terms: Terms) -> list[str]:
    """Give the sizes of the two groups, in the order in which the effect subtracts them."""
    step = -1 if terms.ordinary and prediction == "P" else 1
    return [f"{test.n_p:,}", f"{test.n_u:,}"][::step]


def effect(test: Contrast) -> str:
    shown = interval(Figure(test.effect, test.low, test.high, test.n_p + test.n_u), "+.3f")
    return marked(shown, test.one_sided)
