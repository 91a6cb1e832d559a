"""Do wrong predictions have weaker reasons?"""

from typing import TYPE_CHECKING

from whyscore.studies.base.study import CALIBRATED_PARAMETER, Study

if TYPE_CHECKING:
    from whyscore.studies.base.frames import Frames
    from whyscore.studies.base.result import Result


class Errors(Study):
    """Test whether wrong predictions have weaker reasons."""

    name = "errors"
    section = "Wrong predictions"
    questions = ("Do wrong predictions have weaker reasons?",)

    calibrated: bool = CALIBRATED_PARAMETER

    def analyze(self, frames: "Frames") -> "Result":
        from whyscore.studies.errors.result import examine

        return examine(frames, self.calibrated)


STUDIES = [Errors]
