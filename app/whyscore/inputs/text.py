"""A file's text, whether or not it is gzipped, in the encodings that people save."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from chardet import MINIMUM_THRESHOLD, detect

from whyscore.errors import UsageError
from whyscore.inputs.records import bad, most_unpacked, refuse_bomb
from whyscore.phrases import say

NAME_IT = say(
    "Name its encoding<<, as in {--encoding:gbk} or {--encoding:cp949}| under {--encoding}, as in "
    "gbk or cp949>>, or save it as UTF-8."
)
_WINDOWS = ("cp1252", "cp1250")
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# No other single-byte encoding is tried: a few symbols in English text cannot tell them apart.
_ENCODINGS = (*_UNICODE, *_WINDOWS, "gb18030", "cp949", "cp932", "euc-jp", "big5")
_EXAMINED = 200_000_000  # bytes, since the first Å may come late


def codec_named(name: str | None) -> str | None:
    """Give Python's name for what --encoding says."""
    if name is None:
        return None
    try:
        "a".encode(name)  # `lookup` alone would take base64
    except (LookupError, UnicodeError):
        raise UsageError(
            say(
                "{--encoding}: {name!r} is not an encoding. Some are utf-8, cp1252, gbk and cp949.",
                name=name,
            )
        ) from None
    codec = codecs.lookup(name).name
    return "utf-8-sig" if codec == "utf-8" else codec


@contextmanager
def open_text(path: Path, given: str | None) -> Iterator[io.TextIOWrapper]:
    """Line breaks come as LF. `given` is for a file that is not plainly Unicode."""
    try:
        _refuse_packed_bomb(path)
        with _open(path) as raw:
            yield io.TextIOWrapper(raw, _encoding_of(path, given))
    except UnicodeError as error:
        cause = f"it is cut off, or not all {getattr(error, 'encoding', given)} text. " + NAME_IT
        raise bad(path, None, cause.replace("charmap", given or "Windows")) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise bad(path, None, f"the gzip file is cut off or damaged ({error}).") from error


def _encoding_of(path: Path, given: str | None) -> str:
    with _open(path) as raw:
        start = raw.read(_EXAMINED)
    found = detect(start, max_bytes=_EXAMINED, include_encodings=_ENCODINGS, compat_names=False)
    name = found["encoding"]
    if given and not (name or "").startswith("utf"):
        return given
    if not name or (name not in (*_UNICODE, *_WINDOWS) and found["confidence"] < MINIMUM_THRESHOLD):
        raise bad(path, None, "it is not text, or its encoding cannot be told. " + NAME_IT)
    return "utf-8" if name == "ascii" else name


def _open(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


def _refuse_packed_bomb(path: Path) -> None:
    with _open(path) as raw:
        refuse_bomb(
            path, raw.seek(most_unpacked(path) + 1) if isinstance(raw, gzip.GzipFile) else 0
        )
