"""Every analysis of one run, from one reading of it, as data for the web page."""

from sqlalchemy import Connection

from whyscore.analysis import plots
from whyscore.analysis.layout import Grid, Layout, Result, notices
from whyscore.analysis.registry import ANALYSES
from whyscore.analysis.report import links
from whyscore.analysis.report.page_words import in_page_words, without_commands
from whyscore.analysis.study import Study, load_study

_WIDTH_MM = 110


def build_overview(connection: Connection, run: str) -> Result:
    entries = {kind: entry for kind, entry in ANALYSES.items() if entry.section}
    texts = {name for entry in entries.values() for name in entry.texts}
    study = load_study(connection, run, *sorted(texts | {"rule"}))
    return {
        "run": study.run.name,
        "notices": _parts(notices(study.heading()), {}),
        "sections": [_section(kind, study) for kind in entries],
    }


def _section(kind: str, study: Study) -> Result:
    entry, reword = ANALYSES[kind], study.terms.reword
    module = entry.load()
    result = module.analyze(study, **dict(entry.parameters()))
    section = {"kind": kind, "title": reword(entry.section), "has_run": result is not None}
    if result is None:
        answers = [{"question": reword(question), "answer": None} for question in module.ANSWERS]
        return section | {"answers": answers[:1], "figures": [], "parts": []}
    said = {reword(question): say(result) for question, say in module.ANSWERS.items()}
    told = [*said.values(), *notices(study.heading())]
    layout = [part for part in without_commands(module.lay_out(result)) if part not in told]
    return section | {
        # A question that does not arise in this run has no answer.
        "answers": [
            {"question": question, "answer": in_page_words(answer)}
            for question, answer in said.items()
            if answer
        ],
        "figures": _figures(getattr(module, "FIGURES", {}), result, study),
        "parts": _parts(layout, links.of_cells(kind, result, study)),
    }


def _figures(own: dict[str, plots.Plot], result: Result, study: Study) -> list[Result]:
    found = []
    for name, figure in plots.draw_all(own, result, study).items():
        caption = own[name].caption + own[name].if_sampled * study.is_sampled
        # The figure is laid out as it is drawn, so its areas are measured afterwards.
        image = plots.data_url(plots.as_svg(figure, _WIDTH_MM))
        found.append(
            {
                "name": name,
                "caption": in_page_words(study.terms.reword(caption)),
                "image": image,
                "areas": links.of_figure(name, figure, result, study),
            }
        )
    return found


def _parts(layout: Layout, views: links.Cells) -> list[str | Result]:
    def table(grid: Grid) -> Result:
        rows = [
            [
                {"text": text, "view": view} if (view := views.get((column, text))) else text
                for column, text in zip(grid.columns, row, strict=True)
            ]
            for row in grid.rows
        ]
        return {"title": grid.title, "columns": grid.columns, "rows": rows}

    return [in_page_words(part) if isinstance(part, str) else table(part) for part in layout]
