"""The difference in an outcome between items with a condition and without, within strata."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from whyscore.stats.intervals import student

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


class Contrast(NamedTuple):
    """A difference, with its 95% interval."""

    difference: float
    margin: float
    p: float
    # As much as `n` items on each side would tell is a weight of n / 2.
    weight: float


def indicators(codes: Integers) -> Any:
    """Give a sparse matrix with a row for each item and a 1 in the column of its code."""
    shape = len(codes), codes.max(initial=0) + 1
    return sparse.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), shape=shape)


class Strata:
    """An outcome, centred on the mean of each item's stratum. A slope on it is Mantel and
    Haenszel's difference. `also` gives a second grouping, with few groups, to allow for.
    """

    def __init__(self, outcome: Floats, strata: Integers, also: Integers | None = None) -> None:
        self.codes: Integers = np.unique(strata, return_inverse=True)[1]
        self.outcome, self.sizes = outcome, np.bincount(self.codes)
        self._groups = indicators(self.codes).T.tocsr()
        self._also = None if also is None else indicators(also)
        if self._also is not None:
            self._inverse = np.linalg.pinv(
                self._cross(self._also, self._also), 1e-10, hermitian=True
            )
        self.centred = self.centre(outcome)

    def _demean(self, values: Any) -> Any:
        return values - ((self._groups @ values).T / self.sizes).T[self.codes]

    def centre(self, values: Any) -> Any:
        """Take from some values, or from each column of them, what the groups account for."""
        centred = self._demean(values.astype(float))
        if self._also is None:
            return centred
        return centred - self._demean(self._also @ (self._inverse @ (self._also.T @ centred)))

    def _cross(self, left: Any, right: Any) -> Any:
        means = sparse.diags_array(1 / self.sizes) @ (self._groups @ right)
        return (left.T @ right).toarray() - ((self._groups @ left).T @ means).toarray()

    def products(self, left: Any, right: Any) -> Any:
        """Give `centre(left).T @ right` for two sparse matrices, without making them dense."""
        found = self._cross(left, right)
        if self._also is None:
            return found
        return found - self._cross(left, self._also) @ self._inverse @ self._cross(
            self._also, right
        )

    def comparable(self, chosen: Mask) -> Mask:
        """Give the items whose stratum has both kinds. No other item adds to the difference."""
        comparable: Mask = self._demean(chosen.astype(float)) != 0
        return comparable

    def contrast(self, chosen: Mask, clusterings: Sequence[Integers] = ()) -> Contrast | None:
        """Give None if no stratum has both kinds."""
        centred = self.centre(chosen)
        if (weight := float(centred @ centred)) < 1e-6:
            return None
        difference = float(centred @ self.centred) / weight
        errors = self.centred - difference * centred
        return self._with_interval(difference, centred / weight, errors, clusterings)

    def together(self, columns: Any, clusterings: Sequence[Integers]) -> list[Contrast | None]:
        """Give each column's difference with the others held equal.

        Of two that always go together, neither has one.
        """
        centred = self.centre(columns)
        inverse = np.linalg.inv(centred.T @ centred + 1e-6 * np.eye(centred.shape[1]))
        errors = self.centred - centred @ (slopes := inverse @ (centred.T @ self.centred))
        free = max(len(errors) - len(self.sizes), 1)
        errors *= np.sqrt(free / max(free - int((np.diag(inverse) < 1e3).sum()), 1))
        return [
            self._with_interval(float(slope), centred @ row, errors, clusterings)
            if row[n] < 1e3
            else None
            for n, (slope, row) in enumerate(zip(slopes, inverse, strict=True))
        ]

    def _with_interval(
        self, difference: float, pulls: Floats, errors: Floats, clusterings: Sequence[Integers]
    ) -> Contrast:
        """Take the widest of the intervals: for independent items, and for each clustering.

        A clustered one alone is far too narrow where a few items all have one outcome.
        """
        spreads = np.bincount(self.codes, errors**2) / (self.sizes - 1).clip(1)
        found: list[tuple[float, float]] = [
            (float(pulls**2 @ spreads[self.codes]), max(len(errors) - len(self.sizes) - 1, 1.0))
        ]
        for clusters in clusterings:
            # Clusters of unequal weight count as fewer.
            weights = np.bincount(clusters, pulls**2)
            count = max(float(weights.sum() ** 2 / (weights @ weights)), 2.0)
            sums = np.bincount(clusters, pulls * errors)
            found.append((float(sums @ sums) * count / (count - 1), count - 1))
        margin, error, free = max((student(n) * v**0.5, v**0.5, n) for v, n in found)
        p = (
            2 * special.stdtr(free, -abs(difference) / error)
            if error > 1e-12
            else abs(difference) < 1e-9
        )
        return Contrast(difference, margin, float(p), 1 / float(pulls @ pulls))
