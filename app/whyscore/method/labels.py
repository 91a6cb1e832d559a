"""A label is one rater's word on whether a statement is true."""

import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

WORDS = {True: "true", False: "false", None: "unsure"}
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


class Label(NamedTuple):
    """`label` is None where the rater was unsure."""

    statement: str
    rater: str
    label: bool | None


def same_rule(statement: str) -> str:
    """Undo what a spreadsheet did to spaces and quotes, and the ' that export may add."""
    text = unicodedata.normalize("NFC", statement).translate(_QUOTES)
    return " ".join(text.removeprefix("'").split())


def same_rater(name: str) -> str:
    return same_rule(name).casefold()


def by_statement(labels: Iterable[Label]) -> dict[str, dict[str, bool | None]]:
    """Give each statement once, with each rater's last label. Both keep their first spelling."""
    statements: dict[str, str] = {}
    raters: dict[str, str] = {}
    found: dict[str, dict[str, bool | None]] = {}
    for statement, rater, label in labels:
        votes = found.setdefault(statements.setdefault(same_rule(statement), statement), {})
        votes[raters.setdefault(same_rater(rater), rater)] = label
    return found


def majority(votes: dict[str, bool | None]) -> bool | None:
    """Give the label of most raters who were sure. None for a tie, or if nobody was."""
    lead = sum(1 if label else -1 for label in votes.values() if label is not None)
    return lead > 0 if lead else None
