"""Figures and names as people read them."""

from collections.abc import Callable, Iterable

from whyscore.phrases import say

BELIEF = "A score is the model's belief, not the truth."


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "an unknown cost"
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:,.2f}" if amount >= 0.1 or amount == 0 else f"${amount:.4f}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


def probability(p: float | None) -> str:
    """Give enough digits to tell saturated scores apart, and never 1 for what is less."""
    if p is None:
        return "-"
    if 0.9999 < p < 1:
        return ">0.9999"
    return f"{p:.1e}" if 0 < p < 0.001 else f"{p:.4f}"


def between(span: Iterable[float], show: Callable[[float], str] = "{:,.0f}".format) -> str:
    low, high = map(show, span)
    return low if low == high else f"{low} to {high}"


def hours(span: Iterable[float]) -> str:
    return between(span, lambda value: duration(value * 3600))


def mostly_bounds(one_sided: int, scores: int) -> str:
    return say(
        "{one_sided:,} of {scores} are one-sided bounds, and not measurements: the judge "
        "listed only one of the two labels. To measure them, judge a new run with "
        "{--judge:decisions} (on OpenAI), {--judge:sample}, or a larger {--top-logprobs}.",
        one_sided=one_sided,
        scores=count(scores, "score"),
    )


def storable(text: str) -> str:
    """Replace NUL, which PostgreSQL refuses, and half a surrogate pair, which UTF-8 does."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")
