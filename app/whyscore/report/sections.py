"""Every study of one run, from one reading of it, for the report and the page alike."""

from collections.abc import Iterable
from typing import NamedTuple

from whyscore.phrases import Face, worded
from whyscore.report import findings
from whyscore.studies.base.frames import Frames
from whyscore.studies.base.layout import Command, Grid
from whyscore.studies.base.result import Brief, Result
from whyscore.studies.base.study import Study
from whyscore.studies.registry import STUDIES


class Section(NamedTuple):
    """One study in the run's own terms. Before its work is done, it has only questions."""

    study: type[Study]
    title: str
    result: Result | None
    briefs: list[findings.Brief]
    answers: dict[str, str | None]
    parts: list[str | Grid]


def studies_of(frames: Frames) -> list[type[Study]]:
    """A run that is one study's alone, such as a list of rules, has no other section."""
    shown = [study for study in STUDIES.values() if study.section]
    if not frames.items.empty:
        return shown
    return [s for s in shown if (task := s.task()) and task.name == frames.run.task] or shown


def introduction(frames: Frames) -> str:
    """Define the words of the first screen."""
    brackets = "Brackets hold the range in which a figure most likely lies (a 95% interval)."
    principle = "Rules that pick out the same compounds form one principle."
    if frames.items.empty:
        return frames.terms.reword(
            f"Each rule was set against labelled data. {principle} {brackets}"
        )
    terms, design = frames.terms, frames.run.design
    guess = "can be made" if terms.is_default else f"is {terms.name('P')}"
    opening = terms.reword("A predictor guessed whether each compound ") + guess
    return (
        f"{opening}. Here, {len(frames.items):,} of its guesses have an explanation. "
        "Each reason that these give was turned into an if-then rule. A language model, the judge "
        f"({design.endpoint('check').model}), said how far it believes each rule. "
        f"{terms.reword(principle)} {brackets}"
    )


def briefs_of(
    study: type[Study], frames: Frames, found: Iterable[Brief | None], face: Face
) -> list[findings.Brief]:
    questions = map(frames.terms.reword, study.first_questions)
    return [
        findings.Brief(q, each.verdict, worded(each.sentence, face), _bars(each))
        for q, each in zip(questions, found, strict=False)
        if each
    ]


def _bars(brief: Brief) -> dict[str, list[findings.Share]]:
    return {
        title: [
            findings.Share(name, n / total, f"{n:,}" if isinstance(n, int) else f"{n:.0%}")
            for name, n in sizes.items()
        ]
        for title, sizes in brief.bars.items()
        if (total := sum(sizes.values()))
    }


def section_of(study: type[Study], frames: Frames, face: Face) -> Section:
    reword, told = frames.terms.reword, frames.heading().notices()
    title, questions = reword(study.section), [*map(reword, study.questions)]
    result = study.for_reading({}).analyze(frames)
    briefs = briefs_of(study, frames, result.briefs() if result else (), face)
    briefs = briefs or [findings.Brief(reword(each)) for each in study.first_questions]
    if result is None:
        return Section(study, title, None, briefs, dict.fromkeys(questions[:1]), [])
    said = dict(zip(questions, result.answers(), strict=True))
    # The run's notices are given once, at the top. A command holds the paths of its user's files.
    parts = (p for p in result.lay_out() if not isinstance(p, Command) and p not in told)
    shown = [worded(p, face) if isinstance(p, str) else p for p in parts if p not in said.values()]
    answers: dict[str, str | None] = {q: worded(each, face) for q, each in said.items() if each}
    return Section(study, title, result, briefs, answers, shown)
