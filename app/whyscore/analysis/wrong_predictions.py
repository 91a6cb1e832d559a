"""Do wrong predictions have weaker reasons? And are strong reasons a lead worth following?"""

from collections.abc import Iterator

import pandas as pd

from whyscore.analysis.layout import (
    Grid,
    Layout,
    Result,
    fixed,
    interval,
    marked,
    notices,
    number,
    p_value,
)
from whyscore.analysis.stats.matching import Adjustment, TooFew, contrast, elements, hedging
from whyscore.analysis.study import AGGREGATES, Study, records
from whyscore.wording import count, probability


def analyze(study: Study, top: int) -> Result:
    """Only false negatives are known errors, and the two predictions got opposite prompts. So the
    primary test is among predicted U.
    """
    labelled = study.scored[study.scored.label.notna()]
    among = {name: labelled[labelled.prediction == name] for name in "UP"}
    primary = _test(among["U"])
    exploratory: list[Result] = [
        {"prediction": name, "aggregate": aggregate} | _test(items, aggregate)
        for name, items in among.items()
        for aggregate in AGGREGATES
        if (name, aggregate) != ("U", "mean_p")
    ]
    if ran := [test["result"] for test in exploratory if test["result"]]:
        from statsmodels.stats.multitest import multipletests  # slow to load

        corrected = multipletests([result["p_value"] for result in ran], method="holm")[1]
        for result, p in zip(ran, corrected, strict=True):
            result["p_holm"] = float(p)
    by_kind = {(test["prediction"], test["aggregate"]): test["result"] for test in exploratory}
    result = study.heading() | {
        "primary": primary["result"],
        "reason": primary["reason"],
        "adjusted": {
            "elements": _test(among["U"], also=elements),
            "hedging": _test(among["U"], also=hedging),
        },
        "exploratory": exploratory,
        "candidates": _candidates(study, by_kind["P", "mean_p"], top),
        "coverage": [
            _coverage(cell, items) for cell, items in study.items.groupby(["prediction", "label"])
        ],
        "models": models(study),
    }
    return result | {"sentence": headline(result)}


def _test(items: pd.DataFrame, outcome: str = "mean_p", also: Adjustment | None = None) -> Result:
    try:
        bounds = {"one_sided": int(items.one_sided.sum())}
        return {"result": contrast(items, outcome, also) | bounds, "reason": None}
    except TooFew as error:
        return {"result": None, "reason": str(error)}


def _candidates(study: Study, test: Result | None, top: int) -> Result:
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


def _coverage(cell: tuple[str, str], items: pd.DataFrame) -> Result:
    checked = items.checked.sum()
    return {
        "prediction": cell[0],
        "label": cell[1],
        "items": len(items),
        **{status: float((items.status == status).mean()) for status in ("pending", "failed")},
        "one_sided": number(items.one_sided.sum() / checked) if checked else None,
    }


def models(study: Study) -> Result:
    def named(column: str) -> str:
        names = sorted(study.items[column].dropna().unique())
        return ", ".join(names[:5]) or "a model that the input does not name"

    return {
        "predictor": named("prediction_model"),
        "explainer": named("explanation_model"),
        "writer": study.run.design.endpoint("extract").model,
        "judge": study.run.design.endpoint("check").model,
        "saw": " or a ".join(sorted(study.items.saw.unique())),
    }


def models_sentence(names: Result) -> str:
    said = (
        f"Predictions are by {names['predictor']}, explanations by {names['explainer']} (from a "
        f"{names['saw']}), rules and negations by {names['writer']}, and checks by "
        f"{names['judge']}."
    )
    if len({names["predictor"], names["explainer"], names["judge"]}) > 1:
        said += (
            " Where these differ, a score rates a rationale written after the fact, not the "
            "predictor's reasons."
        )
    return said


def headline(result: Result) -> str:
    if not (test := result["primary"]):
        return (
            "Whether wrong predictions have weaker reasons cannot be tested. Among predicted U, "
            f"{result['reason']}."
        )
    if test["low"] <= 0 <= test["high"]:
        verdict = "no detectably different"
    else:
        verdict = "weaker" if test["effect"] < 0 else "stronger"
    like = "no prediction score to match on"
    if test["matched_on_score"]:
        like = "a similar prediction score"
    p, effect = p_value(test["p_value"]), marked(f"{test['effect']:+.3f}", test["one_sided"])
    return (
        f"Among compounds predicted unsynthesizable, those that have been made had {verdict} "
        f"reasons: mean belief differed by {effect} (95% interval {test['low']:+.3f} "
        f"to {test['high']:+.3f}, p {p if '<' in p else f'= {p}'}), comparing {test['n_p']:,} made "
        f"with {test['n_u']:,} not yet made, with {like} and adjusted for claim count."
    )


def candidates_sentence(candidates: Result) -> str:
    if not (test := candidates["test"]):
        return (
            "Ranking unmade compounds by their reasons is not supported: among predicted P, the "
            "labels could not be compared."
        )
    verdict = "supported" if candidates["supported"] else "not supported"
    shown = "separates" if candidates["supported"] else "is not shown to separate"
    effect = marked(interval(test, "+.3f", "effect"), test["one_sided"])
    return (
        f"Ranking unmade compounds by their reasons is {verdict}: among predicted P, mean belief "
        f"{shown} the labels beyond the prediction score. Label P ({test['n_p']:,}) minus U "
        f"({test['n_u']:,}) is {effect}, with a corrected p of {p_value(test['p_holm'])}. The "
        "ranks come from one draw."
    )


def lay_out(result: Result) -> Layout:
    return [
        *notices(result),
        result["sentence"],
        *_lay_out_tests(result),
        *_lay_out_candidates(result["candidates"]),
        *_lay_out_coverage(result["coverage"]),
        models_sentence(result["models"]),
    ]


def _lay_out_tests(result: Result) -> Iterator[str | Grid]:
    figures = ["effect (95%)", "p", "P", "U"]
    if primary := result["primary"]:
        made, unmade = primary["unmatched_p"], primary["unmatched_u"]
        if made or unmade:
            yield f"No match was found for {made:,} labelled P and {unmade:,} labelled U."
        tests = {"primary": {"result": primary}}
        tests |= {f"also for {name}": test for name, test in result["adjusted"].items()}
        rows = [[name, *_cells(test, "p_value")] for name, test in tests.items()]
        title = "Mean belief, label P minus label U, among predicted U"
        yield Grid(title, ["adjustment", *figures], rows)
    if ran := [test for test in result["exploratory"] if test["result"]]:
        rows = [[test["prediction"], test["aggregate"], *_cells(test, "p_holm")] for test in ran]
        title = f"Exploratory: p is corrected for {len(ran)} tests (Holm), and intervals are not"
        yield Grid(title, ["predicted", "aggregate", *figures], rows)


def _lay_out_candidates(candidates: Result) -> Iterator[str | Grid]:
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
        which = f"the {len(rows)} of {candidates['total']:,} with the strongest reasons"
        columns = ["formula", "id", "mean", "min", "claims", "score"]
        yield Grid(f"Predicted P and not yet made: {which}", columns, rows)
        yield candidates_sentence(candidates)
    if unlabelled := candidates["unlabelled"]:
        yield (
            f"Not ranked: {count(unlabelled, 'item')} predicted P with no label, which may or may "
            "not have been made. explanation_scores has the mean belief of each."
        )


def _lay_out_coverage(cells: list[Result]) -> Iterator[Grid]:
    shares = ("pending", "failed", "one_sided")
    rows = [
        [c["prediction"], c["label"], f"{c['items']:,}", *(fixed(c[s], ".1%") for s in shares)]
        for c in cells
    ]
    if rows:
        columns = ["predicted", "label", "items", "pending", "failed", "one-sided"]
        yield Grid("What is missing or only a bound", columns, rows)


def _cells(test: Result, p: str) -> list[str]:
    if not (found := test["result"]):
        return [test["reason"], "-", "-", "-"]
    return [
        marked(interval(found, "+.3f", "effect"), found["one_sided"]),
        p_value(found[p]),
        f"{found['n_p']:,}",
        f"{found['n_u']:,}",
    ]


def tables(result: Result) -> dict[str, list[Result]]:
    primary = {"primary": {"result": result["primary"], "reason": result["reason"]}}
    tests = [{"test": name} | test for name, test in (primary | result["adjusted"]).items()]
    tests += [{"test": "exploratory"} | test for test in result["exploratory"]]
    return {
        "tests": [
            {
                "test": test["test"],
                "prediction": test.get("prediction", "U"),
                "aggregate": test.get("aggregate", "mean_p"),
                **(test["result"] or {}),
                "reason": test["reason"],
            }
            for test in tests
        ],
        "candidates": result["candidates"]["ranked"],
        "coverage": result["coverage"],
    }


ANSWERS = {
    "Do wrong predictions have weaker reasons?": headline,
    "Are strong reasons a lead?": lambda result: candidates_sentence(result["candidates"]),
}
