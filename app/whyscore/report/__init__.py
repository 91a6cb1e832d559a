"""The report: one HTML file with every study of a run. Pandas loads only when one is written."""

from pathlib import Path

from whyscore.errors import UsageError, require
from whyscore.store.database import Database
from whyscore.studies.base.figure_files import FigureFiles


def write_report(
    database: Database, run: str | None, path: Path, files: FigureFiles | None = None
) -> None:
    require("analysis")
    from whyscore.report.page import build_report

    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path}: the report is an .html file.")
    files = files or FigureFiles.of({})
    with database.read() as connection:
        html, drawn = build_report(connection, run)
    files.write(path, html.encode())
    files.save(drawn)
