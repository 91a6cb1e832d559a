"""Rows as CSV, JSON, Parquet or xlsx. Text stays text, and numbers stay numbers."""

import csv
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TextIO

import msgspec
from more_itertools import chunked

from whyscore.errors import UsageError
from whyscore.phrases import plain
from whyscore.store.queries import Table

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")
_encode = msgspec.json.Encoder(
    enc_hook=lambda value: plain(str(value)), decimal_format="number"
).encode


def as_json(value: Any) -> str:
    """Control characters come out escaped, so it is safe on a terminal too."""
    return re.sub(r"[\x7f-\x9f]", lambda c: f"\\u{ord(c[0]):04x}", _encode(value).decode())


def write_csv(file: TextIO, table: Table, show: Callable[[str], str] = str) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value.hex() if isinstance(value, bytes) else value
        is_formula = _FORMULA.match(value) and not _NUMBER.fullmatch(value)
        return show(f"'{value}" if is_formula else value)

    writer = csv.writer(file)
    writer.writerow(map(cell, table.columns))
    writer.writerows(map(cell, row) for row in table.rows)


def save_csv(path: Path, table: Table) -> None:
    # Without the byte-order mark, Excel shows Å as Ã….
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        write_csv(file, table)


def write_jsonl(file: TextIO, table: Table) -> None:
    file.writelines(
        as_json(dict(zip(table.columns, row, strict=True))) + "\n" for row in table.rows
    )


def write_json(file: TextIO, table: Table) -> None:
    file.write("[")
    for index, row in enumerate(table.rows):
        file.write((",\n" if index else "") + as_json(dict(zip(table.columns, row, strict=True))))
    file.write("]\n")


def write_parquet(path: Path, table: Table, kinds: Sequence[type]) -> None:
    import pyarrow
    from pyarrow import parquet

    types = {str: "string", float: "double", int: "int64", bool: "bool"}
    schema = pyarrow.schema(
        (name, pyarrow.type_for_alias(types[kind]))
        for name, kind in zip(table.columns, kinds, strict=True)
    )
    with parquet.ParquetWriter(path, schema, compression="zstd") as writer:
        for rows in chunked(table.rows, 5000):
            writer.write_batch(pyarrow.record_batch(list(zip(*rows, strict=True)), schema=schema))


def write_xlsx(path: Path, table: Table) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "use_zip64": True, "tmpdir": str(path.parent)}
    try:
        with xlsxwriter.Workbook(path, options) as book:
            sheet, bold = book.add_worksheet("whyscore"), book.add_format({"bold": True})
            plain = book.add_format()
            sheet.freeze_panes(1, 0)
            for column, name in enumerate(table.columns):
                sheet.write_string(0, column, name, bold)
            for line, row in enumerate(table.rows, 1):
                for column, value in enumerate(row):
                    if not isinstance(value, str):
                        sheet.write(line, column, value)
                    elif len(value) > EXCEL_CHARACTERS or column >= EXCEL_COLUMNS:
                        raise UsageError(
                            f"{table.columns[column]} in row {line:,} does not fit in Excel, "
                            f"whose cells hold {EXCEL_CHARACTERS:,} characters. "
                            "Export to .parquet or .csv."
                        )
                    elif value.startswith("<r>") and value.endswith("</r>"):
                        # XlsxWriter would take it for its own markup.
                        sheet.write_rich_string(line, column, value[:1], plain, value[1:])
                    else:
                        sheet.write_string(line, column, value)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None
