"""Which aggregate? All five, by claim count, against each other, and against the labels."""

import numpy as np
import pandas as pd

from whyscore.analysis import plots
from whyscore.analysis.layout import (
    Grid,
    Layout,
    Result,
    interval,
    marked,
    notices,
    number,
    terms_of,
    unweighted,
)
from whyscore.analysis.stats import intervals
from whyscore.analysis.stats.matching import FEWEST, matched
from whyscore.analysis.study import AGGREGATES, Study
from whyscore.method.terms import Terms

_FACTORS = (0.5, 1, 1.5)  # of the share of hidden positives, which is only an estimate


def analyze(study: Study, alpha: float) -> Result:
    scored, share = study.scored, None if study.terms.ordinary else alpha
    ranks = scored[[*AGGREGATES, "n_claims"]].corr("spearman", min_periods=FEWEST)
    by_count = scored.groupby(scored.n_claims.clip(upper=10))
    return study.heading() | {
        "explanations": len(scored),
        "one_sided": int(scored.one_sided.sum()),
        "alpha": share,
        "with_claim_count": {name: number(ranks.n_claims[name]) for name in AGGREGATES},
        "by_claim_count": [
            {"claims": int(n), "explanations": len(group), "one_sided": int(group.one_sided.sum())}
            | {a: float(group[a].mean()) for a in AGGREGATES}
            | {"intervals": {a: intervals.mean(group[a]) for a in AGGREGATES}}
            for n, group in by_count
        ],
        "rank_agreement": {a: {b: number(ranks[a][b]) for b in AGGREGATES} for a in AGGREGATES},
        "rank_intervals": {
            a: {b: intervals.rank_correlation(ranks[a][b], len(scored)) for b in AGGREGATES}
            for a in ranks
        },
        "separation": {name: _separation(study, name, share) for name in "UP"},
    }


def hidden_share(sizes: dict[tuple[str, str], float], prediction: str, alpha: float) -> float:
    """Of positives among one prediction's U, if labelled positives are representative."""
    unmade, made = (sum(n for (_, each), n in sizes.items() if each == label) for label in "UP")
    return alpha * unmade * sizes[prediction, "P"] / made / sizes[prediction, "U"]


def _separation(study: Study, prediction: str, alpha: float | None) -> Result | None:
    """`alpha` is None where labels are ordinary, and so hide no positives."""
    items = study.scored[(study.scored.prediction == prediction) & study.scored.label.notna()]
    made = (items.label == "P").to_numpy(bool)
    if min(made.sum(), (~made).sum()) < FEWEST:
        return None
    share = None if alpha is None else hidden_share(study.cell_sizes(), prediction, alpha)
    pairs = matched(items[items.score.notna()])
    matches = [int((pairs.label == label).sum()) for label in "PU"]
    result: Result = {
        "n_p": int(made.sum()),
        "n_u": int((~made).sum()),
        "matched_p": matches[0],
        "matched_u": matches[1],
        "one_sided": int(items.one_sided.sum()),
        "hidden_share": share,
        "withheld": (withheld := study.why_not_random(prediction)),
    }
    for name in AGGREGATES:
        overall = (
            intervals.figure(None, None, len(items))
            if withheld
            else intervals.auroc(items[name], made)
        )
        within = _within(pairs, name) if min(matches) >= FEWEST else None
        result[name] = {
            "auroc": overall,
            "matched_auroc": within and within["value"],
            "matched_interval": within,
        }
        if share is not None:
            result[name] |= {
                "corrected": [_corrected(overall["value"], share * factor) for factor in _FACTORS],
                "corrected_interval": overall if withheld else _corrected_figure(overall, share),
            }
    return result


def _within(pairs: pd.DataFrame, name: str) -> Result:
    return intervals.auroc(pairs[name], pairs.label == "P", pairs.stratum)


def _corrected(auroc: float | None, share: float) -> float | None:
    if auroc is None or share >= 1:
        return None
    return float(np.clip((auroc - share / 2) / (1 - share), 0, 1))


def _corrected_figure(auroc: Result, share: float) -> Result:
    """Its interval covers both the sampling error and the doubt about `share`."""
    ends = [_corrected(auroc[end], share * f) for end in ("low", "high") for f in _FACTORS]
    known = [end for end in ends if end is not None]
    span = (min(known), max(known)) if known == ends else (0, 1)
    return intervals.figure(_corrected(auroc["value"], share), span, auroc["n"])


def headline(result: Result) -> str:
    said = "Rank explanations by mean belief, and show the claim count."
    mean, product = (result["rank_intervals"]["n_claims"][a] for a in ("mean_p", "product_p"))
    if mean["value"] is None or product["value"] is None:
        return (
            f"{said} This run has too few explanations, or claim counts, to compare the aggregates."
        )
    return (
        f"{said} Over {result['explanations']:,} explanations, its rank correlation with claim "
        f"count is {_shown(mean, result, '+.2f')}, and the product's is "
        f"{_shown(product, result, '+.2f')}."
    )


def _shown(figure: Result | None, group: Result, form: str = ".3f") -> str:
    return marked(interval(figure, form), group["one_sided"])


def lay_out(result: Result) -> Layout:
    layout = [*notices(result), headline(result)]
    if not result["explanations"]:
        return layout
    rows = [
        [
            _claims(row),
            f"{row['explanations']:,}",
            *(_shown(row["intervals"][a], row, ".2f") for a in AGGREGATES),
        ]
        for row in result["by_claim_count"]
    ]
    title = "Mean of each aggregate, by claim count, with 95% intervals"
    layout += [*unweighted(result), Grid(title, ["claims", "explanations", *AGGREGATES], rows)]
    if result["explanations"] >= FEWEST:
        rows = [
            [
                name.replace("n_claims", "claim count"),
                *("" if a == name else _shown(row[a], result, "+.2f") for a in AGGREGATES),
            ]
            for name, row in result["rank_intervals"].items()
        ]
        title = f"Agreement in rank (Spearman), over {result['explanations']:,} explanations"
        layout.append(Grid(title, ["", *AGGREGATES], rows))
    for prediction, found in result["separation"].items():
        layout += _lay_out_separation(prediction, found, result["alpha"], terms_of(result))
    return layout


def _lay_out_separation(
    prediction: str, found: Result | None, alpha: float | None, terms: Terms
) -> Layout:
    among, (p, u) = f"predicted {terms.name(prediction)}", terms.classes
    if not found:
        return [f"Among {among} there are too few labels to separate: it takes {FEWEST} of each."]
    columns = {"auroc": "AUROC (95%)", "matched_interval": "at equal score"}
    said = (
        f"At equal prediction score, {found['matched_p']:,} labelled {p} and "
        f"{found['matched_u']:,} labelled {u} have a match, and it takes {FEWEST} of each. An "
        "interval that holds 0.5 shows no separation."
    )
    if found["withheld"]:
        del columns["auroc"]
        said += f" Only the AUROC at equal score is given, since {found['withheld']}."
    elif alpha is not None:
        columns["corrected_interval"] = "with hidden positives"
        said += (
            f" The last column takes {found['hidden_share']:.1%} of these {u} to be hidden "
            f"positives (from {alpha:.1%} overall), and its interval allows for half to one and a "
            "half times as many."
        )
    rows = [[name, *(_shown(found[name][key], found) for key in columns)] for name in AGGREGATES]
    title = (
        f"Exploratory: label {p} ({found['n_p']:,}) against {u} ({found['n_u']:,}) among {among}"
    )
    return [Grid(title, ["aggregate", *columns.values()], rows), said]


def tables(result: Result) -> dict[str, list[Result]]:
    return {
        "by_claim_count": [
            {"claims": row["claims"], "one_sided": row["one_sided"], "aggregate": name} | figure
            for row in result["by_claim_count"]
            for name, figure in row["intervals"].items()
        ],
        "rank_agreement": [
            {"aggregate": a, "against": b} | figure
            for b, row in result["rank_intervals"].items()
            for a, figure in row.items()
        ],
        "separation": [
            {"prediction": prediction, "aggregate": name, "figure": key} | found[name][key]
            for prediction, found in result["separation"].items()
            for name in AGGREGATES
            for key in ("auroc", "matched_interval", "corrected_interval")
            if found and found[name].get(key)
        ],
    }


def _by_claim_count(result: Result, study: Study | None) -> plots.Axes | None:
    if not (rows := result["by_claim_count"]):
        return None
    axes, counts = plots.new_axes(3.1), np.array([row["claims"] for row in rows])
    ends = ("value", "low", "high")
    figures = np.array(
        [[[row["intervals"][a][end] for row in rows] for end in ends] for a in AGGREGATES], float
    )
    label = marked("Mean over explanations", result["one_sided"])
    place = plots.belief_axis(axes, "y", label, figures[:, 0], figures[:, 1:])
    for n, (name, (value, low, high)) in enumerate(zip(AGGREGATES, place(figures), strict=True)):
        beside = counts + 0.1 * (n - 2)  # so that the intervals do not hide each other
        axes.plot(beside, value, label=name, **plots.line(n) | plots.marker(n))
        axes.vlines(beside, low, high, plots.line(n)["color"], linewidth=0.6, zorder=1)
    names = [f"{_claims(row)}\n({_short(row['explanations'])})" for row in rows]
    axes.set_xticks(counts, names)
    axes.set(xlabel="Claims (and explanations with that many)")
    axes.set_xlim(counts[0] - 0.5, counts[-1] + 0.5)
    plots.legend(axes, columns=3)
    return axes


def _claims(row: Result) -> str:
    return f"{row['claims']}{'+' * (row['claims'] == 10)}"


def _short(n: int) -> str:
    return str(n) if n < 1000 else f"{round(n / 1000)}k"


ANSWERS = {"Which aggregate?": headline}
FIGURES = {
    "aggregates": plots.Plot(
        _by_claim_count,
        "The five aggregates by claim count, with 95% intervals. One that falls to the right "
        "marks an explanation down for its length.",
        "No explanation is fully scored.",
        " These are the sample's own, and are not reweighted.",
    )
}
