"""An exploratory test for `errors`: do wrong predictions have more false premises?"""

import numpy as np
import pandas as pd

from whyscore.analysis.evidence.principles import claims_with_evidence
from whyscore.analysis.layout import Layout, Result, interval
from whyscore.analysis.stats.differences import Strata
from whyscore.analysis.study import Study
from whyscore.method.evidence.wording import evidence_caveat

_FEWEST = 10  # explanations on each side


def analyze(study: Study) -> Result | None:
    """Among explanations of one prediction, each counted once. None before there is evidence."""
    if (claims := claims_with_evidence(study)).empty:
        return None
    settled = claims[claims.premise.isin(["true", "false"])].dropna(subset=["prediction", "label"])
    ordinary = study.terms.ordinary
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
    result: Result = dict.fromkeys(("value", "low", "high", "reason"))
    if min(n_wrong, n_right) < _FEWEST:
        result["reason"] = (
            f"it takes {_FEWEST} wrong and {_FEWEST} right ones with a settled premise"
        )
    elif np.count_nonzero(share[compared]) < _FEWEST or not strata.centred[compared].any():
        result["reason"] = f"fewer than {_FEWEST} have a false premise, or all have"
    else:
        result["value"] = strata.difference(wrong)
        result["low"], result["high"] = strata.interval(wrong, np.arange(len(share)))
    return result | {"n_wrong": n_wrong, "n_right": n_right, "ordinary": ordinary}


def lay_out(result: Result | None) -> Layout:
    if not result:
        return []
    question = "Exploratory: do wrong predictions have more false premises?"
    if result["reason"]:
        return [f"{question} It cannot be told: {result['reason']}."]
    answer = "Yes." if result["low"] > 0 else "No, fewer." if result["high"] < 0 else "Not clearly."
    among = "At equal prediction" if result["ordinary"] else "Among predicted U"
    return [
        f"{question} {answer} {among}, their share of false premises differs by "
        f"{interval(result, '+.1%')}, between {result['n_wrong']:,} wrong and "
        f"{result['n_right']:,} right ones. {evidence_caveat(ordinary=result['ordinary'])}"
    ]
