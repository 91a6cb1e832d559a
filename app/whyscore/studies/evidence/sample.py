"""The labelled items against which conditions are tested."""

from collections.abc import Sequence
from copy import copy

import numpy as np
import pandas as pd

from whyscore.stats.differences import Floats, Integers, Mask


class Sample:
    """Every sequence is in the items' order, and holds None where an item has no value.

    Where at least half of the items have a formula, the rest are left out, since nothing could be
    adjusted for them. Otherwise formulas are ignored, and nothing is adjusted for any item.
    """

    def __init__(
        self,
        labels: Sequence[str | None],
        scores: Sequence[float | None] | None = None,
        ratios: Sequence[str | None] | None = None,
        systems: Sequence[str | None] | None = None,
    ) -> None:
        self.size = size = len(labels)
        if any(len(each) != size for each in (scores, ratios, systems) if each is not None):
            raise ValueError("Labels, scores, ratios and systems must be equally many.")
        nothing = [None] * size
        self.made: Floats = np.array([{"P": 1, "U": 0}.get(x or "") for x in labels], dtype=float)
        self.scores: Floats = np.array(nothing if scores is None else scores, dtype=float)
        self.label_codes: Integers = np.nan_to_num(self.made, nan=2).astype(np.int64)

        ratio, self.ratio_names = _codes(nothing if ratios is None else ratios)
        system, self.system_names = _codes(nothing if systems is None else systems)
        known: Mask = (ratio >= 0) & (system >= 0)
        self.has_formulas = bool(size and known.mean() >= 0.5)
        self.usable: Mask = known if self.has_formulas else np.ones(size, dtype=bool)
        # Items of one cluster are not independent.
        self.clusters: Integers = system if self.has_formulas else np.arange(size)
        self.ratios: Integers = ratio if self.has_formulas else np.zeros(size, dtype=np.int64)
        self.element_counts = self.ratios
        if self.has_formulas:
            counts = np.array([name.count(":") + 1 for name in self.ratio_names])
            self.element_counts = counts[ratio]

    def unadjusted(self) -> "Sample":
        """The same items and clusters, all in one stratum."""
        other = copy(self)
        other.ratios = other.element_counts = np.zeros(self.size, dtype=np.int64)
        return other


def _codes(values: Sequence[str | None]) -> tuple[Integers, list[str]]:
    """Numbered in sorted order, so that the order of the items changes no result. None is -1."""
    codes, names = pd.factorize(np.array(values, dtype=object), sort=True)
    return codes, list(names)
