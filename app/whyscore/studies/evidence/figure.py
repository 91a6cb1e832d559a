"""Belief against evidence, with a point for each principle."""

from typing import NamedTuple

from whyscore.method.verdicts import verdict_words
from whyscore.studies.base import plots
from whyscore.studies.evidence.findings import Json
from whyscore.studies.evidence.text import principle_words

_MOST = 10
_LINES = 18  # of text in the axes' height
_LETTERS = 48  # in the axes' width
_GAP = 0.08  # in belief, between a point and its name
_VERDICTS = ("borne_out", "opposite", "no_evidence")


class _Bar(NamedTuple):
    x: float
    low: float
    high: float


def points_of(result: Json) -> list[tuple[float, float, Json]]:
    """Belief, and support in percentage points, for each principle that is drawn."""
    return [
        (each["belief"].value, _scale(each) * each["adjusted"], each)
        for each in result["principles"]
        if each["verdict"] in _VERDICTS
        and each["low"] is not None
        and each["belief"].value is not None
    ][:_MOST]


def _scale(principle: Json) -> int:
    """Upward is the way that the principle says."""
    return 100 if principle["direction"] == "easier" else -100


def draw(result: Json) -> plots.Axes | None:
    if not (points := points_of(result)):
        return None
    axes = plots.new_axes(3.0)
    placebos, intervals = [], []
    for x, _, each in points:
        placebos.append(_Bar(x, -100 * each["placebo_high"], 100 * each["placebo_high"]))
        intervals.append(_Bar(x, *sorted(_scale(each) * each[end] for end in ("low", "high"))))
    axes.vlines(*zip(*placebos, strict=True), color="0.85", linewidth=5, zorder=0)
    axes.vlines(*zip(*intervals, strict=True), color="0.2", linewidth=0.8)
    for n, verdict in enumerate(_VERDICTS):
        if alike := [(x, y) for x, y, each in points if each["verdict"] == verdict]:
            axes.plot(*zip(*alike, strict=True), label=verdict_words(verdict), **plots.point(n))
    axes.axhline(0, color="grey", linewidth=0.6)
    axes.set(xlabel="Mean belief in the principle", ylabel="Support in the data (points)")
    axes.set_xlim(-0.02, 1.05)

    names = [(x, y, principle_words(each, result)) for x, y, each in points]
    _name_points(axes, names, [*placebos, *intervals])
    plots.legend(axes, columns=3)
    return axes


def _name_points(axes: plots.Axes, names: list[tuple[float, float, str]], bars: list[_Bar]) -> None:
    """Each name stands on the side with room, above the name before it and any bar in its way."""
    bottom, top = axes.get_ylim()
    line, free = (top - bottom) / _LINES, bottom
    for n, (x, y, words) in enumerate(sorted(names, key=lambda name: name[1])):
        side = -1 if x > 0.5 else 1
        name = plots.wrap(words, 30 if abs(x - 0.5) > 0.35 else 20)
        height = line * (name.count("\n") + 1.3)
        width = max(map(len, name.splitlines())) / _LETTERS
        foot = max(y - height / 2, free)
        for bar in sorted(bars, key=lambda bar: bar.low):
            is_beside = _GAP / 2 < side * (bar.x - x) < _GAP + width
            if is_beside and bar.low < foot + height:
                foot = max(foot, bar.high)
        free = foot + height
        axes.annotate(
            name,
            (x, y),
            (x + side * _GAP, foot + height / 2),
            ha="right" if side < 0 else "left",
            va="center",
            # Under the points, and under earlier names, which its line may have to pass.
            zorder=1 - n / 100,
            bbox={"color": "white", "pad": 0.5},
            arrowprops={
                "arrowstyle": "-",
                "color": "0.6",
                "linewidth": 0.4,
                "relpos": (side < 0, 0.5),
            },
        )
    axes.set_ylim(bottom, max(top, free))
