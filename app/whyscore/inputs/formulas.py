"""Noticing a formula column that really holds labels, as `target` does in an evaluation log."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from whyscore.method.placeholders import bare
from whyscore.method.terms import spelling
from whyscore.phrases import say

_LABEL = re.compile(
    r"\W*(?:[a-z]|[01](?:[.,]0)?|true|false|yes|no|pos(?:itive|sible)?|neg(?:ative)?|unknown"
    r"|unlabell?ed|(?:(?:not|non|un|in)[ _-]?)?(?:likely|stable|made|correct|synthesi[sz]\w+))\W*",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d*)?(?:[eE][+-]?\d+)?")
# Labels that are formulas too.
_SUBSTANCES = {*"BCFHIKNOPSUVWY", "NO", "No"}


class FormulaCheck:
    """Counts how many of one file's formulas look like labels."""

    def __init__(self, classes: tuple[str, str]) -> None:
        self._classes = set(map(spelling, classes))
        self._all = 0
        self._labels: Counter[str] = Counter()

    def add(self, roles: Mapping[str, Any]) -> None:
        if formula := roles.get("formula"):
            self._all += 1
            # Beside its explanation, a number may be the name that a paper gave the compound.
            is_figure = "explanation" not in roles and _NUMBER.fullmatch(formula)
            is_short = len(formula) <= 40
            if is_figure or (
                is_short and (_LABEL.fullmatch(formula) or spelling(formula) in self._classes)
            ):
                self._labels[formula] += 1

    def objection(self, header: str) -> str | None:
        """Give the error message, if most of the formulas are labels."""
        labels = self._labels
        if labels.total() <= 0.8 * self._all:
            return None
        if labels.keys() <= _SUBSTANCES:  # It may be a file about elements.
            each_once = labels.total() == len(labels)
            if bare(header) != "target":
                if each_once or len(labels) == 1:
                    return None
            elif each_once and not labels.keys() <= {"P", "U"}:
                return None
        some = ", ".join(repr(text[:20]) for text, _ in labels.most_common(3))
        return say(
            "the column {header!r} holds labels ({some}), and not formulas. <<Add|Choose>> "
            "{--column:label={header}}, and name the formulas with {--column:formula=NAME}. If "
            "these are formulas after all, <<add|choose>> {--column:formula={header}}.",
            header=header,
            some=some,
        )
