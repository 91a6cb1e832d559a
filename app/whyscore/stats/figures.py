"""A number with its 95% interval and its count."""

from msgspec import Struct, field


class Figure(Struct):
    """`value` is None with nothing to count, and the ends are None with too little."""

    value: float | None
    low: float | None
    high: float | None
    n: int

    @property
    def span(self) -> tuple[float, float] | None:
        return None if self.low is None or self.high is None else (self.low, self.high)

    @property
    def side(self) -> int:
        """Give 1 if the interval is above zero, -1 if it is below, and otherwise 0."""
        return (self.span[0] > 0) - (self.span[1] < 0) if self.span else 0


class Leeway(Struct):
    """The range that one-sided scores leave to a difference, and whether that decides its side."""

    least: float
    most: float
    decides: bool


class Difference(Figure, kw_only=True):
    """A mean difference, with the count of the one-sided scores behind it."""

    value: float | None = field(name="difference")
    one_sided: int = 0
    leeway: Leeway | None = None
