"""A result as paragraphs and tables."""

import math
from typing import Any, NamedTuple

Result = dict[str, Any]


class Grid(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]


Layout = list[str | Grid]


def number(value: Any) -> float | None:
    """JSON has no NaN."""
    return float(value) if value is not None and math.isfinite(value) else None


def fixed(value: float | None, form: str = ".3f") -> str:
    return "-" if value is None else format(value, form)


def interval(figure: Result | None, form: str = ".3f", key: str = "value") -> str:
    if not figure or figure[key] is None:
        return "-"
    if figure["low"] is None:
        return fixed(figure[key], form)
    return f"{figure[key]:{form}} ({figure['low']:{form}} to {figure['high']:{form}})"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def provisional(result: Result) -> Layout:
    return ["Provisional: the run still has pending items."] if result["provisional"] else []
