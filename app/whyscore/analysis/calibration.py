"""Can the judge be trusted? Its beliefs against labelled statements, and a map between them."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
from msgspec import json
from numpy.typing import NDArray
from scipy.special import logit

from whyscore.analysis import plots
from whyscore.analysis.layout import (
    Grid,
    Layout,
    Result,
    bounds_sentence,
    fixed,
    interval,
    marked,
)
from whyscore.analysis.stats import intervals
from whyscore.analysis.stats.matching import FEWEST
from whyscore.analysis.study import Study
from whyscore.errors import UsageError
from whyscore.method.design import Design
from whyscore.store.findings import load_finding
from whyscore.store.runs import all_runs

_METRICS = ("auroc", "brier", "calibration_error")
_BINS = 10
_DRAWS = 2000
_SATURATED = 1e-3  # Beyond it a belief is mostly a one-sided bound, and no measurement.

Floats = NDArray[np.float64]


def judge_key(design: Design) -> str:
    """Equal for two designs that give a statement the same score, wherever the server stands."""
    at, method = design.endpoint("check"), design.method
    reading = method.judge, method.samples or method.top_logprobs, method.recipe.check
    parts = at.model, at.provider, at.reasoning_effort, at.extra_body, *reading
    return hashlib.sha256(json.encode(parts)).hexdigest()[:16]


def analyze(study: Study) -> Result | None:
    """The run's own stored result, else the latest of the same judge."""
    judge = judge_key(study.run.design)
    places = [(study.run.id, "calibration")]
    for run in reversed(all_runs(study.connection)):
        places.append((run.id, f"calibration {judge}"))
        places += [(run.id, "calibration")] * (judge_key(run.design) == judge)
    return next(filter(None, (load_finding(study.connection, *place) for place in places)), None)


def assess(truths: Sequence[bool], beliefs: Sequence[float], bounds: Sequence[bool] = ()) -> Result:
    truth, p = np.array(truths, float), np.array(beliefs, float)
    result: Result = {"n": len(p), "n_true": int(truth.sum()), "reason": None, "reliability": []}
    result |= dict.fromkeys((*_METRICS, "intervals"))
    if not 0 < truth.sum() < len(p):
        result["reason"] = "it takes both true and false statements that the judge answered"
        return result
    figures = result["intervals"] = {
        "auroc": intervals.auroc(p, truth == 1),
        "brier": intervals.mean((p - truth) ** 2),
        "calibration_error": _calibration_error(truth, p),
    }
    result |= {name: figure["value"] for name, figure in figures.items()}
    for n, part in pd.DataFrame({"belief": p, "true": truth}).groupby(_bin(p)):
        means = {name: float(mean) for name, mean in part.mean().items()}
        counts = {"n": len(part), "one_sided": sum(bounds[i] for i in part.index if bounds)}
        result["reliability"].append({"from": int(n) / _BINS, **counts, **means})
    return result


def _bin(p: Floats) -> NDArray[np.int64]:
    return np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], p)


def _calibration_error(truth: Floats, p: Floats) -> Result:
    """Chance alone gives each bin some error. The margin is how much, by simulation."""
    bins, sizes = np.unique(_bin(p), return_inverse=True, return_counts=True)[1:]
    value = np.abs(np.bincount(bins, p - truth)).sum() / len(p)
    if len(p) < intervals.FEWEST_ROWS:
        return intervals.figure(value, None, len(p))
    # Half a statement more of each label, so that a bin with only one label has noise too.
    true = (np.bincount(bins, truth) + 0.5) / (sizes + 1)
    draws = np.random.default_rng(0).binomial(sizes, true, (_DRAWS, len(sizes)))
    margin = np.quantile(np.abs(draws - sizes * true).sum(axis=1), 1 - intervals.TAIL) / len(p)
    return intervals.figure(value, (max(value - margin, 0), min(value + margin, 1)), len(p))


def share_true(reliability_bin: Result) -> Result:
    share, n = reliability_bin["true"], reliability_bin["n"]
    return intervals.figure(share, intervals.binomial(share, n), n)


def rules_to_label(study: Study, n: int) -> list[tuple[str, None, str | None]]:
    """A seeded sample, without the judge's scores, which would lead the expert."""
    rules = study.claims[study.claims.p_true.notna()].drop_duplicates("rule")
    if rules.empty:
        raise UsageError(f"The run {study.run.name!r} has no scored rule yet.")
    chosen = rules.sample(min(n, len(rules)), random_state=0)
    return [(rule, None, item) for rule, item in zip(chosen.rule, chosen.item_id, strict=True)]


def same_rule(statement: str) -> str:
    """Whatever a spreadsheet did to its spacing, and without the ' that export may put first."""
    return " ".join(statement.removeprefix("'").split())


def fit_map(study: Study, labels: dict[str, bool]) -> tuple[Result, list[tuple[int, float]]]:
    """A logistic map from belief to truth, and every claim's calibrated score."""
    # Slow to load, and the report only shows a map.
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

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
        "one_sided": int(known.one_sided.sum()),
        "raw": assess(known.truth, known.p_true),
        "cross_validated": assess(known.truth, held_out[:, 1]),
    }
    calibrated = model.predict_proba(features(scored))[:, 1]
    return result, list(zip(scored.claim_id.tolist(), calibrated.tolist(), strict=True))


def _shown(result: Result, bounds: int) -> list[str]:
    """Each of the metrics. A result that an earlier version stored lacks some intervals."""
    figures = (result["intervals"].get(name) for name in _METRICS)
    return [marked(interval(figure), bounds) for figure in figures]


def headline(result: Result) -> str:
    if result["reason"]:
        return f"The judge cannot be assessed on {result['file']}: {result['reason']}."
    auroc, brier, error = _shown(result, result["one_sided"])
    return (
        f"On {result['n']:,} labelled statements in {result['file']} ({result['n_true']:,} true), "
        f"{result['judge_model']} has AUROC {auroc}"
        + (f", calibration error {error}" if error != "-" else "")
        + f" and Brier score {brier}."
    )


def lay_out(result: Result) -> Layout:
    layout: Layout = [headline(result)]
    layout += [f"{n:,} got no score: {reason}." for reason, n in result["unscored"].items()]
    if result["one_sided"]:
        layout.append(bounds_sentence(result["one_sided"], result["n"]))
    if result["reliability"]:
        rows = [
            [
                f"{b['from']:.1f} to {b['from'] + 1 / _BINS:.1f}",
                f"{b['n']:,}",
                marked(fixed(b["belief"]), b.get("one_sided", result["one_sided"])),
                interval(share_true(b)),
            ]
            for b in result["reliability"]
        ]
        layout.append(
            Grid("Reliability", ["belief", "statements", "mean belief", "share true"], rows)
        )
    if fitted := result["map"]:
        rows = [
            [kind.replace("_", "-"), *_shown(fitted[kind], fitted.get("one_sided", 0))]
            for kind in ("raw", "cross_validated")
        ]
        title = (
            f"The map, on {fitted['raw']['n']:,} labelled rules. Its scores are p_calibrated in "
            "claim_scores"
        )
        layout.append(Grid(title, ["scores", "AUROC", "Brier", "calibration error"], rows))
    return layout


def tables(result: Result) -> dict[str, list[Result]]:
    fitted = result["map"] or {}
    scores = {"judge": result} | {k: fitted[k] for k in ("raw", "cross_validated") if k in fitted}
    return {
        "metrics": [
            {"scores": kind, "figure": name} | figure
            for kind, assessed in scores.items()
            for name, figure in (assessed["intervals"] or {}).items()
        ],
        "reliability": [
            each | {end: share_true(each)[end] for end in ("low", "high")}
            for each in result["reliability"]
        ],
        "statements": result.get("statements", []),
    }


def _plot(result: Result, study: Study | None) -> plots.Axes | None:
    if not (bins := result["reliability"]):
        return None
    axes = plots.new_axes()
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.6)
    axes.plot(
        [b["belief"] for b in bins], [b["true"] for b in bins], "o-", color=plots.COLOURS["P"]
    )
    for each in bins:
        share = share_true(each)
        axes.vlines(each["belief"], share["low"], share["high"], plots.COLOURS["P"], linewidth=0.8)
        axes.annotate(
            f"{each['n']:,}",
            (each["belief"], each["true"]),
            (4, 4),
            textcoords="offset points",
            fontsize=8,
        )
    bounds = f", {result['one_sided']:,} of them bounds" * bool(result["one_sided"])
    axes.set(
        xlabel=f"Belief (numbers: statements{bounds})",
        ylabel="Share that is true, with 95% interval",
    )
    return axes


ANSWERS = {"Can the judge be trusted?": headline}
FIGURES = {
    "reliability": plots.Plot(
        _plot, "The judge's reliability.", "No plot of reliability: run `whyscore calibrate FILE`."
    )
}
