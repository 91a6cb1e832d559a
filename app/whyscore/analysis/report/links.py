"""Which claims stand behind a cell of a table, or behind a point of a figure.

A view is the parameters of the page's address that show those claims.
"""

from collections import Counter
from collections.abc import Iterator

from whyscore.analysis import plots
from whyscore.analysis.evidence.figure import points_of
from whyscore.analysis.evidence.text import principle_words
from whyscore.analysis.layout import Result
from whyscore.analysis.study import Study

# A view for each pair of a column's name and a cell's text.
Cells = dict[tuple[str, str], Result]
# A title, a view, and a place in the axes' own units. A row of a figure has no x.
_Spot = tuple[str, Result, float | None, float]


def of_cells(kind: str, result: Result, study: Study) -> Cells:
    cells = {(study.terms.noun, name): view for name, view in _items(study).items()}
    if kind == "evidence":
        cells |= {("principle", words): view for words, view in _principles(result).items()}
        for row in (row for row in result["conditions"] if row["claims"]):
            cells["condition", row["title"]] = _listed(condition=row["condition"])
    if kind == "themes":
        names = Counter(theme["name"] for theme in result["themes"])
        for theme in result["themes"]:
            cells["theme", str(theme["theme"])] = view = _listed(theme=theme["theme"])
            if names[theme["name"]] == 1:
                cells["name", theme["name"]] = view
    return cells


def of_figure(name: str, figure: plots.Figure, result: Result, study: Study) -> list[Result]:
    """Each area's `x` and `y` are shares of the figure, from its top left corner."""
    if name not in _SPOTS:
        return []
    axes = figure.axes[0]
    to_share = axes.transData + figure.transFigure.inverted()
    areas = []
    for title, view, x, y in _SPOTS[name](axes, result, study):
        across, up = to_share.transform((x or 0, y))
        place = {"x": None if x is None else round(across, 4), "y": round(1 - up, 4)}
        areas.append({"title": title, "view": view} | place)
    return areas


def _listed(**filters: object) -> Result:
    return {"tab": "explanations"} | filters


def _items(study: Study) -> dict[str, Result]:
    """By the name that tables show. A formula that several items share leads to none."""
    names = study.items.formula.fillna(study.items.item_id)
    alone = ~names.duplicated(keep=False)
    pairs = zip(names[alone], study.items.item_id[alone], strict=True)
    return {name: {"item": item} for name, item in pairs}


def _principles(result: Result) -> dict[str, Result]:
    return {
        principle_words(each, result): _listed(
            condition=each["condition"], direction=each["direction"]
        )
        for each in result["principles"]
    }


def _principle_points(axes: plots.Axes, result: Result, study: Study) -> Iterator[_Spot]:
    views = _principles(result)
    for x, y, principle in points_of(result):
        yield (words := principle_words(principle, result)), views[words], x, y


def _theme_rows(axes: plots.Axes, result: Result, study: Study) -> Iterator[_Spot]:
    largest = sorted(result["themes"], key=lambda theme: -theme["claims"])
    for row, theme in zip(axes.get_yticks(), largest, strict=False):
        yield theme["name"], _listed(theme=theme["theme"]), None, row


def _claim_points(axes: plots.Axes, result: Result, study: Study) -> Iterator[_Spot]:
    if len(axes.figure.axes) > 1:  # It has a colour bar, so it is a heat map and has no points.
        return
    claims = study.claims[study.claims.consistency.notna() & study.claims.pk.isin(study.scored.pk)]
    both = [*claims.p_true, *claims.p_negation_true]
    place = plots.belief_axis(plots.new_axes(), "x", "", both)
    for claim in claims.assign(name=claims.formula.fillna(claims.item_id)).to_dict("records"):
        yield (
            f"{claim['name']}: {claim['rule'][:200]}",
            {"item": claim["item_id"], "claim": claim["position"]},
            float(place(claim["p_true"])),
            float(place(claim["p_negation_true"])),
        )


_SPOTS = {
    "evidence": _principle_points,
    "themes": _theme_rows,
    "rule-against-negation": _claim_points,
}
