"""A result as paragraphs and tables."""

import math
from html import escape
from typing import Any, NamedTuple

import msgspec

from whyscore.defaults import NEARLY_ALL
from whyscore.method.terms import Terms

Result = dict[str, Any]

BOUND = "~"


class Grid(NamedTuple):
    """A table whose cells are formatted for reading."""

    title: str
    columns: list[str]
    rows: list[list[str]]


Layout = list[str | Grid]


def terms_of(result: Result) -> Terms:
    return msgspec.convert(result.get("terms", {}), Terms)


def number(value: Any) -> float | None:
    """JSON has no NaN."""
    return float(value) if value is not None and math.isfinite(value) else None


def marked(text: str, bounds: float | None) -> str:
    """With the mark of a bound, if the figure rests on any."""
    if not (bounds and bounds > 0) or text == "-":
        return text
    return f"{BOUND} {text}" if text.startswith(("+", "-")) else BOUND + text


def fixed(value: float | None, form: str = ".3f") -> str:
    return "-" if value is None else format(value, form)


def interval(figure: Result | None, form: str = ".3f", key: str = "value") -> str:
    if not figure or figure[key] is None:
        return "-"
    if figure["low"] is None:
        return f"{figure[key]:{form}} (too few for an interval)"
    return f"{figure[key]:{form}} ({figure['low']:{form}} to {figure['high']:{form}})"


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


def leeway_sentence(figure: Result) -> str:
    """Give what to add to a test's conclusion if its one-sided scores could change that."""
    if not ((found := figure.get("leeway")) and found["decides"]):
        return ""
    return (
        " This conclusion could change within the one-sided bounds: they allow a difference from "
        f"{found['least']:+.3f} to {found['most']:+.3f}."
    )


def notices(result: Result) -> Layout:
    """What a reader must know before any figure of the run."""
    said = [result.get("control")]
    said += ["Provisional: the run still has pending items."] * result["provisional"]
    said.append(bounds_sentence(result["bounds"]["one_sided"], result["bounds"]["scores"]))
    said.append((result.get("calibrated") or {}).get("sentence"))
    return [sentence for sentence in said if sentence]


def unweighted(result: Result) -> Layout:
    said = "The run is a sample. These figures describe its items, and are not reweighted."
    return [said] if result["sampled"] else []


def as_html(layout: Layout) -> str:
    """For a notebook. Its classes keep MathJax from reading a formula between two dollar signs."""

    def row(tag: str, cells: list[str]) -> str:
        style = 'style="text-align: left; white-space: pre-line"'
        return f"<tr>{''.join(f'<{tag} {style}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    parts = (
        f"<p>{escape(part)}</p>"
        if isinstance(part, str)
        else f"<h4>{escape(part.title)}</h4><table><thead>{row('th', part.columns)}</thead>"
        f"<tbody>{''.join(row('td', cells) for cells in part.rows)}</tbody></table>"
        for part in layout
    )
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
