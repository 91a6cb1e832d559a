"""Do wrong predictions have weaker reasons?

The two predictions got opposite prompts, so items are compared only within one prediction.
"""

from collections.abc import Iterator

import pandas as pd

from whyscore.analysis import candidates, plots
from whyscore.analysis.calibrated import use_calibrated
from whyscore.analysis.evidence import false_premises
from whyscore.analysis.layout import (
    Grid,
    Layout,
    Result,
    fixed,
    interval,
    leeway_sentence,
    marked,
    notices,
    number,
    p_value,
    terms_of,
)
from whyscore.analysis.models import models, models_sentence
from whyscore.analysis.stats.matching import Adjustment, TooFew, contrast, elements, hedging
from whyscore.analysis.study import AGGREGATES, Study
from whyscore.method.terms import Terms


def analyze(study: Study, top: int, calibrated: bool = False) -> Result:
    """Where U only means unlabelled, the known errors are all among predicted U, and so is the
    primary test. Ordinary labels give a primary test for each prediction.
    """
    if calibrated:
        use_calibrated(study)
    terms, labelled = study.terms, study.scored[study.scored.label.notna()]

    def test(prediction: str, outcome: str = "mean_p", also: Adjustment | None = None) -> Result:
        return _test(labelled[labelled.prediction == prediction], terms, outcome, also)

    primary = {name: test(name) for name in ("UP" if terms.ordinary else "U")}
    exploratory: list[Result] = [
        {"prediction": name, "aggregate": aggregate} | test(name, aggregate)
        for name in "UP"
        for aggregate in AGGREGATES
        if name not in primary or aggregate != "mean_p"
    ]
    _correct(exploratory)
    adjustments = {"elements": elements} if terms.is_default else {}
    adjustments |= {"hedging": hedging}
    result: Result = study.heading() | {
        "primary": primary["U"]["result"],
        "reason": primary["U"]["reason"],
        "adjusted": {name: test("U", also=also) for name, also in adjustments.items()},
        "exploratory": exploratory,
        "false_premises": false_premises.analyze(study),
        "candidates": None,
        "coverage": [
            _coverage(cell, items) for cell, items in study.items.groupby(["prediction", "label"])
        ],
        "models": models(study),
    }
    if terms.ordinary:
        _correct(list(primary.values()))
        adjusted = {name: test("P", also=also) for name, also in adjustments.items()}
        result["among_p"] = {"primary": primary["P"]["result"], "reason": primary["P"]["reason"]}
        result["among_p"] |= {"adjusted": adjusted}
    else:
        by_kind = {(each["prediction"], each["aggregate"]): each["result"] for each in exploratory}
        result["candidates"] = candidates.rank(study, by_kind["P", "mean_p"], top)
    return result | {"sentence": headline(result)}


def _test(items: pd.DataFrame, terms: Terms, outcome: str, also: Adjustment | None) -> Result:
    """The effect is label P minus label U or, with ordinary labels, wrong minus right."""
    try:
        found: Result = contrast(items, outcome, also) | {"one_sided": int(items.one_sided.sum())}
    except TooFew as error:
        return {"result": None, "reason": terms.reword(str(error))}
    if terms.ordinary and (items.prediction == "P").all():
        found |= {"effect": -found["effect"], "low": -found["high"], "high": -found["low"]}
        if room := found["leeway"]:
            room |= {"least": -room["most"], "most": -room["least"]}
    return {"result": found, "reason": None}


def _correct(tests: list[Result]) -> None:
    if ran := [test["result"] for test in tests if test["result"]]:
        from statsmodels.stats.multitest import multipletests  # slow to load

        corrected = multipletests([result["p_value"] for result in ran], method="holm")[1]
        for result, p in zip(ran, corrected, strict=True):
            result["p_holm"] = float(p)


def _coverage(cell: tuple[str, str], items: pd.DataFrame) -> Result:
    checked = items.checked.sum()
    return {
        "prediction": cell[0],
        "label": cell[1],
        "items": len(items),
        **{status: float((items.status == status).mean()) for status in ("pending", "failed")},
        "one_sided": number(items.one_sided.sum() / checked) if checked else None,
    }


def _by_prediction(result: Result) -> dict[str, Result]:
    """For each prediction with a primary test: its `primary`, `reason` and `adjusted`."""
    return {"U": result} | ({"P": result["among_p"]} if "among_p" in result else {})


def _measure(result: Result) -> str:
    return "mean calibrated belief" if result.get("calibrated") else "mean belief"


def headline(result: Result) -> str:
    return " ".join(_sentence(result, prediction) for prediction in _by_prediction(result))


def _sentence(result: Result, prediction: str) -> str:
    terms, found = terms_of(result), _by_prediction(result)[prediction]
    if not (test := found["primary"]):
        return (
            "Whether wrong predictions have weaker reasons cannot be tested. Among predicted "
            f"{terms.name(prediction)}, {found['reason']}."
        )
    p = test.get("p_holm", test["p_value"])
    if test["low"] <= 0 <= test["high"] or (terms.ordinary and p >= 0.05):
        verdict = "no detectably different"
    else:
        verdict = "weaker" if test["effect"] < 0 else "stronger"
    like = "no prediction score to match on"
    if test["matched_on_score"]:
        like = "a similar prediction score"
    first, second = (f"{n:,}" for n in _counts(test, prediction, terms))
    if terms.is_default:
        who = "Among compounds predicted unsynthesizable, those that have been made"
        compared = f"{first} made with {second} not yet made"
    elif terms.ordinary:
        who = f"Among {terms.nouns} predicted {terms.name(prediction)}, wrong predictions"
        compared = f"{first} wrong with {second} right"
    else:
        who = terms.reword("Among compounds predicted U, those labelled P")
        compared = terms.reword(f"{first} labelled P with {second} labelled U")
    shown = p_value(p) if "<" in p_value(p) else f"= {p_value(p)}"
    effect = marked(f"{test['effect']:+.3f}", test["one_sided"])
    return (
        f"{who} had {verdict} reasons: {_measure(result)} differed by {effect} (95% interval "
        f"{test['low']:+.3f} to {test['high']:+.3f}, {'corrected ' * terms.ordinary}p {shown}), "
        f"comparing {compared}, with {like} and adjusted for claim count.{leeway_sentence(test)}"
    )


def _counts(test: Result, prediction: str, terms: Terms) -> tuple[int, int]:
    """In the order in which the effect subtracts them."""
    is_reversed = terms.ordinary and prediction == "P"
    return (test["n_u"], test["n_p"]) if is_reversed else (test["n_p"], test["n_u"])


def _difference(terms: Terms) -> str:
    return "wrong minus right" if terms.ordinary else terms.reword("label P minus label U")


def _main_tests(found: Result) -> dict[str, Result]:
    primary = {"primary": {"result": found["primary"], "reason": found["reason"]}}
    return primary | {f"also for {name}": test for name, test in found["adjusted"].items()}


def lay_out(result: Result) -> Layout:
    terms = terms_of(result)
    return [
        *notices(result),
        result["sentence"],
        *_lay_out_tests(result, terms),
        *false_premises.lay_out(result["false_premises"]),
        *(candidates.lay_out(result["candidates"], terms) if result["candidates"] else ()),
        *_lay_out_coverage(result["coverage"], terms),
        models_sentence(result["models"], terms),
    ]


def _lay_out_tests(result: Result, terms: Terms) -> Iterator[str | Grid]:
    figures = ["effect (95%)", "p", *(("wrong", "right") if terms.ordinary else terms.classes)]

    def cells(test: Result, prediction: str, p: str) -> list[str]:
        if not (found := test["result"]):
            return [test["reason"], "-", "-", "-"]
        effect = marked(interval(found, "+.3f", "effect"), found["one_sided"])
        if found["leeway"] and found["leeway"]["decides"]:
            effect += ", which the bounds could change"
        return [effect, p_value(found[p]), *(f"{n:,}" for n in _counts(found, prediction, terms))]

    for prediction, found in _by_prediction(result).items():
        if not (primary := found["primary"]):
            continue
        n_p, n_u = primary["unmatched_p"], primary["unmatched_u"]
        if n_p or n_u:
            yield terms.reword(f"No match was found for {n_p:,} labelled P and {n_u:,} labelled U.")
        rows = [[name, *cells(t, prediction, "p_value")] for name, t in _main_tests(found).items()]
        title = f"{_measure(result).capitalize()}, {_difference(terms)}, among predicted "
        title += terms.name(prediction) + " (p is not corrected)" * terms.ordinary
        yield Grid(title, ["adjustment", *figures], rows)
    if ran := [test for test in result["exploratory"] if test["result"]]:
        rows = [
            [terms.name(t["prediction"]), t["aggregate"], *cells(t, t["prediction"], "p_holm")]
            for t in ran
        ]
        title = f"Exploratory: p is corrected for {len(ran)} tests (Holm), and intervals are not"
        yield Grid(title, ["predicted", "aggregate", *figures], rows)


def _lay_out_coverage(cells: list[Result], terms: Terms) -> Iterator[Grid]:
    rows = [
        [
            *(terms.name(cell[name]) for name in ("prediction", "label")),
            f"{cell['items']:,}",
            *(fixed(cell[share], ".1%") for share in ("pending", "failed", "one_sided")),
        ]
        for cell in cells
    ]
    if rows:
        columns = ["predicted", "label", "items", "pending", "failed", "one-sided"]
        yield Grid("What is missing or only a bound", columns, rows)


def tables(result: Result) -> dict[str, list[Result]]:
    tests: list[Result] = [
        {"test": name.removeprefix("also for "), "prediction": prediction} | test
        for prediction, found in _by_prediction(result).items()
        for name, test in _main_tests(found).items()
    ]
    tests += [{"test": "exploratory"} | test for test in result["exploratory"]]
    return {
        "tests": [
            {
                "test": test["test"],
                "prediction": test["prediction"],
                "aggregate": test.get("aggregate", "mean_p"),
                **(test["result"] or {}),
                "reason": test["reason"],
            }
            for test in tests
        ],
        **({"candidates": result["candidates"]["ranked"]} if result["candidates"] else {}),
        "coverage": result["coverage"],
    }


def _effect(result: Result, study: Study | None) -> plots.Axes | None:
    terms = terms_of(result)
    tests = [
        (prediction, name, test["result"])
        for prediction, found in _by_prediction(result).items()
        for name, test in _main_tests(found).items()
    ]
    tests += [
        (test["prediction"], "exploratory", test["result"])
        for test in result["exploratory"]
        if test["aggregate"] == "mean_p"
    ]
    rows = []
    for prediction, name, test in tests:
        if test:
            counts = "{:,} and {:,}".format(*_counts(test, prediction, terms))
            label = f"predicted {terms.name(prediction)}\n{name}\n"
            label += marked(f"n = {counts}", test["one_sided"])
            rows.append((label, test["effect"], test["low"], test["high"], int(name != "primary")))
    label = f"{_measure(result).capitalize()},\n{_difference(terms)}"
    return plots.intervals(rows, label, reference=0) if rows else None


def _lead(result: Result) -> str | None:
    found = result["candidates"]
    return candidates.sentence(found, terms_of(result)) if found else None


ANSWERS = {
    "Do wrong predictions have weaker reasons?": headline,
    "Are strong reasons a lead?": _lead,
}
FIGURES = {
    "effect": plots.Plot(
        _effect,
        "How far belief differs between the labels, within one prediction, with 95% intervals. A "
        "filled marker is a primary test. An interval that crosses the line shows no difference.",
        "Too few labelled items are scored to compare wrong predictions with right ones.",
    )
}
