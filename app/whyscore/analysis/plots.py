"""Plots as SVG, with their text as text."""

import io
import warnings
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from whyscore.analysis.calibration import share_true
from whyscore.analysis.layout import BOUND, Result, interval, marked
from whyscore.analysis.study import CONTRADICTIONS, Study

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
def rule_against_negation(study: Study, summary: Result) -> str | None:
    """Its claims and its shares are those of the summary's table."""
    claims = study.claims[study.claims.consistency.notna() & study.claims.pk.isin(study.scored.pk)]
    if claims.empty:
        return None
    axes, is_bound = _axes(), (claims.one_sided == 1) | (claims.negation_one_sided == 1)
    if len(claims) > _MOST_POINTS:
        *_, mesh = axes.hist2d(
            claims.p_true,
            claims.p_negation_true,
            bins=20,
            range=[(0, 1)] * 2,
            cmap="Blues",
            norm=LogNorm(vmin=1),
        )
        bounds = (
            f" ({is_bound.sum():,} of {len(claims):,} rest on a bound)" if is_bound.any() else ""
        )
        axes.figure.colorbar(mesh, label=f"claims{bounds}", format="%g")
    else:
        for (name, bound), part in claims.groupby([claims.prediction.fillna("none"), is_bound]):
            axes.scatter(
                part.p_true,
                part.p_negation_true,
                14,
                _COLOURS[name],
                marker="x" if bound else "o",
                alpha=0.55,
                linewidths=0.8 * bound,
                label=f"predicted {name}{', a bound' if bound else ''}",
            )
        axes.figure.legend(loc="outside upper center", ncols=2, fontsize=8)
    shares = summary["by_prediction"]["all"]
    for x, y, kinds in (
        (0.75, 0.25, ["supported"]),
        (0.25, 0.75, ["rejected"]),
        (0.75, 0.75, CONTRADICTIONS),
        (0.25, 0.25, ["neither"]),
    ):
        label = "\n".join(f"{k.replace('_', ', ')}\n{interval(shares[k], '.0%')}" for k in kinds)
        box = {"fc": "white", "ec": "none", "alpha": 0.75}
        axes.text(x, y, label, ha="center", va="center", bbox=box, fontsize=8)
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
            label=f"predicted {prediction}, label {label} ({len(part):,})"
            + f" {BOUND}" * bool(part.one_sided.any()),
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
        shift = {"P": -0.15, "U": 0.15, "none": 0}[name]  # so that intervals do not overlap
        points = [
            (row + shift, 10 + 120 * side["claims"] / most, side["intervals"]["mean_belief"])
            for row, theme in enumerate(shown)
            if (side := theme["by_prediction"].get(name)) and side["mean_belief"] is not None
        ]
        if points:
            y, size, beliefs = zip(*points, strict=True)
            x = [belief["value"] for belief in beliefs]
            axes.scatter(x, y, size, colour, alpha=0.75, linewidths=0, label=f"predicted {name}")
            # With too few claims for an interval, the mean could be anywhere.
            spans = [(0, 1) if b["low"] is None else (b["low"], b["high"]) for b in beliefs]
            axes.hlines(y, *zip(*spans, strict=True), color=colour, linewidth=0.8)
    axes.axvline(0.5, color="grey", linewidth=0.6)
    names = [
        marked(theme["name"][:36], sum(s["one_sided"] for s in theme["by_prediction"].values()))
        for theme in shown
    ]
    axes.set_yticks(range(len(shown)), names, fontsize=8)
    axes.set(xlabel="Mean belief, with 95% interval", xlim=(0, 1), ylim=(len(shown) - 0.5, -0.5))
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
        share = share_true(each)
        axes.vlines(each["belief"], share["low"], share["high"], _COLOURS["P"], linewidth=0.8)
        axes.annotate(
            f"{each['n']:,}",
            (each["belief"], each["true"]),
            (4, 4),
            textcoords="offset points",
            fontsize=8,
        )
    bounds = f", {result['one_sided']:,} of them bounds" * bool(result["one_sided"])
    axes.set(
        xlabel=f"Belief (numbers: statements{bounds})",
        ylabel="Share that is true, with 95% interval",
    )
    return _svg(axes)
