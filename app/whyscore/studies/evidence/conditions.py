"""What rules are mapped to: conditions in words, and the outcome that a field predicts."""

from dataclasses import dataclass
from typing import Literal

Direction = Literal["easier", "harder"]
Premise = Literal["true", "false", "unclear"]


@dataclass(frozen=True)
class Condition:
    """A property that can be computed for an item."""

    name: str
    holds: str  # a sentence that is true of an item with the property
    fails: str  # and one that is true of an item without it
    # Sentences that sound alike and mean something else. A model needs them to say "not this".
    near_misses: tuple[str, ...] = ()
    # A regular expression. A rule in which it finds nothing is not mapped to this condition.
    cue: str | None = None
    # Another, which each side of an "and" must match for the rule to count as one condition.
    related: str | None = None
    # Another, which every word of the rule's "if" must match. Without it, a model takes a rule
    # about layered oxides for one about all oxides.
    vocabulary: str | None = None
    # What a rule may quote, beside the numbers in these sentences. Any other is its own threshold.
    numbers: tuple[float, ...] = ()
    title: str | None = None  # for readers, where the name is no noun


@dataclass(frozen=True)
class Field:
    """What is predicted. `easier` is the outcome of label P, and `harder` is its opposite."""

    easier: str
    harder: str
    # A regular expression. A rule in whose outcome it finds nothing predicts something else.
    cue: str | None = None
    # A regular expression for names that narrow a rule to a few items, such as those of elements.
    particulars: str | None = None


@dataclass(frozen=True)
class Mapped:
    """A rule as "if `condition` is `holds`, the outcome is `direction`"."""

    condition: str
    holds: bool
    direction: Direction

    @property
    def sign(self) -> int:
        """1 if the rule expects more of label P with the condition than without, else -1."""
        return 1 if self.holds == (self.direction == "easier") else -1


@dataclass(frozen=True)
class Unmapped:
    """A rule that is not tested. `reason` is one of a few fixed phrases, so it can be counted."""

    reason: str
