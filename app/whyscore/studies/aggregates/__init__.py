"""Which aggregate? All five, by claim count, against each other, and against the labels."""

from typing import TYPE_CHECKING

from whyscore.studies.base.study import ALPHA_PARAMETER, Study

if TYPE_CHECKING:
    from whyscore.studies.base.frames import Frames
    from whyscore.studies.base.result import Result


class Aggregates(Study):
    """Compare the five ways to give an explanation one score."""

    name = "aggregates"
    questions = ("Which aggregate?",)

    alpha: float = ALPHA_PARAMETER

    def analyze(self, frames: "Frames") -> "Result":
        from whyscore.studies.aggregates.result import compare_aggregates

        return compare_aggregates(frames, self.alpha)


STUDIES = [Aggregates]
