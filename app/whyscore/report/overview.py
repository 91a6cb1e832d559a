"""A run's findings as the web page shows them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from whyscore.phrases import setting, worded
from whyscore.report import findings
from whyscore.report.sections import Section, briefs_of, introduction, section_of, studies_of
from whyscore.studies.base.frames import Frames, load_frames
from whyscore.studies.base.layout import Grid
from whyscore.studies.base.result import View
from whyscore.studies.base.study import Form, Study
from whyscore.studies.registry import STUDIES

_WIDTH_MM = 110
_KINDS: dict[object, Any] = {
    Path | None: "file",
    list[Path]: "files",
    int | None: "number",
    int: "number",
}
_Links = dict[tuple[str, str], View]


def overviews(connection: Connection, run: str) -> Iterator[findings.Overview]:
    """Give it each time that it has grown, since a large run takes a while."""
    frames = load_frames(connection, run, has_claims=False)
    studies, reword = studies_of(frames), frames.terms.reword
    found = findings.Overview(
        frames.run.name, introduction(frames), frames.heading().cautions(), []
    )
    for study in studies:
        briefs = briefs_of(study, frames, [study.glance(frames)], "page")
        briefs = briefs or [findings.Brief(reword(each)) for each in study.first_questions]
        found.sections.append(findings.Section(study.name, reword(study.section), None, briefs))
    yield found
    frames = load_frames(connection, run, "rule")
    found.footnote, items, sections = frames.heading().bounds.sentence(), _items(frames), []
    for n, study in enumerate(studies):
        sections.append(section_of(study, frames, "page"))
        found.sections[n] = _section(sections[n], frames, items)
        yield found
    for shown, section in zip(found.sections, sections, strict=True):
        shown.figures = list(_figures(section, frames))
    found.is_whole = True
    yield found


def _items(frames: Frames) -> _Links:
    """Link each item by the name that tables show. A formula that several share leads to none."""
    names = frames.items.formula.fillna(frames.items.item_id)
    alone = ~names.duplicated(keep=False)
    pairs = zip(names[alone], frames.items.item_id[alone], strict=True)
    return {(frames.terms.noun, name): {"item": item} for name, item in pairs}


def _section(section: Section, frames: Frames, items: _Links) -> findings.Section:
    study, result = section.study, section.result
    links = items | result.links() if result else {}
    return findings.Section(
        *(study.name, section.title, result is not None, section.briefs),
        answers=[findings.Answer(*pair) for pair in section.answers.items()],
        parts=[p if isinstance(p, str) else _table(p, links) for p in section.parts],
        forms=[_form(f, study, frames) for f in study.forms if result or not f.needs_result],
    )


def _form(form: Form, own: type[Study], frames: Frames) -> findings.Form:
    study = STUDIES[form.kind or own.name]
    fields = [
        findings.Field(
            name,
            "Size of the sample" if name == "sample" else worded(setting(name), "page").strip("“”"),
            _KINDS.get(study.model_fields[name].annotation, "text"),
            name in form.folded,
        )
        for name in (*form.fields, *form.folded)
    ]
    about = frames.terms.reword(form.about)
    return findings.Form(study.name, form.button, about, fields, form.writes)


def _figures(section: Section, frames: Frames) -> Iterator[findings.Figure]:
    from whyscore.studies.base import plots  # The first answer does not wait for matplotlib.

    own = section.result.plots() if section.result else {}
    for name, figure in plots.draw_all(own).items():
        # The figure is laid out as it is drawn, so its areas are measured afterwards.
        image = plots.data_url(plots.as_svg(figure, _WIDTH_MM))
        to_share, areas = figure.axes[0].transData + figure.transFigure.inverted(), []
        for title, view, x, y in own[name].spots():
            across, up = map(float, to_share.transform((x or 0, y)))
            place = None if x is None else round(across, 4), round(1 - up, 4)
            areas.append(findings.Area(title, dict(view), *place))
        yield findings.Figure(name, own[name].caption_for(frames), image, areas)


def _table(grid: Grid, links: _Links) -> findings.Table:
    def cell(column: str, text: str) -> str | findings.Link:
        return findings.Link(text, dict(view)) if (view := links.get((column, text))) else text

    rows = [list(map(cell, grid.columns, row)) for row in grid.rows]
    return findings.Table(grid.title, grid.columns, rows, grid.anchor)
