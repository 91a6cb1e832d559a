"""What do the rules say? Themes group them by topic, whichever outcome they claim."""

import pandas as pd

from whyscore.analysis import plots
from whyscore.analysis.layout import Grid, Layout, Result, interval, marked, notices, unweighted
from whyscore.analysis.stats import intervals
from whyscore.analysis.study import CLASSES, CONTRADICTIONS, Study, count_kinds, load_study
from whyscore.settings.fields import Settings
from whyscore.store.database import Database
from whyscore.store.findings import save_themes
from whyscore.wording import count

SMALLEST = 3  # distinct rules in a theme
_DOUBTED = 0.495  # the highest belief that is not shown as 0.50
_TYPICAL = 3


def find_themes(settings: Settings, count: int | None) -> Result:
    """Group the run's rules, and store the groups in place of earlier ones."""
    # Slow to load, and the report only describes themes.
    from whyscore.analysis.clustering import cluster, name_themes, topic_words
    from whyscore.analysis.embedding import embed

    with (database := Database(settings.db).open()).read() as connection:
        study = load_study(connection, settings.run, "rule")
    claims = study.claims
    index, rules = pd.factorize(claims.rule, sort=True)
    texts = [topic_words(rule) for rule in rules]
    names: list[str] = []
    claims["theme"] = 0
    if len(texts) >= 2 * SMALLEST:
        numbers, similarity = cluster(embed(database, texts), count, SMALLEST)
        names = name_themes(texts, numbers)
        claims["theme"], claims["similarity"] = numbers[index], similarity[index].astype(float)
    claims["theme_name"] = claims.theme.map(dict(enumerate(names, 1)))
    members = claims.loc[claims.theme > 0, ["claim_id", "theme", "similarity"]]
    with database.write() as connection:
        save_themes(connection, study.run.id, names, members.itertuples(index=False, name=None))
    return _describe_all(study)


def analyze(study: Study) -> Result | None:
    return _describe_all(study) if study.claims.theme.notna().any() else None


def _describe_all(study: Study) -> Result:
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
    return study.heading() | {
        "rules": len(claims),
        "unassigned": len(claims) - sum(theme["claims"] for theme in found),
        "themes": found,
        "doubted": sorted(doubted, key=lambda side: -side["claims"]),
    }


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
    most = intervals.mean(sums, counts.checked, wary=True, tail=tail)["high"]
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
    if not result["themes"]:
        return f"No themes were found among {rules}: each takes {SMALLEST} related rules."
    said = f"{rules} fall into {themes}, and {result['unassigned']:,} fit none."
    doubted = [
        f'"{side["name"]}" for prediction {side["prediction"]} ({side["claims"]:,} claims, belief '
        f"{_belief(side)})"
        for side in result["doubted"][:3]
    ]
    if not doubted:
        return f"{said} In none is belief below one half beyond chance."
    return f"{said} Often invoked and not believed: {'; '.join(doubted)}."


def lay_out(result: Result) -> Layout:
    layout = [*notices(result), headline(result)]
    if not result["themes"]:
        return layout
    sides = [
        (str(theme["theme"]), theme["name"], key, side)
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
    layout += unweighted(result)
    layout.append(Grid(title, ["theme", "name", "predicted", "claims", "belief"], beliefs))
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
    }


def _plot(result: Result, study: Study | None) -> plots.Axes | None:
    if not (shown := result["themes"][:20]):
        return None
    axes = plots.new_axes(1.3 + 0.3 * len(shown))
    most = max(theme["claims"] for theme in shown)
    for name, colour in plots.COLOURS.items():
        shift = {"P": -0.15, "U": 0.15, "none": 0}[name]  # so that intervals do not overlap
        points = [
            (row + shift, 10 + 120 * side["claims"] / most, side["intervals"]["mean_belief"])
            for row, theme in enumerate(shown)
            if (side := theme["by_prediction"].get(name)) and side["mean_belief"] is not None
        ]
        if points:
            y, size, beliefs = zip(*points, strict=True)
            x = [belief["value"] for belief in beliefs]
            axes.scatter(x, y, size, colour, alpha=0.75, linewidths=0, label=f"predicted {name}")
            # With too few claims for an interval, the mean could be anywhere.
            spans = [(0, 1) if b["low"] is None else (b["low"], b["high"]) for b in beliefs]
            axes.hlines(y, *zip(*spans, strict=True), color=colour, linewidth=0.8)
    axes.axvline(0.5, color="grey", linewidth=0.6)
    names = [
        marked(theme["name"][:36], sum(s["one_sided"] for s in theme["by_prediction"].values()))
        for theme in shown
    ]
    axes.set_yticks(range(len(shown)), names, fontsize=8)
    axes.set(xlabel="Mean belief, with 95% interval", xlim=(0, 1), ylim=(len(shown) - 0.5, -0.5))
    if axes.collections:
        axes.figure.legend(loc="outside upper center", ncols=3)
    return axes


ANSWERS = {"What do the rules say?": headline}
FIGURES = {
    "themes": plots.Plot(
        _plot,
        "Belief in the largest themes. A point's area is its number of claims.",
        "No plot of themes: run `whyscore themes`.",
    )
}
