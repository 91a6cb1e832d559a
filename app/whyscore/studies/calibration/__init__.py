"""Can the judge be trusted? Its beliefs against labelled statements, and a map between them."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from whyscore.studies.base.study import SPENDING, Form, Study, parameter

if TYPE_CHECKING:
    from whyscore.engine.task import Task
    from whyscore.settings.fields import Settings
    from whyscore.studies.base.frames import Frames
    from whyscore.studies.base.result import Result
    from whyscore.studies.base.study import Outcome


class Calibrate(Study):
    """Check the judge on labelled statements, and keep the labels of the run's rules."""

    name = "calibrate"
    section = "The judge"
    questions = ("Can the judge be trusted?",)
    first_questions = ("Is the judge any good?",)
    forms = (Form("Check the judge", "Its beliefs are set against your own labels of some rules."),)
    texts = ("rule",)
    not_run = (
        "This judge is not checked against labelled statements. Run `whyscore calibrate FILE`."
    )
    works = "free"
    settings = (
        *SPENDING,
        *("models", "recipe", "top_logprobs", "judge", "samples"),
        *("limit", "sample", "column", "encoding"),
    )
    run_help = "Check this run's judge. Default: the only run's."
    plot = "reliability"

    file: Path = parameter(..., "FILE", "The labelled statements.")
    export: int | None = parameter(
        None, "N", "Write N of the run's rules to FILE, for an expert to label.", ge=1
    )
    fit: bool = parameter(
        False, "", "Fit a map on the run's labelled rules, and fill p_calibrated."
    )
    rater: str | None = parameter(
        None, "NAME", "Who gave the labels. Needed for the run's own rules, unless FILE names them."
    )

    def analyze(self, frames: "Frames") -> "Result | None":
        from whyscore.studies.calibration.kept import read_calibration

        return read_calibration(frames)

    def work(self, settings: "Settings") -> "Outcome":
        from whyscore.studies.calibration import work

        if "file" not in self.model_fields_set:
            return work.check_stored_labels(settings)
        if self.export:
            return work.export_rules(self.file, self.export, settings)
        # It gives None while workers have the calls, and has then logged what to do next.
        return work.calibrate(self.file, settings, fit=self.fit, rater=self.rater) or ""

    @classmethod
    def task(cls) -> "Task":
        from whyscore.studies.calibration.task import CALIBRATE

        return CALIBRATE

    @classmethod
    def for_page(cls, given: Mapping[str, Any]) -> Self:
        """The page has no file to give. Its raters' labels are stored."""
        return cls.for_reading(given)


STUDIES = [Calibrate]
