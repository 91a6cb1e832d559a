"""Which aggregate? All five, by claim count, against each other, and against the labels."""

import numpy as np
import pandas as pd

from whyscore.analysis.layout import Grid, Layout, Result, fixed, interval, number, provisional
from whyscore.analysis.matching import FEWEST, matched
from whyscore.analysis.resampling import figure, resampled_sums
from whyscore.analysis.study import AGGREGATES, Study
from whyscore.defaults import ALPHA


def compare_aggregates(study: Study, alpha: float = ALPHA) -> Result:
    scored = study.scored
    ranks = scored[[*AGGREGATES, "n_claims"]].corr("spearman", min_periods=FEWEST)
    by_count = scored.groupby(scored.n_claims.clip(upper=10))
    return study.heading() | {
        "explanations": len(scored),
        "alpha": alpha,
        "with_claim_count": {name: number(ranks.n_claims[name]) for name in AGGREGATES},
        "by_claim_count": [
            {"claims": int(n), "explanations": len(group)}
            | {a: float(group[a].mean()) for a in AGGREGATES}
            for n, group in by_count
        ],
        "rank_agreement": {a: {b: number(ranks[a][b]) for b in AGGREGATES} for a in AGGREGATES},
        "separation": {name: _separation(study, name, alpha) for name in "UP"},
    }


def hidden_share(sizes: dict[tuple[str, str], float], prediction: str, alpha: float) -> float:
    """Of positives among one prediction's U, if labelled positives are representative."""
    unmade, made = (sum(n for (_, each), n in sizes.items() if each == label) for label in "UP")
    return alpha * unmade * sizes[prediction, "P"] / made / sizes[prediction, "U"]


def _separation(study: Study, prediction: str, alpha: float) -> Result | None:
    items = study.scored[(study.scored.prediction == prediction) & study.scored.label.notna()]
    made = (items.label == "P").to_numpy(bool)
    if min(made.sum(), (~made).sum()) < FEWEST:
        return None
    share = hidden_share(study.cell_sizes(), prediction, alpha)
    pairs, rng = matched(items), np.random.default_rng(0)
    # Each item's share of the other label that it beats. Resampling these resamples the AUROC.
    wins = _wins(items.assign(stratum=0)).to_numpy()
    of_made, of_unmade = (resampled_sums(wins[side], rng) / side.sum() for side in (made, ~made))
    aurocs = of_made - (of_unmade - of_unmade[0])
    within = _wins(pairs)[pairs.label == "P"].mean() if pairs.made.sum() >= FEWEST else {}
    return {"n_p": int(made.sum()), "n_u": int((~made).sum()), "hidden_share": share} | {
        name: {
            "auroc": figure(aurocs[:, index], len(items)),
            "matched_auroc": number(within.get(name)),
            "corrected": [_corrected(aurocs[0, index], share * factor) for factor in (0.5, 1, 1.5)],
        }
        for index, name in enumerate(AGGREGATES)
    }


def _wins(items: pd.DataFrame) -> pd.DataFrame:
    values = items[list(AGGREGATES)]
    both, own = values.groupby(items.stratum), values.groupby([items.stratum, items.label])
    beaten = both.rank() - own.rank()
    others = both.transform("size") - own.transform("size")
    return beaten.div(others, axis=0)


def _corrected(auroc: float, share: float) -> float | None:
    return float(np.clip((auroc - share / 2) / (1 - share), 0, 1)) if share < 1 else None


def headline(result: Result) -> str:
    said = "Rank explanations by mean belief, and show the claim count."
    mean, product = (result["with_claim_count"][name] for name in ("mean_p", "product_p"))
    if mean is None or product is None:
        return (
            f"{said} This run has too few explanations, or claim counts, to compare the aggregates."
        )
    return (
        f"{said} Its rank correlation with claim count is {mean:+.2f} here, and the product's is "
        f"{product:+.2f}."
    )


def lay_out(result: Result) -> Layout:
    layout = [*provisional(result), headline(result)]
    if not result["explanations"]:
        return layout
    rows = [
        [
            f"{row['claims']}{'+' * (row['claims'] == 10)}",
            f"{row['explanations']:,}",
            *(fixed(row[a]) for a in AGGREGATES),
        ]
        for row in result["by_claim_count"]
    ]
    title = "Mean of each aggregate, by claim count"
    layout.append(Grid(title, ["claims", "explanations", *AGGREGATES], rows))
    if result["explanations"] >= FEWEST:
        table = result["rank_agreement"] | {"claim count": result["with_claim_count"]}
        rows = [[name, *(fixed(row[a], "+.2f") for a in AGGREGATES)] for name, row in table.items()]
        layout.append(Grid("Agreement in rank (Spearman)", ["", *AGGREGATES], rows))
    for prediction, found in result["separation"].items():
        layout += _lay_out_separation(prediction, found, result["alpha"])
    return layout


def _lay_out_separation(prediction: str, found: Result | None, alpha: float) -> Layout:
    among = f"predicted {prediction}"
    if not found:
        return [f"Among {among} there are too few labels to separate: it takes {FEWEST} of each."]
    rows = [
        [
            name,
            interval(found[name]["auroc"]),
            fixed(found[name]["matched_auroc"]),
            " / ".join(map(fixed, found[name]["corrected"])),
        ]
        for name in AGGREGATES
    ]
    title = f"Exploratory: label P ({found['n_p']:,}) against U ({found['n_u']:,}) among {among}"
    return [
        Grid(title, ["aggregate", "AUROC (95%)", "at equal score", "with hidden positives"], rows),
        f"The last column takes {found['hidden_share']:.1%} of these U to be hidden positives "
        f"(from {alpha:.1%} overall), between half and one and a half times as many.",
    ]
