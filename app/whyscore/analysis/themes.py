"""What do the rules say? Themes group them by topic, whichever outcome they claim."""

import textwrap

import pandas as pd

from whyscore.analysis import keywords, plots
from whyscore.analysis.layout import (
    Grid,
    Layout,
    Result,
    interval,
    marked,
    notices,
    terms_of,
    unweighted,
)
from whyscore.analysis.stats import bounds, intervals
from whyscore.analysis.study import CLASSES, CONTRADICTIONS, Study, count_kinds
from whyscore.store.findings import CODEBOOK, load_finding, load_keywords
from whyscore.wording import count

SMALLEST = 3  # claims in a theme that whyscore finds by itself
_DOUBTED = 0.495  # the highest belief that is not shown as 0.50
_TYPICAL, _UNASSIGNED, _DRAWN = 3, 5, 12


def analyze(study: Study) -> Result | None:
    codebook = load_finding(study.connection, study.run.id, CODEBOOK)
    if not codebook and study.claims.theme.isna().all():
        return None
    return describe(study, load_keywords(study.connection, study.run.id), codebook)


def describe(study: Study, used: keywords.Keywords, codebook: Result | None) -> Result:
    claims = study.claims
    members = claims[claims.theme > 0].assign(side=claims.prediction.fillna("none"))
    # Each theme is tested for each prediction, so the level is shared among them (Bonferroni).
    tail = intervals.TAIL / max(members.groupby(["theme", "side"]).ngroups, 1)
    found = [
        {"theme": int(theme), "name": name} | _describe(part, tail)
        for (theme, name), part in members.groupby(["theme", "theme_name"])
    ]
    doubted = [
        {"theme": theme["theme"], "name": theme["name"], "prediction": key} | side
        for theme in found
        for key, side in theme["by_prediction"].items()
        if side["doubted"]
    ]
    left = claims[~(claims.theme > 0)].groupby("rule").size().nlargest(_UNASSIGNED)
    return (
        study.heading()
        | keywords.describe(study, used)
        | {
            "codebook": codebook,
            "unassigned_rules": [{"rule": rule, "claims": int(n)} for rule, n in left.items()],
            "rules": len(claims),
            "unassigned": len(claims) - sum(theme["claims"] for theme in found),
            "themes": found,
            "doubted": sorted(doubted, key=lambda side: -side["claims"]),
        }
    )


def _describe(members: pd.DataFrame, tail: float) -> Result:
    nearest = members.sort_values("similarity", ascending=False, kind="stable")
    return {
        "claims": len(members),
        "typical_rules": list(nearest.rule.drop_duplicates()[:_TYPICAL]),
        "by_prediction": {side: _beliefs(part, tail) for side, part in members.groupby("side")},
    }


def _beliefs(claims: pd.DataFrame, tail: float) -> Result:
    counts, sums = count_kinds(claims), claims.p_true.groupby(claims.pk).sum()
    figures = {"mean_belief": intervals.mean(sums, counts.checked, wary=True)} | {
        name: intervals.mean(counts[name], counts.paired, is_share=True)
        for name in (*CLASSES, *CONTRADICTIONS)
    }
    highest = bounds.ends(claims.p_true, claims.one_sided)[1].groupby(claims.pk).sum()
    most = intervals.mean(highest, counts.checked, wary=True, tail=tail)["high"]
    return {name: figure["value"] for name, figure in figures.items()} | {
        "claims": len(claims),
        "one_sided": int(counts.one_sided.sum()),
        "intervals": figures,
        "doubted": most is not None and most < _DOUBTED,
    }


def _belief(side: Result) -> str:
    return marked(interval(side["intervals"]["mean_belief"], ".2f"), side["one_sided"])


def headline(result: Result) -> str:
    rules, themes = count(result["rules"], "rule"), count(len(result["themes"]), "theme")
    if codebook := result["codebook"]:
        themes += f" of the codebook {codebook['file']}"
    elif not result["themes"]:
        return f"No themes were found among {rules}: each takes {SMALLEST} related rules."
    said = f"whyscore finds {themes} among {rules}, of which {result['unassigned']:,} fit none."
    doubted = [
        f'"{side["name"]}" for prediction {terms_of(result).name(side["prediction"])} '
        f"({side['claims']:,} claims, belief {_belief(side)})"
        for side in result["doubted"][:3]
    ]
    if not doubted:
        return f"{said} In none is belief below one half beyond chance."
    return f"{said} Often invoked and not believed: {'; '.join(doubted)}."


def lay_out(result: Result) -> Layout:
    layout = [*notices(result), headline(result), *unweighted(result)]
    layout += _lay_out_themes(result) if result["themes"] else []
    if rows := [[each["rule"], f"{each['claims']:,}"] for each in result["unassigned_rules"]]:
        layout.append(Grid("The commonest rules that fit no theme", ["rule", "claims"], rows))
    if codebook := result["codebook"]:
        sizes = {theme["name"]: theme["claims"] for theme in result["themes"]}
        rows = [
            [each["name"], f"{sizes.get(each['name'], 0):,}", "\n".join(each["examples"])]
            for each in codebook["themes"]
        ]
        layout.append(Grid("The codebook", ["theme", "claims", "examples"], rows))
    return layout + keywords.lay_out(result)


def _lay_out_themes(result: Result) -> Layout:
    sides = [
        (str(theme["theme"]), theme["name"], terms_of(result).name(key), side)
        for theme in result["themes"]
        for key, side in theme["by_prediction"].items()
    ]
    beliefs = [[*names, f"{side['claims']:,}", _belief(side)] for *names, side in sides]
    kinds = [name for name in (*CLASSES, *CONTRADICTIONS) if name != "contradictory"]
    shares = [
        [theme, key, f"{valid:,}", *(interval(side["intervals"][name], ".0%") for name in kinds)]
        for theme, _, key, side in sides
        if (valid := side["intervals"]["supported"]["n"])
    ]
    title = "Themes, with the two predictions apart, and 95% intervals"
    layout: Layout = [Grid(title, ["theme", "name", "predicted", "claims", "belief"], beliefs)]
    if shares:
        columns = ["theme", "predicted", "claims", *(name.replace("_", ", ") for name in kinds)]
        layout.append(Grid("Their claims that have a valid negation", columns, shares))
    typical = [[str(theme["theme"]), theme["typical_rules"][0]] for theme in result["themes"]]
    return [*layout, Grid("The most typical rule of each", ["theme", "rule"], typical)]


def tables(result: Result) -> dict[str, list[Result]]:
    return {
        "themes": [
            {"theme": theme["theme"], "name": theme["name"], "prediction": prediction}
            | {key: side[key] for key in ("claims", "one_sided", "doubted")}
            | side["intervals"]
            for theme in result["themes"]
            for prediction, side in theme["by_prediction"].items()
        ],
        "typical_rules": [
            {"theme": theme["theme"], "rule": rule}
            for theme in result["themes"]
            for rule in theme["typical_rules"]
        ],
        "codebook": [
            {"name": theme["name"], "example": example}
            for theme in (result["codebook"] or {}).get("themes", [])
            for example in theme["examples"]
        ],
        **{name: result[name] for name in ("unassigned_rules", "reasons", "keywords")},
    }


def _plot(result: Result, study: Study | None) -> plots.Axes | None:
    """A row for each theme, with its predictions a little apart."""
    shown = sorted(result["themes"], key=lambda theme: -theme["claims"])[:_DRAWN]
    points = [
        (row, key, side)
        for row, theme in enumerate(shown)
        for key, side in theme["by_prediction"].items()
        if side["mean_belief"] is not None
    ]
    if not points:
        return None
    axes = plots.new_axes(0.9 + 0.3 * len(shown))
    means = [side["mean_belief"] for *_, side in points]
    to = plots.belief_axis(axes, "x", "Mean belief (95% interval)", means)
    present = sorted({key for _, key, _ in points}, key=keywords.series_of)
    for n, key in enumerate(present):
        shift = 0.3 * (n - (len(present) - 1) / 2)
        own = [(row + shift, s["intervals"]["mean_belief"]) for row, k, s in points if k == key]
        x, y = to([belief["value"] for _, belief in own]), [row for row, _ in own]
        # With too few claims for an interval, the mean could be anywhere.
        low = to([belief["low"] or 0 for _, belief in own])
        high = to([1 if belief["high"] is None else belief["high"] for _, belief in own])
        style = plots.point(keywords.series_of(key))
        style["label"] = keywords.legend_of(result, key)
        axes.errorbar(x, y, xerr=[abs(x - low), abs(high - x)], elinewidth=0.7, **style)
    axes.axvline(to([0.5])[0], color="grey", linewidth=0.6)
    names = [
        marked(
            textwrap.fill(f"{theme['name'][:36]} ({theme['claims']:,})", 24),
            sum(side["one_sided"] for side in theme["by_prediction"].values()),
        )
        for theme in shown
    ]
    axes.set_yticks(range(len(shown)), names)
    axes.set_ylim(len(shown) - 0.5, -0.5)
    plots.legend(axes, columns=2)
    return axes


ANSWERS = {"What do the rules say?": headline}
FIGURES = {
    "themes": plots.Plot(
        _plot,
        "Belief in the largest themes, each with its number of claims.",
        "No plot of themes: run `whyscore themes`.",
    )
} | keywords.FIGURES
