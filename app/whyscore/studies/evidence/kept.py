"""What the stored finding holds beside its rows."""

from msgspec import Struct

from whyscore.stats.figures import Figure


class Counterexamples(Struct):
    """Items of label P that a principle is against. Label U refutes nothing."""

    count: int
    names: list[str]  # a few: the shortest, which a reader is likeliest to know


class Unreadable(Struct):
    count: int
    examples: list[dict[str, str]]


class Fit(Struct):
    """The AUROC of each model, by what it is given, and how the rules' best tenth fared."""

    principles: int
    auroc: dict[str, Figure]
    share_in_top: Figure
    share_overall: float

    @property
    def beats_chance(self) -> bool:
        return (self.auroc["the rules"].low or 0) > 0.5


class Kept(Struct, kw_only=True):
    """A finding of format 0002 lacks the fields that have defaults."""

    items: int
    labelled: int
    adjusted_for_ratio: bool
    chemistry: bool
    reference: list[str]
    unreadable: Unreadable
    not_representative: str | None
    method: int = 1  # 1 had sixteen fixed conditions, and did not check claims
    cluster_by: str | None = None
    sample: int | None = None
    seed: int = 0
    counterexamples: dict[int, Counterexamples] = {}
    fit: Fit | None = None
