"""Each theme's claims and the belief in them, with the two predictions apart."""

import textwrap
from collections.abc import Iterator

import pandas as pd
from msgspec import Struct

from whyscore.stats import bounds, intervals
from whyscore.stats.figures import Figure
from whyscore.store.findings import load_finding
from whyscore.studies.base import plots
from whyscore.studies.base.frames import CLASSES, CONTRADICTIONS, Frames, count_kinds
from whyscore.studies.base.layout import Layout, grids, interval, marked
from whyscore.studies.base.plots import Axes, Plot, Spot
from whyscore.studies.base.result import Heading, Part, Result, Tables, View, listed, unweighted
from whyscore.studies.themes.keywords import Keywords, Usage, legend_of, series_of, usage_of
from whyscore.studies.themes.queries import CODEBOOK, load_keywords
from whyscore.wording import count

SMALLEST = 3  # claims in a theme that whyscore finds by itself
_DOUBTED = 0.495  # the highest belief that is not shown as 0.50
_TYPICAL, _UNASSIGNED, _DRAWN = 3, 5, 12


class Entry(Struct):
    name: str
    examples: list[str]


class KeptCodebook(Struct):
    file: str
    themes: list[Entry]


class Side(Part):
    """One theme's claims of one prediction."""

    flat = ("values",)

    values: dict[str, float | None]  # of the intervals
    claims: int
    one_sided: int
    intervals: dict[str, Figure]
    doubted: bool

    @property
    def belief(self) -> Figure:
        return self.intervals["mean_belief"]

    def shown(self) -> str:
        return marked(interval(self.belief, ".2f"), self.one_sided)


class Theme(Struct):
    theme: int
    name: str
    claims: int
    typical_rules: list[str]
    by_prediction: dict[str, Side]


class ThemeSide(Part):
    flat = ("side",)

    theme: int
    name: str
    prediction: str
    side: Side


class Unassigned(Struct):
    rule: str
    claims: int


class Themes(Result, kw_only=True):
    flat = ("heading", "usage")

    heading: Heading
    usage: Usage
    codebook: KeptCodebook | None
    unassigned_rules: list[Unassigned]
    rules: int
    unassigned: int
    themes: list[Theme]
    doubted: list[ThemeSide]

    def answers(self) -> list[str]:
        rules, themes = count(self.rules, "rule"), count(len(self.themes), "theme")
        if self.codebook:
            themes += f" of the codebook {self.codebook.file}"
        elif not self.themes:
            return [f"No themes were found among {rules}: each takes {SMALLEST} related rules."]
        said = f"whyscore finds {themes} among {rules}, of which {self.unassigned:,} fit none."
        doubted = [
            f'"{each.name}" for prediction {self.heading.terms.name(each.prediction)} '
            f"({each.side.claims:,} claims, belief {each.side.shown()})"
            for each in self.doubted[:3]
        ]
        if not doubted:
            return [f"{said} In none is belief below one half beyond chance."]
        return [f"{said} Often invoked and not believed: {'; '.join(doubted)}."]

    def lay_out(self) -> Layout:
        terms, kinds = self.heading.terms, [*CLASSES, *CONTRADICTIONS]
        kinds.remove("contradictory")
        beliefs, shares = [], []
        for each in _sides(self.themes):
            side, number, predicted = each.side, str(each.theme), terms.name(each.prediction)
            beliefs.append([number, each.name, predicted, f"{side.claims:,}", side.shown()])
            if valid := side.intervals["supported"].n:
                figures = (interval(side.intervals[name], ".0%") for name in kinds)
                shares.append([number, predicted, f"{valid:,}", *figures])
        typical = [[str(theme.theme), theme.typical_rules[0]] for theme in self.themes]
        unassigned = [[each.rule, f"{each.claims:,}"] for each in self.unassigned_rules]
        sizes = {theme.name: theme.claims for theme in self.themes}
        book = [[e.name, f"{sizes.get(e.name, 0):,}", "\n".join(e.examples)] for e in self._entries]
        title = "Themes, with the two predictions apart, and 95% intervals"
        columns = ["theme", "predicted", "claims", *(name.replace("_", ", ") for name in kinds)]
        return [
            *(*self.heading.notices(), *self.answers(), *unweighted(self.heading.sampled)),
            *grids(title, ["theme", "name", "predicted", "claims", "belief"], beliefs),
            *grids("Their claims that have a valid negation", columns, shares),
            *grids("The most typical rule of each", ["theme", "rule"], typical),
            *grids("The commonest rules that fit no theme", ["rule", "claims"], unassigned),
            *grids("The codebook", ["theme", "claims", "examples"], book),
            *self.usage.lay_out(terms),
        ]

    @property
    def _entries(self) -> list[Entry]:
        return self.codebook.themes if self.codebook else []

    def tables(self) -> Tables:
        return {
            "themes": [
                (
                    {"theme": t.theme, "name": t.name, "prediction": t.prediction},
                    {"claims": t.side.claims, "one_sided": t.side.one_sided},
                    {"doubted": t.side.doubted},
                    t.side.intervals,
                )
                for t in _sides(self.themes)
            ],
            "typical_rules": [
                {"theme": t.theme, "rule": rule} for t in self.themes for rule in t.typical_rules
            ],
            "codebook": [{"name": e.name, "example": x} for e in self._entries for x in e.examples],
            "unassigned_rules": self.unassigned_rules,
            "reasons": self.usage.reasons,
            "keywords": self.usage.keywords,
        }

    def links(self) -> dict[tuple[str, str], View]:
        names = [theme.name for theme in self.themes]
        by_number = {("theme", str(t.theme)): listed(theme=t.theme) for t in self.themes}
        alone = [theme for theme in self.themes if names.count(theme.name) == 1]
        return by_number | {("name", theme.name): listed(theme=theme.theme) for theme in alone}

    def plots(self) -> dict[str, Plot]:
        terms, rows = self.heading.terms, list(enumerate(self._largest))
        return {
            "themes": Plot(
                self._draw,
                "Belief in the largest themes, each with its number of claims.",
                spots=lambda: [Spot(t.name, listed(theme=t.theme), None, row) for row, t in rows],
            ),
            "reasons": Plot(
                lambda: self.usage.draw_reasons(terms),
                "How many reasons an explanation gives, with 95% intervals. Each reason is one "
                "claim.",
            ),
            "keywords": Plot(
                lambda: self.usage.draw_keywords(terms),
                "The commonest keywords for each prediction, with the explanations that use each.",
            ),
        }

    @property
    def _largest(self) -> list[Theme]:
        return sorted(self.themes, key=lambda theme: -theme.claims)[:_DRAWN]

    def _draw(self) -> Axes | None:
        """Draw a row for each theme, with its predictions a little apart."""
        shown = self._largest
        points = [
            (row, key, side.belief)
            for row, theme in enumerate(shown)
            for key, side in theme.by_prediction.items()
            if side.belief.value is not None
        ]
        if not points:
            return None
        axes = plots.new_axes(0.9 + 0.3 * len(shown))
        means = [belief.value for *_, belief in points]
        to = plots.belief_axis(axes, "x", "Mean belief (95% interval)", means)
        present = sorted({key for _, key, _ in points}, key=series_of)
        for n, key in enumerate(present):
            shift = 0.3 * (n - (len(present) - 1) / 2)
            own = [(row + shift, belief) for row, k, belief in points if k == key]
            x, y = to([belief.value for _, belief in own]), [row for row, _ in own]
            # With too few claims for an interval, the mean could be anywhere.
            low, high = to([belief.span or (0, 1) for _, belief in own]).T
            style = plots.point(series_of(key))
            style["label"] = legend_of(self.heading.terms, key)
            axes.errorbar(x, y, xerr=[abs(x - low), abs(high - x)], elinewidth=0.7, **style)
        axes.axvline(to([0.5])[0], color="grey", linewidth=0.6)
        names = [
            marked(
                textwrap.fill(f"{theme.name[:36]} ({theme.claims:,})", 24),
                sum(side.one_sided for side in theme.by_prediction.values()),
            )
            for theme in shown
        ]
        axes.set_yticks(range(len(shown)), names)
        axes.set_ylim(len(shown) - 0.5, -0.5)
        plots.legend(axes, columns=2)
        return axes


def read_themes(frames: Frames) -> Themes | None:
    codebook = load_finding(frames.connection, frames.run.id, CODEBOOK, KeptCodebook)
    if not codebook and frames.claims.theme.isna().all():
        return None
    return describe(frames, load_keywords(frames.connection, frames.run.id), codebook)


def describe(frames: Frames, keywords: Keywords, codebook: KeptCodebook | None) -> Themes:
    claims = frames.claims
    members = claims[claims.theme > 0].assign(side=claims.prediction.fillna("none"))
    # Each theme is tested for each prediction, so the level is shared among them (Bonferroni).
    tail = intervals.TAIL / max(members.groupby(["theme", "side"]).ngroups, 1)
    themes = []
    for (number, name), part in members.groupby(["theme", "theme_name"]):
        nearest = part.sort_values("similarity", ascending=False, kind="stable")
        typical = list(nearest.rule.drop_duplicates()[:_TYPICAL])
        sides = {side: _side(own, tail) for side, own in part.groupby("side")}
        themes.append(Theme(int(number), name, len(part), typical, sides))
    left = claims[~(claims.theme > 0)].groupby("rule").size().nlargest(_UNASSIGNED)
    doubted = (each for each in _sides(themes) if each.side.doubted)
    return Themes(
        heading=frames.heading(),
        usage=usage_of(frames, keywords),
        codebook=codebook,
        unassigned_rules=[Unassigned(rule, int(n)) for rule, n in left.items()],
        rules=len(claims),
        unassigned=len(claims) - len(members),
        themes=themes,
        doubted=sorted(doubted, key=lambda each: -each.side.claims),
    )


def _sides(themes: list[Theme]) -> Iterator[ThemeSide]:
    return (ThemeSide(t.theme, t.name, *pair) for t in themes for pair in t.by_prediction.items())


def _side(claims: pd.DataFrame, tail: float) -> Side:
    counts, sums = count_kinds(claims), claims.p_true.groupby(claims.pk).sum()
    figures = {"mean_belief": intervals.mean(sums, counts.checked, wary=True)} | {
        name: intervals.mean(counts[name], counts.paired, is_share=True)
        for name in (*CLASSES, *CONTRADICTIONS)
    }
    highest = bounds.ends(claims.p_true, claims.one_sided)[1].groupby(claims.pk).sum()
    most = intervals.mean(highest, counts.checked, wary=True, tail=tail).high
    values = {name: figure.value for name, figure in figures.items()}
    is_doubted = most is not None and most < _DOUBTED
    return Side(values, len(claims), int(counts.one_sided.sum()), figures, is_doubted)
