"""The evidence as a result: read from its rows, and put in words, tables and a figure."""

from more_itertools import map_reduce
from msgspec.structs import asdict

from whyscore.store import schema
from whyscore.store.findings import EVIDENCE, finding_of
from whyscore.studies.base.frames import Frames
from whyscore.studies.base.layout import Layout
from whyscore.studies.base.plots import Plot, Spot
from whyscore.studies.base.result import Brief, Heading, Result, Tables, View, listed
from whyscore.studies.evidence import briefs, figure, principles, text
from whyscore.studies.evidence.effects import Effect
from whyscore.studies.evidence.kept import Kept
from whyscore.studies.evidence.principles import Coverage, Premises, Principle
from whyscore.studies.evidence.verdicts import TestedRule


class Evidence(Result, kw_only=True):
    flat = ("heading", "kept")

    heading: Heading
    kept: Kept
    stale: bool
    coverage: Coverage
    premises: Premises
    principles: list[Principle]
    rules: list[TestedRule]
    conditions: list[Effect]

    @property
    def is_list(self) -> bool:
        """Whether its rules are a user's list, and so have no claims."""
        return not any(rule.claims for rule in self.rules)

    def answers(self) -> list[str | None]:
        return [text.headline(self), text.fit_sentence(self), text.predictor_sentence(self)]

    def briefs(self) -> list[Brief | None]:
        if self.stale:
            return [Brief("Out of date", "The run has changed since this was tested.")] * 2
        return [None if self.is_list else briefs.of_claims(self), briefs.of_principles(self)]

    def lay_out(self) -> Layout:
        return [*self.heading.notices(), *text.lay_out(self)]

    def tables(self) -> Tables:
        fit = self.kept.fit.auroc if self.kept.fit else {}
        return {
            "principles": self.principles,
            "rules": self.rules,
            "conditions": [
                {k: v for k, v in asdict(e).items() if k != "comparisons"} for e in self.conditions
            ],
            "comparisons": [
                ({"condition": e.condition}, c) for e in self.conditions for c in e.comparisons
            ],
            "false_premises": self.premises.examples,
            "fit": [({"given": name}, auroc) for name, auroc in fit.items()],
        }

    def links(self) -> dict[tuple[str, str], View]:
        """A name that two principles share leads to neither."""
        named = map_reduce(self.principles, lambda each: text.name_of(each, self))
        cited = ((n, first) for n, (first, *rest) in named.items() if first.claims and not rest)
        return {} if self.stale else {("principle", name): _view(each) for name, each in cited}

    def plots(self) -> dict[str, Plot]:
        named = [(text.name_of(each, self), each) for each in self.principles]
        points = figure.points_of(named)
        caption = (
            "Support is the difference that the condition makes, counted upward where it is as the "
            "principle says, with its 95% interval. A grey bar is the range of placebos. These are "
            "associations, not causes."
        )
        if self.is_list:
            return {"evidence": Plot(lambda: figure.draw_list(named), caption)}
        plot = Plot(
            lambda: figure.draw(points),
            f"Belief against evidence, for the most cited principles. {caption}",
            spots=lambda: [
                Spot(name, _view(each), x, y) for x, y, name, each in points if not self.stale
            ],
        )
        return {"evidence": plot}


def _view(principle: Principle) -> View:
    return listed(principle=principle.number)


def read_evidence(frames: Frames) -> Evidence | None:
    if not (finding := finding_of(frames.connection, frames.run.id, EVIDENCE, Kept)):
        return None
    rules = [rule for _, rule in principles.rows_of(frames, schema.tested_rules, TestedRule)]
    effects, claims = principles.effects_of(frames), principles.claims_with_evidence(frames)
    return Evidence(
        heading=frames.heading(),
        kept=finding.result,
        stale=not finding.is_current,
        coverage=principles.coverage_of(rules),
        premises=principles.premises_of(claims),
        principles=principles.principles_of(rules, effects, claims, finding.result),
        rules=rules,
        conditions=list(effects.values()),
    )
