"""Is a case study enough? Run-level figures, and how many more items each cell needs."""

import math

import numpy as np
import pandas as pd
from scipy import stats

from whyscore.analysis.layout import Grid, Layout, Result, fixed, interval, number, provisional
from whyscore.analysis.resampling import FEWEST_ROWS, figure, resampled_sums
from whyscore.analysis.study import CLASSES, Study
from whyscore.defaults import PRECISION
from whyscore.wording import count

# Each figure is one column's sum over another's.
_FIGURES = {
    "mean_belief": ("mean_p", "one"),
    **{name: (name, "paired") for name in CLASSES},
    "one_sided": ("one_sided", "checked"),
    "hedged": ("hedged", "checked"),
}


def summarize(study: Study, precision: float = PRECISION) -> Result:
    scored = study.scored.assign(one=1.0, weight=1.0)
    if study.is_sampled:
        sizes = scored.groupby("sampled_cell").pk.transform("size")
        scored["weight"] = scored.sampled_cell.map(study.population) / sizes
    groups = {"all": scored} | {name: scored[scored.prediction == name] for name in "PU"}
    return study.heading() | {
        "reweighted": study.is_sampled,
        "cells_without_scores": sorted(study.population.keys() - set(scored.sampled_cell)),
        "by_prediction": {
            name: _figures(group, study.is_sampled) for name, group in groups.items() if len(group)
        },
        "precision": precision,
        "cells": [
            _project(cell, size, scored, precision) for cell, size in study.cell_sizes().items()
        ],
    }


def _figures(group: pd.DataFrame, stratified: bool) -> Result:
    columns = sorted({column for pair in _FIGURES.values() for column in pair})
    rng = np.random.default_rng(0)
    strata = [part for _, part in group.groupby("sampled_cell")] if stratified else [group]
    totals = sum(
        resampled_sums(s[columns].mul(s.weight, axis=0).to_numpy(float), rng) for s in strata
    )
    sums = pd.DataFrame(totals, columns=columns)
    # A few items that stand for many would make the interval far too narrow.
    fewest = min((len(s) for s in strata if s.weight.max() > 1), default=len(group))
    return {"explanations": len(group), "claims": int(group.checked.sum())} | {
        name: figure((sums[top] / sums[bottom]).to_numpy(), fewest)
        for name, (top, bottom) in _FIGURES.items()
    }


def _project(cell: tuple[str, str], size: float, scored: pd.DataFrame, precision: float) -> Result:
    same = (scored.prediction.fillna("") == cell[0]) & (scored.label.fillna("") == cell[1])
    beliefs, total = scored.mean_p[same], round(size)
    n = len(beliefs)
    result: Result = {
        "prediction": cell[0] or None,
        "label": cell[1] or None,
        "size": total,
        "scored": n,
    }
    result |= dict.fromkeys(("margin", "margin_if_all", "more_needed", "reachable"))
    if n >= FEWEST_ROWS:
        spread = float(beliefs.std())
        needed = math.ceil((1.96 * spread / precision) ** 2)
        result["margin"] = float(stats.t.ppf(0.975, n - 1)) * spread / math.sqrt(n)
        result["margin_if_all"] = float(stats.t.ppf(0.975, total - 1)) * spread / math.sqrt(total)
        result |= {"more_needed": max(min(needed, total) - n, 0), "reachable": needed <= total}
    return result | {"mean_belief": number(beliefs.mean())}


def headline(result: Result) -> str:
    if not (whole := result["by_prediction"].get("all")):
        return "No explanation is fully scored yet."
    said = (
        f"Over {count(whole['explanations'], 'explanation')}, mean belief in the rules is "
        f"{interval(whole['mean_belief'], '.2f')}."
    )
    if whole["supported"]["value"] is not None:
        supported, both = whole["supported"]["value"], whole["contradictory"]["value"]
        said += (
            f" The judge believes the rule and not its negation for {supported:.0%} of claims, "
            f"and both for {both:.0%}."
        )
    return said


def lay_out(result: Result) -> Layout:
    groups = result["by_prediction"]
    layout = [*provisional(result), headline(result)]
    if not groups:
        return layout
    names = [name if name == "all" else f"predicted {name}" for name in groups]
    rows = [
        [name, *(f"{g[name]:,}" for g in groups.values())] for name in ("explanations", "claims")
    ]
    rows += [
        [name.replace("_", " "), *(interval(g[name]) for g in groups.values())] for name in _FIGURES
    ]
    title = "Belief and shares of claims, with 95% intervals over explanations"
    layout.append(Grid(title, ["", *names], rows))
    if groups["all"]["mean_belief"]["low"] is None:
        layout.append(f"An interval takes {FEWEST_ROWS} explanations from each cell, which differ.")
    if result["reweighted"]:
        missing = ", ".join(result["cells_without_scores"])
        layout.append(
            "The run is a sample, so these are reweighted to the sizes of the input's cells."
            + (f" They leave out cells with no score yet: {missing}." if missing else "")
        )
    columns = ["prediction", "label", "in input", "scored", "mean", "margin", "with all"]
    columns.append(f"more for ±{result['precision']:g}")
    title = "Precision of mean belief in each cell (95% margin)"
    return [*layout, Grid(title, columns, [_cell_row(cell) for cell in result["cells"]])]


def _cell_row(cell: Result) -> list[str]:
    if cell["more_needed"] is None:
        more = f"score {FEWEST_ROWS} first"
    else:
        more = f"{cell['more_needed']:,}" + ("" if cell["reachable"] else " (all; not enough)")
    return [
        *(cell[name] or "-" for name in ("prediction", "label")),
        *(f"{cell[name]:,}" for name in ("size", "scored")),
        *(fixed(cell[name]) for name in ("mean_belief", "margin", "margin_if_all")),
        more,
    ]
