"""Label P against label U among like items: same prediction, same prompt, and a close score.

A linear term for the score is not enough, since the labels' scores hardly overlap and belief can
be any curve of the score. So items are compared only within narrow strata of it.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special, stats
from statsmodels.regression.linear_model import OLS

from whyscore.analysis.layout import Result

FEWEST = 10  # of each label
_ELEMENT = r"[A-Z][a-z]?"

Adjustment = Callable[[pd.DataFrame], pd.DataFrame]


class TooFew(Exception):
    """There is no honest figure. The message says why."""


def matched(items: pd.DataFrame) -> pd.DataFrame:
    """Those of one prediction's labelled items whose `stratum` holds both labels."""
    made = (items.label == "P").astype(float)
    logit = special.logit(items.score.clip(1e-9, 1 - 1e-9))
    # Wider for a pilot, whose noise outweighs what a stratum of one logit leaves over.
    fewer = min(made.sum(), len(made) - made.sum())
    width = 0.25 if fewer >= 200 else 0.5 if fewer >= 50 else 1.0
    keys = [np.floor(logit / width).fillna(np.inf), items.saw, items.explanation_model.fillna("")]
    items = items.assign(made=made, logit=logit.fillna(0), stratum=made.groupby(keys).ngroup())
    share = items.groupby("stratum").made.transform("mean")
    return items[(share > 0) & (share < 1)]


def contrast(
    items: pd.DataFrame, outcome: str = "mean_p", also: Adjustment | None = None
) -> Result:
    """`items` are scored, labelled, and of one prediction. Adjusts for claim count."""
    _require(items, "are scored")
    pairs = matched(items)
    n_p, n_u = _require(pairs, "have a match on prediction score")
    counts = pairs.n_claims.clip(upper=12)
    # A level for each claim count, where there are items enough to afford it.
    levels = pd.get_dummies(counts, dtype=float) if len(pairs) >= 100 else counts
    parts = [pairs[["made", "logit", "n_claims"]], levels, *([also(pairs)] if also else [])]
    columns = pd.concat([pairs[outcome], *parts], axis=1, ignore_index=True).astype(float)
    # Subtracting each stratum's mean is the same as giving it a term of its own.
    centred = (columns - columns.groupby(pairs.stratum).transform("mean")).to_numpy()
    y, label, others = centred[:, 0], centred[:, 1], centred[:, 2:]
    basis, sizes, _ = np.linalg.svd(others, full_matrices=False)
    basis = basis[:, sizes > 1e-8]
    if np.linalg.norm(label - basis @ (basis.T @ label)) < 0.05 * np.linalg.norm(label):
        raise TooFew(
            "the labels differ so much in what is adjusted for that they cannot be compared"
        )

    fit = OLS(y, design := np.column_stack([label, basis])).fit()
    weights = fit.model.pinv_wexog[0]
    leverage = (design * fit.model.pinv_wexog.T).sum(axis=1)
    leverage += 1 / pairs.groupby("stratum").made.transform("size").to_numpy()
    # HC2, since belief is far from equally noisy everywhere.
    error = float(np.sqrt(np.sum((weights * fit.resid) ** 2 / np.maximum(1 - leverage, 1e-6))))
    free = min(len(y) - leverage.sum(), np.sum(weights**2) ** 2 / np.sum(weights**4))
    if error < 1e-12 or free < 3:
        raise TooFew(f"{outcome} varies too little among the matched items")
    effect, margin = float(fit.params[0]), float(stats.t.ppf(0.975, free)) * error
    return {
        "effect": effect,
        "low": effect - margin,
        "high": effect + margin,
        "p_value": float(2 * stats.t.sf(abs(effect) / error, free)),
        "n_p": n_p,
        "n_u": n_u,
        "unmatched_p": int((items.label == "P").sum()) - n_p,
        "unmatched_u": int((items.label == "U").sum()) - n_u,
        "matched_on_score": bool(pairs.score.notna().all()),
    }


def _require(items: pd.DataFrame, state: str) -> tuple[int, int]:
    n_p, n_u = (int((items.label == label).sum()) for label in "PU")
    if min(n_p, n_u) < FEWEST:
        found = f"{n_p:,} items labelled P and {n_u:,} labelled U {state}"
        raise TooFew(f"{found}, and it takes {FEWEST} of each")
    return n_p, n_u


def hedging(items: pd.DataFrame) -> pd.DataFrame:
    return (items.hedged / items.n_claims).to_frame()


def elements(items: pd.DataFrame) -> pd.DataFrame:
    """Whether each element is present: the commonest, one for every ten items."""
    if items.formula.isna().any():
        raise TooFew("some items have no formula")
    symbols = items.formula.str.findall(_ELEMENT).explode().dropna()
    present = pd.get_dummies(symbols).groupby(level=0).max().reindex(items.index, fill_value=False)
    commonest = present.sum().sort_values(ascending=False, kind="stable")
    return present[commonest[commonest >= 3].index[: len(items) // 10]]
