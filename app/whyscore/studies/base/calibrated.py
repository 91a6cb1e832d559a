"""A run whose explanations are scored by the fitted map, in place of the judge's raw belief."""

import numpy as np
import pandas as pd
from msgspec import Struct, field
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit

from whyscore.errors import UsageError
from whyscore.phrases import say
from whyscore.stats.figures import Figure
from whyscore.store.findings import MAP, load_finding
from whyscore.studies.base.frames import Frames
from whyscore.studies.base.layout import interval
from whyscore.studies.base.result import Calibrated

_SATURATED = 1e-3  # Beyond it a belief is mostly a one-sided bound, and no measurement.


class Bin(Struct):
    """The statements whose belief is in one tenth of the scale."""

    start: float = field(name="from")
    n: int
    one_sided: int
    belief: float
    true: float


class Assessment(Struct, kw_only=True):
    """Beliefs against labels. Without figures, `reason` says why."""

    n: int
    n_true: int
    reason: str | None = None
    reliability: list[Bin] = []
    auroc: float | None = None
    brier: float | None = None
    calibration_error: float | None = None
    intervals: dict[str, Figure | None] | None = None


class FittedMap(Struct, kw_only=True):
    """A logistic map from belief to the share of rules that raters call true."""

    slope: float
    intercept: float
    covariance: list[list[float]] | None
    raters: list[str]
    one_sided: int
    raw: Assessment
    cross_validated: Assessment


def log_odds(beliefs: ArrayLike) -> NDArray[np.float64]:
    """Give what the map is a straight line of."""
    return np.asarray(logit(np.clip(np.asarray(beliefs, float), _SATURATED, 1 - _SATURATED)))


def use_calibrated(frames: Frames) -> None:
    """Replace each explanation's aggregates. Claims keep their raw beliefs and consistency."""
    if not (fitted := load_finding(frames.connection, frames.run.id, MAP, FittedMap)):
        said = (
            "{--calibrated:True} needs a map, and the run {run!r} has none. Label some of its "
            "rules, and run {$`whyscore calibrate FILE --fit`}."
        )
        raise UsageError(say(said, run=frames.run.name), code="no_map")
    auroc = (fitted.raw.intervals or {}).get("auroc")
    if not (auroc and auroc.span) or auroc.span[0] <= 0.5 <= auroc.span[1]:
        said = (
            "{--calibrated:True}: on {n:,} labelled rules, belief is not shown to tell true from "
            "false: AUROC is {auroc}. Even the map's direction may be chance. Label more rules, "
            "and fit again."
        )
        raise UsageError(say(said, n=fitted.raw.n, auroc=interval(auroc)), code="weak_map")

    def mapped(p: pd.Series) -> pd.Series:
        return pd.Series(expit(fitted.slope * log_odds(p) + fitted.intercept), p.index)

    beliefs = frames.claims.p_true[frames.claims.pk.isin(frames.scored.pk)]
    frames.aggregate(mapped)
    frames.calibrated = _about_map(fitted, log_odds(beliefs), mapped(beliefs).to_numpy())


def _about_map(fitted: FittedMap, x: NDArray[np.float64], p: NDArray[np.float64]) -> Calibrated:
    margin, n = None, fitted.raw.n
    if len(p) and fitted.covariance:
        # The delta method: how far the mean moves with the slope, and with the intercept.
        moves = np.array([(p * (1 - p) * x).mean(), (p * (1 - p)).mean()])
        margin = float(1.96 * np.sqrt(moves @ np.array(fitted.covariance) @ moves))
    sentence = (
        "Calibrated: every mean and aggregate of belief here is of p_calibrated, from the map "
        f"fitted on {n:,} labelled rules. Shares of claims still rest on raw belief. The intervals "
        "take the map as exact"
        + (f"; its own 95% margin on the run's mean is ±{margin:.3f}." if margin else ".")
    )
    return Calibrated(fitted.slope, fitted.intercept, n, margin, sentence)
