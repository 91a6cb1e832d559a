"""The summary's figures of belief: rules against negations, and each cell's distribution."""

import numpy as np

from whyscore.analysis import plots
from whyscore.analysis.layout import BOUND, Result, interval
from whyscore.analysis.precision import cell_name
from whyscore.analysis.study import CONTRADICTIONS, Study

_MOST_POINTS = 2000  # with more, a scatter plot becomes a heat map


def rule_against_negation(result: Result, study: Study) -> plots.Axes | None:
    """Its claims and its shares are those of the summary's table."""
    claims = study.claims[study.claims.consistency.notna() & study.claims.pk.isin(study.scored.pk)]
    if claims.empty:
        return None
    axes, is_bound = plots.new_axes(3.6), (claims.one_sided == 1) | (claims.negation_one_sided == 1)
    both = np.concatenate([claims.p_true, claims.p_negation_true])
    place = plots.belief_axis(axes, "x", "Belief in the rule", both)
    plots.belief_axis(axes, "y", "Belief in its negation", both)
    if len(claims) > _MOST_POINTS:
        *_, mesh = axes.hist2d(
            place(claims.p_true),
            place(claims.p_negation_true),
            bins=20,
            range=[axes.get_xlim()] * 2,
            cmap="Blues",
            norm="log",
            vmin=1,
        )
        bounds = f" ({is_bound.sum():,} of {len(claims):,} rest on a bound)" * bool(is_bound.any())
        axes.figure.colorbar(mesh, label=f"claims{bounds}", format="%g", location="top")
    else:
        for (name, bound), part in claims.groupby([claims.prediction.fillna(""), is_bound]):
            series = {"P": 0, "U": 1, "": 2}[name]
            style: Result = plots.point(series) | ({"marker": "x+1"[series]} if bound else {})
            axes.plot(
                place(part.p_true),
                place(part.p_negation_true),
                alpha=0.6,
                markersize=3,
                markeredgewidth=0.6,
                label=cell_name(study, name, None) + ", a bound" * bool(bound),
                **style,
            )
        plots.legend(axes)
    shares, half = result["by_prediction"]["all"], float(place(0.5))
    low, high = axes.get_xlim()
    gap = 0.02 * (high - low)
    # Coherent beliefs lie on the falling diagonal, so each text keeps to a corner away from it.
    for x, y, across, up, kinds in (
        (half + gap, low + gap, "left", "bottom", ["supported"]),
        (half - gap, high - gap, "right", "top", ["rejected"]),
        (high, (half + high) / 2, "right", "center", CONTRADICTIONS),
        (low + gap, half - gap, "left", "top", ["neither"]),
    ):
        lines = (f"{k.replace('_', ', ')}\n{interval(shares[k], '.0%')}" for k in kinds)
        label = plots.wrap("\n".join(lines), 23)
        box = {"fc": "white", "ec": "none", "alpha": 0.75, "pad": 1}
        axes.text(x, y, label, ha=across, va=up, bbox=box, in_layout=False)
    axes.axhline(half, color="grey", linewidth=0.6)
    axes.axvline(half, color="grey", linewidth=0.6)
    return axes


def distributions(result: Result, study: Study) -> plots.Axes | None:
    if (scored := study.scored).empty:
        return None
    cells = scored.groupby([scored.prediction.fillna(""), scored.label.fillna("")])
    axes, not_random = plots.new_axes(2.4 + 0.15 * cells.ngroups), study.not_random
    place = plots.belief_axis(axes, "x", "Mean belief", scored.mean_p)
    share = np.linspace(0, 1, 401)
    for series, (cell, part) in enumerate(cells):
        how = ", not random" * bool(part.sampled_cell.isin(list(not_random)).any())
        bound = f" {BOUND}" * bool(part.one_sided.any())
        axes.step(
            place(part.mean_p.quantile(share, interpolation="nearest")),
            share,
            label=f"{cell_name(study, *cell)} ({len(part):,}{how}){bound}",
            **plots.line(series),
        )
    axes.set_ylabel("Share at or below")
    plots.legend(axes)
    return axes
