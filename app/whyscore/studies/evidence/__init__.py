"""Are the reasons true? Belief in each principle, beside the data and the predictor."""

from pathlib import Path
from typing import TYPE_CHECKING

from whyscore.studies.base.study import SPENDING, Form, Study, parameter

if TYPE_CHECKING:
    from whyscore.engine.task import Task
    from whyscore.settings.fields import Settings
    from whyscore.studies.base.frames import Frames
    from whyscore.studies.base.result import Result
    from whyscore.studies.base.study import Outcome


class Evidence(Study):
    """Test the reasons: are they true of their item, and of the labelled data?"""

    name = "evidence"
    section = "Evidence"
    questions = (
        "Are the reasons true?",
        "How much do the rules explain?",
        "Do they go with the prediction score?",
    )
    first_questions = ("Are they true of their own compound?", "Do the data bear them out?")
    forms = (
        Form(
            "Test the reasons",
            "Each reason is checked against its own compound, and against labelled data. Without "
            "a file, that is the last one given, or else the run's own items.",
            ("reference",),
            ("within", "cluster_by", "sample", "map", "conditions"),
        ),
        Form(
            "Download the map",
            "Each rule with its condition, to correct and give back under “More choices”.",
            writes="export_map",
            needs_result=True,
        ),
        Form(
            "Download their ranking",
            "Score candidates by the rules.",
            ("rank",),
            (),
            "output",
            True,
        ),
    )
    texts = ("rule",)
    not_run = "The reasons are not tested against the data yet. Run `whyscore evidence`."
    works = "paid"
    ends_after_calls = True
    settings = (*SPENDING, "models", "recipe", "column", "encoding", "join", "cif_timeout")
    run_help = "Needed if the database has several runs. With --rules: the name of their run."

    reference: list[Path] = parameter(
        [], "FILE", "Labelled formulas or structures to test against. The run keeps them."
    )
    conditions: Path | None = parameter(None, "FILE", "A TOML file of your own named conditions.")
    map: Path | None = parameter(
        None, "FILE", "Your map of rules to conditions. It wins, and is kept."
    )
    export_map: Path | None = parameter(
        None, "FILE", "Write the map as .csv or .xlsx, to correct it."
    )
    no_reference: bool = parameter(
        False, "", "Set the run's reference aside, and test on its own items."
    )
    rules: Path | None = parameter(
        None, "FILE", "Test this list of rules, in a run of its own that is named after the file."
    )
    rule: list[str] = parameter(
        [], "TEXT", "Also test this rule of your own, in place of earlier ones. May be repeated."
    )
    within: list[str] = parameter(
        [], "COLUMN", "Also compare within this column of the reference. May be repeated."
    )
    cluster_by: str | None = parameter(None, "COLUMN", "Items that share it are not independent.")
    sample: int | None = parameter(None, "N", "Ask the model about only N of the rules.", ge=1)
    seed: int = parameter(0, "N", "Another seed gives another sample.", ge=0, lt=2**32)
    rank: list[Path] = parameter([], "FILE", "Score these candidates by the rules. Needs --output.")
    output: Path | None = parameter(None, "FILE", "The .csv or .xlsx file for that ranking.")

    def analyze(self, frames: "Frames") -> "Result | None":
        from whyscore.studies.evidence.result import read_evidence

        return read_evidence(frames)

    def work(self, settings: "Settings") -> "Outcome":
        from whyscore.studies.evidence.work import gather

        return gather(self, settings)

    @classmethod
    def task(cls) -> "Task":
        from whyscore.studies.evidence.task import MAPPING

        return MAPPING


STUDIES = [Evidence]
