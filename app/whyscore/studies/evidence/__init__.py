"""Are the reasons true? Belief in each principle, beside the data and the predictor."""

from pathlib import Path
from typing import TYPE_CHECKING

from whyscore.studies.base.study import SPENDING, Study, parameter

if TYPE_CHECKING:
    from whyscore.engine.task import Task
    from whyscore.settings.fields import Settings
    from whyscore.studies.base.frames import Frames
    from whyscore.studies.base.result import Result
    from whyscore.studies.base.study import Outcome


class Evidence(Study):
    """Test the reasons: are they true of their item, of the data, and of the predictor?"""

    name = "evidence"
    section = "Evidence"
    questions = ("Are the reasons true?", "Does the predictor act on them?")
    texts = ("rule",)
    not_run = "The reasons are not tested against the data yet. Run `whyscore evidence`."
    works = "paid"
    settings = (*SPENDING, "column", "encoding")

    reference: list[Path] = parameter(
        [], "FILE", "A labelled set to test against. The run keeps it."
    )
    conditions: Path | None = parameter(
        None, "FILE", "A TOML file of conditions on your own columns."
    )
    map: Path | None = parameter(
        None, "FILE", "Your map of rules to conditions. It wins, and is kept."
    )
    export_map: Path | None = parameter(
        None, "FILE", "Write the map as .csv or .xlsx, to correct it."
    )
    no_reference: bool = parameter(
        False, "", "Set the run's reference aside, and test on its own items."
    )

    def analyze(self, frames: "Frames") -> "Result | None":
        from whyscore.studies.evidence.result import read_evidence

        return read_evidence(frames)

    def work(self, settings: "Settings") -> "Outcome":
        from whyscore.studies.evidence.work import gather

        files = self.conditions, self.map, self.export_map
        return gather(settings, self.reference, *files, self.no_reference)

    @classmethod
    def task(cls) -> "Task":
        from whyscore.studies.evidence.task import MAPPING

        return MAPPING


STUDIES = [Evidence]
