"""Who labelled what, how far they agree, and the statements that they dispute."""

from collections import Counter
from itertools import combinations

import numpy as np
from msgspec import Struct

from whyscore.method.labels import WORDS, majority
from whyscore.stats import intervals
from whyscore.stats.figures import Figure
from whyscore.studies.base.layout import Layout, grids, interval
from whyscore.studies.base.result import Tables
from whyscore.wording import count

Votes = dict[str, dict[str, bool | None]]  # by statement, then by rater

_LISTED, _MOST_PAIRED = 20, 10


class Rater(Struct):
    rater: str
    true: int
    false: int
    unsure: int


class Pair(Struct):
    a: str
    b: str
    agreement: Figure | None
    kappa: Figure | None


class Dispute(Struct):
    statement: str
    labels: dict[str, bool | None]
    label: bool | None

    def row(self) -> list[str]:
        sides = (
            sorted(r for r, said in self.labels.items() if said is side) for side in (True, False)
        )
        counts_as = "left out" if self.label is None else WORDS[self.label]
        return [self.statement, *map(", ".join, sides), counts_as]


class Labels(Struct, kw_only=True):
    statements: int
    tied: int
    unsure: int
    raters: list[Rater]
    agreement: Figure | None
    kappa: Figure | None
    pairs: list[Pair]
    disputed: list[Dispute]

    def sentence(self) -> str:
        if len(self.raters) < 2:
            return ""
        raters = count(len(self.raters), "rater")
        if not (same := self.agreement):
            return (
                f"No statement has a sure label from two of the {raters}, so agreement is unknown."
            )
        kappa = f", and kappa is {interval(self.kappa, '.2f')}" if self.kappa else ""
        return (
            f"Over {count(same.n, 'statement')} on which two or more of the {raters} were sure, "
            f"two raters agree {interval(same, '.0%')} of the time{kappa}. They dispute "
            f"{len(self.disputed):,}."
        )

    def lay_out(self) -> Layout:
        rows = [[r.rater, *(f"{n:,}" for n in (r.true, r.false, r.unsure))] for r in self.raters]
        title = f"Labels of {count(self.statements, 'statement')}"
        layout = grids(title, ["rater", "true", "false", "unsure"], rows)
        if len(rows) > 1 or self.unsure:
            layout.append(
                "Each statement counts once, with the label of most raters who were sure. Left "
                f"out: {self.tied:,} with a tie, and {self.unsure:,} on which nobody was sure."
            )
        rows = [
            [p.a, p.b, f"{p.agreement.n:,}", interval(p.agreement, ".0%"), interval(p.kappa, ".2f")]
            for p in self.pairs
            if p.agreement
        ]
        columns = ["rater", "with", "statements", "agreement", "kappa"]
        layout += grids("Each pair of raters, with 95% intervals", columns, rows)
        rows = [each.row() for each in self.disputed[:_LISTED]]
        title = f"Disputed: {len(rows)} of {len(self.disputed):,}"
        return layout + grids(title, ["statement", "true", "false", "counts as"], rows)

    def tables(self) -> Tables:
        return {
            "raters": self.raters,
            "agreement": [
                ({"a": pair.a, "b": pair.b, "figure": name}, figure)
                for pair in (Pair("all", "all", self.agreement, self.kappa), *self.pairs)
                for name, figure in (("agreement", pair.agreement), ("kappa", pair.kappa))
                if figure
            ],
            "disputed": [
                {"statement": each.statement, "rater": rater, "label": WORDS[label]}
                for each in self.disputed
                for rater, label in each.labels.items()
            ],
        }


def describe(votes: Votes) -> Labels:
    given = Counter(pair for labels in votes.values() for pair in labels.items())
    raters = sorted({rater for rater, _ in given})
    disputed = [
        Dispute(statement, labels, majority(labels))
        for statement, labels in sorted(votes.items())
        if {True, False} <= set(labels.values())
    ]
    # With two raters, the one pair is the whole.
    pairs = combinations(raters, 2) if 2 < len(raters) <= _MOST_PAIRED else ()
    agreement, kappa = _agreement(votes, raters)
    return Labels(
        statements=len(votes),
        tied=sum(each.label is None for each in disputed),
        unsure=sum(set(labels.values()) == {None} for labels in votes.values()),
        raters=[Rater(r, given[r, True], given[r, False], given[r, None]) for r in raters],
        agreement=agreement,
        kappa=kappa,
        pairs=[Pair(a, b, *_agreement(votes, [a, b])) for a, b in pairs],
        disputed=disputed,
    )


def _agreement(votes: Votes, raters: list[str]) -> tuple[Figure | None, Figure | None]:
    """Give agreement and kappa, over the statements that two of these raters were sure of."""
    table = np.array([[each.get(rater) for rater in raters] for each in votes.values()], float)
    table = table[(~np.isnan(table)).sum(axis=1) > 1]
    if not len(table):
        return None, None
    sure, true = ~np.isnan(table), np.nan_to_num(table)
    sizes = sure.sum(axis=1)

    def alike(yes: np.ndarray) -> np.ndarray:
        """Give the share of pairs of raters who say the same, for each statement."""
        both = sum(side.sum(axis=1) ** 2 - (side**2).sum(axis=1) for side in (yes, sure - yes))
        return np.asarray(both / (sizes * (sizes - 1)))

    seen = intervals.mean(alike(true), is_share=bool(sizes.max() == 2))
    # By chance: each rater says true as often as they did, whatever the statement.
    chance = float(alike(sure * true.sum(axis=0) / sure.sum(axis=0).clip(1)).mean())
    kappa = None if chance > 1 - 1e-9 else intervals.kappa(seen, chance)
    return seen, kappa
