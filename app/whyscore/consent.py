"""Asking before anything is spent, lost or disclosed, and remembering what need not be asked."""

import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from whyscore.errors import ApprovalError
from whyscore.log import printable
from whyscore.phrases import sentences


def question(code: str, setting: str, summary: str, advice: str, **facts: Any) -> ApprovalError:
    """Make the refusal that stands until the user agrees, in person or by giving `setting`."""
    return ApprovalError(
        sentences([summary, advice]),
        code=code,
        setting=setting,
        summary=summary,
        advice=advice,
        **facts,
    )


def ask(refusal: ApprovalError) -> None:
    """Return if someone at a terminal agrees. Otherwise raise the refusal."""
    if not _has_terminal():
        raise refusal
    summary = printable(refusal.facts["summary"])
    print(f"{summary}\nGo ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        said = sentences(["Nothing was changed.", refusal.facts["advice"]])
        raise ApprovalError(said, code=refusal.code, **refusal.facts)


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


class Ledger:
    """A set of texts that is kept for this user, where no shared database or folder can add to it.

    Each is an empty file named by its hash, so that processes need no lock. Without a writable
    home nothing is kept, and the user is asked again.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __contains__(self, text: str) -> bool:
        with suppress(OSError, RuntimeError):
            return self._path(text).exists()
        return False

    def add(self, text: str) -> None:
        with suppress(OSError, RuntimeError):
            (path := self._path(text)).parent.mkdir(parents=True, exist_ok=True)
            path.touch()

    def _path(self, text: str) -> Path:
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        return state / "whyscore" / self._name / hashlib.sha256(text.encode()).hexdigest()[:32]
