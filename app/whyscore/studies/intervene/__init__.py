"""Does the predictor use its reasons? Edit a compound so that a condition flips, and ask again."""

from pathlib import Path
from typing import TYPE_CHECKING

from whyscore.studies.base.study import SPENDING, Form, Study, parameter

if TYPE_CHECKING:
    from whyscore.engine.task import Task
    from whyscore.settings.fields import Settings
    from whyscore.studies.base.frames import Frames
    from whyscore.studies.base.result import Result
    from whyscore.studies.base.study import Outcome


class Intervene(Study):
    """Find which conditions the predictor uses, by editing compounds and asking it again."""

    name = "intervene"
    section = "Interventions"
    questions = ("Does the predictor use its reasons?",)
    first_questions = ("Does the predictor use them?",)
    forms = (
        Form(
            "Ask the predictor",
            "Compounds are edited so that one condition changes, and the predictor is asked again.",
            folded=("sample",),
        ),
        Form(
            "Download the edits",
            "For a predictor that whyscore cannot call. Fill in each prediction_score.",
            folded=("sample",),
            writes="export",
        ),
        Form("Read their scores", "Give that file back.", ("scores",)),
    )
    not_run = "The predictor has not been asked about edited compounds. Run `whyscore intervene`."
    works = "paid"
    settings = (*SPENDING, "models", "encoding", "cif_timeout")

    sample: int | None = parameter(
        None,
        "N",
        "Compounds to edit. Default: as last time, or 100 formulas or 40 structures.",
        ge=10,
        le=10_000,
    )
    seed: int | None = parameter(None, "N", "Another seed gives other edits.", ge=0, lt=2**32)
    export: Path | None = parameter(
        None, "FILE", "Ask no model. Write the edits as .csv or .xlsx, for your own predictor."
    )
    scores: Path | None = parameter(None, "FILE", "That file, with its prediction_score filled in.")
    pairs: bool = parameter(False, "", "List the pairs of edits behind each result.")

    def analyze(self, frames: "Frames") -> "Result | None":
        from whyscore.studies.intervene.result import read_intervention

        return read_intervention(frames, self.pairs)

    def work(self, settings: "Settings") -> "Outcome":
        from whyscore.studies.intervene.work import intervene

        return intervene(self, settings)

    @classmethod
    def task(cls) -> "Task":
        from whyscore.studies.intervene.task import ASKING

        return ASKING


STUDIES = [Intervene]
