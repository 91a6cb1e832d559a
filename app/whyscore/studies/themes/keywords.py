"""How many reasons an explanation gives, and the keywords that head them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator
from more_itertools import map_reduce
from msgspec import Struct

from whyscore.method.terms import Terms
from whyscore.stats.figures import Figure
from whyscore.stats.intervals import proportion
from whyscore.studies.base import plots
from whyscore.studies.base.frames import Frames
from whyscore.studies.base.layout import Layout, grids, interval

# A claim's id, its explanation's id and its keyword.
Keywords = Sequence[tuple[int, int, str]]

_LISTED, _DRAWN = 10, 6  # keywords for each prediction
_MOST_REASONS = 15  # More than that share a bar.


def same_keyword(keyword: str) -> str:
    """Drop a keyword's case, hyphens, punctuation and plural."""
    text = keyword.casefold().replace("&", " and ").replace("-", " ")
    return " ".join(word.strip(".:,*").removesuffix("s") for word in text.split())


def series_of(prediction: str) -> int:
    return ("P", "U", "none").index(prediction)


def legend_of(terms: Terms, prediction: str) -> str:
    return "no prediction" if prediction == "none" else f"predicted {terms.name(prediction)}"


class Length(Struct):
    """The explanations of one prediction that give one number of reasons."""

    prediction: str
    reasons: int
    explanations: int
    share: Figure


class Keyword(Struct):
    """The explanations of one prediction that use a keyword."""

    prediction: str
    keyword: str
    explanations: int
    share: Figure


class Usage(Struct):
    reasons: list[Length]
    keywords: list[Keyword]

    def lay_out(self, terms: Terms) -> Layout:
        rows = [
            [
                *(terms.name(each.prediction), each.keyword),
                *(f"{each.explanations:,} of {each.share.n:,}", interval(each.share, ".0%")),
            ]
            for each in self.keywords
        ]
        columns = ["predicted", "keyword", "explanations", "share"]
        return grids("The commonest keywords, with 95% intervals", columns, rows)

    def draw_reasons(self, terms: Terms) -> plots.Axes | None:
        if not (sides := map_reduce(self.reasons, lambda each: each.prediction)):
            return None
        axes, width = plots.new_axes(2.3), 0.8 / len(sides)
        for n, (side, own) in enumerate(sides.items()):
            sizes = pd.Series({each.reasons: each.explanations for each in own})
            sizes = sizes.groupby(sizes.index.to_numpy().clip(max=_MOST_REASONS)).sum()
            shares = (sizes / sizes.sum()).to_numpy()
            spans = np.array([proportion(share, sizes.sum()).span for share in shares], float)
            axes.bar(
                sizes.index + (n + 0.5) * width - 0.4,
                100 * shares,
                width,
                yerr=100 * np.abs(spans.T - shares),
                error_kw={"linewidth": 0.7},
                label=f"{legend_of(terms, side)} ({sizes.sum():,})",
                **plots.bar(series_of(side)),
            )
        more = f" ({_MOST_REASONS}: or more)" * any(r.reasons > _MOST_REASONS for r in self.reasons)
        axes.set(xlabel=f"Reasons in an explanation{more}", ylabel="Explanations (%)")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        plots.legend(axes, columns=2)
        return axes

    def draw_keywords(self, terms: Terms) -> plots.Axes | None:
        if not (sides := map_reduce(self.keywords, lambda each: each.prediction)):
            return None
        rows = [
            (
                f"{each.keyword[:60]} ({each.explanations:,})",
                *100 * np.array([each.share.value, each.share.low, each.share.high], float),
                series_of(side),
            )
            for side, own in sides.items()
            for each in own[: _DRAWN if len(sides) > 1 else _LISTED]
        ]
        axes = plots.intervals(rows, "Explanations (%, 95% interval)")
        axes.set_xlim(left=0)
        for side, own in sides.items():
            label = f"{legend_of(terms, side)} ({own[0].share.n:,})"
            axes.plot([], [], label=label, **plots.point(series_of(side)))
        plots.legend(axes, columns=2)
        return axes


def usage_of(frames: Frames, keywords: Keywords) -> Usage:
    items, found = frames.items[frames.items.n_claims > 0], Usage([], [])
    used = pd.DataFrame(keywords, columns=["claim_id", "pk", "keyword"])
    used["key"] = used.keyword.map({word: same_keyword(word) for word in used.keyword.unique()})
    for side, part in items.groupby(items.prediction.fillna("none")):
        for n, size in part.groupby("n_claims").size().items():
            share = proportion(size / len(part), len(part))
            found.reasons.append(Length(side, int(n), int(size), share))
        own = used[used.pk.isin(part.pk)].drop_duplicates(["pk", "key"])
        for key, size in own.groupby("key").size().nlargest(_LISTED).items():
            word, share = (
                own.keyword[own.key == key].mode()[0],
                proportion(size / len(part), len(part)),
            )
            found.keywords.append(Keyword(side, word, int(size), share))
    return found
