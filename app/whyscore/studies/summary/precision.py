"""How precise each cell's mean belief is, how many more items it needs, and how to buy them."""

import bisect
import math
import shlex
from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator
from msgspec import Struct

from whyscore.method.terms import Terms
from whyscore.stats import intervals
from whyscore.stats.intervals import FEWEST_ROWS
from whyscore.studies.base import plots
from whyscore.studies.base.frames import Frames
from whyscore.studies.base.layout import Command, Grid, Layout, fixed, marked, number

_MOST_ITEMS = 10**14  # more than the smallest --precision can ask for
_INPUT = "INPUT"  # stands in a command for an input that the run cannot name


class Cell(Struct, kw_only=True):
    """The items of one prediction and one label."""

    prediction: str | None
    label: str | None
    size: int
    scored: int
    one_sided: int
    not_random: str | None
    margin: float | None = None
    margin_if_all: float | None = None
    more_needed: int | None = None
    reachable: bool | None = None
    mean_belief: float | None

    def row(self, terms: Terms) -> list[str]:
        if self.not_random:
            more = "not a random sample"
        elif self.more_needed is None:
            more = f"score {FEWEST_ROWS} first"
        else:
            short = f" (the input has {self.size - self.scored:,} left)"
            more = f"{self.more_needed:,}" + ("" if self.reachable else short)
        return [
            *(terms.name(each or "-") for each in (self.prediction, self.label)),
            *(f"{self.size:,}", f"{self.scored:,}"),
            marked(fixed(self.mean_belief), self.one_sided),
            *(fixed(self.margin), fixed(self.margin_if_all), more),
        ]


class Precision(Struct):
    """The margin planned for, each cell's own, and the command that adds what they lack."""

    precision: float
    cells: list[Cell]
    command: str | None

    def lay_out(self, terms: Terms) -> Layout:
        columns = ["prediction", "label", "in input", "scored", "mean", "margin", "with all"]
        columns.append(f"more for ±{self.precision:g}")
        rows = [cell.row(terms) for cell in self.cells]
        layout: Layout = [Grid("Precision of mean belief in each cell (95% margin)", columns, rows)]
        if self.command:
            said = "This command adds those items, as far as the input has them."
            if shlex.split(self.command)[2] == _INPUT:
                said += f" For {_INPUT}, give all of the run's input, as it was first given."
            layout.append(Command(said, self.command))
        return layout

    def plot(self, frames: Frames) -> plots.Axes | None:
        if not (cells := [cell for cell in self.cells if cell.margin is not None]):
            return None
        axes = plots.new_axes(2.4 + 0.15 * len(cells))
        for series, cell in enumerate(cells):
            margin = _margin_of(_in_cell(frames.scored, cell.prediction, cell.label).mean_p)
            sizes = np.unique([*np.geomspace(FEWEST_ROWS, cell.size, 60).round(), cell.scored])
            name = f"{cell_name(frames, cell.prediction, cell.label)} ({cell.scored:,})"
            axes.plot(
                sizes,
                [margin(int(size)) for size in sizes],
                markevery=[int(np.searchsorted(sizes, cell.scored))],
                label=marked(name, cell.one_sided),
                **plots.line(series) | plots.marker(series),
            )
        goal = self.precision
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


def _in_cell(items: pd.DataFrame, prediction: str | None, label: str | None) -> pd.DataFrame:
    same = items.prediction.fillna("") == (prediction or "")
    return items[same & (items.label.fillna("") == (label or ""))]


def _margin_of(beliefs: pd.Series) -> Callable[[int], float]:
    """Give the 95% margin of the mean at any number of items, if their spread stays as it is."""
    centre, spread = float(beliefs.mean()), float(beliefs.std())
    room = max(centre, 1 - centre) if intervals.hides_spread(beliefs) else 0

    def margin(items: int) -> float:
        seen = intervals.student(items - 1) * spread / math.sqrt(items)
        return min(max(seen, room * intervals.unseen_share(items)), max(centre, 1 - centre))

    return margin


def project(frames: Frames, precision: float) -> Precision:
    cells, not_random = [], frames.not_random
    for (prediction, label), size in frames.cell_sizes().items():
        scored, total = _in_cell(frames.scored, prediction, label), round(size)
        n = len(scored)
        causes = (not_random.get(cell) for cell in sorted(set(scored.sampled_cell)))
        cell = Cell(
            prediction=prediction or None,
            label=label or None,
            size=total,
            scored=n,
            one_sided=int(scored.one_sided.sum()),
            not_random=next(filter(None, causes), None),
            mean_belief=number(scored.mean_p.mean()),
        )
        if n >= FEWEST_ROWS and not cell.not_random:
            margin = _margin_of(scored.mean_p)
            more = bisect.bisect(range(n, _MOST_ITEMS), False, key=_within(margin, precision))
            cell.margin, cell.margin_if_all = margin(n), margin(total)
            cell.more_needed, cell.reachable = more, n + more <= total
        cells.append(cell)
    return Precision(precision, cells, _command_for(frames, cells))


def _within(margin: Callable[[int], float], precision: float) -> Callable[[int], bool]:
    return lambda items: margin(items) <= precision


def _command_for(frames: Frames, cells: list[Cell]) -> str | None:
    """Give the `score` command that adds the items that `cells` need, if the input has any."""
    held = frames.items.sampled_cell.value_counts()
    sizes: dict[str, int] = {}
    for cell in cells:
        items = _in_cell(frames.items, cell.prediction, cell.label)
        wanted = FEWEST_ROWS if cell.more_needed is None else cell.scored + cell.more_needed
        wanted += int((items.status == "failed").sum())
        # Where the run makes its own predictions, only a share of the new rows lands in this cell.
        for name in set(items.sampled_cell) - frames.not_random.keys():
            size = min(math.ceil(held[name] * wanted / len(items)), frames.population[name])
            sizes[name] = max(sizes.get(name, held[name]), size)
    # More of label P alone would undo a matched sample's balance.
    if matched := "matched" in frames.not_random.values():
        sizes = {name: size for name, size in sizes.items() if name in ("P/P", "U/P")}
    if all(size == held[name] for name, size in sizes.items()):
        return None
    sample = ",".join(f"{name}={size}" for name, size in sorted(sizes.items()))
    words = [
        *(frames.run.spec.sampling.arguments or [_INPUT]),
        "--run",
        frames.run.name,
        "--sample",
        sample,
    ]
    return shlex.join(["whyscore", "score", *words, *["--matched"] * matched])


def cell_name(frames: Frames, prediction: str | None, label: str | None) -> str:
    parts = (("predicted", prediction), ("label", label))
    return ", ".join(f"{word} {frames.terms.name(each)}" for word, each in parts if each) or "all"
