"""What belief is set against: placebo rules, paraphrases, and the opposite prediction."""

from collections import Counter
from functools import partial
from statistics import fmean

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from whyscore.analysis import plots
from whyscore.analysis.layout import (
    Grid,
    Layout,
    Result,
    interval,
    leeway_sentence,
    marked,
    notices,
    terms_of,
    unweighted,
)
from whyscore.analysis.stats import bounds, intervals
from whyscore.analysis.stats import controls as stats
from whyscore.analysis.study import Study
from whyscore.method.controls import TASK, SampledRule, Variants
from whyscore.method.design import differences
from whyscore.method.placebos import CONDITIONS
from whyscore.store import units
from whyscore.store.controls import opposite_pairs
from whyscore.store.runs import RunRecord, controls_of
from whyscore.wording import count

_NO_PLACEBO = {
    "no_clauses": "its condition and outcome cannot be told apart",
    "refers_back": "its outcome refers back to its condition",
}
_VERDICTS = {
    "tells_apart": "This judge tells rules from placebos",
    "prefers_placebos": "This judge believes placebos more than rules, so its belief is no "
    "measure of a rule",
    "believes_everything": "This judge believes nearly everything, placebos included, so its "
    "belief says nothing about a rule",
    "rejects_both": "This judge rejects placebos and nearly all of these rules too, so this run "
    "cannot show whether it tells them apart",
    "reads_outcome": "This judge reads only the outcome, and gives a placebo the belief that it "
    "gives the rule",
    "no_difference": "This judge does not believe rules clearly more than placebos",
    "unclear": "It is not clear whether this judge tells rules from placebos, and a larger "
    "--sample may show it",
}
_NUMBERS = ["p_true", "p_placebo", "p_paraphrase", "p_negation"]


def analyze(study: Study) -> Result | None:
    stored = units.results(study.connection, study.run.id, TASK, SampledRule, Variants)
    opposites = [_opposite(study, run) for run in controls_of(study.connection, study.run)]
    # A rule that several explanations hold counts once, under the first of them.
    claims = study.claims[study.claims.p_true.notna()].drop_duplicates("rule")
    claims = claims[claims.rule.isin({unit.input.text for unit in stored.values()})]
    by_rule = {claim["rule"]: claim for claim in claims.to_dict("records")}
    sampled = [unit for _, unit in sorted(stored.items()) if unit.input.text in by_rule]
    if not sampled and not opposites:
        return None
    rows = [_row(by_rule[u.input.text], u.input, u.result) for u in sampled if u.result]
    rules = pd.DataFrame(rows, columns=["pk", *_NUMBERS]).astype(float)
    pending = sum(unit.status == "pending" for unit in sampled)
    result: Result = study.heading() | {
        "sample": {"rules": len(sampled), "pending": pending},
        "placebo": None,
        "paraphrase": None,
        "opposite": opposites,
        "rules": [{k: v for k, v in row.items() if k not in ("pk", "room")} for row in rows],
    }
    by_condition = pd.DataFrame([_by_condition(u.result) for u in sampled if u.result], dtype=float)
    for name, compare in (
        ("placebo", partial(stats.against_placebos, by_condition=by_condition)),
        ("paraphrase", stats.against_paraphrases),
    ):
        if sampled:
            left_out = Counter(row[f"no_{name}"] for row in rows)
            left_out.update(unit.reason for unit in sampled)
            result[name] = compare(rules[rules[f"p_{name}"].notna()]) | {
                "left_out": {reason: n for reason, n in left_out.most_common() if reason},
                "one_sided": sum(row["one_sided"] for row in rows if not row[f"no_{name}"]),
            }
    if sampled:
        room = np.array([row["room"] for row in rows if not row["no_placebo"]]).reshape(-1, 2)
        result["placebo"] = bounds.of_mean(result["placebo"], *room.T)
    return result | {"sentence": sentence(result)}


def _room(p: float, one_sided: bool) -> NDArray[np.float64]:
    """Give how far a belief could move down, and up."""
    return np.array([p * (p < 0.5) * one_sided, (1 - p) * (p >= 0.5) * one_sided])


def _by_condition(found: Variants) -> dict[str, float]:
    beliefs = {each.text: each.belief.p for each in found.placebos if each.text and each.belief}
    return {c: p for c in CONDITIONS for text, p in beliefs.items() if c in text}


def _row(claim: Result, rule: SampledRule, found: Variants) -> Result:
    placebos = [each.belief for each in found.placebos if each.belief]
    paraphrase = found.paraphrase.belief
    if isinstance(rule.placebos, str):
        no_placebo: str | None = _NO_PLACEBO[rule.placebos]
    else:
        no_placebo = None if placebos else found.placebos[0].reason
    are_bounds = [belief.one_sided for belief in (*placebos, paraphrase) if belief]
    theirs = (_room(each.p, each.one_sided)[::-1] / len(placebos) for each in placebos)
    return {
        "pk": claim["pk"],
        "room": sum(theirs, _room(claim["p_true"], claim["one_sided"])),  # of rule minus placebo
        "item_id": claim["item_id"],
        "rule": rule.text,
        "p_true": claim["p_true"],
        "p_negation": claim["p_negation_true"] if pd.notna(claim["consistency"]) else None,
        "placebos": [each.text for each in found.placebos if each.belief],
        "p_placebo": fmean(belief.p for belief in placebos) if placebos else None,
        "no_placebo": no_placebo,
        "paraphrase": found.paraphrase.text,
        "p_paraphrase": paraphrase.p if paraphrase else None,
        "no_paraphrase": found.paraphrase.reason,
        "one_sided": any([claim["one_sided"], *are_bounds]),
    }


def _opposite(study: Study, control: RunRecord) -> Result:
    pairs = opposite_pairs(study.connection, study.run.id, control.id)

    def paired(*predictions: str) -> Result:
        chosen = [pair for pair in pairs if pair.prediction in predictions]
        gaps = [pair.mean_p - pair.opposite_p for pair in chosen]
        found = stats.as_difference(intervals.mean_difference(gaps, [1.0] * len(gaps)))
        found["one_sided"] = sum(pair.one_sided for pair in chosen)
        return bounds.of_mean(found, [p.down for p in chosen], [p.up for p in chosen])

    differs = differences(study.run.design, control.design)
    if any(pair.model != pair.opposite_model for pair in pairs):
        differs.append("the two sides were not explained by the same model, as far as is known")
    return paired("P", "U") | {
        "run": control.name,
        "pending": units.counts(study.connection, control.id, control.task)["pending"],
        "by_prediction": {prediction: paired(prediction) for prediction in "PU"},
        "differs": differs,
    }


def _difference(figure: Result) -> str:
    return marked(interval(figure, "+.3f", "difference"), figure.get("one_sided"))


def _of_placebos(found: Result) -> str:
    basis = f"{count(found['n'], 'rule')} from {count(found['explanations'], 'explanation')}"
    if found["verdict"] == "too_few":
        return (
            f"There is no verdict on this judge: placebos were scored for {basis}, and it takes "
            f"{stats.FEWEST_EXPLANATIONS} explanations."
        )
    said = (
        f"{_VERDICTS[found['verdict']]}: mean belief is {found['rule']['value']:.3f} in rules and "
        f"{found['placebo']['value']:.3f} in their placebos, a difference of {_difference(found)} "
        f"over {basis}.{leeway_sentence(found)}"
    )
    if found["verdict"] == "tells_apart" and (believed := found["placebos_believed"])["low"] > 0.5:
        said += f" It still believes most placebos: {interval(believed, '.0%')}."
    return said


def _of_paraphrases(found: Result) -> str:
    basis = count(found["n"], "paraphrase")
    if found["noise"]["value"] is None:
        return (
            f"Noise cannot be measured from {basis}: it takes {stats.FEWEST_PARAPHRASES}, from "
            f"{stats.FEWEST_EXPLANATIONS} explanations."
        )
    return (
        "A difference in belief between two rules is more than noise above "
        f"{marked(interval(found['noise']), found['one_sided'])}, since rewording moves a rule "
        f"that far or less in {stats.NOISE_SHARE:.0%} of {basis}."
    )


def _of_opposite(found: Result) -> str:
    basis = f"{count(found['n'], 'item')} explained both ways in the run {found['run']}"
    if found["n"] < stats.FEWEST_EXPLANATIONS:
        said = f"There is no verdict on the opposite prediction from {basis}."
    else:
        how = "not clearly believed more"
        if found["low"] > 0 or found["high"] < 0:
            how = f"believed {'more' if found['low'] > 0 else 'less'}"
        said = (
            f"Reasons for the real prediction are {how} than reasons for its opposite: "
            f"{_difference(found)} over {basis}.{leeway_sentence(found)}"
        )
    ends = [part for part in found["by_prediction"].values() if part["low"] is not None]
    if any(part["low"] > 0 for part in ends) and any(part["high"] < 0 for part in ends):
        said += " Its sign depends on the prediction, so the judge favours reasons for one class."
    if found["differs"]:
        said += f" More than the prediction differs: {'; '.join(found['differs'])}."
    if found["pending"]:
        said += f" This is provisional, with {count(found['pending'], 'item')} pending."
    return said


def sentence(result: Result) -> str:
    said = ["No placebo or paraphrase was run. Run `whyscore controls`."]
    if result["placebo"]:
        said = [_of_placebos(result["placebo"]), _of_paraphrases(result["paraphrase"])]
    if pending := result["sample"]["pending"]:
        said.append(f"This is provisional, with {count(pending, 'sampled rule')} pending.")
    return " ".join([*said, *map(_of_opposite, result["opposite"])])


def _differences(result: Result) -> dict[str, Result]:
    found = {"rule minus placebo": result["placebo"], "paraphrase minus rule": result["paraphrase"]}
    for each in result["opposite"]:
        found[name := f"real minus opposite ({each['run']})"] = each
        for prediction, figure in each["by_prediction"].items():
            found[f"{name}, predicted {terms_of(result).name(prediction)}"] = figure
    return {name: figure for name, figure in found.items() if figure and figure["n"]}


def lay_out(result: Result) -> Layout:
    layout: Layout = [*notices(result), *unweighted(result), result["sentence"]]
    if rows := [[name, _difference(f), f"{f['n']:,}"] for name, f in _differences(result).items()]:
        layout.append(Grid("Differences in belief", ["control", "difference", "pairs"], rows))
    if rows := [[r["lacks"], r["reason"], f"{r['n']:,}"] for r in tables(result)["left_out"]]:
        title = f"Left out, of {count(result['sample']['rules'], 'sampled rule')}"
        layout.append(Grid(title, ["has no", "because", "rules"], rows))
    return layout


def tables(result: Result) -> dict[str, list[Result]]:
    return {
        "differences": [
            {"control": name} | {key: figure[key] for key in ("n", "difference", "low", "high")}
            for name, figure in _differences(result).items()
        ],
        "left_out": [
            {"lacks": name, "reason": reason, "n": n}
            for name in ("placebo", "paraphrase")
            for reason, n in (result[name] or {}).get("left_out", {}).items()
        ],
        "rules": result["rules"],
    }


def _plot(result: Result, study: Study | None) -> plots.Axes | None:
    rules = pd.DataFrame(result["rules"], columns=_NUMBERS).astype(float)
    if not rules[["p_placebo", "p_paraphrase"]].count().sum():
        return None
    axes, beliefs = plots.new_axes(3.2), rules[["p_true", "p_placebo", "p_paraphrase"]]
    across = plots.belief_axis(axes, "x", "Belief in the rule", beliefs)
    up = plots.belief_axis(axes, "y", "Belief in its control", beliefs)
    axes.axline((0, 0), slope=1, color="grey", linewidth=0.6)
    for series, name in enumerate(("paraphrase", "placebo")):
        controls = rules[f"p_{name}"]
        label = f"{name} ({controls.count():,})"
        axes.plot(across(rules.p_true), up(controls), label=label, **plots.point(series))
    plots.legend(axes)
    return axes


ANSWERS = {"Does belief mean more than chance and wording?": lambda result: result["sentence"]}
FIGURES = {
    "controls": plots.Plot(
        _plot,
        "Each sampled rule against its paraphrase and its placebos. A good judge puts paraphrases "
        "on the line, and placebos along the bottom.",
        "No plot of controls: run `whyscore controls`.",
    )
}
