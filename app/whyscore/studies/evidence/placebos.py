"""Conditions that mean nothing, to show how large a difference chemistry gives to anything.

A placebo is "has one of these traits": a random set of space groups, of elements, or of elements in
some amount, that is about as common as the real condition. Its difference is worked out from sums
over the traits, so thousands of placebos cost little more than one.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from whyscore.stats.differences import Floats, Mask, Strata

PLACEBOS = 4000
SEED = 0
_MOST_TRAITS, _FEWEST_TRAITS = 256, 20
_LEAST_WEIGHT, _FEWEST_ITEMS = 5, 20
_ALIKE = 0.7  # the correlation from which a placebo is the condition itself in other words


class Standing(NamedTuple):
    """The share of placebos that a condition exceeds, and the difference that 95% stay within."""

    rank: float
    band: float


def log_ratio(with_it: Any, difference: Any, weight: Any) -> Any:
    """Give the log of the risk ratio. Half a case on each side keeps it finite."""
    risks = np.clip([with_it, with_it - difference], 0, 1) + 0.5 / weight
    return np.log(risks[0] / risks[1])


@cache
def _orders(traits: int, seed: int) -> Any:
    return np.random.default_rng(seed).random((PLACEBOS, traits)).argsort(axis=1).astype(np.uint8)


class Placebos:
    """Placebos that about `share` of some compounds meet, under one comparison."""

    def __init__(self, strata: Strata, traits: Any, share: float) -> None:
        n, sizes = traits.shape[0], traits.sum(axis=0)
        # A compound has several elements, so sets of them overlap.
        overlaps = traits.sum() > n
        target = -n * np.log1p(-share) if overlaps else n * share
        # A condition may be rarer than most traits. It is then set against the rarest of them.
        rarest = np.sort(sizes[sizes >= _FEWEST_ITEMS])[: 2 * _FEWEST_TRAITS].max(initial=0)
        fitting = np.flatnonzero((sizes > 0) & (sizes <= max(1.3 * target, rarest)))
        chosen = fitting[np.argsort(-sizes[fitting], kind="stable")[:_MOST_TRAITS]]
        self._traits, sizes = traits[:, chosen], sizes[chosen]
        self._sets = np.zeros((0, len(chosen)), np.float32)
        if len(chosen) < _FEWEST_TRAITS or sizes.sum() < 1.2 * target:
            return
        orders = _orders(len(chosen), SEED)
        sets = np.zeros(orders.shape, np.float32)
        np.put_along_axis(sets, orders, sizes[orders].cumsum(1) - sizes[orders] / 2 <= target, 1)
        np.put_along_axis(sets, orders[:, :1], 1, 1)

        def summed(right: Any) -> Any:
            products = strata.products(self._traits, right).astype(np.float32)
            return np.einsum("ij,ij->i", sets @ products, sets)

        weights = summed(self._traits)
        sets, weights = sets[kept := weights >= _LEAST_WEIGHT], weights[kept]
        # The slope is for each trait, and a compound that has any has this many.
        held = (sets @ sizes) / n
        self._shares = -np.expm1(-held) if overlaps else held
        self._each = held / self._shares
        slopes = sets @ (self._traits.T @ strata.centred) / weights
        risks = summed(sparse.diags_array(strata.outcome) @ self._traits) / weights
        self._sets, differences = sets, slopes * self._each
        self._sizes = np.abs([differences, log_ratio(risks, differences, weights)])

    def standing(self, rarer: Mask, difference: float, ratio: float) -> Standing | None:
        """Rank a condition on the scale that favours it, and so each placebo too.

        Gives None where there are too few placebos.
        """
        if len(self._sets) < PLACEBOS / 4:
            return None
        mine, theirs = rarer.mean(), self._shares
        both = self._sets @ (self._traits.T @ rarer).astype(np.float32) / len(rarer) / self._each
        apart = both - mine * theirs < _ALIKE * np.sqrt(mine * (1 - mine) * theirs * (1 - theirs))
        if apart.sum() < PLACEBOS / 4:
            return None
        sizes: Floats = np.column_stack([self._sizes[:, apart], np.abs([difference, ratio])])
        ranks = np.max([np.sort(scale).searchsorted(scale) for scale in sizes], axis=0)
        return Standing(
            float(np.mean(ranks[:-1] < ranks[-1])), float(np.quantile(sizes[0, :-1], 0.95))
        )
