"""How well each aggregate tells the labels apart, among the items of one prediction."""

from collections.abc import Mapping

import numpy as np
from msgspec import UNSET, Struct, UnsetType

from whyscore.method.terms import Terms
from whyscore.stats import intervals
from whyscore.stats.figures import Figure
from whyscore.stats.matching import FEWEST, matched
from whyscore.studies.base.frames import AGGREGATES, Frames
from whyscore.studies.base.layout import Grid, Layout, interval, marked
from whyscore.studies.base.result import Part

_FACTORS = (0.5, 1, 1.5)  # of the share of hidden positives, which is only an estimate


class Aurocs(Struct):
    """One aggregate's AUROC: over all items, at equal score, and with hidden positives."""

    auroc: Figure
    matched_auroc: float | None
    matched_interval: Figure | None
    corrected: list[float | None] | UnsetType = UNSET
    corrected_interval: Figure | UnsetType = UNSET

    def figures(self) -> dict[str, Figure | None]:
        found = {"auroc": self.auroc, "matched_interval": self.matched_interval}
        return found | {"corrected_interval": self.corrected_interval or None}


class Separation(Part, kw_only=True):
    flat = ("aurocs",)

    n_p: int
    n_u: int
    matched_p: int
    matched_u: int
    one_sided: int
    hidden_share: float | None
    withheld: str | None
    aurocs: dict[str, Aurocs]

    def lay_out(self, among: str, alpha: float | None, terms: Terms) -> Layout:
        p, u = terms.classes
        columns = {"auroc": "AUROC (95%)", "matched_interval": "at equal score"}
        said = (
            f"At equal prediction score, {self.matched_p:,} labelled {p} and "
            f"{self.matched_u:,} labelled {u} have a match, and it takes {FEWEST} of each. An "
            "interval that holds 0.5 shows no separation."
        )
        if self.withheld:
            del columns["auroc"]
            said += f" Only the AUROC at equal score is given, since {self.withheld}."
        elif alpha is not None:
            columns["corrected_interval"] = "with hidden positives"
            said += (
                f" The last column takes {self.hidden_share:.1%} of these {u} to be hidden "
                f"positives (from {alpha:.1%} overall), and its interval allows for half to one "
                "and a half times as many."
            )
        rows = [
            [name, *(marked(interval(each.figures()[key]), self.one_sided) for key in columns)]
            for name, each in self.aurocs.items()
        ]
        title = f"Exploratory: label {p} ({self.n_p:,}) against {u} ({self.n_u:,}) among {among}"
        return [Grid(title, ["aggregate", *columns.values()], rows), said]


def hidden_share(sizes: Mapping[tuple[str, str], float], prediction: str, alpha: float) -> float:
    """Give the share of positives among one prediction's U, if those labelled are typical."""
    unmade, made = (sum(n for (_, each), n in sizes.items() if each == label) for label in "UP")
    return alpha * unmade * sizes[prediction, "P"] / made / sizes[prediction, "U"]


def separate(frames: Frames, prediction: str, alpha: float | None) -> Separation | None:
    """`alpha` is None where labels are ordinary, and so hide no positives."""
    items = frames.scored[(frames.scored.prediction == prediction) & frames.scored.label.notna()]
    made = (items.label == "P").to_numpy(bool)
    if min(made.sum(), (~made).sum()) < FEWEST:
        return None
    share = None if alpha is None else hidden_share(frames.cell_sizes(), prediction, alpha)
    pairs, withheld = matched(items[items.score.notna()]), frames.why_not_random(prediction)
    matched_p, matched_u = (int((pairs.label == label).sum()) for label in "PU")

    def aurocs(name: str) -> Aurocs:
        within, overall = None, intervals.figure(None, None, len(items))
        if not withheld:
            overall = intervals.auroc(items[name], made)
        if min(matched_p, matched_u) >= FEWEST:
            within = intervals.auroc(pairs[name], pairs.label == "P", pairs.stratum)
        found = Aurocs(overall, within.value if within else None, within)
        if share is not None:
            found.corrected = [_corrected(overall.value, share * factor) for factor in _FACTORS]
            found.corrected_interval = overall if withheld else _corrected_figure(overall, share)
        return found

    return Separation(
        n_p=int(made.sum()),
        n_u=int((~made).sum()),
        matched_p=matched_p,
        matched_u=matched_u,
        one_sided=int(items.one_sided.sum()),
        hidden_share=share,
        withheld=withheld,
        aurocs={name: aurocs(name) for name in AGGREGATES},
    )


def _corrected(auroc: float | None, share: float) -> float | None:
    if auroc is None or share >= 1:
        return None
    return float(np.clip((auroc - share / 2) / (1 - share), 0, 1))


def _corrected_figure(auroc: Figure, share: float) -> Figure:
    """Give an interval that covers both the sampling error and the doubt about `share`."""
    ends = [_corrected(end, share * f) for end in (auroc.low, auroc.high) for f in _FACTORS]
    known = [end for end in ends if end is not None]
    span = (min(known), max(known)) if known == ends else (0, 1)
    return intervals.figure(_corrected(auroc.value, share), span, auroc.n)
