"""Reading CSV, TSV and Parquet, and pairing any table's rows with its header."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from operator import not_
from pathlib import Path
from typing import Any, TextIO

from more_itertools import rstrip

from whyscore.inputs.records import (
    INDEX,
    MOST_CELL_CHARACTERS,
    MOST_COLUMNS,
    MOST_RECORD_CHARACTERS,
    TOO_WIDE,
    Known,
    Record,
    bad,
    refuse_bomb,
)

Row = tuple[int, Sequence[Any]]

TITLE_ROWS = 30  # rows that may stand above the header
_HEADER_CHARACTERS = 50 * MOST_COLUMNS  # of a line, in which known names are looked for
_PARQUET_INDEX = "__index_level_0__"  # as pandas saves an index without a name
_NO_DELIMITER = "\x1f"


def read_delimited(path: Path, file: TextIO, known: Known) -> Iterator[Record]:
    """The header and the delimiter are the line and character that give most known names."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MOST_CELL_CHARACTERS))
    lines = _lines(path, iter(lambda: file.readline(MOST_RECORD_CHARACTERS), ""))
    top = list(islice(lines, TITLE_ROWS))
    candidates = [
        (known(cells), -index, len(cells), delimiter)
        for index, line in enumerate(top)
        for delimiter in _NO_DELIMITER + ",;\t|"
        for cells in [_cells(line[:_HEADER_CHARACTERS], delimiter)]
    ]
    # A tie goes to `_NO_DELIMITER`, so that a file of one column is not split at its commas.
    best = max(candidates, key=lambda each: each[:3], default=(0, 0, 0, ","))
    skipped, delimiter = -best[1], best[3]
    yield from records_of(path, _rows(path, chain(top[skipped:], lines), delimiter, skipped))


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


def read_parquet(path: Path) -> Iterator[Record]:
    import pyarrow
    from pyarrow import parquet

    def cells_of(name: str, column: Any) -> Any:
        try:
            return column.to_pylist()
        except (OverflowError, ValueError, KeyError) as error:  # a date, a time zone or a text
            cause = f"the column {name!r} has a value that is out of range or not valid ({error})."
            raise bad(path, None, f"{cause} Mend it, or leave the column out.") from error

    try:
        with parquet.ParquetFile(path) as file:
            names = file.schema_arrow.names
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            refuse_bomb(path, sum(group.total_byte_size for group in groups))
            rows = (
                list(row)
                for batch in file.iter_batches(batch_size=256)
                for row in zip(*map(cells_of, names, batch.columns), strict=True)
            )
            for record in records_of(path, enumerate(chain([names], rows))):
                if isinstance(record.cells.get(_PARQUET_INDEX), str):
                    record.cells[INDEX] = _PARQUET_INDEX
                yield record
    except pyarrow.ArrowException as error:
        raise bad(path, None, f"it is cut off, or not a Parquet file ({error}).") from error


def records_of(path: Path | str, rows: Iterable[Row]) -> Iterator[Record]:
    """The first row is the header."""
    names: list[str] | None = None
    for line, cells in rows:
        if names is None:
            header = [str(cell).strip() for cell in cells]
            if any(header[MOST_COLUMNS:]):
                raise bad(path, line or None, TOO_WIDE)
            if len(header) > MOST_COLUMNS:  # A spreadsheet may save its empty columns.
                header = list(rstrip(header, not_))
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
        # Skip a header repeated where files were joined, and the end of a pasted code block.
        elif [str(cell).strip() for cell in cells[: len(names)]] not in (header, ["```"]):
            padded = chain(cells, [None] * (len(names) - len(cells)))
            yield Record(line, dict(zip(names, padded, strict=False)))
