"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from xml.parsers import expat

from whyscore.inputs.records import MOST_EXPANSION, Known, Record, bad, most_unpacked, refuse_bomb
from whyscore.inputs.tables import TITLE_ROWS, records_of, with_header

# A sheet may span this many cells, or ten for each that is filled if that is more.
MOST_SPAN = 10_000_000
_CELL = re.compile(r"\$?([A-Za-z]{1,7})\$?(\d{1,10})")
_MOST_SHARED_TEXT = 500_000_000  # characters
_ERROR_CELL = re.compile(rb"""(<(?:\w+:)?c\s[^<>]*\bt=["'])e(["'])""")
# A formula that a program wrote, and that no spreadsheet has worked out yet.
_UNCALCULATED = re.compile(rb"<c((?: [rs]=\"\w+\")*)><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>")


def read_workbook(path: Path, known: Known, note: Callable[[str], None]) -> Iterator[Record]:
    """Read the one visible sheet that has a header."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _refuse_oversized(path)
        book = CalamineWorkbook.from_filelike(_with_errors_as_text(path))
        headers = {}
        visible = SheetVisibleEnum.Visible
        for name in (each.name for each in book.sheets_metadata if each.visible == visible):
            sheet = book.get_sheet_by_name(name)
            top = islice(sheet.iter_rows(), TITLE_ROWS) if sheet.height else ()
            ranks = ((known(row), row.count("") < len(row), -n) for n, row in enumerate(top))
            count, _, index = max(ranks, default=(0, False, 0))
            headers[name] = count, -index
        most = max(count for count, _ in headers.values())
    except (zipfile.BadZipFile, zlib.error, expat.ExpatError, ValueError, CalamineError) as error:
        raise bad(path, None, f"it is cut off, or not an xlsx workbook ({error}).") from error
    names = [name for name, (count, _) in headers.items() if count == most]
    if most and len(names) > 1:
        raise bad(path, None, f"the sheets {', '.join(names)} each hold a table. Keep one.")
    if len(book.sheet_names) > 1:
        hidden = [repr(name) for name in book.sheet_names if name not in headers]
        rest = f", and not the hidden {', '.join(hidden)}" * bool(hidden)
        note(f"{path.name}: read the sheet {names[0]!r}{rest}.")
    sheet, header = book.get_sheet_by_name(names[0]), headers[names[0]][1]
    rows = islice(enumerate(sheet.iter_rows() if sheet.height else (), 1), header, None)
    filled = ((n, row) for n, row in rows if row.count("") < len(row))
    yield from records_of(path, with_header(path, filled, known, note))


def _with_errors_as_text(path: Path) -> io.BytesIO:
    """Give a copy of the workbook, since calamine gives a cell such as #REF! as an empty one."""
    copy = io.BytesIO()
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy, "w") as changed:
        for name in dict.fromkeys(archive.namelist()):
            part = archive.read(name)
            if "worksheets/" in name.lower():
                part = _ERROR_CELL.sub(rb"\1str\2", part)
                part = _UNCALCULATED.sub(rb'<c\1 t="str"><v>#UNCALCULATED!</v></c>', part)
            changed.writestr(name, part)
    copy.seek(0)
    return copy


def _refuse_oversized(path: Path) -> None:
    """calamine holds a sheet as a full grid, and ends the process if that does not fit."""
    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
        refuse_bomb(path, sum(entry.file_size for entry in entries))
        lengths: list[int] = []
        for entry in sorted(entries, key=lambda each: "sharedstrings" not in each.filename.lower()):
            if not entry.filename.lower().endswith(".xml"):
                continue
            size, parser = _SheetSize(lengths), expat.ParserCreate()
            parser.StartElementHandler, parser.CharacterDataHandler = size.start, size.text
            parser.buffer_text = True
            with archive.open(entry) as part:
                try:
                    parser.ParseFile(part)
                except expat.ExpatError:
                    if "worksheets/" in entry.filename.lower():
                        raise
            if size.rows * size.columns > max(MOST_SPAN, 10 * size.filled):
                raise bad(
                    path,
                    None,
                    f"a sheet reaches as far as {' and '.join(dict.fromkeys(size.corners))}, and "
                    f"is nearly empty. It may span {MOST_SPAN:,} cells. Delete the stray cells.",
                )
            if size.shared > max(_MOST_SHARED_TEXT, most_unpacked(path)):
                raise bad(path, None, f"it unpacks to over {MOST_EXPANSION} times its size.")


class _SheetSize:
    """Measures one XML file of a workbook, without holding its cells.

    A workbook stores each text once, and cells refer to it by number. `lengths` has their lengths.
    """

    def __init__(self, lengths: list[int]) -> None:
        self.rows = self.columns = self.filled = self.shared = 0
        self.corners = ["", ""]  # the lowest cell, and the one furthest right
        self._lengths = lengths
        self._row = self._column = 0
        self._tag, self._cell = "", dict[str, str]()

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self._tag = tag = name.rpartition(":")[2]
        if tag == "c":
            self._cell, self._column = attributes, self._column + 1
            if place := _CELL.fullmatch(attributes.get("r", "")):
                self._row, self._column = int(place[2]), _number_of(place[1])
        elif tag in ("v", "is") and self._column:
            self.filled += 1
            if self._row > self.rows:
                self.rows, self.corners[0] = self._row, self._cell.get("r", f"row {self._row}")
            if self._column > self.columns:
                self.columns = self._column
                self.corners[1] = self._cell.get("r", f"column {self._column}")
        elif tag == "row":
            number = attributes.get("r", "")
            self._row, self._column = int(number) if number.isdecimal() else self._row + 1, 0
        elif tag == "si":
            self._lengths.append(0)

    def text(self, text: str) -> None:
        if self._tag == "t" and self._lengths and not self._column:
            self._lengths[-1] += len(text)
        elif self._tag == "v" and self._cell.get("t") == "s" and text.isdecimal():
            self.shared += sum(self._lengths[int(text) : int(text) + 1])


@lru_cache(maxsize=1024)
def _number_of(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**n for n, letter in enumerate(reversed(letters.upper())))
