"""A file's text, whether or not it is gzipped, in the encodings that people save."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO

import chardet

from whyscore.inputs.records import bad, refuse_bomb

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_BLOCK, _EVIDENCE = 16_384, 150_000


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Line breaks come as LF."""
    try:
        found = chardet.detect(_evidence(path), include_encodings=_ENCODINGS)["encoding"]
        if found is None:
            raise bad(path, None, "it is not a text file. Check its extension.")
        with _open(path) as raw:
            yield io.TextIOWrapper(raw, found)
    except UnicodeDecodeError as error:
        line = None if "16" in error.encoding else _line_of(path, error)
        cause = f"it is not all {error.encoding} text. It is cut off, or mixes two encodings."
        raise bad(path, line, cause) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise bad(path, None, f"the gzip file is cut off or damaged ({error}).") from error


def _open(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


def _evidence(path: Path) -> bytes:
    """The start, and the blocks that are not plain ASCII: the first Å may come late."""
    kept, size = b"", 0
    with _open(path) as raw:
        while block := raw.read(_BLOCK) + raw.readline(_BLOCK):
            refuse_bomb(path, size := size + len(block))
            if not kept or (len(kept) < _EVIDENCE and not block.isascii()):
                kept += block
    return kept


def _line_of(path: Path, error: UnicodeDecodeError) -> int | None:
    around = error.object[max(error.start - 8, 0) : error.end].rpartition(b"\n")[2]
    with _open(path) as raw:
        return next((number for number, line in enumerate(raw, 1) if around in line), None)
