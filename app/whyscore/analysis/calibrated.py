"""A study whose explanations are scored by the fitted map, in place of the judge's raw belief."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit

from whyscore.analysis.layout import Result, interval
from whyscore.analysis.study import Study
from whyscore.errors import UsageError
from whyscore.store.findings import MAP, load_finding

_SATURATED = 1e-3  # Beyond it a belief is mostly a one-sided bound, and no measurement.


def log_odds(beliefs: ArrayLike) -> NDArray[np.float64]:
    """What the map is a straight line of."""
    return np.asarray(logit(np.clip(np.asarray(beliefs, float), _SATURATED, 1 - _SATURATED)))


def use_calibrated(study: Study) -> None:
    """Replace each explanation's aggregates. Claims keep their raw beliefs and consistency."""
    if not (fitted := load_finding(study.connection, study.run.id, MAP)):
        raise UsageError(
            f"--calibrated needs a map, and the run {study.run.name!r} has none. Label some of its "
            "rules, and run `whyscore calibrate FILE --fit`.",
            code="no_map",
        )
    auroc = fitted["raw"]["intervals"]["auroc"]
    if auroc["low"] <= 0.5 <= auroc["high"]:
        raise UsageError(
            f"--calibrated: on {fitted['raw']['n']:,} labelled rules, belief is not shown to tell "
            f"true from false: AUROC is {interval(auroc)}. Even the map's direction may be chance. "
            "Label more rules, and fit again.",
            code="weak_map",
        )

    def mapped(p: pd.Series) -> pd.Series:
        return pd.Series(expit(fitted["slope"] * log_odds(p) + fitted["intercept"]), p.index)

    beliefs = study.claims.p_true[study.claims.pk.isin(study.scored.pk)]
    study.aggregate(mapped)
    study.calibrated = _about_map(fitted, log_odds(beliefs), mapped(beliefs).to_numpy())


def _about_map(fitted: Result, x: NDArray[np.float64], p: NDArray[np.float64]) -> Result:
    margin, n = None, fitted["raw"]["n"]
    if len(p) and fitted["covariance"]:
        # The delta method: how far the mean moves with the slope, and with the intercept.
        moves = np.array([(p * (1 - p) * x).mean(), (p * (1 - p)).mean()])
        margin = float(1.96 * np.sqrt(moves @ np.array(fitted["covariance"]) @ moves))
    sentence = (
        "Calibrated: every mean and aggregate of belief here is of p_calibrated, from the map "
        f"fitted on {n:,} labelled rules. Shares of claims still rest on raw belief. The intervals "
        "take the map as exact"
        + (f"; its own 95% margin on the run's mean is ±{margin:.3f}." if margin else ".")
    )
    known = {name: fitted[name] for name in ("slope", "intercept")}
    return known | {"rules": n, "margin": margin, "sentence": sentence}
