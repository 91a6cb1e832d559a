"""What the figures of all analyses share: their style, and their form as SVG."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes as Axes
from matplotlib.figure import Figure

COLOURS = {"P": "#0072b2", "U": "#d55e00", "none": "#666666"}  # safe for colour-blind readers
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "whyscore",
    "font.family": "sans-serif",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


class Plot(NamedTuple):
    """One figure of an analysis. `draw(result, study)` gives axes, or None with nothing to show."""

    draw: Callable[..., Any]
    caption: str
    # What the report says in its place.
    missing: str
    # Added to the caption when the run is a sample.
    if_sampled: str = ""


class ShownFigure(Figure):
    """A figure that shows itself in a notebook, where pyplot may never have been imported."""

    def _repr_svg_(self) -> str:
        return as_svg(self)


def new_axes(height: float = 4.0) -> Axes:
    return ShownFigure(figsize=(4.8, height), layout="constrained").subplots()


@mpl.rc_context(_STYLE)
def draw_all(plots: dict[str, Plot], *given: Any) -> dict[str, Figure]:
    return {name: axes.figure for name, plot in plots.items() if (axes := plot.draw(*given))}


@mpl.rc_context(_STYLE)
def as_svg(figure: Figure) -> str:
    """Its text stays text, so a glyph that matplotlib's font lacks needs no warning."""
    with warnings.catch_warnings(action="ignore"):
        figure.savefig(out := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    return out.getvalue()


def data_url(svg: str) -> str:
    return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
