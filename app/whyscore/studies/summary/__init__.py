"""Is a case study enough? Figures for a whole run, and how many more items each cell needs."""

from typing import TYPE_CHECKING

from whyscore.defaults import PRECISION
from whyscore.studies.base.study import CALIBRATED_PARAMETER, Study, parameter

if TYPE_CHECKING:
    from whyscore.studies.base.frames import Frames
    from whyscore.studies.base.result import Brief, Result


class Summary(Study):
    """Mean belief and consistency, with intervals, and how many more items would narrow them."""

    name = "summary"
    section = "Belief and precision"
    questions = ("How far are the reasons believed?",)
    first_questions = ("Are the reasons believed?",)

    precision: float = parameter(
        PRECISION, "X", "The half-width of the interval to plan for.", gt=0, lt=1
    )
    calibrated: bool = CALIBRATED_PARAMETER

    def analyze(self, frames: "Frames") -> "Result":
        from whyscore.studies.summary.result import summarize

        return summarize(frames, self.precision, self.calibrated)

    @classmethod
    def glance(cls, frames: "Frames") -> "Brief":
        from whyscore.studies.summary.brief import brief_of

        return brief_of(frames)


STUDIES = [Summary]
