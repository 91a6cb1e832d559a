"""How far each condition moves the predictor's score, between edits of one kind of one compound."""

from collections.abc import Collection, Sequence
from typing import Any, Literal

import numpy as np

from whyscore.stats.joint import Moved, joint_effects
from whyscore.studies.intervene.task import Edit

Verdict = Literal["used", "not_used", "inconclusive"]
_MOVES = ("higher", "lower")


def weigh(edits: Sequence[Edit], values: Any, scores: Any) -> list[tuple[Moved | None, Verdict]]:
    """A predictor need not add up what it reads, and a fit that assumes so blames others for the
    rest. So each verdict comes from edits that agree on every other condition that is used.
    """
    _, compounds = np.unique([edit.original for edit in edits], return_inverse=True)
    _, kinds = np.unique([edit.kind for edit in edits], return_inverse=True)

    def fit(held: Collection[int]) -> list[Moved | None]:
        same = np.column_stack([compounds, kinds, np.nan_to_num(values[:, sorted(held)], nan=2)])
        strata = np.unique(same, axis=0, return_inverse=True)[1].ravel()
        return joint_effects(scores, values, strata, [compounds])

    suspects = {n for n, each in enumerate(fit(())) if each and each.finding in _MOVES}
    alone = {n: fit(suspects - {n})[n] for n in suspects}
    used = {n for n, each in alone.items() if each and each.finding in _MOVES}
    return [
        (alone[n], "used")
        if n in used
        else (each, "not_used" if each and each.finding == "no_evidence" else "inconclusive")
        for n, each in enumerate(fit(used))
    ]
