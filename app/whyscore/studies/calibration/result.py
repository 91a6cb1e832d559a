"""One calibration of a judge, with its raters and the calibrations before it."""

from collections.abc import Mapping

import numpy as np
from msgspec import UNSET, Struct, UnsetType
from scipy.special import expit

from whyscore.stats import intervals
from whyscore.stats.figures import Figure
from whyscore.studies.base import plots
from whyscore.studies.base.calibrated import Assessment, Bin, FittedMap
from whyscore.studies.base.layout import (
    Grid,
    Layout,
    bounds_sentence,
    fixed,
    grids,
    interval,
    marked,
)
from whyscore.studies.base.plots import Axes, Plot
from whyscore.studies.base.result import Brief, Result, Tables
from whyscore.studies.calibration.metrics import BINS
from whyscore.studies.calibration.raters import Labels
from whyscore.wording import count

_METRICS = ("auroc", "brier", "calibration_error")


class Scored(Struct):
    statement: str
    label: bool
    p_true: float | None


class Earlier(Struct, kw_only=True):
    """What is kept of every calibration, and not of the latest alone."""

    number: int
    created_at: str | None
    file: str
    judge_model: str
    raters: list[str]
    n: int
    n_true: int
    one_sided: int
    intervals: dict[str, Figure | None]
    map: FittedMap | None
    # A digest, which tells a repeated calibration from a new one.
    content: str | UnsetType = UNSET

    def row(self) -> list[str]:
        auroc, brier, _ = _shown(self.intervals, self.one_sided)
        fitted = self.map and f"slope {self.map.slope:.2f}, intercept {self.map.intercept:.2f}"
        return [
            *(str(self.number), (self.created_at or "-")[:16].replace("T", " "), self.file),
            *(", ".join(self.raters) or "-", f"{self.n:,}", auroc, brier, fitted or "-"),
        ]


class Calibration(Assessment, Result, kw_only=True):
    file: str
    judge_model: str
    one_sided: int
    unscored: dict[str, int]
    raters: list[str]
    map: FittedMap | None = None
    labels: Labels | None = None
    blanks: int = 0
    conflicts: int = 0
    statements: list[Scored] | UnsetType = UNSET
    calibrations: list[Earlier] = []

    def answers(self) -> list[str]:
        said = f"The judge cannot be assessed on {self.file}: {self.reason}."
        if not self.reason:
            auroc, brier, error = _shown(self.intervals, self.one_sided)
            said = (
                f"On {self.n:,} labelled statements in {self.file} ({self.n_true:,} true), "
                f"{self.judge_model} has AUROC {auroc}"
                + (f", calibration error {error}" if error != "-" else "")
                + f" and Brier score {brier}."
            )
        return [f"{said} {self.labels.sentence() if self.labels else ''}".strip()]

    def briefs(self) -> list[Brief]:
        if not ((auroc := (self.intervals or {}).get("auroc")) and auroc.span):
            return [Brief("Too few labels to tell", self.answers()[0])]
        said = (
            f"Given one true and one false of {self.n:,} labelled statements, it believes the true "
            f"one more in {marked(interval(auroc, '.0%'), self.one_sided)} of cases. Guessing "
            "would give 50%."
        )
        right, low = auroc.value or 0.0, auroc.span[0]
        verdict = "It agrees with the labels" if low > 0.75 else "It does better than guessing"
        verdict = verdict if low > 0.5 else "It is not shown to beat guessing"
        return [Brief(verdict, said, {"Pairs": {"in the right order": right, "not": 1 - right}})]

    def lay_out(self) -> Layout:
        layout: Layout = [*self.answers()]
        layout += [f"{n:,} got no score: {reason}." for reason, n in self.unscored.items()]
        if n := self.conflicts:
            layout.append(f"Left out: {count(n, 'statement')} that a rater labels in two ways.")
        if self.blanks:
            layout.append(f"Not labelled yet: {count(self.blanks, 'blank cell')}.")
        if self.one_sided:
            layout.append(bounds_sentence(self.one_sided, self.n))
        rows = [
            [
                *(f"{b.start:.1f} to {b.start + 1 / BINS:.1f}", f"{b.n:,}"),
                *(marked(fixed(b.belief), b.one_sided), interval(_share_true(b))),
            ]
            for b in self.reliability
        ]
        layout += grids("Reliability", ["belief", "statements", "mean belief", "share true"], rows)
        if fitted := self.map:
            rows = [
                ["raw", *_shown(fitted.raw.intervals, fitted.one_sided)],
                ["cross-validated", *_shown(fitted.cross_validated.intervals, fitted.one_sided)],
            ]
            title = (
                f"The map, on {fitted.raw.n:,} labelled rules. Its scores are p_calibrated in "
                "claim_scores"
            )
            layout.append(Grid(title, ["scores", "AUROC", "Brier", "calibration error"], rows))
        if self.labels:
            layout += self.labels.lay_out()
        if len(kept := self.calibrations) > 1:
            columns = ["", "date (UTC)", "file", "raters", "statements", "AUROC", "Brier", "map"]
            layout.append(Grid("Every calibration", columns, [each.row() for each in kept]))
        return layout

    def tables(self) -> Tables:
        scores: dict[str, Assessment] = {"judge": self}
        if self.map:
            scores |= {"raw": self.map.raw, "cross_validated": self.map.cross_validated}
        no_labels: Tables = {"raters": [], "agreement": [], "disputed": []}
        return {
            "metrics": [
                ({"scores": kind, "figure": name}, figure)
                for kind, assessed in scores.items()
                for name, figure in (assessed.intervals or {}).items()
                if figure
            ],
            "reliability": [
                (b, {"low": _share_true(b).low, "high": _share_true(b).high})
                for b in self.reliability
            ],
            "statements": self.statements or [],
            **(self.labels.tables() if self.labels else no_labels),
            "calibrations": [
                (
                    {"number": k.number, "created_at": k.created_at, "file": k.file},
                    {"n": k.n, "n_true": k.n_true, "raters": ", ".join(k.raters)},
                    {"fitted": bool(k.map)},
                    k.intervals,
                )
                for k in self.calibrations
            ],
        }

    def plots(self) -> dict[str, Plot]:
        caption = "The judge's reliability. A well-calibrated judge lies on the grey line."
        return {"reliability": Plot(self._draw, caption)}

    def _draw(self) -> Axes | None:
        if not (bins := self.reliability):
            return None
        axes = plots.new_axes(3.0)
        beliefs, shares, sizes = zip(*((b.belief, b.true, b.n) for b in bins), strict=True)
        bounds = f", {self.one_sided:,} of them bounds" * bool(self.one_sided)
        label = f"Belief (numbers: statements{bounds})"
        place = plots.belief_axis(axes, "x", label, np.repeat(beliefs, sizes))
        # The line of a judge that is right as often as it is sure. In log-odds it is a curve.
        ideal = expit(np.linspace(-28, 28, 561))
        axes.plot(place(ideal), ideal, color="grey", linewidth=0.6)
        reach = np.abs(np.array([_share_true(b).span for b in bins], float).T - shares)
        axes.errorbar(
            place(beliefs), shares, reach, elinewidth=0.7, **plots.line(0) | plots.marker(0)
        )
        for n, x, y in zip(sizes, place(beliefs), shares, strict=True):
            axes.annotate(f"{n:,}", (x, y), (3, 3), textcoords="offset points")
        axes.set_ylabel("Share labelled true (95% interval)")
        return axes


def _share_true(of: Bin) -> Figure:
    return intervals.proportion(of.true, of.n)


def _shown(figures: Mapping[str, Figure | None] | None, bounds: int) -> list[str]:
    return [marked(interval((figures or {}).get(name)), bounds) for name in _METRICS]
