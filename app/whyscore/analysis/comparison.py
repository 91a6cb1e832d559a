"""Does it hold up? One run against others: by item, by claim, and by their predictions."""

from collections.abc import Sequence

import pandas as pd
from msgspec import structs

from whyscore.analysis import claim_agreement, plots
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
from whyscore.analysis.pairing import pair_items, pairing_sentence
from whyscore.analysis.predictors import compare_predictors, lay_out_predictors
from whyscore.analysis.stats import bounds, intervals
from whyscore.analysis.stats.reliability import reliability
from whyscore.analysis.study import Study, load_study
from whyscore.errors import UsageError
from whyscore.method.design import differences
from whyscore.method.terms import Terms
from whyscore.wording import count

TEXTS = ("claim", "rule", "negation")


def analyze(a: Study, other: Sequence[str], top: int, alpha: float) -> Result:
    """Each other run is set against the first. With several, they are under `comparisons`."""
    if len(set(other)) < len(other):
        raise UsageError("A run is named twice. Name each once.")
    found, beliefs = [], [_beliefs(a)]
    draws = {a.run.design.method.draw}
    for name in other:  # One at a time, since each may fill much of the memory.
        b = load_study(a.connection, name, *TEXTS)
        found.append(_compare(a, b, top, alpha))
        if _is_another_draw(a, b) and b.run.design.method.draw not in draws:
            draws.add(b.run.design.method.draw)
            beliefs.append(_beliefs(b))
    several = {"runs": [a.run.name, *other], "terms": a.terms.as_dict(), "comparisons": found}
    result = found[0] if len(found) == 1 else several
    return result | {"reliability": _reliability(beliefs) if len(beliefs) > 1 else None}


def _compare(a: Study, b: Study, top: int, alpha: float) -> Result:
    pairs, counts = pair_items(a, b)
    headings = a.heading(), b.heading()
    controls = [f"{each['run']}: {each['control']}" for each in headings if each["control"]]
    return claim_agreement.compare_claims(a, b, top) | {
        "terms": a.terms.as_dict(),
        "control": " ".join(controls) or None,
        "items": _items(pairs, of_control=bool(controls)) | {"pairing": counts},
        "predictors": compare_predictors(a, b, pairs, alpha),
    }


def _items(pairs: pd.DataFrame, *, of_control: bool) -> Result:
    scored = pairs[pairs.mean_p_a.notna() & pairs.mean_p_b.notna()]
    first, second = scored.prediction_a.fillna(""), scored.prediction_b.fillna("")
    if of_control:  # It has no predictions of its own, so the other run's are used.
        first = second = first.where(first != "", second)
    # Opposite predictions got opposite prompts, so those pairs are kept apart.
    groups = {
        p if p == q else f"{p}_to_{q}": scored[(first == p) & (second == q)]
        for p, q in ("PP", "UU", "PU", "UP")
    }
    return _difference(scored) | {
        "not_scored": len(pairs) - len(scored),
        "by_prediction": {name: _difference(group) for name, group in groups.items() if len(group)},
    }


def _difference(pairs: pd.DataFrame) -> Result:
    found = intervals.mean_difference(pairs.mean_p_b - pairs.mean_p_a, 1)
    found = {"difference": found.pop("value"), **found}
    found["one_sided"] = int((pairs.one_sided_a + pairs.one_sided_b).sum())
    down, up = pairs.mean_p_down_b + pairs.mean_p_up_a, pairs.mean_p_up_b + pairs.mean_p_down_a
    return bounds.of_mean(found, down, up)


def _is_another_draw(a: Study, b: Study) -> bool:
    first, second = a.run.design, b.run.design
    redrawn = structs.replace(second.method, draw=first.method.draw)
    return not differences(first, structs.replace(second, method=redrawn))


def _beliefs(study: Study) -> pd.Series:
    """By item and the text of its claims, since only the same explanation can be drawn again."""
    hashes = pd.util.hash_pandas_object(study.claims[["position", "claim"]], index=False)
    scored = study.scored.assign(text=study.scored.pk.map(hashes.groupby(study.claims.pk).sum()))
    return scored.set_index(["item_id", "text"]).mean_p


def _reliability(beliefs: list[pd.Series]) -> Result | None:
    return reliability(pd.concat(beliefs, axis=1, join="inner").to_numpy(float))


def comparisons_in(result: Result) -> list[Result]:
    return list(result.get("comparisons", [result]))


def headline(found: Result) -> str:
    (a, b), items = found["runs"], found["items"]
    if not items["n"]:
        return f"No item is scored in both {a} and {b}."
    return (
        f"Over {count(items['n'], 'item')} scored in both, mean belief in {b} minus that in {a} is "
        f"{_shown(items)}.{leeway_sentence(items)}"
    )


def reliability_sentence(found: Result) -> str:
    return (
        f"Over {found['draws']} draws of {count(found['one_draw']['n'], 'explanation')}, the "
        f"reliability of mean belief is {interval(found['one_draw'], '.2f')} for one draw, and "
        f"{interval(found['mean_of_draws'], '.2f')} for their mean. That is the share of the "
        "variance among explanations that is not noise of the draw."
    )


def _shown(figure: Result) -> str:
    return marked(interval(figure, "+.3f", "difference"), figure["one_sided"])


def _groups(items: Result, terms: Terms) -> dict[str, Result]:
    named = {
        "predicted " + ", then ".join(map(terms.name, key.split("_to_"))): figure
        for key, figure in items["by_prediction"].items()
    }
    return {"all": items} | named if items["n"] else {}


def lay_out(result: Result) -> Layout:
    layout = [part for found in comparisons_in(result) for part in _lay_out_pair(found)]
    return layout + ([reliability_sentence(found)] if (found := result["reliability"]) else [])


def _lay_out_pair(found: Result) -> Layout:
    (a, b), items, terms = found["runs"], found["items"], terms_of(found)
    layout: Layout = [
        *notices(found),
        f"Settings of {a} against those of {b}: {'; '.join(found['differences']) or 'the same'}.",
        pairing_sentence(items["pairing"], a, b),
        headline(found),
    ]
    if groups := _groups(items, terms):
        rows = [[name, _shown(each), f"{each['n']:,}"] for name, each in groups.items()]
        title = f"Mean belief of an item, {b} minus {a}"
        layout += [*unweighted(found), Grid(title, ["", "difference (95%)", "items"], rows)]
        if not found["same_judge"]:
            layout.append("The judges differ, so this is no measure of which reasons are better.")
        if any("_to_" in name for name in items["by_prediction"]):
            layout.append("Where the predictions differ, the explanations argue opposite things.")
    if found["predictors"]:
        layout += lay_out_predictors(found["predictors"], terms)
    return layout + [part for part in claim_agreement.lay_out(found) if part not in layout]


def tables(result: Result) -> dict[str, list[Result]]:
    rows: dict[str, list[Result]] = {}
    for found in comparisons_in(result):
        items, predictors = found["items"], found["predictors"] or {"runs": [], "outcomes": []}
        own = claim_agreement.tables(found) | {
            "items": [
                {"prediction": name}
                | {key: each[key] for key in ("difference", "low", "high", "n")}
                for name, each in ({"all": items} | items["by_prediction"]).items()
            ],
            "predictors": predictors["runs"],
            "predictions": predictors["outcomes"],
        }
        for name, table in own.items():
            rows.setdefault(name, []).extend(row | {"other": found["runs"][1]} for row in table)
    draws = result["reliability"]
    figures = ("one_draw", "mean_of_draws") if draws else ()
    return rows | {"reliability": [{"figure": name} | draws[name] for name in figures]}


def plot_differences(comparisons: list[Result]) -> plots.Axes | None:
    rows, is_one = [], len(comparisons) == 1
    for series, found in enumerate(comparisons):
        for name, each in _groups(found["items"], terms_of(found)).items():
            label = f"{'' if is_one else found['runs'][1] + ': '}{name} ({each['n']:,})"
            label = marked(label, each["one_sided"])
            rows.append((label, each["difference"], each["low"], each["high"], series))
    if not rows:
        return None
    a, b = comparisons[0]["runs"]
    return plots.intervals(rows, f"Mean belief, {b if is_one else 'each run'} minus {a} (95%)", 0)


CAPTION = "The paired difference in mean belief, with its 95% interval and its count of items."
FIGURES = {
    "paired-difference": plots.Plot(
        lambda result, _: plot_differences(comparisons_in(result)),
        CAPTION,
        "No item is scored in both runs.",
    )
}
