"""The evidence on each condition, in the form that is stored. It depends on no rule."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from whyscore.studies.evidence.counterexamples import counterexamples
from whyscore.studies.evidence.effects import Evidence
from whyscore.studies.evidence.ratios import weigh_ratio
from whyscore.studies.evidence.readings import Column
from whyscore.studies.evidence.sample import Sample

Json = dict[str, Any]

_NAMED = 20


def describe(
    sample: Sample,
    columns: Mapping[str, Column],
    weighed: Mapping[str, Evidence],
    titles: Mapping[str, str],
    names: Sequence[str],
) -> Json:
    conditions = []
    for name, column in columns.items():
        examples = {
            side: asdict(counterexamples(sample, column, holds, names))
            for side, holds in (("p_with", True), ("p_without", False))
        }
        row = {"condition": name, "title": titles[name], "definition": column.definitions[0]}
        conditions.append(row | _figures(weighed[name]) | {"examples": examples})
    ratio = weigh_ratio(sample)
    return {
        "items": sample.size,
        "labelled": int(np.isfinite(sample.made[sample.usable]).sum()),
        "adjusted_for_ratio": sample.has_formulas,
        "conditions": conditions,
        "ratio": ratio
        and _figures(ratio.evidence)
        | {"commonest": ratio.commonest, "variance_explained": ratio.variance_explained},
    }


def _figures(evidence: Evidence) -> Json:
    predictor = evidence.predictor
    return asdict(evidence.data) | {
        "n_p_with": evidence.n_p_with,
        "n_p_without": evidence.n_p_without,
        "predictor_difference": predictor and predictor.adjusted,
        "predictor_finding": predictor and predictor.finding,
        "predictor": predictor and asdict(predictor),
    }


def unreadable(problems: Sequence[tuple[str, str]]) -> Json:
    distinct = list(dict.fromkeys(problems))
    named = [{"text": text[:80], "reason": reason} for text, reason in distinct[:_NAMED]]
    return {"count": len(distinct), "examples": named}
