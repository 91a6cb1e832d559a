"""What decides a run's rows. It is stored with the run, so a new field needs a default."""

from typing import Literal

from msgspec import Struct, field

from whyscore.method.design import Design
from whyscore.method.items import ReadOptions

Cause = Literal["matched", "limit", "mixed"]


class Sampling(Struct):
    """How a run's rows were chosen, which decides whether figures can stand for its input."""

    # The cells whose rows are no random sample of the input's, each with the cause.
    not_random: dict[str, Cause] = {}
    # The arguments of `score` that read the same input again. Empty if none can, as for an upload.
    arguments: list[str] = []


class RunSpec(Struct):
    """How a run is made. Its sources are rows of their own, since a folder may have thousands."""

    design: Design
    # Of the latest import, and so for the next new file. Each source also keeps its own.
    reading: ReadOptions = ReadOptions()
    sampling: Sampling = field(default_factory=Sampling)
    max_cost: float | None = None
    # Dollars for a million input and output tokens, by model, where the user gave them.
    prices: dict[str, tuple[float, float]] = {}
    # For a run made with --opposite, or --like such a run: the run whose predictions it reverses.
    control_of: str | None = None
    # For a calibration: the name of its file of statements.
    file: str | None = None

    @property
    def control_notice(self) -> str | None:
        return self.control_of and (
            f"This run is a control of {self.control_of!r}. It explains the opposite of each "
            "prediction, so no analysis uses its predictions."
        )
