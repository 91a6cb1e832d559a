"""Label P against label U among like items: same prediction, same prompt, and a close score.

A linear term for the score is not enough, since the labels' scores hardly overlap and belief can
be any curve of the score. So items are compared only within narrow strata of it.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from msgspec import UNSET, Struct, UnsetType
from scipy import special

from whyscore.stats.bounds import leeway
from whyscore.stats.figures import Leeway
from whyscore.stats.intervals import student, unseen_share
from whyscore.wording import count

FEWEST = 10  # of each label
_ELEMENT = r"[A-Z][a-z]?"

Adjustment = Callable[[pd.DataFrame], pd.DataFrame]


class TooFew(Exception):
    """The items are too few, or too unlike, to compare. The message says why."""


class Contrast(Struct, kw_only=True):
    """Label P less label U among like items, with its 95% interval."""

    effect: float
    low: float
    high: float
    leeway: Leeway | None
    p_value: float
    n_p: int
    n_u: int
    unmatched_p: int
    unmatched_u: int
    matched_on_score: bool
    one_sided: int = 0
    # Corrected for the other tests of its family, if it has one.
    p_holm: float | UnsetType = UNSET

    @property
    def p(self) -> float:
        return self.p_value if self.p_holm is UNSET else self.p_holm

    def reverse(self) -> None:
        self.effect, self.low, self.high = -self.effect, -self.high, -self.low
        if self.leeway:
            self.leeway.least, self.leeway.most = -self.leeway.most, -self.leeway.least


def matched(items: pd.DataFrame) -> pd.DataFrame:
    """Give those of one prediction's labelled items whose `stratum` holds both labels."""
    made = (items.label == "P").astype(float)
    logit = special.logit(items.score.clip(1e-9, 1 - 1e-9))
    # A small run gets wider strata: its noise outweighs the bias that they leave.
    fewer = min(made.sum(), len(made) - made.sum())
    width = 0.25 if fewer >= 200 else 0.5 if fewer >= 50 else 1.0
    keys = [np.floor(logit / width).fillna(np.inf), items.saw, items.explanation_model.fillna("")]
    items = items.assign(made=made, logit=logit.fillna(0), stratum=made.groupby(keys).ngroup())
    share = items.groupby("stratum").made.transform("mean")
    return items[(share > 0) & (share < 1)]


def contrast(
    items: pd.DataFrame, outcome: str = "mean_p", also: Adjustment | None = None
) -> Contrast:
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

    design = np.column_stack([label, basis])
    solution = np.linalg.pinv(design)
    weights, residuals = solution[0], y - design @ (solution @ y)
    leverage = (design * solution.T).sum(axis=1)
    leverage += 1 / pairs.groupby("stratum").made.transform("size").to_numpy()
    free = min(len(y) - leverage.sum(), np.sum(weights**2) ** 2 / np.sum(weights**4))
    if free < 3:
        raise TooFew("the comparison rests on only a handful of the matched items")
    # HC2, since belief is far from equally noisy everywhere. The pooled error is its floor, since
    # the few items of one label may by chance hold none of the rare low beliefs.
    robust = np.sum((weights * residuals) ** 2 / np.maximum(1 - leverage, 1e-6))
    pooled = np.sum(weights**2) * np.sum(residuals**2) / (len(y) - leverage.sum())
    effect, error = float(weights @ y), float(np.sqrt(max(robust, pooled)))
    if error >= 1e-12:
        margin, p = student(free) * error, 2 * special.stdtr(free, -abs(effect) / error)
    elif abs(effect) < 1e-9:
        raise TooFew(f"{outcome} is the same in all items that are alike, whatever their label")
    else:
        # The labels separate with no noise to measure. This is the sign test of disjoint pairs,
        # and the interval allows for an unseen share of pairs that differ the other way.
        n = pairs.groupby(["stratum", "label"]).size().groupby("stratum").min().sum()
        margin, p = 2 * unseen_share(n) * abs(effect), 2 * 0.5**n
    effect, low, high = np.clip([effect, effect - margin, effect + margin], -1, 1).tolist()
    down, up = (pairs.get(f"{outcome}_{end}", 0.0) for end in ("down", "up"))
    return Contrast(
        effect=effect,
        low=low,
        high=high,
        leeway=leeway(effect, (low, high), weights, down, up),
        p_value=float(p),
        n_p=n_p,
        n_u=n_u,
        unmatched_p=int((items.label == "P").sum()) - n_p,
        unmatched_u=int((items.label == "U").sum()) - n_u,
        matched_on_score=bool(pairs.score.notna().all()),
    )


def _require(items: pd.DataFrame, state: str) -> tuple[int, int]:
    n_p, n_u = (int((items.label == label).sum()) for label in "PU")
    if min(n_p, n_u) < FEWEST:
        found = f"{count(n_p, 'item')} labelled P and {n_u:,} labelled U {state}"
        raise TooFew(f"{found}, and it takes {FEWEST} of each")
    return n_p, n_u


def hedging(items: pd.DataFrame) -> pd.DataFrame:
    return (items.hedged / items.n_claims).to_frame()


def elements(items: pd.DataFrame) -> pd.DataFrame:
    """Tell whether each element is present: the commonest, one for every ten items."""
    if items.formula.isna().any():
        raise TooFew("some items have no formula")
    symbols = items.formula.str.findall(_ELEMENT).explode().dropna()
    present = pd.get_dummies(symbols).groupby(level=0).max().reindex(items.index, fill_value=False)
    commonest = present.sum().sort_values(ascending=False, kind="stable")
    return present[commonest[commonest >= 3].index[: len(items) // 10]]
