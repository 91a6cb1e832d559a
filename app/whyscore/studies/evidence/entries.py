"""What a model is asked about a rule or a claim, and the condition that comes of it."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from whyscore.properties.named import Outcome

if TYPE_CHECKING:
    from whyscore.properties.conditions import Catalog

Direction = Literal["easier", "harder"]


class Choice(Struct, frozen=True):
    """A named condition, as the embedded model is offered it."""

    name: str
    holds: str
    fails: str
    sql: str
    unlike: tuple[str, ...]


class Statement(Struct, omit_defaults=True):
    """A unit's input: a rule, or else a claim with its `rule` and `item`."""

    text: str
    outcome: Outcome
    chemistry: bool
    # A hash of whyscore's own wording, so that it is asked again when that changes.
    version: str
    rule: str | None = None
    item: str | None = None
    # The user's own columns, in words.
    columns: str = ""
    # For the embedded model: the user's own conditions, which are offered beside the ready ones.
    choices: list[Choice] | None = None


class Entry(Struct, omit_defaults=True):
    """A rule as "if `condition` is `holds`, the outcome is `direction`". One with a `reason` is not
    tested. A claim has no direction.
    """

    condition: str | None = None
    holds: bool = True
    direction: Direction | None = None
    second: str | None = None  # another translation
    words: str | None = None
    mapped_by: str | None = None  # user or model
    reason: str | None = None
    detail: str | None = None

    @property
    def helps(self) -> bool:
        """Whether it expects more of label P with the condition than without."""
        return self.holds == (self.direction == "easier")

    @property
    def conditions(self) -> list[str]:
        return [] if self.reason else [each for each in (self.condition, self.second) if each]

    def definitions(self, catalog: "Catalog") -> list[str]:
        """Give both translations, or every definition of a named condition."""
        return [sql for each in self.conditions for sql in catalog.definitions(each)]
