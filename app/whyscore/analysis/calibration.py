"""Can the judge be trusted? Its beliefs against labelled statements, and a map between them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

from whyscore.analysis.layout import Grid, Layout, Result, fixed, interval
from whyscore.analysis.matching import FEWEST
from whyscore.analysis.resampling import RESAMPLES, figure
from whyscore.analysis.study import Study
from whyscore.errors import UsageError

_METRICS = ("auroc", "brier", "calibration_error")
_BINS = 10
_SATURATED = 1e-3  # Beyond it a belief is mostly a one-sided bound, and no measurement.

Floats = NDArray[np.float64]


def assess(truths: Sequence[bool], beliefs: Sequence[float]) -> Result:
    truth, p = np.array(truths, float), np.array(beliefs, float)
    result: Result = {"n": len(p), "n_true": int(truth.sum()), "reason": None, "reliability": []}
    result |= dict.fromkeys((*_METRICS, "intervals"))
    if not 0 < truth.sum() < len(p):
        result["reason"] = "it takes both true and false statements that the judge answered"
        return result
    rng = np.random.default_rng(0)
    draws = [np.arange(len(p)), *rng.integers(len(p), size=(RESAMPLES, len(p)))]
    values = np.array([_metrics(truth[d], p[d]) for d in draws if 0 < truth[d].sum() < len(p)])
    result |= dict(zip(_METRICS, map(float, values[0]), strict=True))
    result["intervals"] = {"auroc": figure(values[:, 0], len(p))}
    result["intervals"]["brier"] = figure(values[:, 1], len(p))
    for n, part in pd.DataFrame({"belief": p, "true": truth}).groupby(_bin(p)):
        means = {name: float(mean) for name, mean in part.mean().items()}
        result["reliability"].append({"from": int(n) / _BINS, "n": len(part), **means})
    return result


def _bin(p: Floats) -> NDArray[np.int64]:
    return np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], p)


def _metrics(truth: Floats, p: Floats) -> tuple[float, float, float]:
    gaps = np.bincount(_bin(p), weights=p - truth)
    return roc_auc_score(truth, p), brier_score_loss(truth, p), np.abs(gaps).sum() / len(p)


def rules_to_label(study: Study, n: int) -> list[tuple[str, None, str | None]]:
    """A seeded sample, without the judge's scores, which would lead the expert."""
    rules = study.claims[study.claims.p_true.notna()].drop_duplicates("rule")
    if rules.empty:
        raise UsageError(f"The run {study.run.name!r} has no scored rule yet.")
    chosen = rules.sample(min(n, len(rules)), random_state=0)
    return [(rule, None, item) for rule, item in zip(chosen.rule, chosen.item_id, strict=True)]


def same_rule(statement: str) -> str:
    """Whatever a spreadsheet did to its spacing, and without the guard that export adds."""
    return " ".join(statement.removeprefix("'").split())


def fit_map(study: Study, labels: dict[str, bool]) -> tuple[Result, list[tuple[int, float]]]:
    """A logistic map from belief to truth, and every claim's calibrated score."""
    scored = study.claims[study.claims.p_true.notna()]
    by_rule = {same_rule(text): label for text, label in labels.items()}
    known = scored.assign(truth=scored.rule.map(same_rule).map(by_rule)).dropna(subset="truth")
    known = known.drop_duplicates("rule").astype({"truth": bool})
    n_true, n_false = int(known.truth.sum()), int((~known.truth).sum())
    if min(n_true, n_false) < FEWEST or known.pk.nunique() < 5:
        raise UsageError(
            "A map is fitted only on the run's own rules, since trivia says little about "
            f"chemistry. The file labels {n_true} of them true and {n_false} false, and it takes "
            f"{FEWEST} of each, from five explanations or more. Get some to label with --export N."
        )

    def features(claims: pd.DataFrame) -> Floats:
        return np.asarray(logit(claims[["p_true"]].clip(_SATURATED, 1 - _SATURATED).to_numpy()))

    # The rules of one explanation stay in one fold.
    folds = StratifiedGroupKFold(5, shuffle=True, random_state=0)
    x, model = features(known), LogisticRegression()
    try:
        held_out = cross_val_predict(
            model, x, known.truth, groups=known.pk, cv=folds, method="predict_proba"
        )
    except ValueError as error:
        raise UsageError("One label's rules all come from one explanation. Label more.") from error
    model.fit(x, known.truth)
    result = {
        "slope": float(model.coef_[0, 0]),
        "intercept": float(model.intercept_[0]),
        "raw": assess(known.truth, known.p_true),
        "cross_validated": assess(known.truth, held_out[:, 1]),
    }
    calibrated = model.predict_proba(features(scored))[:, 1]
    return result, list(zip(scored.claim_id.tolist(), calibrated.tolist(), strict=True))


def headline(result: Result) -> str:
    if result["reason"]:
        return f"The judge cannot be assessed on {result['file']}: {result['reason']}."
    auroc, brier = (interval(result["intervals"][name]) for name in ("auroc", "brier"))
    return (
        f"On {result['n']:,} labelled statements in {result['file']}, {result['judge_model']} has "
        f"AUROC {auroc}, Brier score {brier} and calibration error "
        f"{result['calibration_error']:.3f}."
    )


def lay_out(result: Result) -> Layout:
    layout: Layout = [headline(result)]
    layout += [f"{n:,} got no score: {reason}." for reason, n in result["unscored"].items()]
    if result["one_sided"]:
        layout.append(f"{result['one_sided']:,} scores are one-sided bounds.")
    if result["reliability"]:
        rows = [
            [
                f"{b['from']:.1f} to {b['from'] + 1 / _BINS:.1f}",
                f"{b['n']:,}",
                fixed(b["belief"]),
                fixed(b["true"]),
            ]
            for b in result["reliability"]
        ]
        layout.append(
            Grid("Reliability", ["belief", "statements", "mean belief", "share true"], rows)
        )
    if fitted := result["map"]:
        rows = [
            [kind.replace("_", "-"), *(fixed(fitted[kind][n]) for n in _METRICS)]
            for kind in ("raw", "cross_validated")
        ]
        title = (
            f"The map, on {fitted['raw']['n']:,} labelled rules. Its scores are p_calibrated in "
            "claim_scores"
        )
        layout.append(Grid(title, ["scores", "AUROC", "Brier", "calibration error"], rows))
    return layout
