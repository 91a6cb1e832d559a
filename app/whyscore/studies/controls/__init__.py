"""What belief is set against: placebo rules, paraphrases, and the opposite prediction."""

from typing import TYPE_CHECKING

from whyscore.studies.base.study import SPENDING, Form, Study, parameter

if TYPE_CHECKING:
    from whyscore.engine.task import Task
    from whyscore.settings.fields import Settings
    from whyscore.studies.base.frames import Frames
    from whyscore.studies.base.result import Result
    from whyscore.studies.base.study import Outcome


class Controls(Study):
    """Set belief against placebo rules, paraphrases and the opposite prediction."""

    name = "controls"
    section = "Controls"
    questions = ("Does belief mean more than chance and wording?",)
    first_questions = ("Is the judge any good?",)
    forms = (
        Form(
            "Run the controls",
            "The judge is given made-up rules and reworded ones, to show whether its belief "
            "means anything.",
            folded=("sample",),
        ),
    )
    texts = ("rule",)
    not_run = (
        "No control was run, so mean belief has nothing to be set against. Run `whyscore controls`."
    )
    works = "paid"
    settings = SPENDING

    sample: int = parameter(200, "N", "Distinct rules to draw.", ge=1, le=10**6)
    seed: int = parameter(0, "N", "Another seed gives another sample.", ge=0, lt=2**32)

    def analyze(self, frames: "Frames") -> "Result | None":
        from whyscore.studies.controls.result import read_controls

        return read_controls(frames)

    def work(self, settings: "Settings") -> "Outcome":
        from whyscore.studies.controls.work import run_controls

        return run_controls(settings, self.sample, self.seed)

    @classmethod
    def task(cls) -> "Task":
        from whyscore.studies.controls.task import CONTROLS

        return CONTROLS


STUDIES = [Controls]
