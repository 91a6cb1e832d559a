"""Which conditions go with the prediction score. That does not show what the predictor uses."""

from collections.abc import Mapping, Sequence

import numpy as np

from whyscore.properties.evaluation import Selection
from whyscore.stats.joint import joint_effects
from whyscore.studies.evidence.comparisons import FEWEST_ITEMS
from whyscore.studies.evidence.effects import Effect
from whyscore.studies.evidence.sample import Sample

_MOST_TOGETHER = 100


def weigh_predictor(
    sample: Sample, effects: Sequence[Effect], values: Mapping[str, Selection]
) -> None:
    """Fit the score on the first conditions together, at equal label and ratio."""
    kept = sample.usable & np.isfinite(sample.scores)
    effects = [each for each in effects if each.finding][:_MOST_TOGETHER]
    if kept.sum() < 2 * FEWEST_ITEMS or not effects or not np.ptp(sample.scores[kept]):
        return
    # One that repeats or negates another is the same condition.
    sides = [min(value := values[each.condition], value.negated()) for each in effects]
    distinct = list(dict.fromkeys(sides))
    columns = np.column_stack([each.as_numbers()[kept] for each in distinct])
    groups = sample.groups.get("ratio", sample.groups["none"]) * 3 + np.nan_to_num(
        sample.made, nan=2
    )
    clusterings = [clusters[kept] for clusters in sample.clusterings]
    found = joint_effects(sample.scores[kept], columns, groups[kept].astype(int), clusterings)
    for effect, side in zip(effects, sides, strict=True):
        each = found[distinct.index(side)]
        each = each.negated() if each and side != values[effect.condition] else each
        effect.predictor_finding = each.finding if each else "too_few"
        if each:
            effect.predictor_difference, effect.predictor_low, effect.predictor_high = each[:3]
