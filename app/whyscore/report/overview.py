"""A run's findings as the web page shows them."""

from sqlalchemy import Connection

from whyscore.phrases import worded
from whyscore.report import findings
from whyscore.report.sections import Section, sections_of
from whyscore.studies.base import plots
from whyscore.studies.base.frames import Frames, load_frames
from whyscore.studies.base.layout import Grid, with_commands
from whyscore.studies.base.result import View

_WIDTH_MM = 110
_Links = dict[tuple[str, str], View]


def build_overview(connection: Connection, run: str) -> findings.Overview:
    frames = load_frames(connection, run, "rule")
    notices = [_part(each, {}) for each in with_commands(frames.heading().notices())]
    items = _items(frames)
    sections = [_section(each, items) for each in sections_of(frames)]
    return findings.Overview(frames.run.name, notices, sections)


def _items(frames: Frames) -> _Links:
    """Link each item by the name that tables show. A formula that several share leads to none."""
    names = frames.items.formula.fillna(frames.items.item_id)
    alone = ~names.duplicated(keep=False)
    pairs = zip(names[alone], frames.items.item_id[alone], strict=True)
    return {(frames.terms.noun, name): {"item": item} for name, item in pairs}


def _section(section: Section, items: _Links) -> findings.Section:
    result = section.result
    answers = [
        findings.Answer(q, said and worded(said, "page")) for q, said in section.answers.items()
    ]
    links = items | result.links() if result else {}
    drawn = plots.draw_all(section.plots).items()
    return findings.Section(
        kind=section.study.name,
        title=section.title,
        has_run=result is not None,
        answers=answers if result else answers[:1],
        figures=[_figure(name, section.plots[name], figure) for name, figure in drawn],
        parts=[_part(p, links) for p in section.parts if p not in section.answers.values()],
    )


def _figure(name: str, plot: plots.Plot, figure: plots.Figure) -> findings.Figure:
    # The figure is laid out as it is drawn, so its areas are measured afterwards.
    image = plots.data_url(plots.as_svg(figure, _WIDTH_MM))
    to_share, areas = figure.axes[0].transData + figure.transFigure.inverted(), []
    for title, view, x, y in plot.spots():
        across, up = map(float, to_share.transform((x or 0, y)))
        place = None if x is None else round(across, 4), round(1 - up, 4)
        areas.append(findings.Area(title, dict(view), *place))
    return findings.Figure(name, plot.caption, image, areas)


def _part(part: str | Grid, links: _Links) -> str | findings.Table:
    if isinstance(part, str):
        return worded(part, "page")

    def cell(column: str, text: str) -> str | findings.Link:
        return findings.Link(text, dict(view)) if (view := links.get((column, text))) else text

    rows = [list(map(cell, part.columns, row)) for row in part.rows]
    return findings.Table(part.title, part.columns, rows)
