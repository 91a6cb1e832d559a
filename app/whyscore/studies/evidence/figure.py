"""Belief against evidence, with a point for each principle."""

from textwrap import shorten

from whyscore.method.verdicts import verdict_words
from whyscore.studies.base import plots
from whyscore.studies.evidence.principles import Principle

_MOST = 10
_VERDICTS = ("borne_out", "opposite", "inconclusive", "no_evidence", "depends")
_Point = tuple[float, float, str, Principle]


def _support(principle: Principle) -> list[float]:
    """Give the difference and its ends, in points. Upward is the way that the principle says."""
    scale = 100 if principle.direction == "easier" else -100
    low, high = sorted(scale * (end or 0) for end in (principle.low, principle.high))
    return [scale * (principle.adjusted or 0), low, high]


def _short(name: str, principle: Principle, width: int) -> str:
    """Keep the end of the name, which says whether it helps or hinders."""
    return shorten(principle.title, width, placeholder="…") + name.removeprefix(principle.title)


def _drawn(named: list[tuple[str, Principle]]) -> list[tuple[str, Principle]]:
    return [
        (n, p) for n, p in named if p.verdict in _VERDICTS and p.direction and p.low is not None
    ]


def points_of(named: list[tuple[str, Principle]]) -> list[_Point]:
    """Give belief and support for each principle that is drawn."""
    found = ((each.belief.value, name, each) for name, each in _drawn(named))
    return [(x, _support(each)[0], name, each) for x, name, each in found if x is not None][:_MOST]


def draw_list(named: list[tuple[str, Principle]]) -> plots.Axes | None:
    """Draw the principles of a list of rules, which have no belief."""
    if not (named := _drawn(named)[: 2 * _MOST]):
        return None
    rows = [
        (
            _short(name, each, 55),
            (ends := _support(each))[0],
            ends[1],
            ends[2],
            int(each.verdict not in _VERDICTS[:2]),
        )
        for name, each in named
    ]
    axes = plots.intervals(rows, "Support in the data (points)", reference=0)
    bands = [100 * (each.placebo_high or 0) for _, each in named]
    axes.hlines(axes.get_yticks(), [-band for band in bands], bands, "0.85", linewidth=5, zorder=0)
    return axes


def draw(points: list[_Point]) -> plots.Axes | None:
    if not points:
        return None
    axes = plots.new_axes(3.0)
    placebos = [(x, -(band := 100 * (each.placebo_high or 0)), band) for x, *_, each in points]
    intervals = [(x, *_support(each)[1:]) for x, *_, each in points]
    axes.vlines(*zip(*placebos, strict=True), color="0.85", linewidth=5, zorder=0)
    axes.vlines(*zip(*intervals, strict=True), color="0.2", linewidth=0.8)
    for n, verdict in enumerate(_VERDICTS):
        if alike := [(x, y) for x, y, _, each in points if each.verdict == verdict]:
            axes.plot(*zip(*alike, strict=True), label=verdict_words(verdict), **plots.point(n))
    axes.axhline(0, color="grey", linewidth=0.6)
    axes.set(xlabel="Mean belief in the principle", ylabel="Support in the data (points)")
    axes.set_xlim(-0.02, 1.05)
    plots.name_points(axes, [(x, y, _short(name, each, 100)) for x, y, name, each in points])
    plots.legend(axes, columns=2)
    return axes
