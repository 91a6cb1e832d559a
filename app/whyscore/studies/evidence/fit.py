"""How well the rules together predict the label, on chemical systems that the fit has not seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression

from whyscore.properties.evaluation import Selection
from whyscore.stats import intervals
from whyscore.stats.differences import Floats, Integers, indicators
from whyscore.stats.figures import Figure
from whyscore.studies.evidence.kept import Fit
from whyscore.studies.evidence.sample import Sample

MOST_PRINCIPLES = 200
_FOLDS, _FEWEST = 5, 50  # of each label
_TOP = 0.1


def features(selections: Sequence[Selection]) -> Any:
    """Give two columns for each condition: where it holds, and where it fails."""
    sides = [each for one in selections for each in (one, one.negated())]
    return sparse.hstack([sparse.csc_array(s.mask(s.true)[:, None]) for s in sides], "csr", float)


def fitted(given: Any, made: Floats) -> Any:
    return LogisticRegression(C=0.3, max_iter=200, tol=1e-3).fit(given, made)


def back_test(sample: Sample, selections: Sequence[Selection]) -> Fit | None:
    """Give None where too little is labelled. A user's clusters are held out whole."""
    kept = sample.labelled
    made, clusters = (
        sample.made[kept],
        np.unique(sample.clusterings[-1][kept], return_inverse=True)[1],
    )
    if not selections or min(made.sum(), (1 - made).sum()) < _FEWEST or clusters.max() < 2 * _FOLDS:
        return None
    folds = np.random.default_rng(0).permutation(clusters.max() + 1)[clusters] % _FOLDS
    if any(not np.ptp(made[folds != fold]) for fold in range(_FOLDS)):
        return None
    models = {"the rules": (rules := features(selections)[kept])}
    if sample.has_formulas:
        ratios = indicators(sample.common_ratios[kept])
        plain = sparse.hstack([ratios, sample.traits["elements"][kept]], "csr")
        models |= {"the ratio": ratios, "the ratio and the elements": plain}
        models["the rules, the ratio and the elements"] = sparse.hstack([rules, plain], "csr")
    scores = {name: _held_out(given, made, folds) for name, given in models.items()}
    found = {name: _auroc(each, made, clusters, folds) for name, each in scores.items()}
    if np.isfinite(sample.scores[kept]).all():
        found["the prediction score"] = _auroc(sample.scores[kept], made, clusters, 0 * folds)
    # Compounds that tie at the edge all count, since nothing orders them.
    top = scores["the rules"] >= np.quantile(scores["the rules"], 1 - _TOP)
    sums = (np.bincount(clusters[top], each) for each in (made[top], None))
    return Fit(len(selections), found, intervals.mean(*sums, is_share=True), float(made.mean()))


def _held_out(given: Any, made: Floats, folds: Integers) -> Floats:
    scores = np.zeros(len(made))
    for unseen in (folds == fold for fold in range(_FOLDS)):
        scores[unseen] = fitted(given[~unseen], made[~unseen]).decision_function(given[unseen])
    return scores


def _auroc(scores: Floats, made: Floats, clusters: Integers, folds: Integers) -> Figure:
    """Compare within each fold, whose fit is its own. The interval is Obuchowski's."""
    wins, pairs = np.zeros(len(made)), np.zeros(len(made))
    for fold in np.unique(folds):
        ranks, labels = rankdata(scores[rows := np.flatnonzero(folds == fold)]), made[rows]
        for label in (0, 1):
            own = labels == label
            below, pairs[rows[own]] = ranks[own] - rankdata(ranks[own]), (~own).sum()
            wins[rows[own]] = below if label else (~own).sum() - below
    value = wins.sum() / pairs.sum()
    sums = np.bincount(clusters, wins - value * pairs) / (pairs.sum() / 2)
    margin = intervals.student(len(sums) - 1) * np.sqrt(sums @ sums * len(sums) / (len(sums) - 1))
    return intervals.figure(value, (max(value - margin, 0), min(value + margin, 1)), len(made))
