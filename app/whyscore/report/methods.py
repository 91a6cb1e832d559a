"""The report's Methods: how a run was made, and what its models were sent."""

from collections.abc import Iterator
from datetime import date
from importlib.metadata import version

from sqlalchemy import Connection, select, text

from whyscore.method.steps import Method
from whyscore.store.schema import calls
from whyscore.store.status import RunStatus
from whyscore.studies.base.frames import Frames
from whyscore.studies.base.models import models_of
from whyscore.wording import count, dollars

_SAW = "CASE WHEN items.description IS NULL THEN :formula ELSE :structure END"
_PREDICTED = "COALESCE(items.prediction, predictions.prediction)"
_OF_CLAIM = """JOIN claims ON claims.explanation_id = items.id
    JOIN {0} AS result ON result.claim_id = claims.id"""
# For each step: a name for each wording that it can have, and the way from items to its results.
_STEPS = [
    (f"'predict' || {_SAW}", "JOIN predictions AS result ON result.item_id = items.id"),
    (
        f"'explain ' || CASE {_PREDICTED} WHEN 'P' THEN :p ELSE :u END || {_SAW}",
        """JOIN explanations AS result ON result.item_id = items.id
        LEFT JOIN predictions ON predictions.item_id = items.id""",
    ),
    ("'extract'", _OF_CLAIM.format("rules")),
    (
        """CASE WHEN replace(calls.prompt, rules.text, '') = calls.prompt
        THEN 'negate the outcome alone' ELSE 'negate' END""",
        f"""{_OF_CLAIM.format("negations")} JOIN rules ON rules.claim_id = claims.id
        JOIN calls ON calls.id = result.call_id""",
    ),
    (
        "CASE WHEN subject IN ('rule', 'negation') THEN 'check' ELSE subject END",
        _OF_CLAIM.format("checks"),
    ),
]
_FIRST_CALLS = """
SELECT kind, min(call_id) FROM (
    SELECT {kind} AS kind, result.call_id FROM items {joins}
    WHERE items.run_id = :run AND result.call_id IS NOT NULL
) AS used GROUP BY kind ORDER BY 2"""


def sent_prompts(connection: Connection, run_id: int, method: Method) -> Iterator[tuple[str, str]]:
    """Read the prompts from stored calls, since a recipe also has unused or reworded ones."""
    terms = method.recipe.terms
    values = {"run": run_id, "p": terms.classes[0], "u": terms.classes[1]}
    values |= {saw: f", from a {saw}" * terms.is_default for saw in ("formula", "structure")}
    for kind, joins in _STEPS:
        query = text(_FIRST_CALLS.format(kind=kind, joins=joins))
        for name, call_id in connection.execute(query, values).all():
            call = connection.execute(select(calls).filter_by(id=call_id)).one()
            is_decision = method.decisions and call.step == "check"
            parts = {
                "predicate" if is_decision else "system": call.system,
                "input" if is_decision else "prompt": call.prompt,
                "start of the reply": call.prefill,
            }
            yield from ((f"{name}: {part}", sent) for part, sent in parts.items() if sent)


def paragraph(frames: Frames, status: RunStatus) -> str:
    method = frames.run.design.method
    items, paid = count(status.items, "item"), count(status.calls, "call")
    return (
        f"{items} ({status.scored:,} scored, {status.failed:,} failed, {status.pending:,} pending) "
        f"gave {count(len(frames.claims), 'rule')}, by the method of Schrier (2024) and of "
        "Kim, Schrier and Jung (doi:10.1002/anie.202423950). "
        f"{models_of(frames).sentence(method.recipe.terms)} "
        f"Text was written at temperature {method.temperature:g} (recipe {status.recipe}, draw "
        f"{method.draw}). Belief is {_reading(method)}. {_validity(method)}"
        "Intervals are 95%, with the explanation as the unit. Those of means, shares and AUROC are "
        "binomial intervals at the effective sample size (Korn and Graubard), and the comparison "
        "of labels uses the larger of the HC2 and the pooled standard error. "
        f"The run began on {status.created_at[:10]}, paid for {paid} at "
        f"{dollars(status.cost_usd)}, and reused {status.cached_calls:,}. "
        f"This report was made on {date.today()} by whyscore {version('whyscore')}."
    )


def _reading(method: Method) -> str:
    yes, no = method.recipe.check.labels
    which = "every answer" if method.recipe.begin_answers else "an answer that it did not give"
    begun = f'. For the judge, {which} was begun with "Answer:"' * ("judge_model" in method.steered)
    if method.decisions:
        return "the probability that OpenAI's Decisions API gives for the predicate below"
    if method.samples:
        return f"the share of {yes} among {method.samples} sampled verdicts{begun}"
    return (
        f"the probability of {yes} against {no}, summed over spellings among the top "
        f"{method.top_logprobs} tokens{begun}"
    )


def _validity(method: Method) -> str:
    if not method.recipe.negate.enabled:
        return "Rules were not negated. "
    said = (
        "Consistency counts only valid negations, which by their words keep the rule's condition "
        "and reverse its outcome. "
    )
    if method.check_contradicts:
        said += (
            "The judge must also find that the two contradict, and decides alone where the words "
            "do not tell. "
        )
    return said
