"""Unlabelled candidates, in the order of the rules' fit, with the rules that bear on each."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from whyscore.exports.sheets import save_sheet
from whyscore.properties.evaluation import Selection
from whyscore.properties.own_columns import Compound
from whyscore.studies.evidence.fit import features, fitted
from whyscore.studies.evidence.sample import Sample
from whyscore.studies.evidence.verdicts import TestedRule

_NAMED = 3
_COLUMNS = ["rank", "id", "formula", "score", "rules_for", "rules_against", "rules_unknown"]


def write_ranking(
    path: Path,
    overwrite: bool,
    sample: Sample,
    leaders: Sequence[TestedRule],
    labelled: Sequence[Selection],
    candidates: Sequence[Compound],
    theirs: Sequence[Selection],
) -> int:
    """Give how many were ranked. A candidate for which half of the rules are unknown is not."""
    model = fitted(features(labelled)[sample.labelled], sample.made[sample.labelled])
    scores = model.predict_proba(given := features(theirs))[:, 1]
    weights = model.coef_[0]
    # A rule is named only where the fit leans the way that it says.
    sides = [
        (abs(lean), 2 * n + (not rule.holds), rule.direction, rule.rule)
        for n, rule in enumerate(leaders)
        if ((lean := weights[2 * n] - weights[2 * n + 1]) > 0) == rule.helps
    ]
    sides.sort(reverse=True)
    unknown = len(leaders) - given.sum(axis=1).astype(int)
    scores[unknown >= len(leaders) / 2 + 0.5 * (len(leaders) == 2)] = np.nan
    rows, rank, last = list[list[object]](), 0, None
    for place, n in enumerate(np.argsort(-scores, kind="stable").tolist(), 1):
        met, score = (
            set(given.indices[given.indptr[n] : given.indptr[n + 1]]),
            round(float(scores[n]), 4),
        )
        rank, last = rank if score == last else place, score
        named = (
            " | ".join(
                [rule for _, column, said, rule in sides if said == side and column in met][:_NAMED]
            )
            for side in ("easier", "harder")
        )
        figures = (rank, score) if np.isfinite(score) else (None, None)
        rows.append([figures[0], *candidates[n][:2], figures[1], *named, int(unknown[n])])
    save_sheet(path, _COLUMNS, rows, overwrite)
    return int(np.isfinite(scores).sum())
