"""The result: how often each condition is cited, and how far it moves the score."""

from collections import Counter
from collections.abc import Iterator
from textwrap import shorten

import numpy as np
from msgspec import Struct

from whyscore.phrases import say, sentences
from whyscore.stats import intervals
from whyscore.stats.figures import Figure
from whyscore.stats.joint import SMALL
from whyscore.store.findings import load_finding
from whyscore.studies.base import plots
from whyscore.studies.base.frames import Frames
from whyscore.studies.base.layout import Grid, Layout, fixed, interval, points
from whyscore.studies.base.result import Brief, Heading, Result, Tables, View, run_again
from whyscore.studies.intervene import pairs
from whyscore.studies.intervene.effects import Verdict, weigh
from whyscore.studies.intervene.queries import citations
from whyscore.studies.intervene.task import FEWEST, MOST_CITED, SCORED, Edit, Experiment
from whyscore.wording import count

_NAMED, _DRAWN, _LISTED = 3, 10, 30


class Effect(Struct, kw_only=True):
    """`difference` is the score with a condition, less that without it. `n` counts its pairs."""

    condition: str
    words: str
    n: int
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    # The claims that cite it, and their share of all. None until the reasons are tested.
    cited: int | None
    cited_share: float | None
    verdict: Verdict = "inconclusive"
    reason: str | None = None
    # Together with these it moves the score, and none of them gets the credit.
    flips_with: list[str] = []


class ShownPair(Struct):
    condition: str
    item_id: str
    original: str
    original_score: float | None
    edit_with: str
    score_with: float
    edit_without: str
    score_without: float
    also_differ: list[str]


class Intervention(Result, kw_only=True):
    heading: Heading
    predictor: str
    compounds: int
    edits: int
    unscored: int
    left_out: int
    # How often it puts an original on the same side as the run's own prediction.
    agreement: Figure | None
    # Cited conditions that are not among the effects.
    untried: int
    # Those that move the score, and that no condition accounts for.
    elements: list[str]
    effects: list[Effect]
    pairs: list[ShownPair]
    lists_pairs: bool

    def answers(self) -> list[str]:
        has_claims = any(each.cited is not None for each in self.effects)
        kinds: dict[str, tuple[Verdict, object]] = {"It uses": ("used", None)}
        if has_claims:
            kinds = {
                "Cited, and used": ("used", True),
                "Cited, and not used": ("not_used", True),
                "Used, and cited by no rule that could be tested": ("used", False),
            }
        said = [
            f"{count(len(self.effects), 'condition')} were tried on {self.predictor}, with "
            f"{count(self.edits, 'edit')} of {count(self.compounds, 'compound')}."
        ]
        for opening, (verdict, cited) in kinds.items():
            found = [e for e in self.effects if (e.verdict, e.cited and True) == (verdict, cited)]
            names = [
                f"{shorten(e.words, 120)}, {points(e.difference, e.low, e.high)} points over "
                f"{count(e.n, 'pair')}"
                for e in found[:_NAMED]
            ]
            more = [f"and {len(found) - _NAMED} more"] * (len(found) > _NAMED)
            said.append(f"{opening}: {'; '.join(names + more) or 'none found'}.")
        if together := [shorten(each.words, 120) for each in self.effects if each.flips_with]:
            said.append(
                f"It uses some of these, which always flip in company: {'; '.join(together)}."
            )
        if self.elements:
            said.append(f"Apart from any condition, it reacts to {', '.join(self.elements)}.")
        if self.unscored:
            said.append(f"{count(self.unscored, 'more edit')} got no score.")
        if unsure := sum(each.verdict == "inconclusive" for each in self.effects):
            said.append(f"For {count(unsure, 'condition')}, it cannot be told.")
        if self.agreement and self._is_another:
            said.append(
                f"It agrees with the run's predictions on {interval(self.agreement, '.0%')} of "
                f"{self.agreement.n:,} originals, so it may not be the predictor that made them."
            )
        if not has_claims:
            said.append(
                say("To see which are cited, test the reasons<< with {$`whyscore evidence`}|>>.")
            )
        return [sentences(said)]

    def briefs(self) -> list[Brief]:
        cited = [each for each in self.effects if each.cited]
        tally, tried = (
            Counter(each.verdict for each in cited or self.effects),
            cited or self.effects,
        )
        used = sorted(
            (e for e in self.effects if e.verdict == "used"), key=lambda e: -abs(_place(e)[1])
        )
        who = "A stand-in, which often disagrees with the predictor," if self._is_another else "It"
        said = (
            f"{who} scored {self.edits:,} edits of {count(self.compounds, 'compound')}, such as "
            f"one element for another. Its score clearly follows {tally['used']} of {len(tried)} "
            f"properties{' that the reasons cite' * bool(cited)}"
        )
        if cited and (uncited := len(used) - tally["used"]):
            said += f", and {uncited} that no tested reason cites"
        said += "."
        for most in used[:1]:
            said += (
                f" The strongest is “{shorten(most.words, 100)}”, which moves it by "
                f"{points(most.difference, most.low, most.high)} percentage points."
            )
        bars = {
            "used": tally["used"],
            "ignored": tally["not_used"],
            "unsettled": tally["inconclusive"],
        }
        verdict = f"{tally['used']} of {len(tried)} {'cited ' * bool(cited)}properties"
        is_open = tally["inconclusive"] == len(tried)
        return [Brief("Not proven" if is_open else verdict, said, {"Properties": dict(bars)})]

    @property
    def _is_another(self) -> bool:
        return bool(self.agreement and (self.agreement.high or 1) < 0.9)

    def lay_out(self) -> Layout:
        rows = [
            [
                *(e.words, fixed(e.cited_share, ".1%"), f"{e.n:,}"),
                points(e.difference, e.low, e.high),
                ": ".join(filter(None, [e.verdict.replace("_", " "), e.reason])),
            ]
            for e in self.effects
        ]
        notes = [
            "A pair is two edits of one kind, of one compound: one has the condition, and the "
            f"other lacks it. “Not used” rules out a difference of {100 * SMALL:.0f} points. A "
            "predictor may also read something that is not listed, and changes with a condition.",
            f"{count(self.left_out, 'item')} cannot be edited." * bool(self.left_out),
        ]
        if self.untried:
            notes += [f"{count(self.untried, 'cited condition')} went untried."]
            notes += [run_again("intervene")] * (len(self.effects) < MOST_CITED)
        notes += [say("<<{--pairs:True} lists the pairs.|>>")] * (not self.lists_pairs)
        title = "The prediction score with a condition, less that without it (points, 95%)"
        table = Grid(title, ["condition", "cited by", "pairs", "difference", "verdict"], rows)
        return [*self.answers(), table, sentences(notes), *self._pair_grids()]

    def _pair_grids(self) -> Iterator[Grid]:
        columns = ["original", "score", "with it", "score", "without it", "score", "also differ"]
        for n, effect in enumerate(self.effects):
            rows = [
                [
                    *(p.original, fixed(p.original_score), p.edit_with, fixed(p.score_with)),
                    *(p.edit_without, fixed(p.score_without), "; ".join(p.also_differ) or "-"),
                ]
                for p in self.pairs
                if p.condition == effect.condition
            ][:_LISTED]
            title = f"Pairs for {effect.words}: {len(rows)} of {effect.n:,}"
            if rows:
                yield Grid(title, columns, rows, "" if self.lists_pairs else f"pairs-{n}")

    def tables(self) -> Tables:
        return {"effects": self.effects, "pairs": self.pairs}

    def links(self) -> dict[tuple[str, str], View]:
        each = enumerate(self.effects)
        return {("condition", e.words): {"open": f"pairs-{n}"} for n, e in each if e.n}

    def plots(self) -> dict[str, plots.Plot]:
        drawn, links = [each for each in self.effects if each.low is not None], self.links()
        is_cited = any(each.cited for each in drawn)
        spots = [
            plots.Spot(
                e.words, links["condition", e.words], *(_place(e) if is_cited else (None, n))
            )
            for n, e in enumerate(drawn)
        ]
        plot = plots.Plot(
            lambda: (_scatter(drawn) if is_cited else _rows(drawn)) if drawn else None,
            "How far each condition moves the prediction score, with its 95% interval."
            + " One on the right and at zero is cited and idle. One on the left and away from zero "
            "matters, and is seldom cited." * is_cited,
            spots=lambda: spots,
        )
        return {"intervention": plot}


def _place(effect: Effect) -> tuple[float, float]:
    return 100 * (effect.cited_share or 0), 100 * (effect.difference or 0)


def _ends(effect: Effect) -> tuple[float, float]:
    return 100 * (effect.low or 0), 100 * (effect.high or 0)


def _rows(effects: list[Effect]) -> plots.Axes:
    rows = [(shorten(e.words, 70), _place(e)[1], *_ends(e), e.verdict != "used") for e in effects]
    return plots.intervals(rows, "Change in the prediction score (points)", reference=0)


def _scatter(effects: list[Effect]) -> plots.Axes:
    axes = plots.new_axes(3.0)
    bars = [(_place(each)[0], *_ends(each)) for each in effects]
    axes.vlines(*zip(*bars, strict=True), color="0.2", linewidth=0.8)
    for n, verdict in enumerate(("used", "not_used", "inconclusive")):
        if alike := [_place(each) for each in effects if each.verdict == verdict]:
            axes.plot(*zip(*alike, strict=True), label=verdict.replace("_", " "), **plots.point(n))
    axes.axhline(0, color="grey", linewidth=0.6)
    axes.set(xlabel="Claims that cite it (%)", ylabel="Change in the prediction score (points)")
    named = sorted(effects, key=lambda each: each.verdict != "used")[:_DRAWN]
    named = [each for each in named if each.cited or each.verdict == "used"]
    plots.name_points(axes, [(*_place(each), shorten(each.words, 100)) for each in named])
    plots.legend(axes, columns=3)
    return axes


def read_intervention(frames: Frames, lists_pairs: bool) -> Intervention | None:
    if not (found := load_finding(frames.connection, frames.run.id, SCORED, Experiment)):
        return None
    cited, scores = citations(frames.connection, frames.run.id), found.scores
    originals = {edit.original: edit for edit in found.edits if not edit.kind}
    edits = [edit for edit in found.edits if edit.kind and edit.key in scores]
    values = pairs.values_of(edits).reshape(len(edits), len(found.conditions))
    answers = np.array([scores[edit.key] for edit in edits])
    weighed, elements = weigh(edits, values, answers) if edits else ([], [])
    effects, shown, known = [], [], np.nan_to_num(values, nan=2)
    for n, condition in enumerate(found.conditions):
        own = pairs.best_pairs(edits, values, n, np.zeros(len(edits)))
        claims = sum(cited.claims[sql] for sql in (condition.sql, *condition.same))
        effect = Effect(
            condition=condition.sql,
            words=condition.words,
            n=len(own),
            cited=claims if cited.total else None,
            cited_share=claims / cited.total if cited.total else None,
        )
        if len(own) < FEWEST:
            effect.reason = f"it flips in under {FEWEST} compounds" if own else "no edit flips it"
        elif moved := weighed[n].moved:
            (effect.difference, effect.low, effect.high), effect.verdict = (
                moved[:3],
                weighed[n].verdict,
            )
            effect.flips_with = [found.conditions[k].words for k in weighed[n].twins]
            if effect.flips_with:
                effect.reason = f"that is with {effect.flips_with[0]}, which always flips with it"
        else:
            effect.reason = "it seldom flips apart from other conditions"
        effects.append(effect)
        for _, having, lacking in own:
            original = originals.get(item := edits[having].original)
            others = [found.conditions[k] for k in np.flatnonzero(known[having] != known[lacking])]
            shown.append(
                ShownPair(
                    *(condition.sql, item, original.formula if original else item),
                    scores.get(original.key) if original else None,
                    *(_named(edits[having]), scores[edits[having].key]),
                    *(_named(edits[lacking]), scores[edits[lacking].key]),
                    [each.words for each in others if each is not condition],
                )
            )
    tried = {sql for each in found.conditions for sql in (each.sql, *each.same)}
    given = frames.items.set_index("item_id").score.dropna()
    agreed = [
        (scores[edit.key] >= 0.5) == (given[item] >= 0.5)
        for item, edit in originals.items()
        if edit.key in scores and item in given
    ]
    return Intervention(
        heading=frames.heading(),
        predictor=found.predictor,
        compounds=len({edit.original for edit in edits}),
        edits=len(edits),
        unscored=len(found.edits) - len(originals) - len(edits),
        left_out=found.left_out,
        agreement=intervals.proportion(float(np.mean(agreed)), len(agreed)) if agreed else None,
        elements=elements,
        untried=len(cited.claims.keys() - tried),
        effects=sorted(effects, key=lambda each: (-(each.cited or 0), -abs(each.difference or 0))),
        pairs=shown,
        lists_pairs=lists_pairs,
    )


def _named(edit: Edit) -> str:
    return f"{edit.formula} ({edit.words})"
