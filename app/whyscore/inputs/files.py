"""Finding the files that a path names, and choosing a reader for each."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from whyscore.inputs import tables
from whyscore.inputs.json_files import read_json
from whyscore.inputs.records import MOST_CELL_CHARACTERS, Known, Record, bad
from whyscore.inputs.text import WESTERN, open_text, without_garbled
from whyscore.inputs.workbooks import read_workbook
from whyscore.log import log

_TEXT = ("csv", "tsv", "txt", "json", "jsonl", "ndjson", "cif")
_KINDS = (*_TEXT, "xlsx", "parquet")


def warn(message: str) -> None:
    """The usual `note` of the functions here: a warning about an input that is still read."""
    log.warning("input", message=message)


def kind_of(path: Path) -> str | None:
    name = path.name.lower()
    kind = name.removesuffix(".gz").rpartition(".")[2]
    return kind if kind in (_TEXT if name.endswith(".gz") else _KINDS) else None


def stem_of(path: Path) -> str:
    if path.is_dir():
        return path.resolve().name
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def expand(inputs: Iterable[Path], note: Callable[[str], None]) -> list[Path]:
    """Each file once, in order. A folder gives its files, and those of the folders in it."""
    found: dict[Path, Path] = {}
    for given in inputs:
        with readable(given):
            given.stat()
            if given.is_dir():
                inside = [path for path in sorted(given.rglob("*")) if _is_visible(path, given)]
                paths = [path for path in inside if kind_of(path)]
                if not paths:
                    raise bad(given, None, f"the folder has no file of type {', '.join(_KINDS)}.")
                if others := len(inside) - len(paths):
                    note(f"{given}: skipped {others:,} files of other types.")
            elif kind_of(given) and given.is_file():
                paths = [given]
            else:
                raise bad(given, None, f"whyscore reads files that end in {', '.join(_KINDS)}.")
        found |= {path.resolve(): path for path in paths}
    return list(found.values())


def _is_visible(path: Path, folder: Path) -> bool:
    parts = path.relative_to(folder).parts
    return path.is_file() and not any(part.startswith((".", "~$", "__MACOSX")) for part in parts)


def digest_of(paths: Iterable[Path], flags: object) -> str:
    digest = hashlib.sha256(repr(flags).encode())
    for path in paths:
        with readable(path), path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
        if kind_of(path) == "cif":  # its name is its id
            digest.update(ascii(path.name).encode())
    return digest.hexdigest()[:32]


def read_file(
    path: Path, known: Known, note: Callable[[str], None], encoding: str | None = None
) -> Iterator[Record]:
    with readable(path):
        match kind_of(path):
            case "xlsx":
                yield from read_workbook(path, known, note)
            case "parquet":
                yield from tables.read_parquet(path)
            case _:
                with open_text(path, encoding) as file:
                    records = _read_text(path, file, known)
                    if not encoding and file.encoding == WESTERN:
                        records = without_garbled(path, records)
                    yield from records
                    if told := _about_encoding(file.encoding, encoding):
                        note(f"{path.name}: {told}")


def _read_text(path: Path, file: TextIO, known: Known) -> Iterator[Record]:
    match kind_of(path):
        case "json" | "jsonl" | "ndjson":
            yield from read_json(path, file, known)
        case "cif":
            yield Record(1, {"id": stem_of(path), "cif": file.read(MOST_CELL_CHARACTERS + 1)})
        case _:
            yield from tables.read_delimited(path, file, known)


def _about_encoding(used: str, given: str | None) -> str | None:
    if given:
        is_kept = used[:3] == given[:3]
        return None if is_kept else f"it is {used} text, so --encoding does not apply to it."
    if used.startswith("utf"):
        return None
    return f"read as {used}. If it is in another encoding, name that with --encoding."


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Turn an OSError into an input error that names the file."""
    try:
        yield
    except OSError as error:
        raise bad(path, None, f"{error.strerror or error}.") from error
