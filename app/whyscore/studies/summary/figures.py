"""The summary's figures of belief: rules against negations, and each cell's distribution."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from whyscore.stats.figures import Figure
from whyscore.studies.base import plots
from whyscore.studies.base.frames import CONTRADICTIONS, Frames
from whyscore.studies.base.layout import BOUND, interval
from whyscore.studies.summary.precision import cell_name

_MOST_POINTS = 2000  # with more, a scatter plot becomes a heat map


def _paired(frames: Frames) -> pd.DataFrame:
    claims = frames.claims
    return claims[claims.consistency.notna() & claims.pk.isin(frames.scored.pk)]


def claim_spots(frames: Frames) -> Iterator[plots.Spot]:
    if len(claims := _paired(frames)) > _MOST_POINTS:
        return
    place = plots.belief_axis(plots.new_axes(), "x", "", [*claims.p_true, *claims.p_negation_true])
    for claim in claims.assign(name=claims.formula.fillna(claims.item_id)).itertuples():
        view = {"item": claim.item_id, "claim": claim.position}
        x, y = float(place(claim.p_true)), float(place(claim.p_negation_true))
        yield plots.Spot(f"{claim.name}: {claim.rule[:200]}", view, x, y)


def rule_against_negation(shares: dict[str, Figure], frames: Frames) -> plots.Axes | None:
    """Its claims and its shares are those of the summary's table."""
    if (claims := _paired(frames)).empty:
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
            style = plots.point(series)
            if bound:
                style["marker"] = "x+1"[series]
            axes.plot(
                place(part.p_true),
                place(part.p_negation_true),
                alpha=0.6,
                markersize=3,
                markeredgewidth=0.6,
                label=cell_name(frames, name, None) + ", a bound" * bool(bound),
                **style,
            )
        plots.legend(axes)
    half = float(place(0.5))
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


def distributions(frames: Frames) -> plots.Axes | None:
    if (scored := frames.scored).empty:
        return None
    cells = scored.groupby([scored.prediction.fillna(""), scored.label.fillna("")])
    axes, not_random = plots.new_axes(2.4 + 0.15 * cells.ngroups), frames.not_random
    place = plots.belief_axis(axes, "x", "Mean belief", scored.mean_p)
    share = np.linspace(0, 1, 401)
    for series, (cell, part) in enumerate(cells):
        how = ", not random" * bool(part.sampled_cell.isin(list(not_random)).any())
        bound = f" {BOUND}" * bool(part.one_sided.any())
        axes.step(
            place(part.mean_p.quantile(share, interpolation="nearest")),
            share,
            label=f"{cell_name(frames, *cell)} ({len(part):,}{how}){bound}",
            **plots.line(series),
        )
    axes.set_ylabel("Share at or below")
    plots.legend(axes)
    return axes
