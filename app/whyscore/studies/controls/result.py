"""Each sampled rule beside its placebos and its paraphrase, and the verdicts of all controls."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from msgspec import Struct
from msgspec.structs import astuple

from whyscore.phrases import say, sentences
from whyscore.stats.figures import Difference
from whyscore.store import units
from whyscore.store.runs import controls_of
from whyscore.studies.base import plots
from whyscore.studies.base.frames import Frames
from whyscore.studies.base.layout import Layout, grids
from whyscore.studies.base.plots import Axes, Plot
from whyscore.studies.base.result import Brief, Heading, Result, Tables, unweighted
from whyscore.studies.controls import verdicts
from whyscore.studies.controls.opposite import Opposite, against_opposite
from whyscore.studies.controls.placebos import CHEMICAL_CONDITIONS, CONDITIONS
from whyscore.studies.controls.task import CONTROLS, SampledRule, Variant, Variants
from whyscore.studies.controls.verdicts import Paraphrases, Placebos, shown
from whyscore.wording import count

_NO_PLACEBO = {
    "no_clauses": "its condition and outcome cannot be told apart",
    "refers_back": "its outcome refers back to its condition",
}
_DRAWN = ["p_true", "p_placebo", "p_chemical_placebo", "p_paraphrase"]
_NUMBERS = [*_DRAWN, "p_negation", "one_sided"]


class Rule(Struct, kw_only=True):
    item_id: str
    rule: str
    p_true: float
    p_negation: float | None
    placebos: list[str | None]
    p_placebo: float | None
    no_placebo: str | None
    chemical_placebos: list[str | None]
    p_chemical_placebo: float | None
    paraphrase: str | None
    p_paraphrase: float | None
    no_paraphrase: str | None
    one_sided: bool


class Sample(Struct):
    rules: int
    pending: int


class Controls(Result, kw_only=True):
    heading: Heading
    sample: Sample
    placebo: Placebos | None = None
    chemical_placebo: Placebos | None = None
    paraphrase: Paraphrases | None = None
    opposite: list[Opposite]
    rules: list[Rule]
    sentence: str = ""

    def answers(self) -> list[str]:
        said = [each.sentence() for each in (self.placebo, self.paraphrase) if each]
        if harder := self.chemical_placebo:
            said.insert(1, harder.sentence("chemical placebos"))
        none = "No placebo or paraphrase was run. <<Run `whyscore controls`|Use “Run it again”>>."
        if pending := self.sample.pending:
            said.append(f"This is provisional, with {count(pending, 'sampled rule')} pending.")
        return [sentences([*(said or [say(none)]), *(each.sentence() for each in self.opposite)])]

    def briefs(self) -> list[Brief | None]:
        done = None if self.sample.pending else self.placebo
        return [done.brief(self.chemical_placebo) if done else None]

    def _differences(self) -> dict[str, Difference]:
        found: dict[str, Difference | None] = {"rule minus placebo": self.placebo}
        found["rule minus chemical placebo"] = self.chemical_placebo
        found["paraphrase minus rule"] = self.paraphrase
        for each in self.opposite:
            found[name := f"real minus opposite ({each.run})"] = each
            for prediction, figure in each.by_prediction.items():
                found[f"{name}, predicted {self.heading.terms.name(prediction)}"] = figure
        return {name: figure for name, figure in found.items() if figure and figure.n}

    def _left_out(self) -> list[tuple[str, str, int]]:
        both = {"placebo": self.placebo, "paraphrase": self.paraphrase}
        return [(name, *pair) for name, of in both.items() if of for pair in of.left_out.items()]

    def lay_out(self) -> Layout:
        differences = [[name, shown(f), f"{f.n:,}"] for name, f in self._differences().items()]
        left_out = [[name, reason, f"{n:,}"] for name, reason, n in self._left_out()]
        title = f"Left out, of {count(self.sample.rules, 'sampled rule')}"
        return [
            *(*self.heading.notices(), *unweighted(self.heading.sampled), *self.answers()),
            *grids("Differences in belief", ["control", "difference", "pairs"], differences),
            *grids(title, ["has no", "because", "rules"], left_out),
        ]

    def tables(self) -> Tables:
        return {
            "differences": [
                {"control": name, "n": f.n, "difference": f.value, "low": f.low, "high": f.high}
                for name, f in self._differences().items()
            ],
            "left_out": [
                {"lacks": name, "reason": why, "n": n} for name, why, n in self._left_out()
            ],
            "rules": self.rules,
        }

    def plots(self) -> dict[str, Plot]:
        caption = (
            "Each sampled rule against its paraphrase and its placebos. A good judge puts "
            "paraphrases on the line, and placebos along the bottom."
        )
        return {"controls": Plot(self._draw, caption)}

    def _draw(self) -> Axes | None:
        rules = _numbers(self.rules)
        if not rules[["p_placebo", "p_paraphrase"]].count().sum():
            return None
        axes, beliefs = plots.new_axes(3.2), rules[_DRAWN]
        across = plots.belief_axis(axes, "x", "Belief in the rule", beliefs)
        up = plots.belief_axis(axes, "y", "Belief in its control", beliefs)
        axes.axline((0, 0), slope=1, color="grey", linewidth=0.6)
        for series, name in enumerate(("paraphrase", "placebo", "chemical_placebo")):
            if (controls := rules[f"p_{name}"]).count():
                label = f"{name.replace('_', ' ')} ({controls.count():,})"
                axes.plot(across(rules.p_true), up(controls), label=label, **plots.point(series))
        plots.legend(axes)
        return axes


def read_controls(frames: Frames) -> Controls | None:
    stored = units.results(frames.connection, frames.run.id, CONTROLS.name, SampledRule, Variants)
    opposites = [
        against_opposite(frames, run) for run in controls_of(frames.connection, frames.run)
    ]
    # A rule that several explanations hold counts once, under the first of them.
    claims = frames.claims[frames.claims.p_true.notna()].drop_duplicates("rule")
    claims = claims[claims.rule.isin({unit.input.text for unit in stored.values()})]
    by_rule = {claim.rule: claim for claim in claims.itertuples()}
    sampled = [unit for _, unit in sorted(stored.items()) if unit.input.text in by_rule]
    if not sampled and not opposites:
        return None
    done = [(by_rule[unit.input.text], unit.input, unit.result) for unit in sampled if unit.result]
    found = Controls(
        heading=frames.heading(),
        sample=Sample(len(sampled), sum(unit.status == "pending" for unit in sampled)),
        opposite=opposites,
        rules=[_rule(*each) for each in done],
    )

    def left_out(reasons: Iterable[str | None]) -> dict[str, int]:
        counts = Counter([*reasons, *(unit.reason for unit in sampled)])
        return {reason: n for reason, n in counts.most_common() if reason}

    if sampled:
        rules = _numbers(found.rules).assign(pk=[claim.pk for claim, *_ in done])
        claims = [claim for claim, *_ in done]
        found.placebo = _against(rules, "p_placebo", claims, [each.placebos for *_, each in done])
        if any(harder := [each.chemical_placebos for *_, each in done]):
            found.chemical_placebo = _against(rules, "p_chemical_placebo", claims, harder)
        found.placebo.left_out = left_out(rule.no_placebo for rule in found.rules)
        found.paraphrase = verdicts.against_paraphrases(rules[rules.p_paraphrase.notna()])
        found.paraphrase.left_out = left_out(rule.no_paraphrase for rule in found.rules)
    (found.sentence,) = found.answers()
    return found


def _numbers(rules: list[Rule]) -> pd.DataFrame:
    return pd.DataFrame(map(astuple, rules), columns=Rule.__struct_fields__)[_NUMBERS].astype(float)


def _against(
    rules: pd.DataFrame, column: str, claims: list[Any], placebos: list[list[Variant]]
) -> Placebos:
    """Set the rules against one kind of placebo, whose mean beliefs are in `column`."""
    rules = rules.assign(p_placebo=rules[column])
    rules[["down", "up"]] = np.reshape([*map(_room, claims, placebos)], (-1, 2))
    by_condition = pd.DataFrame([*map(_by_condition, placebos)], dtype=float)
    return verdicts.against_placebos(rules[rules.p_placebo.notna()], by_condition)


def _mean(placebos: list[Variant]) -> float | None:
    beliefs = [each.belief.p for each in placebos if each.belief]
    return fmean(beliefs) if beliefs else None


def _room(claim: Any, placebos: list[Variant]) -> list[float]:
    """Give how far one-sided scores could move a rule's belief less its placebos', down and up."""

    def room(p: float, one_sided: bool) -> np.ndarray:
        return np.array([p * (p < 0.5) * one_sided, (1 - p) * (p >= 0.5) * one_sided])

    theirs = [room(v.belief.p, v.belief.one_sided)[::-1] for v in placebos if v.belief]
    return list(room(claim.p_true, claim.one_sided) + sum(theirs) / max(len(theirs), 1))


def _by_condition(placebos: list[Variant]) -> dict[str, float]:
    beliefs = {each.text: each.belief.p for each in placebos if each.text and each.belief}
    return {
        c: p for c in CONDITIONS + CHEMICAL_CONDITIONS for text, p in beliefs.items() if c in text
    }


def _rule(claim: Any, rule: SampledRule, found: Variants) -> Rule:
    placebos = [each.belief for each in found.placebos if each.belief]
    paraphrase = found.paraphrase.belief
    beliefs = *placebos, paraphrase, *(each.belief for each in found.chemical_placebos)
    if isinstance(rule.placebos, str):
        no_placebo: str | None = _NO_PLACEBO[rule.placebos]
    else:
        no_placebo = None if placebos else found.placebos[0].reason
    return Rule(
        item_id=claim.item_id,
        rule=rule.text,
        p_true=claim.p_true,
        p_negation=claim.p_negation_true if pd.notna(claim.consistency) else None,
        placebos=[each.text for each in found.placebos if each.belief],
        p_placebo=_mean(found.placebos),
        chemical_placebos=[each.text for each in found.chemical_placebos if each.belief],
        p_chemical_placebo=_mean(found.chemical_placebos),
        no_placebo=no_placebo,
        paraphrase=found.paraphrase.text,
        p_paraphrase=paraphrase.p if paraphrase else None,
        no_paraphrase=found.paraphrase.reason,
        one_sided=bool(claim.one_sided) or any(b.one_sided for b in beliefs if b),
    )
