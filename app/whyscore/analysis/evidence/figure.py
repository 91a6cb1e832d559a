"""Belief against evidence, with a point for each principle."""

from whyscore.analysis import plots
from whyscore.analysis.evidence.text import principle_words
from whyscore.analysis.layout import Result
from whyscore.analysis.study import Study
from whyscore.method.evidence.wording import verdict_words

_MOST = 10
_LINES = 18  # of text in the axes' height
_VERDICTS = ("borne_out", "opposite", "no_evidence")


def _plot(result: Result, study: Study | None) -> plots.Axes | None:
    tested = [
        each
        for each in result["principles"]
        if each["verdict"] in _VERDICTS
        and each["low"] is not None
        and each["belief"]["value"] is not None
    ][:_MOST]
    if not tested:
        return None
    axes = plots.new_axes(3.0)
    points = []
    for each in tested:
        scale = 100 if each["direction"] == "easier" else -100
        x, y, reach = each["belief"]["value"], scale * each["adjusted"], 100 * each["placebo_high"]
        axes.vlines(x, -reach, reach, color="0.85", linewidth=5, zorder=0)
        axes.vlines(x, scale * each["low"], scale * each["high"], color="0.2", linewidth=0.8)
        points.append((y, x, each))
    for n, verdict in enumerate(_VERDICTS):
        if alike := [(x, y) for y, x, each in points if each["verdict"] == verdict]:
            axes.plot(*zip(*alike, strict=True), label=verdict_words(verdict), **plots.point(n))
    axes.axhline(0, color="grey", linewidth=0.6)
    axes.set(xlabel="Mean belief in the principle", ylabel="Support in the data (points)")
    axes.set_xlim(-0.02, 1.05)

    # Beliefs crowd near 1, so the names stand on the side with room, one above another.
    bottom, top = axes.get_ylim()
    line, free = (top - bottom) / _LINES, bottom
    for y, x, each in sorted(points, key=lambda point: point[0]):
        name = plots.wrap(principle_words(each, result), 30 if abs(x - 0.5) > 0.35 else 16)
        height = line * (name.count("\n") + 1.3)
        place = max(y, free + height / 2)
        free = place + height / 2
        axes.annotate(
            name,
            (x, y),
            (x - 0.08 if x > 0.5 else x + 0.08, place),
            ha="right" if x > 0.5 else "left",
            va="center",
            zorder=1,  # under the points, which a name must never hide
            bbox={"color": "white", "pad": 0.5},
            arrowprops={"arrowstyle": "-", "color": "0.6", "linewidth": 0.4},
        )
    axes.set_ylim(bottom, max(top, free))
    plots.legend(axes, columns=3)
    return axes


FIGURES = {
    "evidence": plots.Plot(
        _plot,
        "Belief against evidence, for the most cited principles. Support is the difference that "
        "the condition makes, counted upward where it is as the principle says, with its 95% "
        "interval. A grey bar is the range of placebos, so a point at the right and on its bar is "
        "believed and not borne out. These are associations, not causes.",
        "No plot of belief against evidence: `whyscore evidence` has tested no principle.",
    )
}
