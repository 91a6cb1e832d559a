"""Can the judge be trusted? Its beliefs against labelled statements, and a map between them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit
from sqlalchemy import Connection

from whyscore.analysis import plots, raters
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
from whyscore.analysis.study import Study
from whyscore.errors import UsageError
from whyscore.method.labels import by_statement
from whyscore.store.findings import KEPT, calibration_place, findings_like, load_finding
from whyscore.store.labels import load_labels
from whyscore.wording import count

_METRICS = ("auroc", "brier", "calibration_error")
_BINS = 10
_DRAWS = 2000

Floats = NDArray[np.float64]


def analyze(study: Study) -> Result | None:
    if not (place := calibration_place(study.connection, study.run)):
        return None
    found = load_finding(study.connection, *place) or {}
    # Labels may have come since.
    if labels := load_labels(study.connection, study.run.id):
        found["labels"] = raters.describe(by_statement(labels))
    return found | {"calibrations": history(study.connection, place[0])}


def history(connection: Connection, owner_id: int) -> list[Result]:
    """Every calibration that is kept with this run, oldest first."""
    kept = [each.result for each in findings_like(connection, owner_id, KEPT)]
    kept.sort(key=lambda each: each["number"])
    # `content` is a digest, which only tells a repeated calibration from a new one.
    return [{key: each[key] for key in each if key != "content"} for each in kept]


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


def _share_true(reliability_bin: Result) -> Result:
    return intervals.proportion(reliability_bin["true"], reliability_bin["n"])


def rules_to_label(study: Study, n: int) -> list[tuple[str, None, str | None]]:
    """A seeded sample, without the judge's scores, which would lead the expert."""
    rules = study.claims[study.claims.p_true.notna()].drop_duplicates("rule")
    if rules.empty:
        raise UsageError(f"The run {study.run.name!r} has no scored rule yet.")
    chosen = rules.sample(min(n, len(rules)), random_state=0)
    return [(rule, None, item) for rule, item in zip(chosen.rule, chosen.item_id, strict=True)]


def _shown(result: Result, bounds: int) -> list[str]:
    return [marked(interval(result["intervals"][name]), bounds) for name in _METRICS]


def headline(result: Result) -> str:
    agreement = raters.sentence(labels) if (labels := result.get("labels")) else ""
    return f"{_verdict(result)} {agreement}".strip()


def _verdict(result: Result) -> str:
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
    if conflicts := result.get("conflicts"):
        layout.append(f"Left out: {count(conflicts, 'statement')} that a rater labels in two ways.")
    if blanks := result.get("blanks"):
        layout.append(f"Not labelled yet: {count(blanks, 'blank cell')}.")
    if result["one_sided"]:
        layout.append(bounds_sentence(result["one_sided"], result["n"]))
    if result["reliability"]:
        rows = [
            [
                f"{b['from']:.1f} to {b['from'] + 1 / _BINS:.1f}",
                f"{b['n']:,}",
                marked(fixed(b["belief"]), b["one_sided"]),
                interval(_share_true(b)),
            ]
            for b in result["reliability"]
        ]
        layout.append(
            Grid("Reliability", ["belief", "statements", "mean belief", "share true"], rows)
        )
    if fitted := result["map"]:
        rows = [
            [kind.replace("_", "-"), *_shown(fitted[kind], fitted["one_sided"])]
            for kind in ("raw", "cross_validated")
        ]
        title = (
            f"The map, on {fitted['raw']['n']:,} labelled rules. Its scores are p_calibrated in "
            "claim_scores"
        )
        layout.append(Grid(title, ["scores", "AUROC", "Brier", "calibration error"], rows))
    if labels := result.get("labels"):
        layout += raters.lay_out(labels)
    if len(kept := result.get("calibrations", [])) > 1:
        columns = ["", "date (UTC)", "file", "raters", "statements", "AUROC", "Brier", "map"]
        layout.append(Grid("Every calibration", columns, [_kept_row(each) for each in kept]))
    return layout


def _kept_row(kept: Result) -> list[str]:
    auroc, brier, _ = _shown(kept, kept["one_sided"])
    fitted = kept["map"] and "slope {slope:.2f}, intercept {intercept:.2f}".format(**kept["map"])
    return [
        *(str(kept["number"]), (kept["created_at"] or "-")[:16].replace("T", " "), kept["file"]),
        *(", ".join(kept["raters"]) or "-", f"{kept['n']:,}", auroc, brier, fitted or "-"),
    ]


def tables(result: Result) -> dict[str, list[Result]]:
    fitted = result["map"] or {}
    scores = {"judge": result} | {k: fitted[k] for k in ("raw", "cross_validated") if k in fitted}
    return {
        "metrics": [
            {"scores": kind, "figure": name} | figure
            for kind, assessed in scores.items()
            for name, figure in (assessed["intervals"] or {}).items()
            if figure
        ],
        "reliability": [
            each | {end: _share_true(each)[end] for end in ("low", "high")}
            for each in result["reliability"]
        ],
        "statements": result.get("statements", []),
        **raters.tables(result.get("labels")),
        "calibrations": [
            {key: kept[key] for key in ("number", "created_at", "file", "n", "n_true")}
            | {"raters": ", ".join(kept["raters"]), "fitted": bool(kept["map"])}
            | kept["intervals"]
            for kept in result.get("calibrations", [])
        ],
    }


def _plot(result: Result, study: Study | None) -> plots.Axes | None:
    if not (bins := result["reliability"]):
        return None
    axes = plots.new_axes(3.0)
    beliefs, shares, sizes = ([each[name] for each in bins] for name in ("belief", "true", "n"))
    bounds = f", {result['one_sided']:,} of them bounds" * bool(result["one_sided"])
    label = f"Belief (numbers: statements{bounds})"
    place = plots.belief_axis(axes, "x", label, np.repeat(beliefs, sizes))
    # The line of a judge that is right as often as it is sure. In log-odds it is a curve.
    ideal = expit(np.linspace(-28, 28, 561))
    axes.plot(place(ideal), ideal, color="grey", linewidth=0.6)
    reach = [[abs(_share_true(b)[end] - b["true"]) for b in bins] for end in ("low", "high")]
    axes.errorbar(place(beliefs), shares, reach, elinewidth=0.7, **plots.line(0) | plots.marker(0))
    for n, x, y in zip(sizes, place(beliefs), shares, strict=True):
        axes.annotate(f"{n:,}", (x, y), (3, 3), textcoords="offset points")
    axes.set_ylabel("Share labelled true (95% interval)")
    return axes


ANSWERS = {"Can the judge be trusted?": headline}
FIGURES = {
    "reliability": plots.Plot(
        _plot,
        "The judge's reliability. A well-calibrated judge lies on the grey line.",
        "No plot of reliability: run `whyscore calibrate FILE`.",
    )
}
