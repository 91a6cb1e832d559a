"""How far the reasons are believed, from the items alone."""

from typing import Any

import pandas as pd
from sqlalchemy import func, select

from whyscore.stats import intervals
from whyscore.store.schema import explanation_counts
from whyscore.studies.base.frames import Frames
from whyscore.studies.base.layout import interval, marked
from whyscore.studies.base.result import Brief
from whyscore.wording import count


def weighted(frames: Frames) -> tuple[pd.DataFrame, bool]:
    """Give the scored items with a `weight`, and whether that makes them stand for the input."""
    scored = frames.scored.assign(weight=1.0)
    if reweighted := frames.is_sampled and not frames.why_not_random():
        sizes = scored.groupby("sampled_cell").pk.transform("size")
        scored["weight"] = scored.sampled_cell.map(frames.population) / sizes
    return scored, reweighted


def design_of(items: pd.DataFrame, stratified: bool) -> dict[str, Any]:
    strata = pd.factorize(items.sampled_cell)[0] if stratified else 0
    return {"weights": items.weight, "strata": strata}


def brief_of(frames: Frames) -> Brief:
    items, reweighted = weighted(frames)
    if items.empty:
        return Brief("Not yet known", "No explanation is fully scored yet.")
    design = design_of(items, reweighted)
    mean, weakest = (intervals.mean(items[name], **design) for name in ("mean_p", "min_p"))
    whole = intervals.mean((items.min_p >= 0.5).astype(float), is_share=True, **design).value or 0.0
    query = select(func.sum(explanation_counts.c.one_sided)).filter_by(run_id=frames.run.id)
    bounds = frames.connection.scalar(query)
    low, high = mean.span or (0, 1)
    verdict = "Too few to tell" if high - low > 0.3 else "Neither believed nor doubted"
    if low > 0.5 or high < 0.5:
        verdict = "Yes" if low > 0.75 else "Somewhat" if low > 0.5 else "Mostly not"
    sentence = (
        f"From 0 (surely false) to 1 (surely true), the judge gives them "
        f"{marked(interval(mean, '.2f'), bounds)} on average, over "
        f"{count(len(items), 'explanation')}. It gives an explanation's weakest reason "
        f"{marked(interval(weakest, '.2f'), bounds)}."
    )
    if frames.why_not_random():
        sentence += " These explanations were not picked at random."
    shares = {"with every reason over 0.5": whole, "with one under it": 1 - whole}
    return Brief(verdict, sentence, {"Explanations": shares})
