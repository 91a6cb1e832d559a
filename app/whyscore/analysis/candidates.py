"""Are strong reasons a lead? Items predicted P and labelled U may be positives not yet found."""

from collections.abc import Iterator

from whyscore.analysis.layout import Grid, Result, fixed, interval, leeway_sentence, marked, p_value
from whyscore.analysis.study import Study, records
from whyscore.method.terms import Terms
from whyscore.wording import count, probability


def rank(study: Study, test: Result | None, top: int) -> Result:
    """`test` is of mean belief among predicted P, which is what would make the ranking a lead."""
    favoured = study.scored[study.scored.prediction == "P"]
    unmade = favoured[favoured.label == "U"]
    ranked = unmade.sort_values("mean_p", ascending=False, kind="stable").head(top)
    supported = test and test["matched_on_score"] and test["effect"] > 0 and test["p_holm"] < 0.05
    columns = "item_id", "formula", "mean_p", "min_p", "n_claims", "score", "one_sided"
    return {
        "supported": bool(supported),
        "test": test,
        "total": len(unmade),
        "unlabelled": int(favoured.label.isna().sum()),
        "ranked": records(ranked.astype({"n_claims": int, "one_sided": int}), *columns),
    }


def sentence(candidates: Result, terms: Terms) -> str:
    p, u = terms.classes
    which = "unmade compounds" if terms.is_default else f"{terms.nouns} labelled {u}"
    if not (test := candidates["test"]):
        return (
            f"Ranking {which} by their reasons is not supported: among predicted {p}, the "
            "labels could not be compared."
        )
    verdict = "supported" if candidates["supported"] else "not supported"
    shown = "separates" if candidates["supported"] else "is not shown to separate"
    effect = marked(interval(test, "+.3f", "effect"), test["one_sided"])
    return (
        f"Ranking {which} by their reasons is {verdict}: among predicted {p}, mean belief "
        f"{shown} the labels beyond the prediction score. Label {p} ({test['n_p']:,}) minus {u} "
        f"({test['n_u']:,}) is {effect}, with a corrected p of {p_value(test['p_holm'])}. The "
        f"ranks come from one draw.{leeway_sentence(test)}"
    )


def lay_out(candidates: Result, terms: Terms) -> Iterator[str | Grid]:
    p, u = terms.classes
    rows = [
        [
            row["formula"] or "-",
            row["item_id"],
            *(marked(probability(row[name]), row["one_sided"]) for name in ("mean_p", "min_p")),
            str(row["n_claims"]),
            fixed(row["score"]),
        ]
        for row in candidates["ranked"]
    ]
    if rows:
        label = "not yet made" if terms.is_default else f"labelled {u}"
        which = f"the {len(rows)} of {candidates['total']:,} with the strongest reasons"
        first = 0 if terms.is_default else 1  # Other items have no formula.
        columns = ["formula", "id", "mean", "min", "claims", "score"][first:]
        yield Grid(f"Predicted {p} and {label}: {which}", columns, [row[first:] for row in rows])
        yield sentence(candidates, terms)
    if unlabelled := candidates["unlabelled"]:
        doubt = ", which may or may not have been made" * terms.is_default
        yield (
            f"Not ranked: {count(unlabelled, 'item')} predicted {p} with no label{doubt}. "
            "explanation_scores has the mean belief of each."
        )
