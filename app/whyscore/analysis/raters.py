"""Who labelled what, how far they agree, and the statements that they dispute."""

from collections import Counter
from itertools import combinations

import numpy as np

from whyscore.analysis.layout import Grid, Layout, Result, interval
from whyscore.analysis.stats import intervals
from whyscore.method.labels import WORDS, majority
from whyscore.wording import count

Votes = dict[str, dict[str, bool | None]]  # by statement, then by rater

_LISTED, _MOST_PAIRED = 20, 10


def describe(votes: Votes) -> Result:
    given = Counter(pair for labels in votes.values() for pair in labels.items())
    raters = sorted({rater for rater, _ in given})
    disputed = [
        {"statement": statement, "labels": labels, "label": majority(labels)}
        for statement, labels in sorted(votes.items())
        if {True, False} <= set(labels.values())
    ]
    # With two raters, the one pair is the whole.
    pairs = combinations(raters, 2) if 2 < len(raters) <= _MOST_PAIRED else ()
    return {
        "statements": len(votes),
        "tied": sum(each["label"] is None for each in disputed),
        "unsure": sum(set(labels.values()) == {None} for labels in votes.values()),
        "raters": [
            {"rater": rater} | {word: given[rater, label] for label, word in WORDS.items()}
            for rater in raters
        ],
        **_agreement(votes, raters),
        "pairs": [{"a": a, "b": b} | _agreement(votes, [a, b]) for a, b in pairs],
        "disputed": disputed,
    }


def _agreement(votes: Votes, raters: list[str]) -> Result:
    """Over the statements on which two or more of these raters were sure."""
    table = np.array([[each.get(rater) for rater in raters] for each in votes.values()], float)
    table = table[(~np.isnan(table)).sum(axis=1) > 1]
    if not len(table):
        return {"agreement": None, "kappa": None}
    sure, true = ~np.isnan(table), np.nan_to_num(table)
    sizes = sure.sum(axis=1)

    def alike(yes: np.ndarray) -> np.ndarray:
        """For each statement, the share of its pairs of raters who say the same."""
        both = sum(side.sum(axis=1) ** 2 - (side**2).sum(axis=1) for side in (yes, sure - yes))
        return np.asarray(both / (sizes * (sizes - 1)))

    seen = intervals.mean(alike(true), is_share=bool(sizes.max() == 2))
    # By chance: each rater says true as often as they did, whatever the statement.
    chance = float(alike(sure * true.sum(axis=0) / sure.sum(axis=0).clip(1)).mean())
    kappa = None if chance > 1 - 1e-9 else intervals.kappa(seen, chance)
    return {"agreement": seen, "kappa": kappa}


def sentence(found: Result) -> str:
    if len(found["raters"]) < 2:
        return ""
    raters = count(len(found["raters"]), "rater")
    if not (same := found["agreement"]):
        return f"No statement has a sure label from two of the {raters}, so agreement is unknown."
    kappa = f", and kappa is {interval(found['kappa'], '.2f')}" if found["kappa"] else ""
    return (
        f"Over {count(same['n'], 'statement')} on which two or more of the {raters} were sure, "
        f"two raters agree {interval(same, '.0%')} of the time{kappa}. They dispute "
        f"{len(found['disputed']):,}."
    )


def lay_out(found: Result) -> Layout:
    words = list(WORDS.values())
    rows = [[each["rater"], *(f"{each[word]:,}" for word in words)] for each in found["raters"]]
    layout: Layout = [
        Grid(f"Labels of {count(found['statements'], 'statement')}", ["rater", *words], rows)
    ]
    if len(rows) > 1 or found["unsure"]:
        layout.append(
            "Each statement counts once, with the label of most raters who were sure. Left out: "
            f"{found['tied']:,} with a tie, and {found['unsure']:,} on which nobody was sure."
        )
    rows = [
        [
            *(pair["a"], pair["b"], f"{pair['agreement']['n']:,}"),
            *(interval(pair["agreement"], ".0%"), interval(pair["kappa"], ".2f")),
        ]
        for pair in found["pairs"]
        if pair["agreement"]
    ]
    if rows:
        columns = ["rater", "with", "statements", "agreement", "kappa"]
        layout.append(Grid("Each pair of raters, with 95% intervals", columns, rows))
    rows = [
        [
            each["statement"],
            *(", ".join(_who(each, label)) for label in (True, False)),
            "left out" if each["label"] is None else WORDS[each["label"]],
        ]
        for each in found["disputed"][:_LISTED]
    ]
    if rows:
        title = f"Disputed: {len(rows)} of {len(found['disputed']):,}"
        layout.append(Grid(title, ["statement", "true", "false", "counts as"], rows))
    return layout


def _who(disputed: Result, label: bool) -> list[str]:
    return sorted(rater for rater, said in disputed["labels"].items() if said is label)


def tables(found: Result | None) -> dict[str, list[Result]]:
    if not found:
        return {"raters": [], "agreement": [], "disputed": []}
    pairs: list[Result] = [found | {"a": "all", "b": "all"}, *found["pairs"]]
    return {
        "raters": found["raters"],
        "agreement": [
            {"a": pair["a"], "b": pair["b"], "figure": name} | pair[name]
            for pair in pairs
            for name in ("agreement", "kappa")
            if pair[name]
        ],
        "disputed": [
            {"statement": each["statement"], "rater": rater, "label": WORDS[label]}
            for each in found["disputed"]
            for rater, label in each["labels"].items()
        ],
    }
