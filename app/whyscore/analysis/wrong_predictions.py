"""Do wrong predictions have weaker reasons? And are strong reasons a lead worth following?"""

import pandas as pd
from statsmodels.stats.multitest import multipletests

from whyscore.analysis.layout import (
    Grid,
    Layout,
    Result,
    fixed,
    interval,
    number,
    p_value,
    provisional,
)
from whyscore.analysis.matching import Adjustment, TooFew, contrast, elements, hedging
from whyscore.analysis.study import AGGREGATES, Study, records


def errors(study: Study, top: int = 20) -> Result:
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
        for result, p in zip(
            ran, multipletests([r["p_value"] for r in ran], method="holm")[1], strict=True
        ):
            result["p_holm"] = float(p)
    converse = next(
        t["result"] for t in exploratory if (t["prediction"], t["aggregate"]) == ("P", "mean_p")
    )
    unmade = study.scored[(study.scored.prediction == "P") & (study.scored.label != "P")]
    ranked = unmade.sort_values("mean_p", ascending=False, kind="stable").head(top)
    result = study.heading() | {
        "primary": primary["result"],
        "reason": primary["reason"],
        "adjusted": {
            "elements": _test(among["U"], also=elements),
            "hedging": _test(among["U"], also=hedging),
        },
        "exploratory": exploratory,
        "candidates": {
            "supported": bool(
                converse
                and converse["matched_on_score"]
                and converse["effect"] > 0
                and converse["p_holm"] < 0.05
            ),
            "total": len(unmade),
            "ranked": records(
                ranked.astype({"n_claims": int}),
                "item_id",
                "formula",
                "mean_p",
                "min_p",
                "n_claims",
                "score",
            ),
        },
        "coverage": [
            _coverage(cell, items) for cell, items in study.items.groupby(["prediction", "label"])
        ],
        "models": models(study),
    }
    return result | {"sentence": headline(result)}


def _test(items: pd.DataFrame, outcome: str = "mean_p", also: Adjustment | None = None) -> Result:
    try:
        return {"result": contrast(items, outcome, also), "reason": None}
    except TooFew as error:
        return {"result": None, "reason": str(error)}


def _coverage(cell: tuple[str, str], items: pd.DataFrame) -> Result:
    return {
        "prediction": cell[0],
        "label": cell[1],
        "items": len(items),
        **{status: float((items.status == status).mean()) for status in ("pending", "failed")},
        "one_sided": number(items.one_sided.sum() / items.checked.sum())
        if items.checked.any()
        else None,
    }


def models(study: Study) -> Result:
    def named(column: str) -> str:
        return (
            ", ".join(sorted(study.items[column].dropna().unique())[:5])
            or "a model that the input does not name"
        )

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
    verdict = (
        "weaker"
        if test["high"] < 0
        else "stronger"
        if test["low"] > 0
        else "no detectably different"
    )
    like = (
        "a similar prediction score"
        if test["matched_on_score"]
        else "no prediction score to match on"
    )
    p = p_value(test["p_value"])
    return (
        f"Among compounds predicted unsynthesizable, those that have been made had {verdict} "
        "reasons: "
        f"mean belief differed by {test['effect']:+.3f} (95% interval {test['low']:+.3f} to "
        f"{test['high']:+.3f}, p {p if '<' in p else f'= {p}'}), comparing {test['n_p']:,} made "
        "with "
        f"{test['n_u']:,} not yet made, with {like} and adjusted for claim count."
    )


def lay_out(result: Result) -> Layout:
    layout: Layout = [*provisional(result), result["sentence"]]
    if primary := result["primary"]:
        layout.append(
            f"No match was found for {primary['unmatched_p']:,} labelled P and "
            f"{primary['unmatched_u']:,} labelled U."
        )
        tests = {"primary": {"result": primary}} | {
            f"also for {k}": v for k, v in result["adjusted"].items()
        }
        rows = [[name, *_cells(test, "p_value")] for name, test in tests.items()]
        layout.append(
            Grid(
                "Mean belief, label P minus label U, among predicted U",
                ["adjustment", "effect (95%)", "p", "P", "U"],
                rows,
            )
        )
    if ran := [test for test in result["exploratory"] if test["result"]]:
        rows = [[test["prediction"], test["aggregate"], *_cells(test, "p_holm")] for test in ran]
        title = (
            f"Exploratory: p is corrected for {len(ran)} tests (Holm), and the intervals are not"
        )
        layout.append(Grid(title, ["predicted", "aggregate", "effect (95%)", "p", "P", "U"], rows))
    if (candidates := result["candidates"])["ranked"]:
        rows = [
            [
                row["formula"] or "-",
                row["item_id"],
                fixed(row["mean_p"], ".4f"),
                fixed(row["min_p"], ".4f"),
                str(row["n_claims"]),
                fixed(row["score"]),
            ]
            for row in candidates["ranked"]
        ]
        title = (
            f"Predicted P and not yet made: the {len(rows)} of {candidates['total']:,} with the "
            "strongest reasons"
        )
        layout.append(Grid(title, ["formula", "id", "mean", "min", "claims", "score"], rows))
        layout.append(candidates_sentence(candidates))
    if result["coverage"]:
        rows = [
            [
                c["prediction"],
                c["label"],
                f"{c['items']:,}",
                *(fixed(c[k], ".1%") for k in ("pending", "failed", "one_sided")),
            ]
            for c in result["coverage"]
        ]
        layout.append(
            Grid(
                "What is missing or only a bound",
                ["predicted", "label", "items", "pending", "failed", "one-sided"],
                rows,
            )
        )
    return [*layout, models_sentence(result["models"])]


def candidates_sentence(candidates: Result) -> str:
    verdict, shown = (
        ("supported", "separates")
        if candidates["supported"]
        else ("not supported", "is not shown to separate")
    )
    return (
        f"Ranking unmade compounds by their reasons is {verdict}: among predicted P, mean belief "
        f"{shown} "
        "the labels beyond the prediction score. The ranks come from one draw."
    )


def _cells(test: Result, p: str) -> list[str]:
    if not (found := test["result"]):
        return [test["reason"], "-", "-", "-"]
    return [
        interval(found, "+.3f", "effect"),
        p_value(found[p]),
        f"{found['n_p']:,}",
        f"{found['n_u']:,}",
    ]
