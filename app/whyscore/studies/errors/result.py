"""Belief in wrong predictions against right ones, with what the comparison leaves out."""

from collections.abc import Iterator

import pandas as pd
from msgspec import UNSET, Struct, UnsetType

from whyscore.stats.matching import Adjustment, elements, hedging
from whyscore.studies.base import plots
from whyscore.studies.base.calibrated import use_calibrated
from whyscore.studies.base.frames import AGGREGATES, Frames
from whyscore.studies.base.layout import Grid, Layout, fixed, grids, marked, p_value
from whyscore.studies.base.models import Models, models_of
from whyscore.studies.base.plots import Axes, Plot
from whyscore.studies.base.result import Heading, Result, Tables
from whyscore.studies.errors.contrasts import (
    Exploratory,
    Main,
    Trial,
    attempt,
    correct,
    counts,
    effect,
)
from whyscore.studies.errors.false_premises import FalsePremises, compare_premises


class Coverage(Struct):
    """The shares of one cell that are missing, or only bounds."""

    prediction: str
    label: str
    items: int
    pending: float
    failed: float
    one_sided: float | None


class Errors(Result, kw_only=True):
    flat = ("heading", "among_u")

    heading: Heading
    among_u: Main
    among_p: Main | UnsetType = UNSET
    exploratory: list[Exploratory]
    false_premises: FalsePremises | None
    coverage: list[Coverage]
    models: Models
    sentence: str = ""

    @property
    def mains(self) -> dict[str, Main]:
        return {"U": self.among_u} | ({"P": self.among_p} if self.among_p else {})

    @property
    def measure(self) -> str:
        return "mean calibrated belief" if self.heading.calibrated else "mean belief"

    @property
    def _difference(self) -> str:
        terms = self.heading.terms
        return "wrong minus right" if terms.ordinary else terms.reword("label P minus label U")

    def answers(self) -> list[str | None]:
        return [self.sentence]

    def lay_out(self) -> Layout:
        terms = self.heading.terms
        rows = [
            [
                *(terms.name(cell.prediction), terms.name(cell.label), f"{cell.items:,}"),
                *(fixed(share, ".1%") for share in (cell.pending, cell.failed, cell.one_sided)),
            ]
            for cell in self.coverage
        ]
        columns = ["predicted", "label", "items", "pending", "failed", "one-sided"]
        return [
            *self.heading.notices(),
            self.sentence,
            *self._lay_out_tests(),
            *([self.false_premises.sentence()] if self.false_premises else ()),
            *grids("What is missing or only a bound", columns, rows),
            self.models.sentence(terms),
        ]

    def _lay_out_tests(self) -> Iterator[str | Grid]:
        terms = self.heading.terms
        figures = ["effect (95%)", "p", *(("wrong", "right") if terms.ordinary else terms.classes)]

        def cells(trial: Trial, prediction: str) -> list[str]:
            if not (found := trial.result):
                return [trial.reason or "", "-", "-", "-"]
            doubt = ", which the bounds could change" * bool(found.leeway and found.leeway.decides)
            p = found.p if isinstance(trial, Exploratory) else found.p_value
            return [effect(found) + doubt, p_value(p), *counts(found, prediction, terms)]

        for prediction, main in self.mains.items():
            if not main.primary:
                continue
            n_p, n_u = main.primary.unmatched_p, main.primary.unmatched_u
            if n_p or n_u:
                said = f"No match was found for {n_p:,} labelled P and {n_u:,} labelled U."
                yield terms.reword(said)
            rows = [[name, *cells(trial, prediction)] for name, trial in main.trials().items()]
            title = f"{self.measure.capitalize()}, {self._difference}, among predicted "
            title += terms.name(prediction) + " (p is not corrected)" * terms.ordinary
            yield Grid(title, ["adjustment", *figures], rows)
        if ran := [trial for trial in self.exploratory if trial.result]:
            names = {"mean_p": "mean belief", "min_p": "weakest claim"}
            shown = (t for t in ran if t.aggregate in names)
            rows = [
                [terms.name(t.prediction), names[t.aggregate], *cells(t, t.prediction)]
                for t in shown
            ]
            title = (
                f"Exploratory: p is corrected for {len(ran)} tests (Holm), and intervals are not"
            )
            yield Grid(title, ["predicted", "score", *figures], rows)

    def _trials(self) -> Iterator[tuple[str, str, str, Trial]]:
        """Give each test with its name, prediction and aggregate."""
        for prediction, main in self.mains.items():
            yield from ((name, prediction, "mean_p", t) for name, t in main.trials().items())
        yield from (("exploratory", t.prediction, t.aggregate, t) for t in self.exploratory)

    def tables(self) -> Tables:
        tests = [
            (
                {"test": name.removeprefix("also for "), "prediction": of, "aggregate": aggregate},
                trial.result,
                {"reason": trial.reason},
            )
            for name, of, aggregate, trial in self._trials()
        ]
        return {"tests": tests, "coverage": self.coverage}

    def plots(self) -> dict[str, Plot]:
        plot = Plot(
            self._draw,
            "How far belief differs between the labels, within one prediction, with 95% intervals. "
            "A filled marker is a primary test. An interval that crosses the line shows no "
            "difference.",
        )
        return {"effect": plot}

    def _draw(self) -> Axes | None:
        terms, rows = self.heading.terms, []
        for name, prediction, aggregate, trial in self._trials():
            if (test := trial.result) and aggregate == "mean_p":
                label = f"predicted {terms.name(prediction)}\n{name}\n"
                label += marked(
                    f"n = {' and '.join(counts(test, prediction, terms))}", test.one_sided
                )
                rows.append((label, test.effect, test.low, test.high, int(name != "primary")))
        label = f"{self.measure.capitalize()},\n{self._difference}"
        return plots.intervals(rows, label, reference=0) if rows else None


def examine(frames: Frames, calibrated: bool) -> Errors:
    """Where U only means unlabelled, the known errors are all among predicted U, and so is the
    primary test. Ordinary labels give a primary test for each prediction.
    """
    if calibrated:
        use_calibrated(frames)
    terms, labelled = frames.terms, frames.scored[frames.scored.label.notna()]
    adjustments = ({"elements": elements} if terms.is_default else {}) | {"hedging": hedging}

    def test(prediction: str, outcome: str = "mean_p", also: Adjustment | None = None) -> Trial:
        return attempt(labelled[labelled.prediction == prediction], terms, outcome, also)

    def main(prediction: str) -> Main:
        adjusted = {name: test(prediction, also=also) for name, also in adjustments.items()}
        return Main(primary[prediction].result, primary[prediction].reason, adjusted)

    primary = {name: test(name) for name in ("UP" if terms.ordinary else "U")}
    others = {
        (p, a): test(p, a) for p in "UP" for a in AGGREGATES if p not in primary or a != "mean_p"
    }
    correct(list(others.values()))
    found = Errors(
        heading=frames.heading(),
        among_u=main("U"),
        exploratory=[
            Exploratory(prediction=p, aggregate=a, result=trial.result, reason=trial.reason)
            for (p, a), trial in others.items()
        ],
        false_premises=compare_premises(frames),
        coverage=[
            _coverage(p, label, part)
            for (p, label), part in frames.items.groupby(["prediction", "label"])
        ],
        models=models_of(frames),
    )
    if terms.ordinary:
        correct(list(primary.values()))
        found.among_p = main("P")
    found.sentence = " ".join(m.sentence(p, found.measure, terms) for p, m in found.mains.items())
    return found


def _coverage(prediction: str, label: str, items: pd.DataFrame) -> Coverage:
    pending, failed = (float((items.status == status).mean()) for status in ("pending", "failed"))
    bounds = float(items.one_sided.sum() / checked) if (checked := items.checked.sum()) else None
    return Coverage(prediction, label, len(items), pending, failed, bounds)
