"""Does it hold up? One run against others: by item, by claim, and by their predictions."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from whyscore.studies.base.study import ALPHA_PARAMETER, Form, Study, parameter

if TYPE_CHECKING:
    from whyscore.settings.fields import Settings
    from whyscore.studies.base.frames import Frames
    from whyscore.studies.base.result import Result
    from whyscore.studies.base.study import Outcome


class Compare(Study):
    """Set a run against others: another explainer, predictor, judge, recipe or draw."""

    name = "compare"
    texts = ("claim", "rule", "negation")
    works = "free"
    run_argument = "A"

    other: list[str] = parameter(..., "B [C]...", "The runs to compare with.", min_length=1)
    top: int = parameter(10, "N", "Rows to list.", ge=0)
    alpha: float = ALPHA_PARAMETER

    def analyze(self, frames: "Frames") -> "Result":
        from whyscore.studies.compare.result import compare

        return compare(frames, self.other, self.top, self.alpha)

    def work(self, settings: "Settings") -> "Outcome":
        from whyscore.studies.compare.kept import compare_and_keep

        return compare_and_keep(settings, self.other, self.top, self.alpha)

    @classmethod
    def for_reading(cls, given: Mapping[str, Any]) -> Self:
        return cls.of(given)


class Comparisons(Study):
    """What `compare` last found for a run, as its report shows it."""

    name = "comparisons"
    section = "Other runs"
    questions = ("Does it hold up in another run?",)
    forms = (
        Form(
            "Compare",
            "It is set against another run, on their shared items.",
            ("other",),
            kind="compare",
        ),
    )
    not_run = "This run is not compared with another. Run `whyscore compare A B`, with it as A."

    def analyze(self, frames: "Frames") -> "Result | None":
        from whyscore.studies.compare.kept import kept_comparisons

        return kept_comparisons(frames)


STUDIES = [Compare, Comparisons]
