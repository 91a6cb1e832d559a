"""What the labels say of each condition, over all of its comparisons. None of it is causal."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from whyscore.log import Reminder, log
from whyscore.properties.conditions import Catalog
from whyscore.properties.evaluation import Selection
from whyscore.studies.evidence.comparisons import FEWEST_ITEMS, Comparer, Comparison, Finding
from whyscore.studies.evidence.sample import Sample

WITHIN = {
    "none": "over all",
    "ratio": "within a ratio",
    "system": "within a chemical system",
    "formula": "among polymorphs",
}
_CLOSEST_FIRST = ("formula", "system", "ratio")
# Over 95%, with room for the luck of the draw, and since placebos are only about as common.
_BEYOND = 0.975
# A difference and a risk ratio that are too small to care about.
_SMALL, _SMALL_RATIO = 0.05, 1.25
_VAGUE = 0.075  # a margin at which a looser comparison may speak for a closer one
_UNEVEN = 0.15  # the difference between the labels in how often a value is missing


class Effect(Struct, kw_only=True):
    """One condition against the labels, and against the prediction score. Shares are fractions."""

    condition: str
    words: str | None = None
    n_with: int
    n_p_with: int
    n_without: int
    n_p_without: int
    difference: float | None = None  # with nothing held equal
    # The comparison that decides, and its figures.
    within: str | None = None
    adjusted: float | None = None
    low: float | None = None
    high: float | None = None
    placebo_low: float | None = None
    placebo_high: float | None = None
    finding: Finding | None = None  # None if it was not tested
    detail: str | None = None
    predictor_difference: float | None = None
    predictor_low: float | None = None
    predictor_high: float | None = None
    predictor_finding: Finding | None = None
    comparisons: list[Comparison] = []

    @property
    def deciding(self) -> Comparison | None:
        return next((each for each in self.comparisons if each.within == self.within), None)

    def withhold(self, cause: str) -> None:
        if self.finding:
            self.finding, self.detail = "too_few", cause
        for each in self.comparisons:
            each.finding = "too_few"


def within_words(within: str | None) -> str:
    return WITHIN.get(within or "none", f"within {within}")


def weigh(
    sample: Sample, catalog: Catalog, conditions: Collection[str], values: Mapping[str, Selection]
) -> dict[str, Effect]:
    """`values` holds the conditions, and the other definitions of the named ones."""
    from scipy.stats import false_discovery_control  # slow to load

    comparer, effects, progress = Comparer(sample), dict[str, Effect](), Reminder(10)
    # Those that select the same compounds are one discovery.
    tests: dict[tuple[Selection, bool], list[Comparison]] = {}
    progress.due()
    for sql in sorted(conditions, key=lambda sql: _turn(values[sql])):
        selection, structural = values[sql], "symmetry" in catalog.needs(sql)
        sides = (
            sample.made[sample.labelled & s.mask(s.true)] for s in (selection, selection.negated())
        )
        (n, p), (m, q) = ((len(side), int(side.sum())) for side in sides)
        effects[sql] = effect = Effect(
            condition=sql, n_with=n, n_p_with=p, n_without=m, n_p_without=q
        )
        effect.words = catalog.named[sql].title if sql in catalog.named else None
        effect.detail = _why_untested(sample, catalog, sql, n + m)
        if not effect.detail:
            if (selection, structural) not in tests:
                compared = [comparer.compare(selection, each, structural) for each in sample.groups]
                tests[selection, structural] = compared
            effect.comparisons = tests[selection, structural]
        if progress.due():
            log.info(
                "testing", message=f"Tested {len(effects):,} of {len(conditions):,} conditions."
            )
    for alike in zip(*tests.values(), strict=True):
        found = [each for each in alike if each.q is not None]
        for each, q in zip(found, false_discovery_control([c.q for c in found]), strict=True):
            each.q = float(q)
            each.finding = _finding(each)
    for sql, effect in effects.items():
        if effect.comparisons:
            _conclude(effect, sample)
        for other in catalog.definitions(sql)[1:] if effect.finding in ("higher", "lower") else ():
            again = comparer.compare(values[other], effect.within or "none", None)
            if again.low is not None and (again.difference or 0) * (effect.adjusted or 0) <= 0:
                effect.finding, effect.detail = "inconclusive", f"its sign changes under {other}"
    return {sql: effects[sql] for sql in conditions}


def _turn(selection: Selection) -> tuple[int, int]:
    """Order conditions so that those which share placebos come together."""
    true, known = selection.true.bit_count(), selection.known.bit_count()
    return hash(selection.known), min(true, known - true)


def _why_untested(sample: Sample, catalog: Catalog, sql: str, known: int) -> str | None:
    """A missing input can give the label away. What cannot be computed from it cannot."""
    inputs = {
        name: sample.column(name).notna().to_numpy()
        for table, name in sorted(catalog.columns(sql))
        if table == "compounds" and name in catalog.own
    }
    if "symmetry" in catalog.needs(sql):
        inputs["a structure"] = sample.has_structure
    if not sample.labelled.any():
        return "no item has a label"
    for name, given in inputs.items():
        if not given[sample.labelled].any():
            return f"no labelled item has {name}"
        p, u = (given[sample.labelled & (sample.made == label)] for label in (1, 0))
        if min(len(p), len(u)) >= FEWEST_ITEMS and abs(p.mean() - u.mean()) > _UNEVEN:
            return (
                f"coverage differs by label: {name} is given for {p.mean():.0%} of label P and "
                f"{u.mean():.0%} of label U, so a missing value gives the label away"
            )
    return None if known else "it cannot be computed for any labelled item"


def _finding(found: Comparison) -> Finding:
    low, high = found.low or 0, found.high or 0
    if (found.q or 0) <= 0.05 and (found.placebo_rank or 0) >= _BEYOND:
        return "higher" if low + high > 0 else "lower"
    ratios = 1 / (found.ratio_low or 1e-9), found.ratio_high or 1e9
    is_small = max(-low, high) < _SMALL and max(ratios) < _SMALL_RATIO
    return "no_evidence" if is_small else "inconclusive"


def _margin(found: Comparison) -> float:
    return ((found.high or 0) - (found.low or 0)) / 2


def _conclude(effect: Effect, sample: Sample) -> None:
    by_name = {each.within: each for each in effect.comparisons}
    effect.difference, own = by_name["none"].difference, [by_name[n] for n in sample.own_groups]
    own.sort(key=lambda each: -(each.n_groups or 0))
    closest = (
        [by_name[n] for n in _CLOSEST_FIRST] if sample.has_formulas else own or [by_name["none"]]
    )
    # These must be held equal, whichever comparison decides.
    needed = [by_name["ratio"], *own] if sample.has_formulas else own
    if by_name["none"].low is None:
        effect.finding = "too_few"
        effect.detail = "too few independent items have it, or lack it, or all have one label"
        return
    if tied := next((each.within for each in needed if each.difference is None), None):
        effect.finding = "inconclusive"
        effect.detail = f"it never varies {within_words(tied)}, so the two cannot be told apart"
        return
    if not (enough := [each for each in closest if each.low is not None]):
        effect.finding, effect.detail = "too_few", "too few items can be compared with their like"
        return
    chosen = enough[0]
    for looser in enough[1:]:
        agrees = (chosen.low or 0) <= (looser.difference or 0) <= (chosen.high or 0)
        is_vague = chosen.finding == "inconclusive" and _margin(chosen) > max(
            _VAGUE, _margin(looser)
        )
        if not (is_vague and agrees):
            break
        chosen = looser
    effect.within, effect.adjusted = chosen.within, chosen.difference
    effect.low, effect.high = chosen.low, chosen.high
    effect.placebo_low, effect.placebo_high = -(chosen.placebo_band or 0), chosen.placebo_band
    effect.finding, effect.detail = _verdict(chosen, effect.comparisons, own)


def _verdict(
    chosen: Comparison, every: list[Comparison], own: list[Comparison]
) -> tuple[Finding, str]:
    up, down = ([c.within for c in every if c.finding == side] for side in ("higher", "lower"))
    if up and down:
        return "depends", f"it is higher {within_words(up[-1])}, and lower {within_words(down[-1])}"
    where = within_words(chosen.within)
    if chosen.finding == "inconclusive":
        seen = max(1.4 * _margin(chosen), chosen.placebo_band or 0)
        return "inconclusive", f"{where}, it would take about {100 * seen:.0f} points to be seen"
    if other := next((each for each in own if each.finding != chosen.finding), None):
        return "inconclusive", f"what is found {where} is not found {within_words(other.within)}"
    if chosen.finding == "no_evidence":
        return "no_evidence", f"{where}, a difference of {100 * _SMALL:.0f} points is ruled out"
    return chosen.finding, f"it is {chosen.finding} {where}, by more than placebos are"
