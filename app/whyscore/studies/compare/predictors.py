"""Two predictors: where they agree, and the recall and precision of each."""

import math
from typing import Any

import pandas as pd
from msgspec import Struct

from whyscore.method.terms import Terms
from whyscore.phrases import say
from whyscore.stats import intervals
from whyscore.stats.figures import Figure
from whyscore.studies.base.frames import Frames
from whyscore.studies.base.layout import Grid, Layout, fixed, grids, interval

_OUTCOMES = ("P/P", "U/U", "P/U", "U/P")  # the first run's prediction, then the second's
_FACTORS = (0.5, 1.5)  # of alpha, which is only an estimate


class Outcome(Struct):
    """The items of one label that got one pair of predictions."""

    label: str
    first: str
    second: str
    count: int
    share: Figure | None


class Measures(Struct):
    """One predictor against the labels."""

    run: str
    recall: Figure | None = None
    positive_rate: Figure | None = None
    # At `threshold`, where there are prediction scores. Otherwise of the predictions as they are.
    precision: Figure | None = None
    threshold: float | None = None
    precision_as_predicted: Figure | None = None
    uncorrected_precision: Figure | None = None
    precision_range: list[float] | None = None
    withheld: str | None = None


class Predictors(Struct, kw_only=True):
    n: int
    labels_differ: int
    alpha: float | None
    counted_on: str
    shares_withheld: bool
    agreement: Figure | None
    outcomes: list[Outcome]
    recall_difference: Figure | None
    runs: list[Measures]

    def lay_out(self, terms: Terms) -> Layout:
        layout: Layout = []
        if self.agreement:
            layout.append(
                f"The predictions agree for {interval(self.agreement, '.1%')} of {self.n:,}."
            )
        rows = [
            [
                *map(terms.name, (o.label, o.first, o.second)),
                f"{o.count:,}",
                interval(o.share, ".1%"),
            ]
            for o in self.outcomes
        ]
        names = [each.run for each in self.runs]
        layout += grids("The two predictions", ["label", *names, "items", "share (95%)"], rows)
        if self.shares_withheld:
            layout.append(
                "No share of agreement is given: the paired items are not one random sample, so "
                "they cannot stand for the input."
            )
        elif self.counted_on == "input":
            layout.append("The shares are reweighted to the input, and the counts are not.")
        if n := self.labels_differ:
            layout.append(f"The runs' labels differ for {n:,}, which count as unlabelled here.")
        return layout + self._lay_out_measures(terms)

    def _lay_out_measures(self, terms: Terms) -> Layout:
        a, b = self.runs
        measures = {
            "recall": (a.recall, b.recall),
            "label U predicted P": (a.positive_rate, b.positive_rate),
            "precision": (a.precision, b.precision),
            "precision, as predicted": (a.precision_as_predicted, b.precision_as_predicted),
            "precision, uncorrected": (a.uncorrected_precision, b.uncorrected_precision),
        }
        rows = [
            [terms.reword(name), *(f"{interval(f)} of {f.n:,}" if f and f.n else "-" for f in both)]
            for name, both in measures.items()
            if any(figure and figure.n for figure in both)
        ]
        layout: Layout = [
            f"Figures are withheld for {r.run}: {r.withheld}." for r in self.runs if r.withheld
        ]
        if not rows:
            return layout or ["Recall and precision need labels."]
        where = "the paired items" if self.counted_on == "pairs" else "its own whole input"
        title = f"Each predictor on {where}, with 95% intervals"
        layout.insert(0, Grid(title, ["", a.run, b.run], rows))
        if gain := self.recall_difference:
            layout.append(
                f"Recall of {b.run} minus {a.run} is {interval(gain, '+.3f')}, over "
                f"{gain.n:,} pairs{' of the sample' * (self.counted_on == 'input')}."
            )
        if cuts := [f"{r.threshold:.3f} for {r.run}" for r in self.runs if r.threshold is not None]:
            layout.append(
                "As in Kim, Schrier and Jung's work, precision is taken at the score that "
                f"{self.alpha:.1%} of label {terms.classes[1]} reach: {', and '.join(cuts)}."
            )
        spans = [
            f"{' to '.join(map(fixed, r.precision_range))} for {r.run}"
            for r in self.runs
            if r.precision_range
        ]
        if spans:
            said = (
                "Precision is the share of true positives among items of label {u} that are "
                "predicted {p}. It takes {alpha:.1%} of label {u} to be hidden positives"
                "<< ({--alpha})|>>. At half to 1.5 times that, it is {spans}."
            )
            p, u = terms.classes
            layout.append(say(said, p=p, u=u, alpha=self.alpha, spans=", and ".join(spans)))
        return layout


def compare_predictors(
    a: Frames, b: Frames, pairs: pd.DataFrame, alpha: float
) -> Predictors | None:
    """Compare two predictors, or give None unless the runs are seen to hold two."""
    if any(frames.items.prediction.isna().all() for frames in (a, b)):
        return None
    pairs = pairs[pairs.prediction_a.notna() & pairs.prediction_b.notna()]
    names = [set(frames.items.prediction_model.dropna()) for frames in (a, b)]
    named_apart = all(names) and names[0] != names[1]
    counted_apart = a.is_sampled and b.is_sampled and a.population != b.population
    if not (named_apart or counted_apart or (pairs.prediction_a != pairs.prediction_b).any()):
        return None
    pairs = pairs.assign(label=pairs.label_a.where(pairs.label_a.notna(), pairs.label_b))
    disputed = pairs.label_b.notna() & (pairs.label != pairs.label_b)
    pairs["label"] = pairs.label.where(~disputed)
    is_sampled, design = a.is_sampled or b.is_sampled, _design(a, b, pairs)
    outcome = pairs.prediction_a.astype(str) + "/" + pairs.prediction_b.astype(str)

    def share(yes: pd.Series, among: pd.Series) -> Figure | None:
        if design is None or not among.any():
            return None
        return intervals.mean(yes & among, among, is_share=True, **design)

    groups = {"all": outcome.notna()} | {label: pairs.label == label for label in "PU"}
    gain = (pairs.prediction_b == "P").astype(int) - (pairs.prediction_a == "P").astype(int)
    return Predictors(
        n=len(pairs),
        labels_differ=int(disputed.sum()),
        alpha=None if a.terms.ordinary else alpha,
        counted_on="input" if is_sampled else "pairs",
        shares_withheld=design is None,
        agreement=share(pairs.prediction_a == pairs.prediction_b, groups["all"]),
        outcomes=[
            Outcome(
                label,
                each[0],
                each[2],
                int((among & (outcome == each)).sum()),
                share(outcome == each, among),
            )
            for label, among in groups.items()
            for each in _OUTCOMES
            if among.any()
        ],
        recall_difference=intervals.mean_difference(gain * groups["P"], groups["P"], **design)
        if design is not None and groups["P"].any()
        else None,
        runs=[
            _of_input(frames, alpha) if is_sampled else _of_pairs(frames, pairs, side, alpha)
            for frames, side in ((a, "a"), (b, "b"))
        ],
    )


def _of_pairs(frames: Frames, pairs: pd.DataFrame, side: str, alpha: float) -> Measures:
    counts = _counts(pairs[f"prediction_{side}"], pairs.label)
    found = _measures(frames.run.name, counts, alpha, frames.terms)
    _at_threshold(found, pairs.assign(score=pairs[f"score_{side}"], weight=1.0), alpha)
    return found


def _design(a: Frames, b: Frames, pairs: pd.DataFrame) -> dict[str, Any] | None:
    """Give the pairs' weights, known only if the pairs are all of one run's random sample."""
    if not (a.is_sampled or b.is_sampled):
        return {}
    # What two samples of different cells share depends on both predictions.
    if a.is_sampled and b.is_sampled and (pairs.sampled_cell_a != pairs.sampled_cell_b).any():
        return None
    for frames, cells in ((a, pairs.sampled_cell_a), (b, pairs.sampled_cell_b)):
        is_whole = len(pairs) == len(frames.items) and frames.population.keys() == set(cells)
        if frames.is_sampled and is_whole and not frames.not_random:
            weights = cells.map(frames.population) / cells.map(cells.value_counts())
            return {"weights": weights, "strata": pd.factorize(cells)[0]}
    return None


def _counts(predictions: pd.Series, labels: pd.Series) -> dict[str, int]:
    return {f"{p}/{t}": int(((predictions == p) & (labels == t)).sum()) for p in "PU" for t in "PU"}


def _of_input(frames: Frames, alpha: float) -> Measures:
    """--sample counts every cell of the input, so given predictions need no estimate."""
    population, items, reason = frames.population, frames.items, frames.why_not_random()
    if not population.keys() & {"/P", "/U"}:
        found = _measures(frames.run.name, population, alpha, frames.terms)
    else:
        if frames.is_sampled and population.keys() & {"P/P", "P/U", "U/P", "U/U"}:
            reason = "its sample mixes predictions that were given with its own"
        if reason:
            return Measures(frames.run.name, withheld=reason)
        totals = [sum(n for cell, n in population.items() if cell.endswith(t)) for t in "PU"]
        odds = totals[0] / totals[1] if totals[1] else None
        counts = _counts(items.prediction, items.label)
        found = _measures(frames.run.name, counts, alpha, frames.terms, odds)
    if not reason and population.keys() <= set(cells := items.sampled_cell):
        weights = cells.map(population) / cells.map(cells.value_counts())
        _at_threshold(found, items.assign(weight=weights), alpha)
    return found


def _at_threshold(found: Measures, items: pd.DataFrame, alpha: float) -> None:
    """Take precision at the score that `alpha` of label U reach. It then equals the recall there.

    Its interval joins that of the recall with that of the threshold.
    """
    made, unmade = (items[items.label == label] for label in "PU")
    if not found.uncorrected_precision or made.score.isna().any() or unmade.score.isna().any():
        return
    reached = unmade.groupby("score").weight.sum()[::-1].cumsum() / unmade.weight.sum()

    def recall(share: float) -> Figure:
        above = made.score >= reached.index[min(reached.searchsorted(share), len(reached) - 1)]
        return intervals.mean(above, weights=made.weight, is_share=True)

    place = reached.searchsorted(alpha)
    # With few scores, or many equal ones, no threshold takes that share.
    if reached.iloc[place] > 1.25 * alpha or (middle := recall(alpha)).span is None:
        return
    value, scale = middle.value or 0, alpha / reached.iloc[place]
    effective = unmade.weight.sum() ** 2 / (unmade.weight**2).sum()
    down, up = (
        math.hypot(own - value, (recall(share).value or 0) - value)
        for own, share in zip(middle.span, intervals.binomial(alpha, effective), strict=True)
    )
    span = scale * max(value - down, 0), scale * min(value + up, 1)
    found.precision_as_predicted, found.threshold = found.precision, float(reached.index[place])
    found.precision = intervals.figure(scale * value, span, len(made))
    found.precision_range = [recall(alpha * factor).value or 0 for factor in _FACTORS]


def _measures(
    run: str, counts: dict[str, int], alpha: float, terms: Terms, odds: float | None = None
) -> Measures:
    """`odds` is of label P against U in the input, where that is not as in `counts`."""

    def predicted_p(label: str) -> Figure:
        n = (yes := counts.get(f"P/{label}", 0)) + counts.get(f"U/{label}", 0)
        return intervals.proportion(yes / n, n) if n else intervals.figure(None, None, 0)

    found = Measures(run, recall := predicted_p("P"), rate := predicted_p("U"))
    if not (recall.span and rate.span and (recall.value or rate.value)):
        return found
    ratio = _ratio(recall.value or 0, recall.span, rate.value or 0, rate.span)
    value, low, high = (1 - 1 / (1 + (odds or recall.n / rate.n) * each) for each in ratio)
    plain = intervals.figure(value, (low, high), counts.get("P/P", 0) + counts.get("P/U", 0))
    if terms.ordinary:
        found.precision = plain
        return found
    found.uncorrected_precision = plain
    if rate.value == 0 or alpha * ratio[1] > 1:
        found.withheld = terms.reword(
            f"it predicts P for too few of label U for {alpha:.1%} of those to be hidden positives"
        )
        return found
    # Hidden positives are found as often as labelled ones, and so make up this share of P/U.
    value, low, high = (min(alpha * each, 1) for each in ratio)
    found.precision = intervals.figure(value, (low, high), counts.get("P/U", 0))
    found.precision_range = [min(alpha * factor * ratio[0], 1) for factor in _FACTORS]
    return found


def _ratio(
    top: float, top_span: tuple[float, float], bottom: float, bottom_span: tuple[float, float]
) -> tuple[float, float, float]:
    """Divide two independent shares, and combine their intervals on the log scale (MOVER)."""
    if not bottom:
        return math.inf, top_span[0] / bottom_span[1], math.inf
    if not top:
        return 0, 0, top_span[1] / bottom_span[0]
    down, up = (
        math.hypot(math.log(top_span[end] / top), math.log(bottom_span[1 - end] / bottom))
        for end in (0, 1)
    )
    return (value := top / bottom), value * math.exp(-down), value * math.exp(up)
