"""Unlabelled candidates, in the order of the rules' fit, with the rules that bear on each."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from whyscore.exports.sheets import save_sheet
from whyscore.inputs.files import warn
from whyscore.log import log
from whyscore.properties.evaluation import Selection
from whyscore.properties.own_columns import Compound
from whyscore.studies.evidence.fit import features, fitted
from whyscore.studies.evidence.kept import Fit
from whyscore.studies.evidence.sample import Sample
from whyscore.studies.evidence.verdicts import TestedRule
from whyscore.wording import count

_NAMED = 3
_COLUMNS = ["rank", "id", "formula", "score", "rules_for", "rules_against", "rules_unknown"]


class Ranker(NamedTuple):
    """A rule, with the values of its condition."""

    rule: TestedRule
    labelled: Selection
    candidates: Selection


def write_ranking(
    path: Path,
    overwrite: bool,
    sample: Sample,
    fit: Fit | None,
    rules: Sequence[Ranker],
    candidates: Sequence[Compound],
) -> None:
    if not (fit and fit.beats_chance):
        cause = "predict no better than chance" if fit else "could not be tested together"
        return warn(f"{path} was not written, since on held-out data the rules {cause}.")
    labelled = features([each.labelled for each in rules])[sample.labelled]
    model = fitted(labelled, sample.made[sample.labelled])
    scores = model.predict_proba(given := features([each.candidates for each in rules]))[:, 1]
    # The back-test says nothing of a candidate that is less known than its items were.
    known = given.sum(axis=1).astype(int)
    scores[known < max(np.quantile(labelled.sum(axis=1), 0.01), 1)] = np.nan
    ranks = rankdata(-(scores := scores.round(4)), "min", nan_policy="omit")
    leans = model.coef_[0][::2] - model.coef_[0][1::2]
    # A rule is named only where the fit leans the way that it says. The weightiest come first.
    named = {
        2 * n + (not rule.holds): rule
        for n in np.argsort(-np.abs(leans)).tolist()
        if (leans[n] > 0) == (rule := rules[n].rule).helps
    }
    rows = []
    for n in np.argsort(ranks, kind="stable").tolist():
        met = set(given.indices[given.indptr[n] : given.indptr[n + 1]])
        sides = (
            " | ".join(
                [r.rule for k, r in named.items() if k in met and r.direction == side][:_NAMED]
            )
            for side in ("easier", "harder")
        )
        rank, score = (int(ranks[n]), float(scores[n])) if scores[n] >= 0 else (None, None)
        rows.append([rank, *candidates[n][:2], score, *sides, len(rules) - int(known[n])])
    save_sheet(path, _COLUMNS, rows, overwrite)
    said = f"Ranked {count(int(np.isfinite(scores).sum()), 'candidate')} in {path}."
    if rest := np.isnan(scores).sum():
        said += f" For {rest:,} more, too few of the rules can be computed."
    log.info("wrote", message=said)
