"""A result as paragraphs and tables."""

import math
from html import escape
from typing import Any, NamedTuple

from whyscore.defaults import NEARLY_ALL
from whyscore.stats.figures import Figure, Leeway

BOUND = "~"


class Grid(NamedTuple):
    """A table whose cells are formatted for reading."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    # With this it is folded away, until the view {"open": anchor} is followed. Text leaves it out.
    anchor: str = ""


class Command(NamedTuple):
    """A command to paste, and the paragraph that leads up to it. Only its user is shown them."""

    lead_in: str
    line: str


Layout = list[str | Grid | Command]


def grids(title: str, columns: list[str], rows: list[list[str]]) -> Layout:
    """Give the table, unless it has no rows."""
    return [Grid(title, columns, rows)] if rows else []


def with_commands(layout: Layout) -> list[str | Grid]:
    parts = (part for part in layout if not getattr(part, "anchor", ""))
    return [each for part in parts for each in (part if isinstance(part, Command) else [part])]


def number(value: Any) -> float | None:
    """JSON has no NaN."""
    return float(value) if value is not None and math.isfinite(value) else None


def marked(text: str, bounds: float | None) -> str:
    """Add the mark of a bound, if the figure rests on any."""
    if not (bounds and bounds > 0) or text == "-":
        return text
    return f"{BOUND} {text}" if text.startswith(("+", "-")) else BOUND + text


def fixed(value: float | None, form: str = ".3f") -> str:
    return "-" if value is None else format(value, form)


def points(value: float | None, low: float | None = None, high: float | None = None) -> str:
    """Give a difference between shares, in percentage points."""
    shown = [fixed(None if each is None else 100 * each, "+z.1f") for each in (value, low, high)]
    return shown[0] if low is None else "{} ({} to {})".format(*shown)


def interval(figure: Figure | None, form: str = ".3f") -> str:
    if not figure or figure.value is None:
        return "-"
    if not figure.span:
        return f"{figure.value:{form}} (too few for an interval)"
    return f"{figure.value:{form}} ({figure.low:{form}} to {figure.high:{form}})"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def bounds_sentence(bounds: int, scores: int) -> str:
    if not bounds:
        return ""
    meaning = "The judge listed one label only, so its belief is about that sure or surer."
    if bounds >= NEARLY_ALL * scores:
        return (
            f"Nearly all scores are one-sided bounds, not measurements ({bounds:,} of {scores:,}). "
            f"{meaning} Small differences and ranks among them mean nothing. {BOUND} marks a "
            "bound, or a figure that rests on some."
        )
    return (
        f"{BOUND} marks a one-sided bound ({bounds:,} of {scores:,} scores), or a figure that "
        f"rests on some. {meaning}"
    )


def leeway_sentence(leeway: Leeway | None) -> str:
    """Give what to add to a test's conclusion if its one-sided scores could change that."""
    if not (leeway and leeway.decides):
        return ""
    return (
        " This conclusion could change within the one-sided bounds: they allow a difference from "
        f"{leeway.least:+.3f} to {leeway.most:+.3f}."
    )


def as_html(layout: Layout) -> str:
    """Write a layout for a notebook. Its classes keep MathJax from reading a formula between two
    dollar signs.
    """

    def row(tag: str, cells: list[str]) -> str:
        style = 'style="text-align: left; white-space: pre-line"'
        return f"<tr>{''.join(f'<{tag} {style}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    parts = (
        f"<p>{escape(part)}</p>"
        if isinstance(part, str)
        else f"<h4>{escape(part.title)}</h4><table><thead>{row('th', part.columns)}</thead>"
        f"<tbody>{''.join(row('td', cells) for cells in part.rows)}</tbody></table>"
        for part in with_commands(layout)
    )
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
