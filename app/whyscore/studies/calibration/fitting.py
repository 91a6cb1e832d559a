"""The map from the judge's belief to the share of rules that raters call true."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

from whyscore.errors import UsageError
from whyscore.method.labels import majority, same_rule
from whyscore.phrases import say
from whyscore.stats.matching import FEWEST
from whyscore.studies.base.calibrated import FittedMap, log_odds
from whyscore.studies.base.frames import Frames
from whyscore.studies.calibration.metrics import assess
from whyscore.studies.calibration.raters import Votes


def fit_map(frames: Frames, votes: Votes) -> tuple[FittedMap, list[tuple[int, str, float]]]:
    """Fit a logistic map, and give every claim's calibrated score."""
    scored = frames.claims[frames.claims.p_true.notna()]
    by_rule = {same_rule(text): majority(labels) for text, labels in votes.items()}
    known = scored.assign(rule=scored.rule.map(same_rule)).drop_duplicates("rule")
    known = known.assign(truth=known.rule.map(by_rule)).dropna(subset="truth")
    known = known.astype({"truth": bool})
    n_true, n_false = int(known.truth.sum()), int((~known.truth).sum())
    if min(n_true, n_false) < FEWEST or known.pk.nunique() < 5:
        raise UsageError(
            say(
                "A map is fitted only on the run's own rules, since other statements say "
                "little about them. The raters label {n_true} of them true and {n_false} "
                "false, and it takes {fewest} of each, from five explanations or more. Get "
                "some to label with {--export:N}.",
                n_true=n_true,
                n_false=n_false,
                fewest=FEWEST,
            )
        )

    # The rules of one explanation stay in one fold.
    folds = StratifiedGroupKFold(5, shuffle=True, random_state=0)
    x, model = log_odds(known[["p_true"]]), LogisticRegression()
    try:
        held_out = cross_val_predict(
            model, x, known.truth, groups=known.pk, cv=folds, method="predict_proba"
        )
    except ValueError as error:
        raise UsageError("One label's rules all come from one explanation. Label more.") from error
    spread = model.fit(x, known.truth).predict_proba(x).prod(axis=1)
    # Of the slope and the intercept. The 1 is the penalty that scikit-learn puts on the slope.
    terms = np.column_stack([x, np.ones(len(x))])
    covariance = np.linalg.inv(terms.T * spread @ terms + np.diag([1, 0]))
    used = set(known.rule)
    result = FittedMap(
        slope=float(model.coef_[0, 0]),
        intercept=float(model.intercept_[0]),
        covariance=covariance.tolist(),
        raters=sorted({r for text, each in votes.items() if same_rule(text) in used for r in each}),
        one_sided=int(known.one_sided.sum()),
        raw=assess(known.truth, known.p_true),
        cross_validated=assess(known.truth, held_out[:, 1]),
    )
    calibrated = model.predict_proba(log_odds(scored[["p_true"]]))[:, 1]
    return result, list(
        zip(scored.claim_id.tolist(), scored.rule, calibrated.tolist(), strict=True)
    )
