"""Standard output and error that cannot be written: a full disk, a closed pipe, a lost terminal."""

import errno
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from whyscore.errors import WhyscoreError

_NO_READER = (errno.EPIPE, errno.EIO, errno.EBADF)


class ReaderGone(WhyscoreError):
    """The program that read our output has closed the pipe, as `head` does. It needs no message."""


class _Messages:
    """Standard error. What cannot be written is dropped, and the work goes on."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError as error:
            self._failed(error)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            self._failed(error)

    def _failed(self, error: OSError) -> None:
        pass


class _Results(_Messages):
    """Standard output. A result that is cut short must not look like a success."""

    needs_reader = True

    def _failed(self, error: OSError) -> None:
        if error.errno in _NO_READER and not self.needs_reader:
            return
        kind = ReaderGone if error.errno == errno.EPIPE else WhyscoreError
        raise kind(f"Could not write to standard output: {error.strerror}.") from error


def do_without_reader() -> None:
    """Let the command go on if nobody reads its output, since its results are in the database."""
    if isinstance(sys.stdout, _Results):
        sys.stdout.needs_reader = False


@contextmanager
def guarded() -> Iterator[None]:
    """Wrap both streams while a command runs, so that a failed write gives no traceback."""
    before = sys.stdout, sys.stderr
    out, err = (stream or _closed() for stream in before)
    if isinstance(out, io.TextIOWrapper):
        out.reconfigure(errors="backslashreplace")
    sys.stdout, sys.stderr = _Results(out), _Messages(err)
    try:
        yield
    finally:
        sys.stdout, sys.stderr = before
        for stream in (out, err):
            try:
                stream.flush()
            except OSError:  # Python would try once more as it exits, and then exit with 120.
                with suppress(OSError), open(os.devnull, "w") as nowhere:  # noqa: PTH123
                    os.dup2(nowhere.fileno(), stream.fileno())


def _closed() -> TextIO:
    """Stand in for a stream that the shell closed with `>&-`. Every write to it fails."""
    return os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
