"""What a study finds: a typed value that lays itself out, and that becomes JSON."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec import UNSET, Struct, structs

from whyscore.method.terms import Terms
from whyscore.phrases import plain, say
from whyscore.stats.figures import Figure
from whyscore.studies.base.layout import Layout, bounds_sentence

if TYPE_CHECKING:
    from whyscore.studies.base.plots import Plot

# The parameters of the page's address that show some claims.
View = Mapping[str, str | int]
# By name. A row is a typed value, or several whose fields go side by side.
Tables = dict[str, Iterable[object]]


class Part(Struct, kw_only=True):
    """A value with fields named in `flat`, whose own keys its JSON has in their place."""

    flat: ClassVar[tuple[str, ...]] = ()


class Bounds(Struct):
    scores: int
    one_sided: int

    def sentence(self) -> str:
        return bounds_sentence(self.one_sided, self.scores)


class Calibrated(Struct):
    """The map that a run's aggregates went through."""

    slope: float
    intercept: float
    rules: int
    margin: float | None
    sentence: str


class Heading(Struct, kw_only=True):
    """What holds for every figure of a run."""

    run: str
    provisional: bool
    sampled: bool
    control: str | None
    calibrated: Calibrated | None
    terms: Terms
    bounds: Bounds

    def cautions(self) -> list[str]:
        """Give the notices that must come before even the first screen's answers."""
        return [plain(str(each)) for each in notices(self.control, self.provisional, Bounds(0, 0))]

    def notices(self) -> Layout:
        mapped = [self.calibrated.sentence] if self.calibrated else []
        return [*notices(self.control, self.provisional, self.bounds), *mapped]


class Brief(Struct):
    """An answer for the first screen, in words that need no statistics.

    Its picture is a bar or two. Each has shares by name: for, against, and then any that are open.
    """

    verdict: str
    sentence: str
    bars: dict[str, dict[str, float]] = {}


def how_many(share: Figure) -> str:
    """Say no more than its interval allows."""
    if not share.span:
        return "Too few to tell"
    low, high = share.span
    if low > 0.5:
        return "Nearly all" if low >= 0.9 else "Most"
    if high < 0.5:
        return "Few" if high <= 0.25 else "Under half"
    return "About half" if high - low <= 0.3 else "Too few to tell"


class Result(Part, kw_only=True):
    """What one study found. One that draws from the rows keeps them as `frames`, outside JSON."""

    flat: ClassVar[tuple[str, ...]] = ("heading",)

    def answers(self) -> Sequence[str | None]:
        """Answer each of its study's questions, or give None for one that does not arise."""
        return ()

    def briefs(self) -> Sequence[Brief | None]:
        """Do likewise for its study's `first_questions`."""
        return ()

    def lay_out(self) -> Layout:
        """Give paragraphs and formatted tables, for reading."""
        return [answer for answer in self.answers() if answer]

    def tables(self) -> Tables:
        """Give rows with numbers as numbers, for data frames."""
        return {}

    def plots(self) -> dict[str, "Plot"]:
        return {}

    def links(self) -> dict[tuple[str, str], View]:
        """Give the claims behind a cell of its tables, by the column's name and the cell's text."""
        return {}


def notices(control: str | None, provisional: bool, bounds: Bounds) -> Layout:
    """Give what a reader must know before any figure."""
    said = [control, *["Provisional: the run still has pending items."] * provisional]
    return [each for each in (*said, bounds_sentence(bounds.one_sided, bounds.scores)) if each]


def unweighted(sampled: bool) -> Layout:
    said = "The run is a sample. These figures describe its items, and are not reweighted."
    return [said] * sampled


def run_again(command: str) -> str:
    return say("<<Run `whyscore {command}` again|Use “Run it again”>>.", command=command)


def listed(**filters: str | int) -> View:
    return {"tab": "explanations"} | filters


def as_data(value: object) -> Any:
    """Turn a result, or a part of one, into what JSON can hold."""
    if isinstance(value, Struct):
        found: dict[str, Any] = {}
        names = zip(value.__struct_fields__, value.__struct_encode_fields__, strict=True)
        for (name, key), inner in zip(names, structs.astuple(value), strict=True):
            if isinstance(value, Part) and name in value.flat:
                found |= as_data(inner) or {}
            elif inner is not UNSET and name != "frames":
                found[key] = as_data(inner)
        return found
    if isinstance(value, Mapping):
        return {key: as_data(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(inner) for inner in value]
    return plain(value) if isinstance(value, str) else value


def as_row(parts: object) -> dict[str, Any]:
    found = [as_data(part) or {} for part in (parts if isinstance(parts, tuple) else [parts])]
    return {key: value for part in found for key, value in part.items()}
