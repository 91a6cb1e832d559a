"""What the data and the predictor say of each condition. None of it is causal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from whyscore.stats.differences import Floats, Integers, Mask, Strata
from whyscore.studies.evidence import placebos
from whyscore.studies.evidence.conditions import Mapped
from whyscore.studies.evidence.readings import UNKNOWN, Column
from whyscore.studies.evidence.sample import Sample

Finding = Literal["higher", "lower", "no_evidence", "too_few"]
Verdict = Literal["borne_out", "opposite", "no_evidence", "too_few"]

# With fewer on either side, a clustered interval is too narrow to trust.
FEWEST_ITEMS = 20
FEWEST_CLUSTERS = 10


@dataclass
class Variant:
    """The differences under one definition."""

    definition: str
    n_with: int
    within_element_count: float | None
    adjusted: float | None
    enough: bool  # whether it has enough comparable items to count towards the finding


@dataclass
class Effect:
    """The outcome with a condition minus without it, as a fraction, under the main definition.

    The outcome is the share made, or the prediction score. For the score, every difference is at
    equal label. Without formulas, the three differences are the same.
    """

    n_with: int
    n_without: int
    mean_with: float | None
    mean_without: float | None
    difference: float | None
    within_element_count: float | None
    adjusted: float | None  # within ratio
    low: float | None = None
    high: float | None = None
    placebo_low: float | None = None
    placebo_high: float | None = None
    variants: list[Variant] = field(default_factory=list)
    finding: Finding = "too_few"
    reason: str = ""

    def verdict(self, rule: Mapped) -> Verdict:
        if self.finding == "too_few" or self.finding == "no_evidence":
            return self.finding
        return "borne_out" if (self.finding == "higher") == (rule.sign > 0) else "opposite"


@dataclass
class Evidence:
    """One condition against the labels, in `data`, and against the prediction score."""

    n_p_with: int
    n_p_without: int
    data: Effect
    predictor: Effect | None  # None without prediction scores


def weigh(
    sample: Sample,
    columns: Mapping[str, Column],
    seed: int = 0,
    progress: Callable[[float], None] = lambda share: None,
) -> dict[str, Evidence]:
    """The evidence on each condition. One's result does not depend on which others are given."""
    nothing = np.zeros(sample.size, dtype=np.int64)
    made = {name: _Test(sample, column, sample.made, nothing) for name, column in columns.items()}
    scored = {
        name: _Test(sample, column, sample.scores, sample.label_codes)
        for name, column in columns.items()
        if np.isfinite(sample.scores).any()
    }
    tests = [*made.values(), *scored.values()]
    if waiting := [test for test in tests if test.effect.low is not None]:
        for done, order in enumerate(placebos.orders(sample, seed)):
            progress(done / placebos.PLACEBOS)
            for test in waiting:
                test.add_placebo(order)
    for test in tests:
        test.conclude()
    progress(1.0)
    return {
        name: Evidence(*test.totals, test.effect, scored[name].effect if scored else None)
        for name, test in made.items()
    }


def cells(values: bytes) -> Integers:
    return np.frombuffer(values, dtype=np.uint8)


class _Test:
    """One condition against one outcome, among items that are equal in `fixed`."""

    def __init__(self, sample: Sample, column: Column, outcome: Floats, fixed: Integers) -> None:
        if len(column) != sample.size:
            raise ValueError("A column needs a value for each item of the sample.")
        values = cells(column.values())
        self._kept: Mask = sample.usable & np.isfinite(outcome) & (values != UNKNOWN)
        self._places = np.cumsum(self._kept, dtype=np.int32) - 1
        self._placebos: list[float] = []
        self._left_out = int((~self._kept).sum())

        outcome, fixed, clusters = (each[self._kept] for each in (outcome, fixed, sample.clusters))
        chosen: Mask = values[self._kept] == 1
        # A label's code is under 3.
        self._strata = Strata(outcome, sample.ratios[self._kept] * 3 + fixed)
        by_count = Strata(outcome, sample.element_counts[self._kept] * 3 + fixed)
        variants = []
        for n, definition in enumerate(column.definitions):
            other = cells(column.values(n))[self._kept]
            # Where this definition has no value, the main one's stands.
            has: Mask = np.where(other == UNKNOWN, chosen, other == 1)
            differences = by_count.difference(has), self._strata.difference(has)
            enough = self._enough(has, clusters)
            variants.append(Variant(definition, int(has.sum()), *differences, enough))

        sides = outcome[chosen], outcome[~chosen]
        self.totals = round(sides[0].sum()), round(sides[1].sum())
        self.effect = Effect(
            n_with=len(sides[0]),
            n_without=len(sides[1]),
            mean_with=float(sides[0].mean()) if len(sides[0]) else None,
            mean_without=float(sides[1].mean()) if len(sides[1]) else None,
            difference=Strata(outcome, fixed).difference(chosen),
            within_element_count=variants[0].within_element_count,
            adjusted=variants[0].adjusted,
            variants=variants,
        )
        self._rarer = min(map(len, sides))
        self._varies = bool(len(outcome) and np.ptp(outcome) > 0)
        if variants[0].enough and self._varies:
            self.effect.low, self.effect.high = self._strata.interval(chosen, clusters)

    def _enough(self, chosen: Mask, clusters: Integers) -> bool:
        comparable = self._strata.comparable(chosen)
        return all(
            side.sum() >= FEWEST_ITEMS
            and np.count_nonzero(np.bincount(clusters[side])) >= FEWEST_CLUSTERS
            for side in (comparable & chosen, comparable & ~chosen)
        )

    def add_placebo(self, order: Integers) -> None:
        if self._left_out:
            order = order[: self._rarer + self._left_out]  # enough, whichever are left out
            order = self._places[order[self._kept[order]]]
        if (difference := self._strata.difference(order[: self._rarer])) is not None:
            self._placebos.append(difference)

    def conclude(self) -> None:
        if band := placebos.band(self._placebos):
            self.effect.placebo_low, self.effect.placebo_high = band
        self.effect.finding, self.effect.reason = self._finding()

    def _finding(self) -> tuple[Finding, str]:
        effect = self.effect
        if self._rarer < FEWEST_ITEMS:
            return "too_few", f"fewer than {FEWEST_ITEMS} items have it, or lack it"
        if not self._varies:
            return "too_few", "every item has the same outcome"
        if effect.adjusted is None:
            return "no_evidence", "it cannot be told apart from the ratio"
        if effect.low is None or effect.high is None or effect.placebo_high is None:
            return "too_few", "too few items or chemical systems can be compared within a ratio"
        if max(effect.low, -effect.high) <= effect.placebo_high + 1e-12:
            return "no_evidence", "its interval is not clear of the placebo band"
        for variant in effect.variants:
            differences = variant.within_element_count, variant.adjusted
            if variant.enough and any((each or 0) * effect.adjusted <= 0 for each in differences):
                cause = "adjustment" if variant is effect.variants[0] else "definition"
                return "no_evidence", f"its sign changes with the {cause} ({variant.definition})"
        return (
            "higher" if effect.adjusted > 0 else "lower",
            "its interval is clear of the placebo band, with one sign under every definition",
        )
