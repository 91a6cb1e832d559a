"""Writing a file whole or not at all, and never over someone's work unasked."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from whyscore.consent import Ledger, ask, question
from whyscore.errors import UsageError
from whyscore.phrases import say

# By content, so that an export which was edited counts as the user's own.
_WRITTEN = Ledger("written")


def check_free(path: Path, overwrite: bool) -> None:
    """Ask before a file is replaced that is not exactly as whyscore once wrote it."""
    with _writing(path):
        if overwrite or not (path.is_file() and path.stat().st_size):
            return
        if (content := _digest(path)) not in _WRITTEN:
            summary = f"{path} would be replaced, and whyscore did not write it as it is."
            ask(
                question(
                    "overwrites",
                    "overwrite",
                    summary,
                    say("Pick another name, or add {--overwrite:True}."),
                )
            )
            _WRITTEN.add(content)


@contextmanager
def replacing(path: Path, overwrite: bool) -> Iterator[Path]:
    """Give a temporary path to write to, which replaces `path` only if the block succeeds."""
    check_free(path, overwrite)
    with (
        _writing(path),
        tempfile.TemporaryDirectory(dir=path.parent, prefix=".whyscore-") as folder,
    ):
        yield (draft := Path(folder) / path.name)
        _WRITTEN.add(_digest(draft))
        draft.replace(path)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror or error}.") from error


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
