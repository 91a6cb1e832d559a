"""Mean belief, and the share of each kind of claim."""

import pandas as pd

from whyscore.defaults import LARGE_LEFT_OUT
from whyscore.method.steps import optional_checks
from whyscore.stats import intervals
from whyscore.stats.figures import Figure
from whyscore.stats.intervals import FEWEST_ROWS
from whyscore.studies.base.calibrated import use_calibrated
from whyscore.studies.base.frames import Frames
from whyscore.studies.base.layout import Grid, Layout, interval, marked
from whyscore.studies.base.plots import Plot
from whyscore.studies.base.result import Brief, Heading, Part, Result, Tables
from whyscore.studies.summary import figures
from whyscore.studies.summary.brief import brief_of, design_of, weighted
from whyscore.studies.summary.precision import Precision, project
from whyscore.wording import count

# Each kind of claim: what it is a share of, and its name in a table.
_SHARES = {
    "one_sided": ("checked", "one-sided bounds"),
    "hedged": ("checked", "hedged"),
    "names_compound": ("has_compound", "particular: names its own formula"),
    "invalid_negation": ("negated", "invalid"),
    "changed_condition": ("negated", "invalid: changes the condition"),
    "copy": ("negated", "invalid: copies the rule"),
    "not_contradicting": ("tested", "invalid: judged not to contradict"),
    "form_unknown": ("negated", "validity cannot be told"),
    "supported": ("paired", "supported"),
    "rejected": ("paired", "rejected"),
    "neither": ("paired", "neither"),
    "contradictory": ("paired", None),
    "contradictory_unhedged": ("paired", "contradictory, not hedged"),
    "contradictory_hedged": ("paired", "contradictory, hedged"),
}
# In the table, each of these kinds starts a group of rows, under this heading.
_HEADINGS = {
    "one_sided": "CLAIMS",
    "invalid_negation": "NEGATIONS",
    "supported": "CLAIMS WITH A VALID NEGATION",
}


def _shares() -> dict[str, tuple[str, str | None]]:
    titles = optional_checks().items()
    return _SHARES | {name: (f"asked_{name}", f"judged that {title}") for name, title in titles}


class Group(Part):
    """The figures of the explanations of one prediction, or of all."""

    flat = ("shares",)

    explanations: int
    claims: int
    mean_belief: Figure
    shares: dict[str, Figure]

    def belief(self, form: str = ".3f") -> str:
        return marked(interval(self.mean_belief, form), self.shares["one_sided"].value)


class LeftOut(Part):
    """Explanations by how much of them is in no claim."""

    large: int
    measured: int
    unmeasured: int

    def lay_out(self) -> Layout:
        large = (
            f"In {self.large:,} of {count(self.measured, 'explanation')}, "
            f"{LARGE_LEFT_OUT:.0%} or more of the words are left out of the claims, and not scored."
        )
        unknown = (
            f"For {count(self.unmeasured, 'explanation')}, the run does not hold how much "
            "was left out of the claims."
        )
        return [said for said, n in ((large, self.measured), (unknown, self.unmeasured)) if n]


class Summary(Result, kw_only=True):
    flat = ("heading", "margins")

    frames: Frames
    heading: Heading
    reweighted: bool
    not_reweighted: str | None
    cells_without_scores: list[str]
    by_prediction: dict[str, Group]
    left_out: LeftOut
    margins: Precision

    def answers(self) -> list[str]:
        if not (whole := self.by_prediction.get("all")):
            return ["No explanation is fully scored yet."]
        of = whole.shares
        share = {name: interval(figure, ".0%") for name, figure in of.items()}
        what = "mean calibrated belief" if self.heading.calibrated else "mean belief"
        over = count(whole.explanations, "explanation")
        said = [f"Over {over}, {what} in the rules is {whole.belief('.2f')}."]
        if of["invalid_negation"].value:
            said.append(
                f"Of {count(of['invalid_negation'].n, 'negation')}, {share['invalid_negation']} "
                "are invalid, and test nothing."
            )
        if of["form_unknown"].value:
            said.append(f"For {share['form_unknown']} of negations, validity cannot be told.")
        if valid := of["supported"].n:
            said.append(
                f"Over {count(valid, 'claim')} with a valid negation, the judge believes the rule "
                f"and not its negation for {share['supported']}, and both for "
                f"{share['contradictory_unhedged']}."
            )
        if of["contradictory_hedged"].value:
            said.append(
                f"It believes both for another {share['contradictory_hedged']}, whose rule is "
                'hedged: "may" and "may not" can both hold.'
            )
        if self.reweighted:
            said.append("All are reweighted from the sample to the input.")
            if missing := ", ".join(map(self.heading.terms.cell, self.cells_without_scores)):
                said.append(f"They leave out cells with no score yet: {missing}.")
        if why := self.not_reweighted:
            said.append(f"These describe the sample, and cannot be reweighted to the input: {why}.")
        return [" ".join(said)]

    def briefs(self) -> list[Brief]:
        return [brief_of(self.frames)]

    def lay_out(self) -> Layout:
        groups, terms = self.by_prediction, self.heading.terms
        layout = [*self.heading.notices(), *self.answers(), *self.left_out.lay_out()]
        if not groups:
            return layout
        names = [name if name == "all" else f"predicted {terms.name(name)}" for name in groups]
        title = "Belief and shares, with 95% intervals over explanations"
        layout.append(Grid(title, ["", *names], self._rows()))
        if not groups["all"].mean_belief.span:
            layout.append(
                f"An interval takes {FEWEST_ROWS} explanations, from each cell of a sample."
            )
        if self.reweighted:
            layout.append(
                "The run is a sample, so the figures are reweighted to the sizes of the input's "
                "cells, and the counts are not."
            )
        return [*layout, *self.margins.lay_out(terms)]

    def _rows(self) -> list[list[str]]:
        groups = self.by_prediction.values()
        rows = [
            ["EXPLANATIONS", *(f"{group.explanations:,}" for group in groups)],
            ["mean belief", *(group.belief() for group in groups)],
        ]
        for name, (_, words) in _shares().items():
            shares = [group.shares[name] for group in groups]
            is_used = any(share.n for share in shares)
            if name in _HEADINGS or (is_used and name not in _SHARES):
                heading = _HEADINGS.get(name, f"CHECKS: {name.upper()}")
                rows.append([heading, *(f"{share.n:,}" for share in shares)])
            if words and is_used:
                rows.append([self.heading.terms.reword(words), *map(interval, shares)])
        return rows

    def tables(self) -> Tables:
        rows = [
            ({"prediction": prediction, "figure": name}, figure)
            for prediction, group in self.by_prediction.items()
            for name, figure in ({"mean_belief": group.mean_belief} | group.shares).items()
        ]
        return {"by_prediction": rows, "cells": self.margins.cells}

    def plots(self) -> dict[str, Plot]:
        shares = whole.shares if (whole := self.by_prediction.get("all")) else {}
        return {
            "rule-against-negation": Plot(
                lambda: figures.rule_against_negation(shares, self.frames),
                "Each rule against its negation, where that is valid, with 95% intervals of the "
                "shares.",
                " The points are the sample. The shares are reweighted to the input where that can "
                "be done, as in the tables.",
                lambda: figures.claim_spots(self.frames),
            ),
            "distributions": Plot(
                lambda: figures.distributions(self.frames),
                "Each explanation's mean belief, by prediction and label. A curve further right "
                "has stronger reasons.",
            ),
            "precision": Plot(
                lambda: self.margins.plot(self.frames),
                "The margin of each cell's mean belief against the number of explanations, up to "
                "all that the input has. A marker shows the run as it is, and the grey line the "
                "margin planned for.",
            ),
        }


def summarize(frames: Frames, precision: float, calibrated: bool) -> Summary:
    if calibrated:
        use_calibrated(frames)
    (scored, reweighted), withheld = weighted(frames), frames.why_not_random()
    groups = {"all": scored} | {name: scored[scored.prediction == name] for name in "PU"}
    left_out = frames.items.left_out_share.dropna()
    return Summary(
        frames=frames,
        heading=frames.heading(),
        reweighted=reweighted,
        not_reweighted=withheld,
        cells_without_scores=sorted(frames.population.keys() - set(scored.sampled_cell)),
        by_prediction={
            name: _group(part, reweighted) for name, part in groups.items() if len(part)
        },
        left_out=LeftOut(
            int((left_out >= LARGE_LEFT_OUT).sum()),
            len(left_out),
            int(frames.items.n_claims.count()) - len(left_out),
        ),
        margins=project(frames, max(precision, 1e-6)),
    )


def _group(items: pd.DataFrame, stratified: bool) -> Group:
    design = design_of(items, stratified)
    shares = {
        name: intervals.mean(items[name], items[whole], is_share=True, **design)
        for name, (whole, _) in _shares().items()
    }
    return Group(
        len(items), int(items.checked.sum()), intervals.mean(items.mean_p, **design), shares
    )
