"""One input row, as the method sees it."""

from msgspec import Struct

DEFAULT_THRESHOLD = 0.5


class Item(Struct, kw_only=True, gc=False):
    """Text is never blank (None instead), holds no NUL or lone surrogate, and breaks lines with LF.

    `prediction` and `label` are "P", "U" or None.
    """

    id: str
    formula: str | None = None
    description: str | None = None
    explanation: str | None = None
    explanation_model: str | None = None
    prediction: str | None = None
    prediction_score: float | None = None
    prediction_model: str | None = None
    label: str | None = None
    # The user's other columns, as the text of a JSON object.
    extra: str | None = None
    # The score from which the `predict` step says P.
    threshold: float = DEFAULT_THRESHOLD
    # Where the row starts in its file, from 1. In a format without lines, the record's number.
    line: int = 0
    # Why the row cannot be scored, such as a broken structure: a short reason, and its details.
    problem: str | None = None
    problem_detail: str | None = None
