"""Finding the files that a path names, and choosing a reader for each."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from whyscore.inputs import tables
from whyscore.inputs.json_files import read_json
from whyscore.inputs.records import Known, Record, bad
from whyscore.inputs.structure_files import PLAIN_NAMES, STRUCTURES, VASP_NAME, read_structures
from whyscore.inputs.text import open_text
from whyscore.inputs.workbooks import read_workbook
from whyscore.log import log
from whyscore.phrases import say

_TEXT = ("csv", "tsv", "txt", "json", "jsonl", "ndjson", *STRUCTURES)
_KINDS = (*_TEXT, "xlsx", "parquet")


def warn(message: str) -> None:
    """Warn of an input that is still read. It is the usual `note` of the functions here."""
    log.warning("input", message=message)


def kind_of(path: Path) -> str | None:
    name = path.name.lower()
    kind = name.removesuffix(".gz").rpartition(".")[2]
    if kind in (_TEXT if name.endswith(".gz") else _KINDS):
        return kind
    return "vasp" if VASP_NAME.fullmatch(name.removesuffix(".gz")) else None


def stem_of(path: Path) -> str:
    if path.is_dir():
        return path.resolve().name
    path = Path(path.stem) if path.suffix.lower() == ".gz" else path
    is_ending = path.suffix[1:].lower() in _KINDS or path.stem.upper() not in PLAIN_NAMES
    return path.stem if is_ending else path.name  # as in POSCAR.mp-1


def expand(inputs: Iterable[Path], note: Callable[[str], None]) -> list[Path]:
    """Give each file once, in order. A folder gives its files, and those of the folders in it."""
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
        if kind_of(path) in STRUCTURES:  # its name is its id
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
                    yield from _read_text(path, file, known, note)
                    if told := _about_encoding(file.encoding, encoding):
                        note(f"{path.name}: " + told)


def _read_text(
    path: Path, file: TextIO, known: Known, note: Callable[[str], None]
) -> Iterator[Record]:
    match kind_of(path):
        case "json" | "jsonl" | "ndjson":
            yield from read_json(path, file, known)
        case str(kind) if kind in STRUCTURES:
            yield from read_structures(path, kind, stem_of(path), file)
        case _:
            yield from tables.read_delimited(path, file, known, note)


def _about_encoding(used: str, given: str | None) -> str | None:
    if given:
        is_kept = used[:3] == given[:3]
        return (
            None
            if is_kept
            else say("it is {used} text, so {--encoding} does not apply to it.", used=used)
        )
    if used.startswith("utf"):
        return None
    return say(
        "read as {used}. If it is in another encoding, name that with {--encoding}.", used=used
    )


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Turn an OSError into an input error that names the file."""
    try:
        yield
    except OSError as error:
        raise bad(path, None, f"{error.strerror or error}.") from error
