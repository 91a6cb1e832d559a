"""The method itself.

item ─(predict)→ prediction ─(explain)→ explanation ─split→ claims and passages
passage ─screen→ a claim, or left out
claim ─extract→ rule ─check→ p_true
                 └─negate→ negation ─check→ p_negation_true
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import anyio

from whyscore.method.calls import Deferred, Failed
from whyscore.method.generality import names_compound
from whyscore.method.items import Item
from whyscore.method.negations import negation_form
from whyscore.method.placeholders import whole_text
from whyscore.method.results import ClaimResult, ItemResult, RowState, Text, is_hedged
from whyscore.method.splitting import Passage, Split, split_explanation
from whyscore.method.splitting.kept import kept_split
from whyscore.method.steps import STEPS, Steps

# The steps that a rule's score depends on.
_TO_A_SCORE = ("predict", "explain", "split", "extract", "check")
# Losing a reason is worse than scoring a remark, so an even chance is not enough.
REMARK_BELOW = 0.25


async def score_item(item: Item, steps: Steps) -> ItemResult:
    result = ItemResult()
    if item.problem:
        result.fail(item.problem, item.problem_detail)
        return result

    prediction = item.prediction
    if item.explanation:
        result.explanation = Text(item.explanation, None)
    elif not prediction:
        with _attempt(result, "predict"):
            belief = result.prediction_belief = await steps.predict(item)
            prediction = result.prediction = "P" if belief.p >= item.threshold else "U"
    if prediction and not result.explanation:
        with _attempt(result, "explain"):
            result.explanation = await steps.explain(item, prediction)
    if not result.explanation:
        return result

    with _attempt(result, "split"):
        split = kept_split(item.kept_split, text := result.explanation.text)
        split = split or await _screened(split_explanation(text), steps, result)
        result.left_out, result.left_out_share = split.left_out, split.left_out_share
        for position, claim in enumerate(split.claims, start=1):
            result.claims.append(ClaimResult(position, claim.keyword, claim.text))
        if not result.claims:
            raise Failed("no claims", "No part of it gives a reason." if split.parts else None)
    is_screened = not result.waiting
    async with anyio.create_task_group() as group:
        for claim_result in result.claims:
            group.start_soon(_score_claim, item, claim_result, steps)
    result.absorb(result.claims)
    if not is_screened:  # Their calls are noted for the next batch, but their positions are open.
        result.claims, result.left_out, result.left_out_share = [], [], None
    return result


async def _screened(split: Split, steps: Steps, result: ItemResult) -> Split:
    """Leave out each passage of which the judge is fairly sure that it gives no reason."""
    remarks: set[Passage] = set()

    async def screen(passage: Passage) -> None:
        try:
            if (await steps.check(passage.text, "screen")).p < REMARK_BELOW:
                remarks.add(passage)
        except Failed:
            pass  # A judge that gives no answer is not sure.
        except Deferred:
            result.waiting = True
            remarks.add(passage)

    if not (passages := dict.fromkeys(split.passages)):
        return split
    async with anyio.create_task_group() as group:
        for passage in passages:
            group.start_soon(screen, passage)
    return split.screened(remarks)


async def _score_claim(item: Item, claim: ClaimResult, steps: Steps) -> None:
    with _attempt(claim, "extract"):
        claim.rule = await steps.extract(claim.text)
    if not claim.rule:
        return
    rule = claim.rule.text
    claim.hedged = is_hedged(rule, steps.method.recipe.hedges)
    claim.names_compound = names_compound(rule, item.formula)

    async with anyio.create_task_group() as group:
        if steps.method.recipe.negate.enabled:
            group.start_soon(_score_negation, rule, claim, steps)
        if steps.method.check_applies and (text := whole_text(item, steps.method.recipe.columns)):
            group.start_soon(
                partial(_check, claim, steps, "applies", rule=rule, compound=text, item=text)
            )
        await _check(claim, steps, "check", statement=rule)


async def _score_negation(rule: str, claim: ClaimResult, steps: Steps) -> None:
    with _attempt(claim, "negate"):
        claim.negation = await steps.negate(rule)
    if not claim.negation:
        return
    negation = claim.negation.text
    claim.negation_form = negation_form(rule, negation)
    await _check(claim, steps, "check of negation", statement=negation)
    if steps.method.check_contradicts:
        await _check(claim, steps, "contradicts", rule=rule, negation=negation)


async def _check(claim: ClaimResult, steps: Steps, name: str, **texts: str) -> None:
    with _attempt(claim, name):
        claim.beliefs[STEPS[name].subject or name] = await steps.check(name=name, **texts)


@contextmanager
def _attempt(row: RowState, step: str) -> Iterator[None]:
    """Note on a row that a step failed or must wait, and let the other steps go on."""
    try:
        yield
    except Failed as failure:
        row.fail(f"{step}: {failure.reason}", failure.detail, lacks_score=step in _TO_A_SCORE)
    except Deferred:
        row.waiting = True
