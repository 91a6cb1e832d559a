"""Which item of one run is which item of another. Where that is in doubt, it is left unpaired."""

import hashlib

import pandas as pd
from msgspec import Struct
from sqlalchemy import select

from whyscore.store.schema import items
from whyscore.studies.base.frames import Frames
from whyscore.wording import count

# As an import makes it from a row's texts, with a number after it for a repeated row.
_GENERATED = r"[0-9a-f]{16}(?:-\d+)?"
_KEPT = [
    "item_id",
    "formula",
    "prediction",
    "label",
    "mean_p",
    "mean_p_down",
    "mean_p_up",
    "one_sided",
    "sampled_cell",
    "saw",
    "score",
]


class Pairing(Struct):
    """How many items went each way. A pair of counts is of the first run, and of the second."""

    by_id: int
    by_formula: int
    same_id_other_formula: int
    ambiguous: list[int]
    unpaired: list[int]

    def sentence(self, a: str, b: str) -> str:
        said = f"{count(self.by_id, 'item')} paired by id"
        if self.by_formula:
            said += f", and {self.by_formula:,} by formula, where an id was generated"
        said += "."
        if any(left := self.unpaired):
            said += f" That leaves {left[0]:,} unpaired in {a}, and {left[1]:,} in {b}."
        if any(left := self.ambiguous):
            said += (
                f" Of those, {left[0]:,} and {left[1]:,} are ambiguous: their formula is in both "
                "runs, but more than once or with another description. "
                "Give both inputs an id column."
            )
        if clashes := self.same_id_other_formula:
            said += f" Not paired by id: {count(clashes, 'id')} with another formula in each run."
        return said


def pair_items(a: Frames, b: Frames) -> tuple[pd.DataFrame, Pairing]:
    """Give the pairs, whose columns end in _a and _b, and the count of each way an item went."""
    first, second = (_side(frames).add_suffix(end) for frames, end in ((a, "_a"), (b, "_b")))
    by_id = first.merge(second, left_on="item_id_a", right_on="item_id_b")
    # Two files that each number their rows share ids by chance.
    clashes = _differ(by_id, "formula")
    by_id = by_id[~clashes]

    first, second = first[~first.pk_a.isin(by_id.pk_a)], second[~second.pk_b.isin(by_id.pk_b)]
    shared = _formulas_to_pair(first, second)
    by_formula = first[first.formula_a.isin(shared) & first.only_a].merge(
        second[second.only_b], left_on="formula_a", right_on="formula_b"
    )
    if (by_formula.saw_a == "structure").any() and (by_formula.saw_b == "structure").any():
        # One formula may have several structures.
        by_formula["structure_a"] = by_formula.pk_a.map(_structures(a))
        by_formula["structure_b"] = by_formula.pk_b.map(_structures(b))
        by_formula = by_formula[~_differ(by_formula, "structure")][by_id.columns]
    pairs = pd.concat([by_id, by_formula], ignore_index=True)
    doubted = first.formula_a.isin(shared).sum(), second.formula_b.isin(shared).sum()
    return pairs, Pairing(
        by_id=len(by_id),
        by_formula=len(by_formula),
        same_id_other_formula=int(clashes.sum()),
        ambiguous=[int(n) - len(by_formula) for n in doubted],
        unpaired=[len(frames.items) - len(pairs) for frames in (a, b)],
    )


def _side(frames: Frames) -> pd.DataFrame:
    side = frames.items[["pk", *_KEPT]].astype({"item_id": "string", "formula": "string"})
    return side.assign(
        generated=side.item_id.str.fullmatch(_GENERATED).astype(bool),
        only=~side.formula.duplicated(keep=False),
    )


def _formulas_to_pair(first: pd.DataFrame, second: pd.DataFrame) -> set[str]:
    """Give the formulas in both runs, unless the user's own ids tell the items apart."""
    shared = set(first.formula_a.dropna()) & set(second.formula_b.dropna())
    return shared & {*first.formula_a[first.generated_a], *second.formula_b[second.generated_b]}


def _differ(pairs: pd.DataFrame, column: str) -> pd.Series:
    first, second = (pairs[f"{column}_{end}"].astype("string") for end in "ab")
    return (first != second).fillna(False).astype(bool)


def _structures(frames: Frames) -> dict[int, str]:
    """Give a digest of each description, since together they may not fit in memory."""
    described = items.c.run_id == frames.run.id, items.c.description.is_not(None)
    query = select(items.c.id, items.c.description).where(*described)
    rows = frames.connection.execute(query.execution_options(yield_per=1000))
    return {pk: hashlib.sha256(text.encode()).hexdigest() for pk, text in rows}
