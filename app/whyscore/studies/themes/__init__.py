"""What do the rules say? Themes group them by topic, whichever outcome they claim."""

from pathlib import Path
from typing import TYPE_CHECKING

from whyscore.studies.base.study import Form, Study, parameter

if TYPE_CHECKING:
    from whyscore.settings.fields import Settings
    from whyscore.studies.base.frames import Frames
    from whyscore.studies.base.result import Result
    from whyscore.studies.base.study import Outcome


class Themes(Study):
    """Group the rules by topic, or by your codebook, and store that as the view claim_themes."""

    name = "themes"
    section = "Themes"
    questions = ("What do the rules say?",)
    forms = (
        Form("Find the themes", "The rules are grouped by topic.", folded=("count", "codebook")),
        Form(
            "Download the codebook",
            "The themes with examples, to correct and give back under “More choices”.",
            writes="export",
            needs_result=True,
        ),
    )
    texts = ("rule",)
    not_run = "There are no themes yet. Run `whyscore themes`."
    works = "free"
    settings = ("encoding",)

    count: int | None = parameter(
        None, "N", "Themes to look for. Default: as many as stand apart.", ge=1, le=500
    )
    export: Path | None = parameter(None, "FILE", "Write the themes as a codebook to correct.")
    codebook: Path | None = parameter(
        None, "FILE", "Assign the rules to these themes. The run keeps them."
    )
    regroup: bool = parameter(False, "", "Set the run's codebook aside, and group afresh.")

    def analyze(self, frames: "Frames") -> "Result | None":
        from whyscore.studies.themes.result import read_themes

        return read_themes(frames)

    def work(self, settings: "Settings") -> "Outcome":
        from whyscore.studies.themes.work import find_themes

        return find_themes(settings, self.count, self.codebook, self.export, self.regroup)


STUDIES = [Themes]
