"""Every study of one run, from one reading of it, for the report and the page alike."""

from typing import NamedTuple

from whyscore.studies.base.frames import Frames
from whyscore.studies.base.layout import Command, Grid
from whyscore.studies.base.plots import Plot
from whyscore.studies.base.result import Result
from whyscore.studies.base.study import Study
from whyscore.studies.registry import STUDIES


class Section(NamedTuple):
    """One study in the run's own terms. Before its work is done, it has only questions."""

    study: type[Study]
    title: str
    result: Result | None
    answers: dict[str, str | None]
    parts: list[str | Grid]
    plots: dict[str, Plot]


def sections_of(frames: Frames) -> list[Section]:
    """A run that is one study's alone, such as a list of rules, has no other section."""
    shown = [study for study in STUDIES.values() if study.section]
    own = [study for study in shown if (task := study.task()) and task.name == frames.run.task]
    return [_section(study, frames) for study in own or shown]


def _section(study: type[Study], frames: Frames) -> Section:
    reword, told = frames.terms.reword, frames.heading().notices()
    title, questions = reword(study.section), [*map(reword, study.questions)]
    if (result := study.for_reading({}).analyze(frames)) is None:
        return Section(study, title, None, dict.fromkeys(questions), [], {})
    answers = zip(questions, result.answers(), strict=True)
    plots = {
        name: plot._replace(
            caption=reword(plot.caption + plot.if_sampled * frames.is_sampled),
            missing=reword(plot.missing),
        )
        for name, plot in result.plots().items()
    }
    # The run's notices are given once, at the top. A command holds the paths of its user's files.
    parts = [p for p in result.lay_out() if not isinstance(p, Command) and p not in told]
    return Section(study, title, result, {q: said for q, said in answers if said}, parts, plots)
