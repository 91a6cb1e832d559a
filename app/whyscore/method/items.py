"""One input row, as the method sees it."""

import hashlib

from msgspec import Struct, json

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
    # Its cells that the recipe's prompts use, likewise. None if the prompts name no column.
    prompt_cells: str | None = None
    # The score from which the `predict` step says P.
    threshold: float = DEFAULT_THRESHOLD
    # Where the row starts in its file, from 1. In a format without lines, the record's number.
    line: int = 0
    # Why the row cannot be scored, such as a broken structure: a short reason, and its details.
    problem: str | None = None
    problem_detail: str | None = None
    # The claims that it must keep, from `splitting.kept`.
    kept_split: str | None = None
    # The text of its CIF, or of another format. Only its description reaches a prompt.
    structure: str | None = None

    def fingerprint(self) -> str:
        """Give what the scores depend on. A changed label or unused column leaves it as it is."""
        threshold = None if self.prediction or self.explanation else self.threshold
        texts = [self.formula, self.description, self.explanation, self.prediction, self.problem]
        texts += [self.prompt_cells] if self.prompt_cells else []
        return hashlib.blake2b(json.encode([*texts, threshold]), digest_size=12).hexdigest()


class ReadOptions(Struct, frozen=True):
    """How a source is read. Each field is the setting of the same name."""

    column: dict[str, str] = {}
    threshold: float = DEFAULT_THRESHOLD
    encoding: str | None = None
    join: tuple[str, ...] = ()  # absolute paths
    cif_timeout: float = 60
    write_explanations: bool = False


class Source(Struct, kw_only=True):
    """Where some items came from."""

    # The file's absolute path. An upload, or rows given in Python, have a name instead.
    key: str
    name: str
    options: ReadOptions = ReadOptions()
    # Of everything that was read with it, and of how that was read and sampled.
    digest: str | None = None
    # Whether every row was taken, and not only a sample or the first few.
    complete: bool = True
    # After `--sample`: the input's count for each prediction/label cell, such as "U/P".
    cells: dict[str, int] | None = None
