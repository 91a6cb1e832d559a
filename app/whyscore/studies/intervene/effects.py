"""How far each condition moves the predictor's score, between edits of one kind of one compound."""

import re
from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from whyscore.stats.differences import Strata
from whyscore.stats.joint import Moved, joint_effects
from whyscore.studies.intervene.task import Edit

Verdict = Literal["used", "not_used", "inconclusive"]
_MOVES = ("higher", "lower")
_MOST_ELEMENTS, _CLEAR = 20, 4  # standard errors, which one of a hundred elements seldom reaches


class Weighed(NamedTuple):
    moved: Moved | None
    verdict: Verdict
    # The conditions that always flip with it. The difference is theirs together.
    twins: list[int]


def weigh(edits: Sequence[Edit], values: Any, scores: Any) -> tuple[list[Weighed], list[str]]:
    """Give each condition's result, and the elements that move the score apart from all of them.

    A predictor need not add up what it reads, and a fit that assumes so blames others for the rest.
    So each verdict comes from edits that agree on everything else that is used.
    """
    _, compounds = np.unique([edit.original for edit in edits], return_inverse=True)
    _, kinds = np.unique([edit.kind for edit in edits], return_inverse=True)

    def strata(held: Any) -> Any:
        same = np.column_stack([compounds, kinds, np.nan_to_num(held, nan=2)])
        return np.unique(same, axis=0, return_inverse=True)[1].ravel()

    def fit(held: Collection[int]) -> list[Moved | None]:
        return joint_effects(scores, columns, strata(columns[:, sorted(held)]), [compounds])

    groups = Strata(scores, strata(values[:, :0]))
    flips = groups.centre(values == 1)
    alike = (flips.T @ flips) ** 2 > np.outer(*[(flips**2).sum(axis=0)] * 2) * (1 - 1e-9)
    firsts = [int(row.argmax()) if row.any() else n for n, row in enumerate(alike)]
    distinct, elements = sorted(set(firsts)), _elements(edits, values, groups)
    columns = np.column_stack([values[:, distinct], *elements.values()])
    suspects = {n for n, each in enumerate(fit(())) if each and each.finding in _MOVES}
    alone = {n: fit(suspects - {n})[n] for n in suspects}
    used = {n: each for n, each in alone.items() if each and each.finding in _MOVES}
    rest, found = fit(used), []
    for n, first in enumerate(firsts):
        moved = used.get(place := distinct.index(first)) or rest[place]
        moved = moved.negated() if moved and flips[:, n] @ flips[:, first] < 0 else moved
        twins = [k for k, other in enumerate(firsts) if other == first and k != n]
        verdict: Verdict = "used" if place in used and not twins else "inconclusive"
        is_idle = moved and moved.finding == "no_evidence"
        found.append(Weighed(moved, "not_used" if is_idle else verdict, twins * (place in used)))
    return found, [name for n, name in enumerate(elements, len(distinct)) if n in used]


def _elements(edits: Sequence[Edit], values: Any, groups: Strata) -> dict[str, Any]:
    """A condition that changes along with an element would be blamed for it. So take, one by one,
    each element that clearly explains what the conditions leave.
    """
    present = [set(re.findall("[A-Z][a-z]?", edit.formula)) for edit in edits]
    names = sorted(set().union(*present))
    has = np.array([[name in each for name in names] for each in present], float)
    known, found = groups.centre(np.column_stack([values == 1, np.isnan(values)])), {}
    left = np.column_stack([groups.centred, groups.centre(has)])
    left -= known @ np.linalg.lstsq(known, left)[0]
    free = len(edits) - len(groups.sizes) - np.linalg.matrix_rank(known)
    for _ in range(_MOST_ELEMENTS):
        sizes, total = (left[:, 1:] ** 2).sum(axis=0), left[:, 0] @ left[:, 0]
        gains = np.where(sizes > 0.2, (left[:, 0] @ left[:, 1:]) ** 2 / sizes.clip(0.2), 0)
        if (gain := gains.max()) < 1e-6 or gain * (free := free - 1) < _CLEAR**2 * (total - gain):
            break
        best = int(gains.argmax())
        found[names[best]], taken = has[:, best], left[:, best + 1].copy()
        left -= np.outer(taken, taken @ left) / sizes[best]
    return found
