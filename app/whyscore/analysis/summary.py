"""Is a case study enough? Run-level figures, and how many more items each cell needs."""

import bisect
import math

import numpy as np
import pandas as pd

from whyscore.analysis import plots
from whyscore.analysis.calibrated import use_calibrated
from whyscore.analysis.layout import (
    BOUND,
    Grid,
    Layout,
    Result,
    fixed,
    interval,
    marked,
    notices,
    number,
)
from whyscore.analysis.stats import intervals
from whyscore.analysis.stats.intervals import FEWEST_ROWS
from whyscore.analysis.study import CONTRADICTIONS, Study
from whyscore.defaults import LARGE_LEFT_OUT
from whyscore.method.steps import optional_checks
from whyscore.wording import count

# Each kind of claim: what it is a share of, and its name in a table.
_SHARES = {
    "one_sided": ("checked", "one-sided bounds"),
    "hedged": ("checked", "hedged"),
    "invalid_negation": ("negated", "invalid"),
    "changed_condition": ("negated", "invalid: changes the condition"),
    "copy": ("negated", "invalid: copies the rule"),
    "not_contradicting": ("tested", "invalid: judged not to contradict"),
    "form_unknown": ("negated", "validity cannot be told"),
    "supported": ("paired", "supported"),
    "rejected": ("paired", "rejected"),
    "neither": ("paired", "neither"),
    "contradictory": ("paired", None),
    "contradictory_unhedged": ("paired", "contradictory, not hedged"),
    "contradictory_hedged": ("paired", "contradictory, hedged"),
}
# In the table, each of these kinds starts a group of rows, under this heading.
_HEADINGS = {
    "one_sided": "CLAIMS",
    "invalid_negation": "NEGATIONS",
    "supported": "CLAIMS WITH A VALID NEGATION",
}
_MOST_POINTS = 2000  # with more, a scatter plot becomes a heat map
_MOST_ITEMS = 10**14  # more than the smallest --precision can ask for


def _shares() -> dict[str, tuple[str, str | None]]:
    titles = optional_checks().items()
    return _SHARES | {name: (f"asked_{name}", f"judged that {title}") for name, title in titles}


def analyze(study: Study, precision: float, calibrated: bool = False) -> Result:
    if calibrated:
        use_calibrated(study)
    scored, precision = study.scored.assign(weight=1.0), max(precision, 1e-6)
    if study.is_sampled:
        sizes = scored.groupby("sampled_cell").pk.transform("size")
        scored["weight"] = scored.sampled_cell.map(study.population) / sizes
    groups = {"all": scored} | {name: scored[scored.prediction == name] for name in "PU"}
    left_out = study.items.left_out_share.dropna()
    return study.heading() | {
        "reweighted": study.is_sampled,
        "cells_without_scores": sorted(study.population.keys() - set(scored.sampled_cell)),
        "by_prediction": {
            name: _figures(group, study.is_sampled) for name, group in groups.items() if len(group)
        },
        "left_out": {
            "large": int((left_out >= LARGE_LEFT_OUT).sum()),
            "measured": len(left_out),
            "unmeasured": int(study.items.n_claims.count()) - len(left_out),
        },
        "precision": precision,
        "cells": [
            _project(cell, size, scored, precision) for cell, size in study.cell_sizes().items()
        ],
    }


def _figures(group: pd.DataFrame, stratified: bool) -> Result:
    design = {
        "weights": group.weight,
        "strata": pd.factorize(group.sampled_cell)[0] if stratified else 0,
    }
    return {
        "explanations": len(group),
        "claims": int(group.checked.sum()),
        "mean_belief": intervals.mean(group.mean_p, **design),
    } | {
        name: intervals.mean(group[name], group[whole], is_share=True, **design)
        for name, (whole, _) in _shares().items()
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
        "one_sided": int(scored.one_sided[same].sum()),
    }
    result |= dict.fromkeys(("margin", "margin_if_all", "more_needed", "reachable"))
    if n >= FEWEST_ROWS:
        centre, spread = float(beliefs.mean()), float(beliefs.std())
        room = max(centre, 1 - centre) if intervals.hides_spread(beliefs) else 0

        def margin(items: int) -> float:
            seen = intervals.student(items - 1) * spread / math.sqrt(items)
            return min(max(seen, room * intervals.unseen_share(items)), max(centre, 1 - centre))

        more = bisect.bisect(range(n, _MOST_ITEMS), False, key=lambda k: margin(k) <= precision)
        result |= {"margin": margin(n), "margin_if_all": margin(total)}
        result |= {"more_needed": more, "reachable": n + more <= total}
    return result | {"mean_belief": number(beliefs.mean())}


def headline(result: Result) -> str:
    if not (whole := result["by_prediction"].get("all")):
        return "No explanation is fully scored yet."

    def share(name: str) -> str:
        return interval(whole[name], ".0%")

    belief = marked(interval(whole["mean_belief"], ".2f"), whole["one_sided"]["value"])
    said = [
        f"Over {count(whole['explanations'], 'explanation')}, mean belief in the rules is {belief}."
    ]
    if whole["invalid_negation"]["value"]:
        said.append(
            f"Of {count(whole['invalid_negation']['n'], 'negation')}, {share('invalid_negation')} "
            "are invalid, and test nothing."
        )
    if whole["form_unknown"]["value"]:
        said.append(f"For {share('form_unknown')} of negations, validity cannot be told.")
    if valid := whole["supported"]["n"]:
        said.append(
            f"Over {count(valid, 'claim')} with a valid negation, the judge believes the rule and "
            f"not its negation for {share('supported')}, and both for "
            f"{share('contradictory_unhedged')}."
        )
    if whole["contradictory_hedged"]["value"]:
        said.append(
            f"It believes both for another {share('contradictory_hedged')}, whose rule is hedged: "
            '"may" and "may not" can both hold.'
        )
    if result["reweighted"]:
        said.append("All are reweighted from the sample to the input.")
    return " ".join(said)


def lay_out(result: Result) -> Layout:
    groups = result["by_prediction"]
    layout = [*notices(result), headline(result), *_left_out(result["left_out"])]
    if not groups:
        return layout
    names = [name if name == "all" else f"predicted {name}" for name in groups]
    title = "Belief and shares, with 95% intervals over explanations"
    layout.append(Grid(title, ["", *names], _rows(list(groups.values()))))
    if groups["all"]["mean_belief"]["low"] is None:
        layout.append(f"An interval takes {FEWEST_ROWS} explanations, from each cell of a sample.")
    if result["reweighted"]:
        missing = ", ".join(result["cells_without_scores"])
        layout.append(
            "The run is a sample, so the figures are reweighted to the sizes of the input's cells, "
            "and the counts are not."
            + (f" They leave out cells with no score yet: {missing}." if missing else "")
        )
    columns = ["prediction", "label", "in input", "scored", "mean", "margin", "with all"]
    columns.append(f"more for ±{result['precision']:g}")
    title = "Precision of mean belief in each cell (95% margin)"
    return [*layout, Grid(title, columns, [_cell_row(cell) for cell in result["cells"]])]


def _left_out(counts: Result) -> Layout:
    layout: Layout = []
    if counts["measured"]:
        layout.append(
            f"In {counts['large']:,} of {count(counts['measured'], 'explanation')}, "
            f"{LARGE_LEFT_OUT:.0%} or more of the words are left out of the claims, and not scored."
        )
    if counts["unmeasured"]:
        layout.append(
            f"For {count(counts['unmeasured'], 'explanation')}, the run does not hold how much "
            "was left out of the claims."
        )
    return layout


def _rows(groups: list[Result]) -> list[list[str]]:
    beliefs = [marked(interval(g["mean_belief"]), g["one_sided"]["value"]) for g in groups]
    rows = [
        ["EXPLANATIONS", *(f"{g['explanations']:,}" for g in groups)],
        ["mean belief", *beliefs],
    ]
    for name, (_, words) in _shares().items():
        is_used = any(g[name]["n"] for g in groups)
        if name in _HEADINGS or (is_used and name not in _SHARES):
            heading = _HEADINGS.get(name, f"CHECKS: {name.upper()}")
            rows.append([heading, *(f"{g[name]['n']:,}" for g in groups)])
        if words and is_used:
            rows.append([words, *(interval(g[name]) for g in groups)])
    return rows


def _cell_row(cell: Result) -> list[str]:
    if cell["more_needed"] is None:
        more = f"score {FEWEST_ROWS} first"
    else:
        short = f" (the input has {cell['size'] - cell['scored']:,} left)"
        more = f"{cell['more_needed']:,}" + ("" if cell["reachable"] else short)
    return [
        *(cell[name] or "-" for name in ("prediction", "label")),
        *(f"{cell[name]:,}" for name in ("size", "scored")),
        marked(fixed(cell["mean_belief"]), cell["one_sided"]),
        *(fixed(cell[name]) for name in ("margin", "margin_if_all")),
        more,
    ]


def tables(result: Result) -> dict[str, list[Result]]:
    figures = [
        {"prediction": prediction, "figure": name} | group[name]
        for prediction, group in result["by_prediction"].items()
        for name in ("mean_belief", *_shares())
    ]
    return {"by_prediction": figures, "cells": result["cells"]}


def _rule_against_negation(result: Result, study: Study) -> plots.Axes | None:
    """Its claims and its shares are those of the summary's table."""
    claims = study.claims[study.claims.consistency.notna() & study.claims.pk.isin(study.scored.pk)]
    if claims.empty:
        return None
    axes, is_bound = plots.new_axes(), (claims.one_sided == 1) | (claims.negation_one_sided == 1)
    if len(claims) > _MOST_POINTS:
        *_, mesh = axes.hist2d(
            claims.p_true,
            claims.p_negation_true,
            bins=20,
            range=[(0, 1)] * 2,
            cmap="Blues",
            norm="log",
            vmin=1,
        )
        bounds = (
            f" ({is_bound.sum():,} of {len(claims):,} rest on a bound)" if is_bound.any() else ""
        )
        axes.figure.colorbar(mesh, label=f"claims{bounds}", format="%g")
    else:
        for (name, bound), part in claims.groupby([claims.prediction.fillna("none"), is_bound]):
            axes.scatter(
                part.p_true,
                part.p_negation_true,
                14,
                plots.COLOURS[name],
                marker="x" if bound else "o",
                alpha=0.55,
                linewidths=0.8 * bound,
                label=f"predicted {name}{', a bound' if bound else ''}",
            )
        axes.figure.legend(loc="outside upper center", ncols=2, fontsize=8)
    shares = result["by_prediction"]["all"]
    for x, y, kinds in (
        (0.75, 0.25, ["supported"]),
        (0.25, 0.75, ["rejected"]),
        (0.75, 0.75, CONTRADICTIONS),
        (0.25, 0.25, ["neither"]),
    ):
        label = "\n".join(f"{k.replace('_', ', ')}\n{interval(shares[k], '.0%')}" for k in kinds)
        box = {"fc": "white", "ec": "none", "alpha": 0.75}
        axes.text(x, y, label, ha="center", va="center", bbox=box, fontsize=8)
    axes.axhline(0.5, color="grey", linewidth=0.6)
    axes.axvline(0.5, color="grey", linewidth=0.6)
    axes.set(
        xlabel="Belief in the rule",
        ylabel="Belief in its negation",
        xlim=(-0.02, 1.02),
        ylim=(-0.02, 1.02),
    )
    return axes


def _distributions(result: Result, study: Study) -> plots.Axes | None:
    if (scored := study.scored).empty:
        return None
    axes = plots.new_axes()
    for (prediction, label), part in scored.groupby(
        [scored.prediction.fillna("none"), scored.label.fillna("none")]
    ):
        share = np.linspace(0, 1, 401)
        axes.step(
            part.mean_p.quantile(share, interpolation="nearest"),
            share,
            color=plots.COLOURS[prediction],
            linestyle={"P": "-", "U": "--", "none": ":"}[label],
            label=f"predicted {prediction}, label {label} ({len(part):,})"
            + f" {BOUND}" * bool(part.one_sided.any()),
        )
    axes.set(xlabel="Mean belief of an explanation", ylabel="Share at or below", xlim=(0, 1))
    axes.figure.legend(loc="outside upper center", ncols=2, fontsize=8)
    return axes


ANSWERS = {"How far are the reasons believed?": headline}
FIGURES = {
    "rule-against-negation": plots.Plot(
        _rule_against_negation,
        "Each rule against its negation, where that is valid, with 95% intervals of the shares.",
        "No fully scored explanation has a valid negation that is scored.",
        " The points are the sample. The shares are reweighted to the input, as in the table "
        "under “Belief and precision”.",
    ),
    "distributions": plots.Plot(
        _distributions,
        "Mean belief by prediction and label. A curve further right has stronger reasons.",
        "No explanation is fully scored.",
    ),
}
