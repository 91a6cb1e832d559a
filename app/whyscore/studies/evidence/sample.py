"""The labelled compounds that conditions are tested against, and the groups that they fall in."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from whyscore.properties.conditions import Catalog
from whyscore.properties.own_columns import Compound
from whyscore.properties.stored import Reference
from whyscore.stats.differences import Floats, Integers, Mask

# The comparisons that a formula allows, closest last, and the column of each.
_BY_FORMULA = {"ratio": "ratio", "system": "system", "formula": "composition"}


class Sample:
    """Every array is in the order of the compounds. A code of -1 is for one that is in no group.

    Where at least half have a formula, the rest are left out, since nothing could be held equal
    for them. Otherwise formulas are ignored.
    """

    def __init__(
        self, compounds: Sequence[Compound], folder: Path, catalog: Catalog, reference: Reference
    ) -> None:
        within, cluster_by = reference.within, reference.cluster_by
        self.size, self._folder, self._catalog = len(compounds), folder, catalog
        self.made: Floats = np.array(
            [{"P": 1, "U": 0}.get(c.label or "") for c in compounds], float
        )
        self.scores: Floats = np.array([c.score for c in compounds], float)
        self.has_formulas = bool(catalog.chemistry and self.present("ratio").mean() >= 0.5)
        self.usable: Mask = self.present("ratio") if self.has_formulas else np.ones(self.size, bool)
        self.labelled: Mask = self.usable & np.isfinite(self.made)
        self.groups: dict[str, Integers] = {"none": np.zeros(self.size, np.int64)}
        if self.has_formulas:
            self.groups |= {name: _codes(self.computed(c)) for name, c in _BY_FORMULA.items()}
        self.own_groups = [f"{name} (column)" if name in self.groups else name for name in within]
        self.groups |= dict(
            zip(self.own_groups, map(_codes, map(self.column, within)), strict=True)
        )
        # Items of one cluster are not independent. An empty cell makes a cluster of one.
        clusters = [self.groups["system"]] if self.has_formulas else []
        clusters += [_codes(self.column(cluster_by))] if cluster_by else []
        alone = np.arange(self.size)
        self.clusterings = [np.where(c < 0, self.size + alone, c) for c in clusters] or [alone]

    def column(self, name: str) -> pd.Series:
        return pd.read_parquet(self._folder / "compounds.parquet", columns=[name])[name]

    def computed(self, name: str) -> pd.Series:
        return self.column(self._catalog.computed(name))

    def present(self, name: str) -> Mask:
        found: Mask = self.computed(name).notna().to_numpy()
        return found

    @cached_property
    def has_structure(self) -> Mask:
        return self.present("crystal_system")

    @cached_property
    def common_ratios(self) -> Integers:
        """Give the 200 commonest ratios a code each, and the rest one for their element count."""
        ratios = self.computed("ratio")
        common = ratios.value_counts().sort_index().nlargest(200).index
        return _codes(ratios.where(ratios.isin(common), ratios.str.count(":").astype(str)))

    @cached_property
    def traits(self) -> dict[str, Any]:
        """Give what placebos are made of, by kind: a sparse matrix of which compound has which."""
        if not self.has_formulas:
            return {}
        rows = pd.read_parquet(
            self._folder / "elements.parquet", columns=["id", "element", "amount"]
        )
        places = pd.Index(self.column("id")).get_indexer(rows.id)
        groups = self.computed("space_group").dropna()
        kinds = {
            "elements": (places, rows.element),
            "amounts": (places, rows.element + rows.amount.astype(str)),
            "space groups": (groups.index, groups),
        }
        return {
            kind: sparse.csr_array(
                (np.ones(len(at)), (at, _codes(names))), shape=(self.size, max(names.nunique(), 1))
            )
            for kind, (at, names) in kinds.items()
        }


def _codes(values: pd.Series) -> Integers:
    """Number them in sorted order, so that the order of the compounds changes no result."""
    codes: Integers = pd.factorize(values, sort=True)[0]
    return codes
