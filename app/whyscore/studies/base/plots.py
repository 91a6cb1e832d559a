"""What all figures share: the size of a journal's column, and a style that can be read in grey."""

import io
import re
import textwrap
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, cast

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes as Axes
from matplotlib.figure import Figure as Figure
from scipy import special

from whyscore.defaults import COLUMN_MM
from whyscore.studies.base.frames import Frames
from whyscore.studies.base.result import View

_MM_PER_INCH = 25.4
# Each series' colour (safe for colour-blind readers), dashes, marker and hatching.
_SERIES = [
    ("#0072b2", "-", "o", ""),
    ("#d55e00", (0, (4, 1.5)), "s", "////"),
    ("#000000", (0, (1, 1.2)), "^", "...."),
    ("#009e73", (0, (5, 1.5, 1, 1.5)), "D", "xxxx"),
    ("#aa5588", (0, (9, 2)), "v", "\\\\\\\\"),
    ("#666666", (0, (4, 1.2, 1, 1.2, 1, 1.2)), "P", "----"),
]
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "whyscore",
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "text.parse_math": False,  # a label may be a user's text, with dollar signs
    "font.family": "sans-serif",
    "font.size": 7,
    "axes.labelsize": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "hatch.linewidth": 0.5,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 2.8,
    "legend.handletextpad": 0.5,
}
# Without a date, the same figure is always the same file.
_METADATA: Any = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}, "png": {}}
_NOT_XML = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_LINES, _LETTERS = 18, 58  # of text, in the height of some axes and the width of a column
_NEAR_END = 0.02  # a belief this close to 0 or 1 cannot be told from it on a plain axis
_LEAST = 1e-12  # a belief of exactly 0 or 1 has no log-odds, and is drawn this far from it


class Spot(NamedTuple):
    """A place in the axes' own units that leads to some claims. A whole row has no `x`."""

    title: str
    view: View
    x: float | None
    y: float


class Plot(NamedTuple):
    """One figure of a result. `draw` gives None with nothing to show."""

    draw: Callable[[], Axes | None]
    caption: str
    # Added to the caption when the run is a sample.
    if_sampled: str = ""
    spots: Callable[[], Iterable[Spot]] = tuple

    def caption_for(self, frames: Frames) -> str:
        return frames.terms.reword(self.caption + self.if_sampled * frames.is_sampled)


class ShownFigure(Figure):
    """A figure that shows itself in a notebook, where pyplot may never have been imported."""

    def _repr_svg_(self) -> str:
        return as_svg(self)


def new_axes(height: float = 2.8) -> Axes:
    """Make axes that are one column wide. The height is in inches."""
    return ShownFigure(figsize=(COLUMN_MM / _MM_PER_INCH, height), layout="constrained").subplots()


def line(series: int) -> dict[str, Any]:
    colour, dashes, *_ = _SERIES[series % len(_SERIES)]
    return {"color": colour, "linestyle": dashes}


def marker(series: int) -> dict[str, Any]:
    """Every second one is hollow, since small shapes look alike."""
    colour, _, shape, _ = _SERIES[series % len(_SERIES)]
    return {"color": colour, "marker": shape, "markerfacecolor": "white" if series % 2 else colour}


def point(series: int) -> dict[str, Any]:
    return marker(series) | {"linestyle": "none"}


def bar(series: int) -> dict[str, Any]:
    colour, *_, hatch = _SERIES[series % len(_SERIES)]
    return {"facecolor": "white" if hatch else colour, "edgecolor": colour, "hatch": hatch}


def legend(axes: Axes, columns: int = 2) -> None:
    """Put a legend above the axes, in as many of `columns` as its labels leave room for."""
    handles, labels = axes.get_legend_handles_labels()
    columns = max(1, min(columns, 60 // (max(map(len, labels), default=0) + 8)))
    labels = [wrap(label, 48) for label in labels]
    axes.figure.legend(handles, labels, loc="outside upper center", ncols=columns)


def wrap(text: str, width: int = 26) -> str:
    """Each of its lines takes at most three."""
    return "\n".join(
        textwrap.fill(part, width, max_lines=3, placeholder="…", break_on_hyphens=False)
        for part in text.splitlines()
    )


def _saturates(beliefs: Any) -> bool:
    """Tell whether a plain axis would pile half of them on its ends."""
    known = np.asarray(beliefs, dtype=float)
    known = known[np.isfinite(known)]
    return known.size > 0 and bool(np.mean(np.minimum(known, 1 - known) < _NEAR_END) >= 0.5)


def belief_axis(
    axes: Axes, which: Literal["x", "y"], label: str, beliefs: Any, ends: Any = ()
) -> Callable[[Any], Any]:
    """Label an axis, in log-odds if `beliefs` saturate. Gives the place of a belief on it.

    It also makes room for `ends`, those of the beliefs' intervals, unless they are 0 or 1.
    """
    if not _saturates(beliefs):
        axes.set(**{f"{which}label": label, f"{which}lim": (-0.02, 1.02)})
        return lambda p: np.asarray(p, dtype=float)

    def place(p: Any) -> Any:
        return special.logit(np.clip(np.asarray(p, dtype=float), _LEAST, 1 - _LEAST))

    ends = np.asarray(ends, dtype=float)
    places = np.append(place(beliefs), place(ends[(ends > 0) & (ends < 1)]))
    low, high = min(np.nanmin(places), -1), max(np.nanmax(places), 1)
    room = 0.04 * (high - low)
    label = wrap(f"{label}, as log-odds", 44 if which == "x" else 40)
    axes.set(**{f"{which}label": label, f"{which}lim": (low - room, high + room)})
    return place


def intervals(rows: Sequence[Sequence[Any]], label: str, reference: float | None = None) -> Axes:
    """A row is a name, a value, its interval's two ends (or None), and optionally its series."""
    names = [wrap(row[0]) for row in rows]
    lines = max((name.count("\n") + 1 for name in names), default=1)
    axes = new_axes(0.7 + len(rows) * (0.07 + 0.115 * lines))
    values = np.array([row[1:4] for row in rows], dtype=float).reshape(-1, 3)
    axes.set_xlabel(wrap(label, 32))
    for n, (row, (value, low, high)) in enumerate(zip(rows, values, strict=True)):
        style = point(row[4] if len(row) > 4 else 0)
        axes.plot([low, high], [n, n], color=style["color"])
        axes.plot(value, n, **style)
    if reference is not None:
        axes.axvline(reference, color="grey", linewidth=0.6, zorder=0)
    axes.set_yticks(range(len(rows)), names)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=5, min_n_ticks=3)
    return axes


def name_points(axes: Axes, names: list[tuple[float, float, str]]) -> None:
    """Number the points from the top, and name them in a key. Close points share one label."""
    near = np.abs([np.diff(axes.get_xlim()), np.diff(axes.get_ylim())]).ravel() / _LINES
    labels: dict[tuple[float, float], list[str]] = {}
    key = []
    for n, (x, y, name) in enumerate(sorted(names, key=lambda each: -each[1]), 1):
        close = (at for at in labels if (np.abs(np.subtract(at, (x, y))) < near).all())
        labels.setdefault(next(close, (x, y)), []).append(str(n))
        key.append(textwrap.fill(f"{n}  {name}", _LETTERS, subsequent_indent="    "))
    for at, numbers in labels.items():
        axes.annotate(",".join(numbers), at, (2.5, 3), textcoords="offset points")
    figure = cast(Figure, axes.figure)
    figure.supxlabel(text := "\n".join(key), x=0.02, ha="left", fontsize=7)
    figure.set_figheight(figure.get_figheight() + 0.115 * len(text.splitlines()))


@mpl.rc_context(_STYLE)
def draw_all(plots: dict[str, Plot]) -> dict[str, Figure]:
    drawn = {name: plot.draw() for name, plot in plots.items()}
    return {name: cast(Figure, axes.figure) for name, axes in drawn.items() if axes}


@mpl.rc_context(_STYLE)
def render(figure: Figure, form: str, width: float = COLUMN_MM) -> bytes:
    """`width` is in millimetres. Text keeps its size at any width, and only the axes grow."""
    usual = figure.get_size_inches().copy()
    figure.set_size_inches(width / _MM_PER_INCH, usual[1] * max(1, width / COLUMN_MM) ** 0.5)
    try:
        with warnings.catch_warnings():
            if form == "svg":  # Its text stays text, so the viewer's fonts supply any glyph.
                warnings.simplefilter("ignore")
            figure.savefig(out := io.BytesIO(), format=form, dpi=600, metadata=_METADATA[form])
    finally:
        figure.set_size_inches(*usual)
    if form == "svg":  # A label may hold a control character, for which XML has no escape.
        return _NOT_XML.sub("\ufffd", out.getvalue().decode()).encode()
    return out.getvalue()


def as_svg(figure: Figure, width: float = COLUMN_MM) -> str:
    return render(figure, "svg", width).decode()


def data_url(svg: str) -> str:
    return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
