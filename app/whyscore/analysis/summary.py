"""Is a case study enough? Run-level figures, and how many more items each cell needs."""

import pandas as pd

from whyscore.analysis import belief_plots, plots
from whyscore.analysis import precision as margins
from whyscore.analysis.calibrated import use_calibrated
from whyscore.analysis.layout import (
    Grid,
    Layout,
    Result,
    interval,
    marked,
    notices,
    terms_of,
)
from whyscore.analysis.stats import intervals
from whyscore.analysis.stats.intervals import FEWEST_ROWS
from whyscore.analysis.study import Study
from whyscore.defaults import LARGE_LEFT_OUT
from whyscore.method.steps import optional_checks
from whyscore.method.terms import Terms
from whyscore.wording import count

# Each kind of claim: what it is a share of, and its name in a table.
_SHARES = {
    "one_sided": ("checked", "one-sided bounds"),
    "hedged": ("checked", "hedged"),
    "names_compound": ("has_compound", "particular: names its own formula"),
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


def _shares() -> dict[str, tuple[str, str | None]]:
    titles = optional_checks().items()
    return _SHARES | {name: (f"asked_{name}", f"judged that {title}") for name, title in titles}


def analyze(study: Study, precision: float, calibrated: bool = False) -> Result:
    if calibrated:
        use_calibrated(study)
    scored, precision = study.scored.assign(weight=1.0), max(precision, 1e-6)
    withheld = study.why_not_random()
    if reweighted := study.is_sampled and not withheld:
        sizes = scored.groupby("sampled_cell").pk.transform("size")
        scored["weight"] = scored.sampled_cell.map(study.population) / sizes
    groups = {"all": scored} | {name: scored[scored.prediction == name] for name in "PU"}
    left_out, cells = study.items.left_out_share.dropna(), margins.project(study, precision)
    return study.heading() | {
        "reweighted": reweighted,
        "not_reweighted": withheld,
        "cells_without_scores": sorted(study.population.keys() - set(scored.sampled_cell)),
        "by_prediction": {
            name: _figures(group, reweighted) for name, group in groups.items() if len(group)
        },
        "left_out": {
            "large": int((left_out >= LARGE_LEFT_OUT).sum()),
            "measured": len(left_out),
            "unmeasured": int(study.items.n_claims.count()) - len(left_out),
        },
        "precision": precision,
        "cells": cells,
        "command": margins.command_for(study, cells),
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


def headline(result: Result) -> str:
    if not (whole := result["by_prediction"].get("all")):
        return "No explanation is fully scored yet."

    def share(name: str) -> str:
        return interval(whole[name], ".0%")

    belief = marked(interval(whole["mean_belief"], ".2f"), whole["one_sided"]["value"])
    what = "mean calibrated belief" if result["calibrated"] else "mean belief"
    said = [f"Over {count(whole['explanations'], 'explanation')}, {what} in the rules is {belief}."]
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
        if missing := ", ".join(map(terms_of(result).cell, result["cells_without_scores"])):
            said.append(f"They leave out cells with no score yet: {missing}.")
    if reason := result["not_reweighted"]:
        said.append(f"These describe the sample, and cannot be reweighted to the input: {reason}.")
    return " ".join(said)


def lay_out(result: Result) -> Layout:
    groups = result["by_prediction"]
    layout = [*notices(result), headline(result), *_left_out(result["left_out"])]
    if not groups:
        return layout
    terms = terms_of(result)
    names = [name if name == "all" else f"predicted {terms.name(name)}" for name in groups]
    title = "Belief and shares, with 95% intervals over explanations"
    layout.append(Grid(title, ["", *names], _rows(list(groups.values()), terms)))
    if groups["all"]["mean_belief"]["low"] is None:
        layout.append(f"An interval takes {FEWEST_ROWS} explanations, from each cell of a sample.")
    if result["reweighted"]:
        layout.append(
            "The run is a sample, so the figures are reweighted to the sizes of the input's cells, "
            "and the counts are not."
        )
    return [*layout, *margins.lay_out(result)]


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


def _rows(groups: list[Result], terms: Terms) -> list[list[str]]:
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
            rows.append([terms.reword(words), *(interval(g[name]) for g in groups)])
    return rows


def tables(result: Result) -> dict[str, list[Result]]:
    figures = [
        {"prediction": prediction, "figure": name} | group[name]
        for prediction, group in result["by_prediction"].items()
        for name in ("mean_belief", *_shares())
    ]
    return {"by_prediction": figures, "cells": result["cells"]}


ANSWERS = {"How far are the reasons believed?": headline}
FIGURES = {
    "precision": plots.Plot(
        margins.plot,
        "The margin of each cell's mean belief against the number of explanations, up to all that "
        "the input has. A marker shows the run as it is, and the grey line the margin planned for.",
        f"No cell has {FEWEST_ROWS} scored explanations that were taken at random.",
    ),
    "rule-against-negation": plots.Plot(
        belief_plots.rule_against_negation,
        "Each rule against its negation, where that is valid, with 95% intervals of the shares.",
        "No fully scored explanation has a valid negation that is scored.",
        " The points are the sample. The shares are reweighted to the input where that can be "
        "done, as in the table under “Belief and precision”.",
    ),
    "distributions": plots.Plot(
        belief_plots.distributions,
        "Each explanation's mean belief, by prediction and label. A curve further right has "
        "stronger reasons.",
        "No explanation is fully scored.",
    ),
}
