"""Reading CSV, TSV and Parquet, and pairing any table's rows with its header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from operator import not_
from pathlib import Path
from typing import Any, TextIO

from more_itertools import rstrip, spy

from whyscore.inputs.headers import is_data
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
_DELIMITERS = _NO_DELIMITER + "\t;,|"
_COMPARED_ROWS = 10  # from which a header is told
_SENTENCE_END = re.compile(r"[.!?。…]\W*$")


def read_delimited(
    path: Path, file: TextIO, known: Known, note: Callable[[str], None]
) -> Iterator[Record]:
    """The header and the delimiter are the line and character that give most known names."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MOST_CELL_CHARACTERS))
    lines = _lines(path, iter(lambda: file.readline(MOST_RECORD_CHARACTERS), ""))
    top = list(islice(lines, TITLE_ROWS))
    is_even = {delimiter: _is_even(top, delimiter) for delimiter in _DELIMITERS}
    candidates = [
        (known(cells), bool(line.strip()), -index, is_even[delimiter], len(cells), delimiter)
        for index, line in enumerate(top)
        for delimiter in _DELIMITERS
        for cells in [_cells(line[:_HEADER_CHARACTERS], delimiter)]
    ]
    # A tie goes to `_NO_DELIMITER`, so that a file of one column is not split at its commas.
    best = max(candidates, key=lambda each: each[:-1], default=(0, 0, 0, 0, 0, ","))
    skipped, delimiter = -best[2], best[-1]
    rows = _rows(path, chain(top[skipped:], lines), delimiter, skipped, known)
    yield from records_of(path, with_header(path, rows, known, note))


def with_header(
    path: Path, rows: Iterable[Row], known: Known, note: Callable[[str], None]
) -> Iterator[Row]:
    """Put a blank header above a first row of data, so that the columns are numbered."""
    top, rows = spy(rows, _COMPARED_ROWS)
    if top and is_data(top[0][1][:MOST_COLUMNS], [cells for _, cells in top[1:]], known):
        note(f"{path.name} has no header, so its columns are named column 1, column 2 and so on.")
        yield 0, [""] * len(top[0][1])
    yield from rows


def _is_even(lines: list[str], delimiter: str) -> bool:
    """Tell whether most rows are as wide as the first."""
    with suppress(csv.Error):
        widths = [len(cells) for cells in csv.reader(lines, delimiter=delimiter) if cells]
        return not widths or widths.count(widths[0]) > len(widths) / 2
    return False


def _lines(path: Path, lines: Iterable[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if len(line) >= MOST_RECORD_CHARACTERS:
            raise bad(path, number, f"a line may have {MOST_RECORD_CHARACTERS:,} characters.")
        yield line


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return []


def _rows(
    path: Path, lines: Iterable[str], delimiter: str, skipped: int, known: Known
) -> Iterator[Row]:
    last = ""

    def tracked() -> Iterator[str]:
        nonlocal last
        for line in lines:
            yield (last := line)

    reader = csv.reader(tracked(), delimiter=delimiter, skipinitialspace=True, strict=True)
    start, header, endings = skipped + 1, list[str](), Counter[bool]()
    try:
        for cells in reader:
            if header and any(map(str.strip, cells)):
                text, width = cells[-1].strip(), len(header)
                if len(cells) < width and not last.endswith("\n"):
                    cause = f"the file is cut off after {len(cells)} of {width} cells."
                    raise bad(path, start, cause)
                if (
                    text
                    and not last.endswith(("\n", '"'))
                    and _is_fragment(text, endings)
                    and known([header[-1], f"column {width}"])
                ):
                    raise bad(
                        path,
                        start,
                        f"the file seems cut off inside its last cell, at {text[-40:]!r}. "
                        "If it is whole, end it with a line break.",
                    )
                endings[bool(_SENTENCE_END.search(text[-9:]))] += bool(text)
            header = header or cells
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


def _is_fragment(text: str, endings: Counter[bool]) -> bool:
    """`endings` counts the cells above it that end as a sentence does, and those that do not."""
    if _SENTENCE_END.search(text[-9:]):
        return False
    return endings[True] > 3 * endings[False] or text.count("(") > text.count(")")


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
