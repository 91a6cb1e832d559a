"""JSON and JSON Lines, one record at a time, each with its line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from whyscore.inputs.layouts import is_conversation
from whyscore.inputs.optimade import from_optimade
from whyscore.inputs.records import (
    INDEX,
    MOST_NESTING,
    MOST_RECORD_CHARACTERS,
    Known,
    NoRecordsError,
    Number,
    Record,
    bad,
    with_index,
)

_SPACE = re.compile(r"[\s\ufeff]*")
_ROW_NUMBER = re.compile(r"0|[1-9]\d*")
_BLOCK = 1 << 18
# Keys that only mean "the rows". Any other, such as "train", is kept in the column `split`.
_PLAIN_KEYS = ("results", "data", "rows", "items", "records")


def read_json(path: Path, file: TextIO, known: Known) -> Iterator[Record]:
    """Read an array of objects, an object of such arrays, one object, or several in a row."""
    cursor = _Cursor(path, file)
    while opening := cursor.peek():
        if opening == "[":
            yield from (cursor.record(*found) for found in cursor.array())
        elif opening == "{" and not path.name.lower().endswith(("l", "l.gz")):
            yield from _object(cursor, known)
        else:
            yield cursor.record(cursor.line, cursor.value())


def _object(cursor: "_Cursor", known: Known) -> Iterator[Record]:
    line, streamed = cursor.line, False
    rest: dict[str, Any] = {}
    for _ in cursor.members("}"):
        key = cursor.value()
        if not isinstance(key, str) or key in rest:
            raise bad(cursor.path, cursor.line, f"the key {key!r} is not valid, or comes twice.")
        cursor.expect(":")
        if cursor.peek() != "[":
            rest[key] = cursor.value()
            continue
        rows: list[Any] = []
        are_records = False
        for at, value in cursor.array():
            are_records |= not rows and isinstance(value, dict) and known(value) > 0
            if are_records and known([key]) < 1:
                streamed = True
                record = cursor.record(at, value)
                if model := _model(rest):
                    record.cells.setdefault("Model", model)
                if key not in _PLAIN_KEYS and record.cells:
                    record.cells.setdefault("split", key)
                if (index := _index_column(rest)) and _are_ids([record.cells.get(index)]):
                    record.cells[INDEX] = index
                yield record
            else:
                rows.append(value)
        rest[key] = rows
    if not streamed:
        yield from (cursor.record(line, cells) for cells in _unfolded(rest, known))


def _model(rest: dict[str, Any]) -> str | None:
    metadata = rest.get("metadata")
    model = metadata.get("model") if isinstance(metadata, dict) else None
    return model if isinstance(model, str) else None


def _index_column(rest: dict[str, Any]) -> str | None:
    """Give the name of the index, in a table that pandas wrote with `orient="table"`."""
    match rest.get("schema"):
        case {"primaryKey": [str(name)]}:
            return name
    return None


def _unfolded(whole: dict[str, Any], known: Known) -> list[dict[str, Any]]:
    """Give one record, unless it is a table by column or by id, as pandas also writes them."""
    match whole:
        case {"data": {"attributes": dict()} as entry}:  # OPTIMADE's answer for one id
            return [entry]
    values = list(whole.values())
    if values and all(isinstance(value, list) for value in values):
        if {"columns", "data"} <= whole.keys():
            names = list(map(str, whole["columns"]))
            rows = [row for row in whole["data"] if isinstance(row, list)]
            records = [dict(zip(names, row, strict=False)) for row in rows]
            return _indexed(records, whole.get("index", []))
        if len({len(value) for value in values}) == 1 and not is_conversation(whole):
            return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if known(whole):
            index = list(values[0])
            return _indexed([{name: whole[name].get(n) for name in whole} for n in index], index)
        mark = {INDEX: "key"} if _are_ids(list(whole)) else {}
        return [{"key": key} | cells | mark for key, cells in whole.items()]
    return [whole]


def _indexed(records: list[dict[str, Any]], index: list[Any]) -> list[dict[str, Any]]:
    if len(index) != len(records) or index == [str(n) for n in range(len(index))]:
        return records
    is_id = _are_ids(index)
    return [with_index(*pair, is_id=is_id) for pair in zip(records, index, strict=True)]


def _are_ids(index: list[Any]) -> bool:
    """Tell whether an index can serve as ids. Whole numbers cannot: they are only row positions."""
    return all(isinstance(label, str) for label in index) and not all(
        map(_ROW_NUMBER.fullmatch, index)
    )


class _Cursor:
    """Moves over a file's outer brackets and commas, and lets `json` read each value."""

    def __init__(self, path: Path, file: TextIO) -> None:
        self.path, self._file = path, file
        self.line = 1
        self._text, self._at = "", 0
        self._decode = json.JSONDecoder(
            parse_float=Number,
            parse_int=Number,
            # NaN is how pandas writes an empty cell.
            parse_constant=lambda name: None if name == "NaN" else float(name),
            object_pairs_hook=self._object,
        ).raw_decode

    def peek(self) -> str:
        while True:
            self._move_to(_SPACE.match(self._text, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read():
                return self._text[self._at : self._at + 1]

    def expect(self, marks: str) -> str:
        if not (found := self.peek()):
            raise bad(self.path, self.line, "the file is cut off.")
        if found not in marks:
            wanted = " or ".join(map(repr, marks))
            raise bad(self.path, self.line, f"this is not valid JSON: expected {wanted}.")
        self._at += 1
        return found

    def members(self, closing: str) -> Iterator[None]:
        self._at += 1
        if self.peek() == closing:
            self._at += 1
            return
        yield
        while self.expect("," + closing) == ",":
            yield

    def array(self) -> Iterator[tuple[int, Any]]:
        for _ in self.members("]"):
            self.peek()
            yield self.line, self.value()

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._decode(self._text, self._at)
                if end < len(self._text) or not self._read():  # a number may go on
                    self._move_to(end)
                    return value
            except RecursionError:
                raise bad(self.path, self.line, f"it nests deeper than {MOST_NESTING}.") from None
            except json.JSONDecodeError as error:
                at_end = error.msg.startswith("Unterminated") or len(self._text) - error.pos < 12
                if at_end and len(self._text) - self._at > MOST_RECORD_CHARACTERS:
                    cause = f"a record may have {MOST_RECORD_CHARACTERS:,} characters."
                    raise bad(self.path, self.line, cause) from None
                if not (at_end and self._read()):
                    self._move_to(error.pos)
                    cause = "the file is cut off, or " if at_end else ""
                    cause += f"this is not valid JSON: {error.msg.removesuffix(' at')}."
                    raise bad(self.path, self.line, cause) from None

    def record(self, line: int, value: Any) -> Record:
        if value is not None and not isinstance(value, dict):
            cause = "expected an object with keys such as 'explanation'."
            raise NoRecordsError(*bad(self.path, line, cause).args)
        return Record(line, from_optimade(value or {}))

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(cells := dict(pairs)) < len(pairs):
            keys = [key for key, _ in pairs]
            twice = next(
                key for key, later in zip(keys, [*cells, None], strict=False) if key != later
            )
            raise bad(self.path, self.line, f"the key {twice!r} comes twice in one object.")
        return cells

    def _move_to(self, end: int) -> None:
        self.line += self._text.count("\n", self._at, end)
        self._at = end

    def _read(self) -> bool:
        if more := self._file.read(max(_BLOCK, len(self._text) - self._at)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
