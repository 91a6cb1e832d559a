"""Two predictors: where they agree, and the recall and precision of each."""

import math

import pandas as pd

from whyscore.analysis.layout import Grid, Layout, Result, fixed, interval
from whyscore.analysis.stats import intervals
from whyscore.analysis.study import Study
from whyscore.method.terms import Terms

_OUTCOMES = ("P/P", "U/U", "P/U", "U/P")  # the first run's prediction, then the second's
_FACTORS = (0.5, 1.5)  # of alpha, which is only an estimate
_MEASURES = {
    "recall": "recall",
    "positive_rate": "label U predicted P",
    "precision": "precision",
    "uncorrected_precision": "precision, uncorrected",
}


def compare_predictors(a: Study, b: Study, pairs: pd.DataFrame, alpha: float) -> Result | None:
    """None unless the runs are seen to hold two predictors."""
    if any(study.items.prediction.isna().all() for study in (a, b)):
        return None
    pairs = pairs[pairs.prediction_a.notna() & pairs.prediction_b.notna()]
    names = [set(study.items.prediction_model.dropna()) for study in (a, b)]
    named_apart = all(names) and names[0] != names[1]
    counted_apart = a.is_sampled and b.is_sampled and a.population != b.population
    if not (named_apart or counted_apart or (pairs.prediction_a != pairs.prediction_b).any()):
        return None
    pairs = pairs.assign(label=pairs.label_a.where(pairs.label_a.notna(), pairs.label_b))
    disputed = pairs.label_b.notna() & (pairs.label != pairs.label_b)
    pairs["label"] = pairs.label.where(~disputed)
    is_sampled, design = a.is_sampled or b.is_sampled, _design(a, b, pairs)
    outcome = pairs.prediction_a.astype(str) + "/" + pairs.prediction_b.astype(str)

    def share(yes: pd.Series, among: pd.Series) -> Result | None:
        if design is None or not among.any():
            return None
        return intervals.mean(yes & among, among, is_share=True, **design)

    groups = {"all": outcome.notna()} | {label: pairs.label == label for label in "PU"}
    gain = (pairs.prediction_b == "P").astype(int) - (pairs.prediction_a == "P").astype(int)
    return {
        "n": len(pairs),
        "labels_differ": int(disputed.sum()),
        "alpha": None if a.terms.ordinary else alpha,
        "counted_on": "input" if is_sampled else "pairs",
        "shares_withheld": design is None,
        "agreement": share(pairs.prediction_a == pairs.prediction_b, groups["all"]),
        "outcomes": [
            {"label": label, "first": each[0], "second": each[2]}
            | {"count": int((among & (outcome == each)).sum())}
            | {"share": share(outcome == each, among)}
            for label, among in groups.items()
            for each in _OUTCOMES
            if among.any()
        ],
        "recall_difference": intervals.mean_difference(gain * groups["P"], groups["P"], **design)
        if design is not None and groups["P"].any()
        else None,
        "runs": [
            {"run": study.run.name}
            | (
                _of_input(study, alpha)
                if is_sampled
                else _measures(_counts(pairs[column], pairs.label), alpha, a.terms)
            )
            for study, column in ((a, "prediction_a"), (b, "prediction_b"))
        ],
    }


def _design(a: Study, b: Study, pairs: pd.DataFrame) -> Result | None:
    """The pairs' weights. They are known only if the pairs are all of one run's random sample."""
    if not (a.is_sampled or b.is_sampled):
        return {}
    # What two samples of different cells share depends on both predictions.
    if a.is_sampled and b.is_sampled and (pairs.sampled_cell_a != pairs.sampled_cell_b).any():
        return None
    for study, cells in ((a, pairs.sampled_cell_a), (b, pairs.sampled_cell_b)):
        is_whole = len(pairs) == len(study.items) and study.population.keys() == set(cells)
        if study.is_sampled and is_whole and not study.not_random:
            weights = cells.map(study.population) / cells.map(cells.value_counts())
            return {"weights": weights, "strata": pd.factorize(cells)[0]}
    return None


def _counts(predictions: pd.Series, labels: pd.Series) -> dict[str, int]:
    return {f"{p}/{t}": int(((predictions == p) & (labels == t)).sum()) for p in "PU" for t in "PU"}


def _of_input(study: Study, alpha: float) -> Result:
    """--sample counts every cell of the input, so given predictions need no estimate."""
    population, items = study.population, study.items
    if not population.keys() & {"/P", "/U"}:
        return _measures(population, alpha, study.terms)
    reason = study.why_not_random()
    if study.is_sampled and population.keys() & {"P/P", "P/U", "U/P", "U/U"}:
        reason = "its sample mixes predictions that were given with its own"
    if reason:
        return dict.fromkeys((*_MEASURES, "precision_range")) | {"withheld": reason}
    totals = [sum(n for cell, n in population.items() if cell.endswith(t)) for t in "PU"]
    odds = totals[0] / totals[1] if totals[1] else None
    return _measures(_counts(items.prediction, items.label), alpha, study.terms, odds)


def _measures(
    counts: dict[str, int], alpha: float, terms: Terms, odds: float | None = None
) -> Result:
    """`odds` is of label P against U in the input, where that is not as in `counts`."""

    def predicted_p(label: str) -> Result:
        yes, no = counts.get(f"P/{label}", 0), counts.get(f"U/{label}", 0)
        n = yes + no
        return intervals.proportion(yes / n, n) if n else intervals.figure(None, None, 0)

    recall, rate = predicted_p("P"), predicted_p("U")
    found: Result = dict.fromkeys((*_MEASURES, "precision_range", "withheld"))
    found |= {"recall": recall, "positive_rate": rate}
    if not (recall["n"] and rate["n"] and recall["value"] + rate["value"]):
        return found
    ratio, odds = _ratio(recall, rate), odds or recall["n"] / rate["n"]
    value, low, high = (1 - 1 / (1 + odds * each) for each in ratio)
    plain = intervals.figure(value, (low, high), counts.get("P/P", 0) + counts.get("P/U", 0))
    if terms.ordinary:
        return found | {"precision": plain}
    found["uncorrected_precision"] = plain
    if rate["value"] == 0 or alpha * ratio[1] > 1:
        reason = "it predicts P for too few of label U to hold that many hidden positives"
        return found | {"withheld": f"{terms.reword(reason)} (see --alpha)"}
    # Hidden positives are found as often as labelled ones, and so make up this share of P/U.
    value, low, high = (min(alpha * each, 1) for each in ratio)
    return found | {
        "precision": intervals.figure(value, (low, high), counts.get("P/U", 0)),
        "precision_range": [min(alpha * factor * ratio[0], 1) for factor in _FACTORS],
    }


def _ratio(top: Result, bottom: Result) -> tuple[float, float, float]:
    """Of two independent shares. Their own intervals are combined on the log scale (MOVER)."""
    if not bottom["value"]:
        return math.inf, top["low"] / bottom["high"], math.inf
    if not top["value"]:
        return 0, 0, top["high"] / bottom["low"]
    value = top["value"] / bottom["value"]
    down, up = (
        math.hypot(math.log(top[one] / top["value"]), math.log(bottom[other] / bottom["value"]))
        for one, other in (("low", "high"), ("high", "low"))
    )
    return value, value * math.exp(-down), value * math.exp(up)


def lay_out_predictors(found: Result, terms: Terms) -> Layout:
    a, b = (run["run"] for run in found["runs"])
    layout: Layout = []
    if agreement := found["agreement"]:
        layout.append(f"The predictions agree for {interval(agreement, '.1%')} of {found['n']:,}.")
    if found["n"]:
        rows = [
            [
                *(terms.name(row[key]) for key in ("label", "first", "second")),
                f"{row['count']:,}",
                interval(row["share"], ".1%"),
            ]
            for row in found["outcomes"]
        ]
        layout.append(Grid("The two predictions", ["label", a, b, "items", "share (95%)"], rows))
    if found["shares_withheld"]:
        layout.append(
            "No share of agreement is given: the paired items are not one random sample, so they "
            "cannot stand for the input."
        )
    elif found["counted_on"] == "input":
        layout.append("The shares are reweighted to the input, and the counts are not.")
    if disputed := found["labels_differ"]:
        layout.append(f"The runs' labels differ for {disputed:,}, which count as unlabelled here.")
    return layout + _lay_out_measures(found, terms)


def _lay_out_measures(found: Result, terms: Terms) -> Layout:
    runs, alpha = found["runs"], found["alpha"]
    rows = [
        [terms.reword(words), *(_counted(run[name]) for run in runs)]
        for name, words in _MEASURES.items()
        if any(run[name] and run[name]["n"] for run in runs)
    ]
    layout: Layout = [
        f"Figures are withheld for {run['run']}: {run['withheld']}."
        for run in runs
        if run["withheld"]
    ]
    if not rows:
        return layout or ["Recall and precision need labels."]
    where = "the paired items" if found["counted_on"] == "pairs" else "its own whole input"
    title = f"Each predictor on {where}, with 95% intervals"
    layout.insert(0, Grid(title, ["", *(run["run"] for run in runs)], rows))
    if gain := found["recall_difference"]:
        layout.append(
            f"Recall of {runs[1]['run']} minus {runs[0]['run']} is {interval(gain, '+.3f')}, over "
            f"{gain['n']:,} pairs{' of the sample' * (found['counted_on'] == 'input')}."
        )
    if ranges := [run for run in runs if run["precision_range"]]:
        spans = (f"{' to '.join(map(fixed, r['precision_range']))} for {r['run']}" for r in ranges)
        meaning = terms.reword(
            "Precision is the share of true positives among items of label U that are predicted P. "
            f"It takes {alpha:.1%} of label U to be hidden positives (--alpha)."
        )
        layout.append(f"{meaning} At half to 1.5 times that, it is {', and '.join(spans)}.")
    return layout


def _counted(figure: Result | None) -> str:
    return f"{interval(figure)} of {figure['n']:,}" if figure and figure["n"] else "-"
