"""The difference in an outcome between items with a condition and without, within strata."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


class Strata:
    """An outcome, centred on the mean of each item's stratum."""

    def __init__(self, outcome: Floats, strata: Integers) -> None:
        self.codes: Integers = np.unique(strata, return_inverse=True)[1]
        self.sizes = np.bincount(self.codes)
        self.centred = self.centre(outcome)

    def centre(self, values: Floats | Mask) -> Floats:
        means = np.bincount(self.codes, values) / self.sizes
        centred: Floats = values - means[self.codes]
        return centred

    def difference(self, chosen: Mask | Integers) -> float | None:
        """Give Mantel and Haenszel's difference, or None if no stratum has both kinds."""
        counts = np.bincount(self.codes[chosen], minlength=len(self.sizes))
        weight = (counts * (self.sizes - counts) / self.sizes).sum()
        return float(self.centred[chosen].sum() / weight) if weight else None

    def comparable(self, chosen: Mask) -> Mask:
        """Give the items whose stratum has both kinds. No other item adds to the difference."""
        comparable: Mask = self.centre(chosen) != 0
        return comparable

    def interval(self, chosen: Mask, clusters: Integers) -> tuple[float, float]:
        """Give the 95% interval. The slope of centred outcome on centred condition is that same
        difference.
        """
        from statsmodels.regression.linear_model import OLS  # slow to load

        kept = self.comparable(chosen)
        groups = np.unique(clusters[kept], return_inverse=True)[1]
        model = OLS(self.centred[kept], self.centre(chosen)[kept])
        # Each stratum's mean was estimated too, which small strata would otherwise hide.
        n, means = int(kept.sum()), len(np.unique(self.codes[kept]))
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
        low, high = fit.conf_int()[0]
        margin = (high - low) / 2 * np.sqrt((n - 1) / max(n - 1 - means, 1))
        return float(fit.params[0] - margin), float(fit.params[0] + margin)

    def variance(self) -> float:
        """Give the outcome's variance that is left within strata, allowing for their number."""
        return float((self.centred**2).sum() / max(len(self.codes) - len(self.sizes), 1))
