"""Which models made a run's predictions, explanations, rules and checks."""

from msgspec import Struct

from whyscore.method.terms import Terms
from whyscore.studies.base.frames import Frames


class Models(Struct):
    predictor: str
    explainer: str
    writer: str
    judge: str
    saw: str  # what the explainer was shown

    def sentence(self, terms: Terms) -> str:
        saw = f" (from a {self.saw})" * terms.is_default
        said = (
            f"Predictions are by {self.predictor}, explanations by {self.explainer}{saw}, "
            f"rules and negations by {self.writer}, and checks by {self.judge}."
        )
        if len({self.predictor, self.explainer, self.judge}) > 1:
            said += (
                " Where these differ, a score rates a rationale written after the fact, not the "
                "predictor's reasons."
            )
        return said


def models_of(frames: Frames) -> Models:
    def named(column: str) -> str:
        names = sorted(frames.items[column].dropna().unique())
        return ", ".join(names[:5]) or "a model that the input does not name"

    return Models(
        named("prediction_model"),
        named("explanation_model"),
        frames.run.design.endpoint("extract").model,
        frames.run.design.endpoint("check").model,
        " or a ".join(sorted(frames.items.saw.unique())),
    )
