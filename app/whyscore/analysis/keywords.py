"""How many reasons an explanation gives, and the keywords that head them."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.ticker import MaxNLocator

from whyscore.analysis import plots
from whyscore.analysis.layout import Grid, Layout, Result, interval, terms_of
from whyscore.analysis.stats.intervals import proportion
from whyscore.analysis.study import Study

# A claim's id, its explanation's id and its keyword.
Keywords = Sequence[tuple[int, int, str]]

_LISTED, _DRAWN = 10, 6  # keywords for each prediction
_MOST_REASONS = 15  # More than that share a bar.


def same_keyword(keyword: str) -> str:
    """Whatever its case, its hyphens and its punctuation, and singular or plural."""
    text = keyword.casefold().replace("&", " and ").replace("-", " ")
    return " ".join(word.strip(".:,*").removesuffix("s") for word in text.split())


def describe(study: Study, keywords: Keywords) -> Result:
    """Each share is of the explanations of one prediction."""
    items = study.items[study.items.n_claims > 0]
    used = pd.DataFrame(keywords, columns=["claim_id", "pk", "keyword"])
    used["key"] = used.keyword.map({word: same_keyword(word) for word in used.keyword.unique()})
    reasons, commonest = [], []
    for side, part in items.groupby(items.prediction.fillna("none")):
        reasons += [
            {"prediction": side, "reasons": int(n), "explanations": int(size)}
            | {"share": proportion(size / len(part), len(part))}
            for n, size in part.groupby("n_claims").size().items()
        ]
        own = used[used.pk.isin(part.pk)].drop_duplicates(["pk", "key"])
        commonest += [
            {"prediction": side, "keyword": own.keyword[own.key == key].mode()[0]}
            | {"explanations": int(size), "share": proportion(size / len(part), len(part))}
            for key, size in own.groupby("key").size().nlargest(_LISTED).items()
        ]
    return {"reasons": reasons, "keywords": commonest}


def lay_out(result: Result) -> Layout:
    name = terms_of(result).name
    rows = [
        [
            *(name(each["prediction"]), each["keyword"]),
            f"{each['explanations']:,} of {each['share']['n']:,}",
            interval(each["share"], ".0%"),
        ]
        for each in result["keywords"]
    ]
    columns = ["predicted", "keyword", "explanations", "share"]
    return [Grid("The commonest keywords, with 95% intervals", columns, rows)] if rows else []


def series_of(prediction: str) -> int:
    return ("P", "U", "none").index(prediction)


def legend_of(result: Result, prediction: str) -> str:
    shown = terms_of(result).name(prediction)
    return "no prediction" if prediction == "none" else f"predicted {shown}"


def _reasons(result: Result, study: Study | None) -> plots.Axes | None:
    if not result["reasons"]:
        return None
    table, axes = pd.DataFrame(result["reasons"]), plots.new_axes(2.3)
    sides = table.groupby("prediction")
    width = 0.8 / sides.ngroups
    for n, (side, part) in enumerate(sides):
        sizes = part.explanations.groupby(part.reasons.clip(upper=_MOST_REASONS)).sum()
        shares = [proportion(size / sizes.sum(), sizes.sum()) for size in sizes]
        axes.bar(
            sizes.index + (n + 0.5) * width - 0.4,
            [100 * share["value"] for share in shares],
            width,
            yerr=[[100 * abs(s[end] - s["value"]) for s in shares] for end in ("low", "high")],
            error_kw={"linewidth": 0.7},
            label=f"{legend_of(result, side)} ({sizes.sum():,})",
            **plots.bar(series_of(side)),
        )
    more = f" ({_MOST_REASONS}: or more)" * bool(table.reasons.max() > _MOST_REASONS)
    axes.set(xlabel=f"Reasons in an explanation{more}", ylabel="Explanations (%)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    plots.legend(axes, columns=2)
    return axes


def _keywords(result: Result, study: Study | None) -> plots.Axes | None:
    by_side: dict[str, list[Result]] = {}
    for each in result["keywords"]:
        by_side.setdefault(each["prediction"], []).append(each)
    rows = [
        (
            f"{each['keyword'][:60]} ({each['explanations']:,})",
            *(100 * each["share"][end] for end in ("value", "low", "high")),
            series_of(side),
        )
        for side, own in by_side.items()
        for each in own[: _DRAWN if len(by_side) > 1 else _LISTED]
    ]
    if not rows:
        return None
    axes = plots.intervals(rows, "Explanations (%, 95% interval)")
    axes.set_xlim(left=0)
    for side, own in by_side.items():
        label = f"{legend_of(result, side)} ({own[0]['share']['n']:,})"
        axes.plot([], [], label=label, **plots.point(series_of(side)))
    plots.legend(axes, columns=2)
    return axes


FIGURES = {
    "reasons": plots.Plot(
        _reasons,
        "How many reasons an explanation gives, with 95% intervals. Each reason is one claim.",
        "No plot of the number of reasons: run `whyscore themes`.",
    ),
    "keywords": plots.Plot(
        _keywords,
        "The commonest keywords for each prediction, with the explanations that use each.",
        "No plot of keywords: it takes `whyscore themes`, and reasons that have headings.",
    ),
}
