"""Tables: delimited text, Excel workbooks and Parquet."""

import csv
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from whyscore.inputs.records import (
    MOST_CELL_CHARACTERS,
    MOST_RECORD_CHARACTERS,
    Record,
    bad,
    refuse_bomb,
)
from whyscore.inputs.text import open_text

# How many of a row's cells name a column that whyscore knows.
Known = Callable[[Iterable[Any]], int]
Row = tuple[int, Sequence[Any]]

_TITLE_ROWS = 30  # that may stand above the header
_NO_DELIMITER = "\x1f"


def read_delimited(path: Path, known: Known) -> Iterator[Record]:
    """The delimiter is the one under which a line reads as a header."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MOST_CELL_CHARACTERS))
    with open_text(path) as file:
        lines = _lines(path, iter(lambda: file.readline(MOST_RECORD_CHARACTERS), ""))
        top = list(islice(lines, _TITLE_ROWS))
        candidates = [
            (known(cells), -index, len(cells), delimiter)
            for index, line in enumerate(top)
            for delimiter in _NO_DELIMITER + ",;\t|"
            for cells in [_cells(line, delimiter)]
        ]
        # Of equals the first wins, so a header of one cell has no delimiter to trip over.
        best = max(candidates, key=lambda each: each[:3], default=(0, 0, 0, ","))
        skipped, delimiter = -best[1], best[3]
        rows = _rows(path, chain(top[skipped:], lines), delimiter, skipped)
        yield from _records(path, rows)


def _lines(path: Path, lines: Iterable[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if len(line) >= MOST_RECORD_CHARACTERS:
            raise bad(path, number, f"a line may have {MOST_RECORD_CHARACTERS:,} characters.")
        yield line


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return []


def _rows(path: Path, lines: Iterable[str], delimiter: str, skipped: int) -> Iterator[Row]:
    last = ""

    def tracked() -> Iterator[str]:
        nonlocal last
        for line in lines:
            yield (last := line)

    reader = csv.reader(tracked(), delimiter=delimiter, skipinitialspace=True, strict=True)
    start, width = skipped + 1, None
    try:
        for cells in reader:
            width = width or len(cells)
            if any(map(str.strip, cells)) and len(cells) < width and not last.endswith("\n"):
                raise bad(path, start, f"the file is cut off after {len(cells)} of {width} cells.")
            yield start, cells
            start = skipped + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"a cell may have {MOST_CELL_CHARACTERS:,} characters. Is a quote left open?"
        elif "end of data" in str(error):
            cause = "a quoted cell never ends. The file is cut off, or a quote is missing."
        else:
            cause = 'a quoted cell has text after its closing quote. Double each " inside a cell.'
        raise bad(path, start, cause) from error


def read_workbook(path: Path, known: Known, note: Callable[[str], None]) -> Iterator[Record]:
    """The one sheet that has a header."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with zipfile.ZipFile(path) as archive:
            refuse_bomb(path, sum(entry.file_size for entry in archive.infolist()))
        book = CalamineWorkbook.from_path(path)
        headers = {}
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name)
            top = islice(sheet.iter_rows(), _TITLE_ROWS) if sheet.height else ()
            count, index = max(((known(row), -n) for n, row in enumerate(top)), default=(0, 0))
            headers[name] = count, -index
    except (zipfile.BadZipFile, CalamineError) as error:
        raise bad(path, None, f"it is cut off, or not an xlsx workbook ({error}).") from error
    most = max(count for count, _ in headers.values())
    names = [name for name, (count, _) in headers.items() if count == most]
    if most and len(names) > 1:
        raise bad(path, None, f"the sheets {', '.join(names)} each hold a table. Keep one.")
    if len(headers) > 1:
        note(f"{path.name}: read the sheet {names[0]!r}.")
    sheet = book.get_sheet_by_name(names[0])
    rows = enumerate(sheet.iter_rows() if sheet.height else (), 1)
    yield from _records(path, islice(rows, headers[names[0]][1], None))


def read_parquet(path: Path) -> Iterator[Record]:
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            refuse_bomb(path, sum(group.total_byte_size for group in groups))
            rows = (
                list(row)
                for batch in file.iter_batches(batch_size=256)
                for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
            )
            yield from _records(path, enumerate(chain([file.schema_arrow.names], rows)))
    except pyarrow.ArrowException as error:
        raise bad(path, None, f"it is cut off, or not a Parquet file ({error}).") from error


def _records(path: Path | str, rows: Iterable[Row]) -> Iterator[Record]:
    """The first row is the header."""
    names: list[str] | None = None
    for line, cells in rows:
        if names is None:
            header = [str(cell).strip() for cell in cells]
            names = [name or f"column {n}" for n, name in enumerate(header, 1)]
            if twice := [name for name, count in Counter(names).items() if count > 1]:
                raise bad(path, line, f"two columns are named {twice[0]!r}.")
        elif any(str(cell).strip() for cell in cells[len(names) :]):
            raise bad(
                path,
                line,
                f"it has {len(cells)} cells, and the header has {len(names)}. "
                "Put quotes around text that holds the delimiter.",
            )
        # Neither a header, repeated where files were joined, nor the end of a pasted code block.
        elif [str(cell).strip() for cell in cells] not in (header, ["```"]):
            padded = chain(cells, [None] * (len(names) - len(cells)))
            yield Record(line, dict(zip(names, padded, strict=False)))
