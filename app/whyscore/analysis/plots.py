"""Plots as SVG, with their text as text."""

import io
import warnings
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from whyscore.analysis.layout import Result
from whyscore.analysis.study import Study

_COLOURS = {"P": "#0072b2", "U": "#d55e00", "none": "#666666"}  # apart for colour-blind readers
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "whyscore",
    "font.family": "sans-serif",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_MOST_POINTS = 2000


def _axes(height: float = 4.0) -> Axes:
    return Figure(figsize=(4.8, height), layout="constrained").subplots()


def _svg(axes: Axes) -> str:
    out = io.StringIO()
    with warnings.catch_warnings(action="ignore"):  # of glyphs that only the reader's font needs
        axes.figure.savefig(out, format="svg", metadata={"Date": None, "Creator": None})  # type: ignore[union-attr]
    return out.getvalue()


@mpl.rc_context(_STYLE)
def rule_against_negation(study: Study) -> str | None:
    claims = study.claims[study.claims.consistency.notna()]
    if claims.empty:
        return None
    axes = _axes()
    if len(claims) > _MOST_POINTS:
        *_, mesh = axes.hist2d(
            claims.p_true,
            claims.p_negation_true,
            bins=20,
            range=[(0, 1)] * 2,
            cmap="Blues",
            norm=LogNorm(vmin=1),
        )
        axes.figure.colorbar(mesh, label="claims", format="%g")
    else:
        for name, part in claims.groupby(claims.prediction.fillna("none")):
            axes.scatter(
                part.p_true,
                part.p_negation_true,
                14,
                _COLOURS[name],
                alpha=0.55,
                linewidths=0,
                label=f"predicted {name}",
            )
        axes.figure.legend(loc="outside upper center", ncols=3)
    for x, y, name in (
        (0.75, 0.25, "supported"),
        (0.25, 0.75, "rejected"),
        (0.75, 0.75, "contradictory"),
        (0.25, 0.25, "neither"),
    ):
        label = f"{name}\n{(claims.consistency == name).mean():.0%}"
        axes.text(
            x, y, label, ha="center", va="center", bbox={"fc": "white", "ec": "none", "alpha": 0.75}
        )
    axes.axhline(0.5, color="grey", linewidth=0.6)
    axes.axvline(0.5, color="grey", linewidth=0.6)
    axes.set(
        xlabel="Belief in the rule",
        ylabel="Belief in its negation",
        xlim=(-0.02, 1.02),
        ylim=(-0.02, 1.02),
    )
    return _svg(axes)


@mpl.rc_context(_STYLE)
def distributions(study: Study) -> str | None:
    if (scored := study.scored).empty:
        return None
    axes = _axes()
    for (prediction, label), part in scored.groupby(
        [scored.prediction.fillna("none"), scored.label.fillna("none")]
    ):
        share = np.linspace(0, 1, 401)
        axes.step(
            part.mean_p.quantile(share, interpolation="nearest"),
            share,
            color=_COLOURS[prediction],
            linestyle={"P": "-", "U": "--", "none": ":"}[label],
            label=f"predicted {prediction}, label {label} ({len(part):,})",
        )
    axes.set(xlabel="Mean belief of an explanation", ylabel="Share at or below", xlim=(0, 1))
    axes.figure.legend(loc="outside upper center", ncols=2, fontsize=8)
    return _svg(axes)


@mpl.rc_context(_STYLE)
def themes(result: Result) -> str | None:
    if not (shown := result["themes"][:20]):
        return None
    axes = _axes(1.3 + 0.3 * len(shown))
    most = max(theme["claims"] for theme in shown)
    for name, colour in _COLOURS.items():
        sides = [(row, theme["by_prediction"].get(name)) for row, theme in enumerate(shown)]
        if points := [
            (s["mean_belief"], row, 10 + 120 * s["claims"] / most)
            for row, s in sides
            if s and s["mean_belief"] is not None
        ]:
            x, y, size = zip(*points, strict=True)
            axes.scatter(x, y, size, colour, alpha=0.75, linewidths=0, label=f"predicted {name}")
    axes.axvline(0.5, color="grey", linewidth=0.6)
    axes.set_yticks(range(len(shown)), [theme["name"][:36] for theme in shown], fontsize=8)
    axes.set(xlabel="Mean belief (area: claims)", xlim=(0, 1), ylim=(len(shown) - 0.5, -0.5))
    if axes.collections:
        axes.figure.legend(loc="outside upper center", ncols=3)
    return _svg(axes)


@mpl.rc_context(_STYLE)
def reliability(result: Result) -> str | None:
    if not (bins := result["reliability"]):
        return None
    axes = _axes()
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.6)
    axes.plot([b["belief"] for b in bins], [b["true"] for b in bins], "o-", color=_COLOURS["P"])
    for each in bins:
        axes.annotate(
            f"{each['n']:,}",
            (each["belief"], each["true"]),
            (4, 4),
            textcoords="offset points",
            fontsize=8,
        )
    axes.set(xlabel="Belief (numbers: statements in each bin)", ylabel="Share that is true")
    return _svg(axes)
