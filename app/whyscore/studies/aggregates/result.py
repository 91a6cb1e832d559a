"""The five aggregates by claim count, and against each other."""

import numpy as np

from whyscore.stats import intervals
from whyscore.stats.figures import Figure
from whyscore.stats.matching import FEWEST
from whyscore.studies.aggregates.separation import Separation, separate
from whyscore.studies.base import plots
from whyscore.studies.base.frames import AGGREGATES, Frames
from whyscore.studies.base.layout import Grid, Layout, interval, marked, number
from whyscore.studies.base.plots import Axes, Plot
from whyscore.studies.base.result import Heading, Part, Result, Tables, unweighted

_MOST_CLAIMS = 10  # More than that share a row.


class ClaimCount(Part):
    """The explanations that have one number of claims."""

    flat = ("means",)

    claims: int
    explanations: int
    one_sided: int
    means: dict[str, float]
    intervals: dict[str, Figure]

    @property
    def name(self) -> str:
        return f"{self.claims}{'+' * (self.claims == _MOST_CLAIMS)}"


class Aggregates(Result, kw_only=True):
    heading: Heading
    explanations: int
    one_sided: int
    alpha: float | None
    with_claim_count: dict[str, float | None]
    by_claim_count: list[ClaimCount]
    rank_agreement: dict[str, dict[str, float | None]]
    rank_intervals: dict[str, dict[str, Figure]]
    separation: dict[str, Separation | None]

    def answers(self) -> list[str]:
        said = "Rank explanations by mean belief, and show the claim count."
        mean, product = (self.rank_intervals["n_claims"][a] for a in ("mean_p", "product_p"))
        if mean.value is None or product.value is None:
            few = "This run has too few explanations, or claim counts, to compare the aggregates."
            return [f"{said} {few}"]
        return [
            f"{said} Over {self.explanations:,} explanations, its rank correlation with claim "
            f"count is {self._rank(mean)}, and the product's is {self._rank(product)}."
        ]

    def _rank(self, figure: Figure) -> str:
        return marked(interval(figure, "+.2f"), self.one_sided)

    def lay_out(self) -> Layout:
        layout, terms = [*self.heading.notices(), *self.answers()], self.heading.terms
        if not self.explanations:
            return layout
        rows = [
            [
                *(row.name, f"{row.explanations:,}"),
                *(marked(interval(each, ".2f"), row.one_sided) for each in row.intervals.values()),
            ]
            for row in self.by_claim_count
        ]
        title = "Mean of each aggregate, by claim count, with 95% intervals"
        layout += unweighted(self.heading.sampled)
        layout.append(Grid(title, ["claims", "explanations", *AGGREGATES], rows))
        if self.explanations >= FEWEST:
            rows = [
                [
                    name.replace("n_claims", "claim count"),
                    *("" if a == name else self._rank(row[a]) for a in AGGREGATES),
                ]
                for name, row in self.rank_intervals.items()
            ]
            title = f"Agreement in rank (Spearman), over {self.explanations:,} explanations"
            layout.append(Grid(title, ["", *AGGREGATES], rows))
        for prediction, found in self.separation.items():
            among = f"predicted {terms.name(prediction)}"
            few = f"Among {among} there are too few labels to separate: it takes {FEWEST} of each."
            layout += found.lay_out(among, self.alpha, terms) if found else [few]
        return layout

    def tables(self) -> Tables:
        return {
            "by_claim_count": [
                ({"claims": row.claims, "one_sided": row.one_sided, "aggregate": name}, figure)
                for row in self.by_claim_count
                for name, figure in row.intervals.items()
            ],
            "rank_agreement": [
                ({"aggregate": a, "against": b}, figure)
                for b, row in self.rank_intervals.items()
                for a, figure in row.items()
            ],
            "separation": [
                ({"prediction": prediction, "aggregate": name, "figure": key}, figure)
                for prediction, found in self.separation.items()
                for name, aurocs in (found.aurocs if found else {}).items()
                for key, figure in aurocs.figures().items()
                if figure
            ],
        }

    def plots(self) -> dict[str, Plot]:
        plot = Plot(
            self._draw,
            "The five aggregates by claim count, with 95% intervals. One that falls to the right "
            "marks an explanation down for its length.",
            " These are the sample's own, and are not reweighted.",
        )
        return {"aggregates": plot}

    def _draw(self) -> Axes | None:
        if not (rows := self.by_claim_count):
            return None
        axes, counts = plots.new_axes(3.1), np.array([row.claims for row in rows])
        ends = [[(f.value, f.low, f.high) for f in row.intervals.values()] for row in rows]
        figures = np.array(ends, float).transpose(1, 2, 0)
        label = marked("Mean over explanations", self.one_sided)
        place = plots.belief_axis(axes, "y", label, figures[:, 0], figures[:, 1:])
        for n, (name, (value, low, high)) in enumerate(
            zip(AGGREGATES, place(figures), strict=True)
        ):
            beside = counts + 0.1 * (n - 2)  # so that the intervals do not hide each other
            axes.plot(beside, value, label=name, **plots.line(n) | plots.marker(n))
            axes.vlines(beside, low, high, plots.line(n)["color"], linewidth=0.6, zorder=1)
        axes.set_xticks(counts, [f"{row.name}\n({_short(row.explanations)})" for row in rows])
        axes.set(xlabel="Claims (and explanations with that many)")
        axes.set_xlim(counts[0] - 0.5, counts[-1] + 0.5)
        plots.legend(axes, columns=3)
        return axes


def _short(n: int) -> str:
    return str(n) if n < 1000 else f"{round(n / 1000)}k"


def compare_aggregates(frames: Frames, alpha: float) -> Aggregates:
    scored, share = frames.scored, None if frames.terms.ordinary else alpha
    ranks = scored[[*AGGREGATES, "n_claims"]].corr("spearman", min_periods=FEWEST)
    return Aggregates(
        heading=frames.heading(),
        explanations=len(scored),
        one_sided=int(scored.one_sided.sum()),
        alpha=share,
        with_claim_count={name: number(ranks.n_claims[name]) for name in AGGREGATES},
        by_claim_count=[
            ClaimCount(
                int(n),
                len(group),
                int(group.one_sided.sum()),
                {name: float(group[name].mean()) for name in AGGREGATES},
                {name: intervals.mean(group[name]) for name in AGGREGATES},
            )
            for n, group in scored.groupby(scored.n_claims.clip(upper=_MOST_CLAIMS))
        ],
        rank_agreement={a: {b: number(ranks[a][b]) for b in AGGREGATES} for a in AGGREGATES},
        rank_intervals={
            a: {b: intervals.rank_correlation(ranks[a][b], len(scored)) for b in AGGREGATES}
            for a in ranks
        },
        separation={name: separate(frames, name, share) for name in "UP"},
    )
