"""Which models made a run's predictions, explanations, rules and checks."""

from whyscore.analysis.layout import Result
from whyscore.analysis.study import Study
from whyscore.method.terms import Terms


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


def models_sentence(names: Result, terms: Terms) -> str:
    saw = f" (from a {names['saw']})" * terms.is_default
    said = (
        f"Predictions are by {names['predictor']}, explanations by {names['explainer']}{saw}, "
        f"rules and negations by {names['writer']}, and checks by {names['judge']}."
    )
    if len({names["predictor"], names["explainer"], names["judge"]}) > 1:
        said += (
            " Where these differ, a score rates a rationale written after the fact, not the "
            "predictor's reasons."
        )
    return said
