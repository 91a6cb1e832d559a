"""One run against one other or several."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import pandas as pd
from msgspec import structs

from whyscore.errors import UsageError
from whyscore.method.design import described, differences
from whyscore.method.terms import Terms
from whyscore.stats import bounds, intervals
from whyscore.stats.figures import Difference
from whyscore.studies.base import plots
from whyscore.studies.base.frames import Frames, load_frames
from whyscore.studies.base.layout import Grid, Layout, interval, leeway_sentence, marked
from whyscore.studies.base.plots import Axes, Plot
from whyscore.studies.base.result import Result, Tables, notices, unweighted
from whyscore.studies.compare.claims import Claims, compare_claims
from whyscore.studies.compare.pairing import Pairing, pair_items
from whyscore.studies.compare.predictors import Predictors, compare_predictors
from whyscore.studies.compare.reliability import Reliability, reliability
from whyscore.wording import count

TEXTS = ("claim", "rule", "negation")


class Items(Difference, kw_only=True):
    """Mean belief in the second run less that in the first, over the items that both scored."""

    not_scored: int
    by_prediction: dict[str, Difference]
    pairing: Pairing


class Pair(Claims, kw_only=True):
    """One run against another."""

    terms: Terms
    control: str | None
    items: Items
    predictors: Predictors | None

    def headline(self) -> str:
        (a, b), items = self.runs, self.items
        if not items.n:
            return f"No item is scored in both {a} and {b}."
        return (
            f"Over {count(items.n, 'item')} scored in both, mean belief in {b} minus that in {a} "
            f"is {_shown(items)}.{leeway_sentence(items.leeway)}"
        )

    def groups(self) -> dict[str, Difference]:
        named = {
            "predicted " + ", then ".join(map(self.terms.name, key.split("_to_"))): figure
            for key, figure in self.items.by_prediction.items()
        }
        return {"all": self.items, **named} if self.items.n else {}

    def lay_out(self) -> Layout:
        a, b = self.runs
        layout = [
            *notices(self.control, self.provisional, self.bounds),
            f"Settings of {a} against those of {b}: "
            + (described(self.settings) or "the same")
            + ".",
            self.items.pairing.sentence(a, b),
            self.headline(),
        ]
        if rows := [[name, _shown(each), f"{each.n:,}"] for name, each in self.groups().items()]:
            title = f"Mean belief of an item, {b} minus {a}"
            layout += [
                *unweighted(self.sampled),
                Grid(title, ["", "difference (95%)", "items"], rows),
            ]
            if not self.same_judge:
                layout.append(
                    "The judges differ, so this is no measure of which reasons are better."
                )
            if any("_to_" in name for name in self.items.by_prediction):
                layout.append(
                    "Where the predictions differ, the explanations argue opposite things."
                )
        if self.predictors:
            layout += self.predictors.lay_out(self.terms)
        return layout + [part for part in self.lay_out_claims() if part not in layout]

    def tables(self) -> dict[str, Iterable[tuple[object, ...]]]:
        figures = self.agreement.figures() if self.agreement else {}
        groups = {"all": self.items, **self.items.by_prediction}
        return {
            "agreement": [({"figure": name}, figure) for name, figure in figures.items()],
            "largest_differences": zip(self.largest_differences),
            "items": zip(
                {"prediction": name, "difference": f.value, "low": f.low, "high": f.high, "n": f.n}
                for name, f in groups.items()
            ),
            "predictors": zip(self.predictors.runs if self.predictors else ()),
            "predictions": zip(self.predictors.outcomes if self.predictors else ()),
        }


class Comparisons(Result, kw_only=True):
    """Some runs, each against the same first one."""

    reliability: Reliability | None

    @property
    def pairs(self) -> list[Pair]:
        raise NotImplementedError

    def lay_out(self) -> Layout:
        draws = [self.reliability.sentence()] if self.reliability else []
        return [*(part for pair in self.pairs for part in pair.lay_out()), *draws]

    def tables(self) -> Tables:
        found: dict[str, list[object]] = defaultdict(list)
        for pair in self.pairs:
            for name, rows in pair.tables().items():
                found[name] += [(*row, {"other": pair.runs[1]}) for row in rows]
        draws = self.reliability
        both = {"one_draw": draws.one_draw, "mean_of_draws": draws.mean_of_draws} if draws else {}
        return {**found, "reliability": [({"figure": name}, f) for name, f in both.items()]}

    def plots(self) -> dict[str, Plot]:
        caption = (
            "The paired difference in mean belief, with its 95% interval and its count of items."
        )
        return {"paired-difference": Plot(self._draw, caption)}

    def _draw(self) -> Axes | None:
        rows, is_one = [], len(self.pairs) == 1
        for series, pair in enumerate(self.pairs):
            for name, each in pair.groups().items():
                label = f"{'' if is_one else pair.runs[1] + ': '}{name} ({each.n:,})"
                rows.append(
                    (marked(label, each.one_sided), each.value, each.low, each.high, series)
                )
        if not rows:
            return None
        a, b = self.pairs[0].runs
        label = f"Mean belief, {b if is_one else 'each run'} minus {a} (95%)"
        return plots.intervals(rows, label, 0)


class One(Comparisons, kw_only=True):
    flat = ("pair",)

    pair: Pair

    @property
    def pairs(self) -> list[Pair]:
        return [self.pair]


class Several(Comparisons, kw_only=True):
    runs: list[str]
    terms: Terms
    comparisons: list[Pair]

    @property
    def pairs(self) -> list[Pair]:
        return self.comparisons


def compare(a: Frames, other: Sequence[str], top: int, alpha: float) -> Comparisons:
    if len(set(other)) < len(other):
        raise UsageError("A run is named twice. Name each once.")
    found, beliefs = [], [_beliefs(a)]
    draws = {a.run.design.method.draw}
    for name in other:  # One at a time, since each may fill much of the memory.
        b = load_frames(a.connection, name, *TEXTS)
        found.append(_pair(a, b, top, alpha))
        if _is_another_draw(a, b) and b.run.design.method.draw not in draws:
            draws.add(b.run.design.method.draw)
            beliefs.append(_beliefs(b))
    over_draws = None
    if len(beliefs) > 1:
        over_draws = reliability(pd.concat(beliefs, axis=1, join="inner").to_numpy(float))
    if len(found) == 1:
        return One(pair=found[0], reliability=over_draws)
    runs = [a.run.name, *other]
    return Several(runs=runs, terms=a.terms, comparisons=found, reliability=over_draws)


def _pair(a: Frames, b: Frames, top: int, alpha: float) -> Pair:
    pairs, pairing = pair_items(a, b)
    controls = [f"{s.run.name}: {said}" for s in (a, b) if (said := s.run.spec.control_notice)]
    return Pair(
        **structs.asdict(compare_claims(a, b, top)),
        terms=a.terms,
        control=" ".join(controls) or None,
        items=_items(pairs, pairing, of_control=bool(controls)),
        predictors=compare_predictors(a, b, pairs, alpha),
    )


def _items(pairs: pd.DataFrame, pairing: Pairing, *, of_control: bool) -> Items:
    scored = pairs[pairs.mean_p_a.notna() & pairs.mean_p_b.notna()]
    first, second = scored.prediction_a.fillna(""), scored.prediction_b.fillna("")
    if of_control:  # It has no predictions of its own, so the other run's are used.
        first = second = first.where(first != "", second)
    # Opposite predictions got opposite prompts, so those pairs are kept apart.
    groups = {
        p if p == q else f"{p}_to_{q}": scored[(first == p) & (second == q)]
        for p, q in ("PP", "UU", "PU", "UP")
    }
    return Items(
        **structs.asdict(_difference(scored)),
        not_scored=len(pairs) - len(scored),
        by_prediction={name: _difference(group) for name, group in groups.items() if len(group)},
        pairing=pairing,
    )


def _difference(pairs: pd.DataFrame) -> Difference:
    found = intervals.mean_difference(pairs.mean_p_b - pairs.mean_p_a, 1)
    down, up = pairs.mean_p_down_b + pairs.mean_p_up_a, pairs.mean_p_up_b + pairs.mean_p_down_a
    return bounds.difference(found, int((pairs.one_sided_a + pairs.one_sided_b).sum()), down, up)


def _shown(figure: Difference) -> str:
    return marked(interval(figure, "+.3f"), figure.one_sided)


def _is_another_draw(a: Frames, b: Frames) -> bool:
    first, second = a.run.design, b.run.design
    redrawn = structs.replace(second.method, draw=first.method.draw)
    return not differences(first, structs.replace(second, method=redrawn))


def _beliefs(frames: Frames) -> pd.Series:
    """Index beliefs by item and claims, since only the same explanation can be drawn again."""
    hashes = pd.util.hash_pandas_object(frames.claims[["position", "claim"]], index=False)
    scored = frames.scored.assign(text=frames.scored.pk.map(hashes.groupby(frames.claims.pk).sum()))
    return scored.set_index(["item_id", "text"]).mean_p
