"""A file of statements, each labelled true or false."""

from collections.abc import Mapping
from pathlib import Path

from whyscore.inputs import values
from whyscore.inputs.columns import ColumnError, Columns
from whyscore.inputs.files import expand, read_file
from whyscore.inputs.records import bad
from whyscore.inputs.text import codec_named
from whyscore.log import log

_NAMES = {"statement": "statement", "rule": "statement", "label": "label"}


def read_statements(
    given: Path, chosen: Mapping[str, str], encoding: str | None = None
) -> list[tuple[str, bool]]:
    """Rows without a label are skipped, since an expert may leave some open."""
    columns, found = Columns(chosen, _NAMES), []

    def note(message: str) -> None:
        log.warning("input", message=message)

    for path in expand([given], note):
        for line, cells in read_file(path, columns.known, note, codec_named(encoding)):
            try:
                roles = columns.roles(tuple(cells))
                if cells and len(roles) < 2:
                    raise ColumnError("it needs the columns statement and label.")
                if cells and (label := values.class_of(cells[roles["label"]], "label")):
                    if not (statement := values.text_of(cells[roles["statement"]], "statement")):
                        raise ColumnError("it has a label and no statement.")
                    found.append((statement, label == "P"))
            except ColumnError as error:
                raise bad(path, line, str(error)) from error
    if not found:
        raise bad(given, None, "no statement has a label. Write true or false beside each.")
    return found
