"""An exploratory test: do wrong predictions have more false premises?"""

import numpy as np
import pandas as pd
from msgspec import Raw, Struct
from sqlalchemy import text

from whyscore.method.verdicts import evidence_caveat
from whyscore.stats.differences import Strata
from whyscore.stats.figures import Figure
from whyscore.store.findings import EVIDENCE, finding_of
from whyscore.studies.base.frames import Frames
from whyscore.studies.base.layout import interval

_FEWEST = 10  # explanations on each side
_PREMISES = """SELECT claim_id, premise FROM premises JOIN claims ON claims.id = claim_id
    JOIN items ON items.id = explanation_id WHERE run_id = :run"""


class FalsePremises(Struct):
    """The share of false premises in wrong predictions, less that in right ones."""

    n_wrong: int
    n_right: int
    ordinary: bool
    value: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str | None = None

    def sentence(self) -> str:
        question = "Exploratory: do wrong predictions have more false premises?"
        if self.reason:
            return f"{question} It cannot be told: {self.reason}."
        figure = Figure(self.value, self.low, self.high, self.n_wrong + self.n_right)
        answer = {1: "Yes.", -1: "No, fewer.", 0: "Not clearly."}[figure.side]
        among = "At equal prediction" if self.ordinary else "Among predicted U"
        return (
            f"{question} {answer} {among}, their share of false premises differs by "
            f"{interval(figure, '+.1%')}, between {self.n_wrong:,} wrong and "
            f"{self.n_right:,} right ones. {evidence_caveat(ordinary=self.ordinary)}"
        )


def compare_premises(frames: Frames) -> FalsePremises | None:
    """Compare explanations of one prediction, each counted once. It takes current evidence."""
    premises: dict[int, str] = dict(
        frames.connection.execute(text(_PREMISES), {"run": frames.run.id}).all()
    )
    finding = finding_of(frames.connection, frames.run.id, EVIDENCE, Raw)
    if not (premises and finding and finding.is_current):
        return None
    claims = frames.claims.assign(premise=frames.claims.claim_id.map(premises))
    settled = claims[claims.premise.isin(["true", "false"])].dropna(subset=["prediction", "label"])
    ordinary = frames.terms.ordinary
    if not ordinary:  # A predicted P of label U may be right, so only U can be known to be wrong.
        settled = settled[settled.prediction == "U"]
    items = (
        settled.assign(false=settled.premise == "false")
        .groupby("pk")
        .agg(share=("false", "mean"), prediction=("prediction", "first"), label=("label", "first"))
    )
    wrong, share = (items.prediction != items.label).to_numpy(), items.share.to_numpy(float)
    strata = Strata(share, pd.factorize(items.prediction)[0])
    compared = strata.comparable(wrong)
    n_wrong, n_right = int((compared & wrong).sum()), int((compared & ~wrong).sum())
    found = FalsePremises(n_wrong, n_right, ordinary)
    if min(n_wrong, n_right) < _FEWEST:
        found.reason = f"it takes {_FEWEST} wrong and {_FEWEST} right ones with a settled premise"
    elif np.count_nonzero(share[compared]) < _FEWEST or not strata.centred[compared].any():
        found.reason = f"fewer than {_FEWEST} have a false premise, or all have"
    elif contrast := strata.contrast(wrong, [np.arange(len(share))]):
        found.value = value = contrast.difference
        found.low, found.high = value - contrast.margin, value + contrast.margin
    return found
