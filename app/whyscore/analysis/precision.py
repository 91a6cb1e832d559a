"""How precise each cell's mean belief is, how many more items it needs, and how to buy them."""

import bisect
import math
import shlex
from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator

from whyscore.analysis import plots
from whyscore.analysis.layout import Grid, Layout, Result, fixed, marked, number, terms_of
from whyscore.analysis.stats import intervals
from whyscore.analysis.stats.intervals import FEWEST_ROWS
from whyscore.analysis.study import Study

_MOST_ITEMS = 10**14  # more than the smallest --precision can ask for
_INPUT = "INPUT"  # stands in a command for an input that the run cannot name


class Command(str):
    """A paragraph that is meant to be pasted, so that a terminal prints it on one line."""

    is_command = True


def _in_cell(items: pd.DataFrame, prediction: str | None, label: str | None) -> pd.DataFrame:
    same = items.prediction.fillna("") == (prediction or "")
    return items[same & (items.label.fillna("") == (label or ""))]


def _margin_of(beliefs: pd.Series) -> Callable[[int], float]:
    """The 95% margin of the mean at any number of items, if their spread stays as it is."""
    centre, spread = float(beliefs.mean()), float(beliefs.std())
    room = max(centre, 1 - centre) if intervals.hides_spread(beliefs) else 0

    def margin(items: int) -> float:
        seen = intervals.student(items - 1) * spread / math.sqrt(items)
        return min(max(seen, room * intervals.unseen_share(items)), max(centre, 1 - centre))

    return margin


def project(study: Study, precision: float) -> list[Result]:
    cells, not_random = [], study.not_random
    for (prediction, label), size in study.cell_sizes().items():
        scored, total = _in_cell(study.scored, prediction, label), round(size)
        n = len(scored)
        causes = (not_random.get(cell) for cell in sorted(set(scored.sampled_cell)))
        cell: Result = {
            "prediction": prediction or None,
            "label": label or None,
            "size": total,
            "scored": n,
            "one_sided": int(scored.one_sided.sum()),
            "not_random": next(filter(None, causes), None),
        }
        cell |= dict.fromkeys(("margin", "margin_if_all", "more_needed", "reachable"))
        if n >= FEWEST_ROWS and not cell["not_random"]:
            margin = _margin_of(scored.mean_p)
            more = bisect.bisect(range(n, _MOST_ITEMS), False, key=_within(margin, precision))
            cell |= {"margin": margin(n), "margin_if_all": margin(total)}
            cell |= {"more_needed": more, "reachable": n + more <= total}
        cells.append(cell | {"mean_belief": number(scored.mean_p.mean())})
    return cells


def _within(margin: Callable[[int], float], precision: float) -> Callable[[int], bool]:
    return lambda items: margin(items) <= precision


def command_for(study: Study, cells: list[Result]) -> str | None:
    """The `score` command that adds the items that `cells` need. None if the input has none."""
    held = study.items.sampled_cell.value_counts()
    sizes: dict[str, int] = {}
    for cell in cells:
        items = _in_cell(study.items, cell["prediction"], cell["label"])
        wanted = (
            FEWEST_ROWS if cell["more_needed"] is None else cell["scored"] + cell["more_needed"]
        )
        wanted += int((items.status == "failed").sum())
        # Where the run makes its own predictions, only a share of the new rows lands in this cell.
        for name in set(items.sampled_cell) - study.not_random.keys():
            size = min(math.ceil(held[name] * wanted / len(items)), study.population[name])
            sizes[name] = max(sizes.get(name, held[name]), size)
    # More of label P alone would undo a matched sample's balance.
    if matched := "matched" in study.not_random.values():
        sizes = {name: size for name, size in sizes.items() if name in ("P/P", "U/P")}
    if all(size == held[name] for name, size in sizes.items()):
        return None
    sample = ",".join(f"{name}={size}" for name, size in sorted(sizes.items()))
    words = [
        *(study.run.spec.sampling.arguments or [_INPUT]),
        "--run",
        study.run.name,
        "--sample",
        sample,
    ]
    return shlex.join(["whyscore", "score", *words, *["--matched"] * matched])


def lay_out(result: Result) -> Layout:
    terms, cells = terms_of(result), result["cells"]
    columns = ["prediction", "label", "in input", "scored", "mean", "margin", "with all"]
    columns.append(f"more for ±{result['precision']:g}")
    rows = [
        [*(terms.name(cell[key] or "-") for key in ("prediction", "label")), *_figures(cell)]
        for cell in cells
    ]
    layout: Layout = [Grid("Precision of mean belief in each cell (95% margin)", columns, rows)]
    if command := result["command"]:
        said = "This command adds those items, as far as the input has them."
        if shlex.split(command)[2] == _INPUT:
            said += f" For {_INPUT}, give all of the run's input, as it was first given."
        layout += [said, Command(command)]
    return layout


def _figures(cell: Result) -> list[str]:
    if cell["not_random"]:
        more = "not a random sample"
    elif cell["more_needed"] is None:
        more = f"score {FEWEST_ROWS} first"
    else:
        short = f" (the input has {cell['size'] - cell['scored']:,} left)"
        more = f"{cell['more_needed']:,}" + ("" if cell["reachable"] else short)
    return [
        *(f"{cell[name]:,}" for name in ("size", "scored")),
        marked(fixed(cell["mean_belief"]), cell["one_sided"]),
        *(fixed(cell[name]) for name in ("margin", "margin_if_all")),
        more,
    ]


def cell_name(study: Study, prediction: str | None, label: str | None) -> str:
    parts = (("predicted", prediction), ("label", label))
    return ", ".join(f"{word} {study.terms.name(each)}" for word, each in parts if each) or "all"


def plot(result: Result, study: Study) -> plots.Axes | None:
    if not (cells := [cell for cell in result["cells"] if cell["margin"] is not None]):
        return None
    axes = plots.new_axes(2.4 + 0.15 * len(cells))
    for series, cell in enumerate(cells):
        margin = _margin_of(_in_cell(study.scored, cell["prediction"], cell["label"]).mean_p)
        sizes = np.unique([*np.geomspace(FEWEST_ROWS, cell["size"], 60).round(), cell["scored"]])
        name = f"{cell_name(study, cell['prediction'], cell['label'])} ({cell['scored']:,})"
        axes.plot(
            sizes,
            [margin(int(size)) for size in sizes],
            markevery=[int(np.searchsorted(sizes, cell["scored"]))],
            label=marked(name, cell["one_sided"]),
            **plots.line(series) | plots.marker(series),
        )
    goal = result["precision"]
    axes.axhline(goal, color="grey", linewidth=0.6, zorder=0)
    axes.text(FEWEST_ROWS, goal, f"planned: ±{goal:g}", va="bottom")
    axes.set(xlabel="Explanations scored", ylabel="95% margin of mean belief")
    axes.set(xscale="log", yscale="log")
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 500 * low else (1,)))
        axis.set_major_formatter("{x:,g}")
        axis.set_minor_formatter("")
    plots.legend(axes)
    return axes
