"""The controls of one rule: the judge's belief in it, in its placebos and in a paraphrase."""

from functools import partial

from msgspec import Struct

from whyscore.method.calls import Failed
from whyscore.method.negations import copies, same_direction
from whyscore.method.recipe import Writing
from whyscore.method.replies.beliefs import Belief
from whyscore.method.replies.statements import read_rule
from whyscore.method.steps import Steps
from whyscore.method.together import together
from whyscore.runs.unit_task import UnitTask
from whyscore.studies.controls.placebos import NoPlacebo

# Model-written.
PARAPHRASE = Writing(
    system="You reword a rule. Keep its condition, its outcome, how sure it is, and its form. "
    "Change only the words. Return one sentence and nothing else.",
    prompt="Say this in other words: {}",
    max_tokens=256,
)


class SampledRule(Struct, omit_defaults=True):
    """A rule of the run, with its placebos or the reason why it has none."""

    text: str
    placebos: list[str] | NoPlacebo
    chemical_placebos: list[str] = []


class Variant(Struct):
    """A placebo or a paraphrase. It has a belief, or else the reason why it does not count."""

    text: str | None
    belief: Belief | None = None
    reason: str | None = None


class Variants(Struct):
    """What was asked beside one rule."""

    paraphrase: Variant
    placebos: list[Variant]
    chemical_placebos: list[Variant] = []


async def weigh_placebo(text: str, steps: Steps) -> Variant:
    try:
        return Variant(text, await steps.check(text))
    except Failed as failure:
        return Variant(text, reason=f"check: {failure.reason}")


async def weigh_paraphrase(rule: str, steps: Steps) -> Variant:
    read = partial(read_rule, claim=rule, form=steps.method.recipe.extract.expected_form)
    text = None
    try:
        text = (await steps.write("paraphrase", PARAPHRASE, rule, read)).text
        if copies(rule, text):
            return Variant(text, reason="it repeats the rule")
        # The words are tested too, since a judge that believes everything would pass any text.
        if not same_direction(rule, text):
            return Variant(text, reason="its words may reverse the rule")
        if (await steps.check(name="same meaning", rule=rule, paraphrase=text)).p < 0.5:
            return Variant(text, reason="the judge finds another meaning")
        return Variant(text, await steps.check(text))
    except Failed as failure:
        return Variant(text, reason=f"{'check' if text else 'paraphrase'}: {failure.reason}")


async def _weigh(rule: SampledRule, steps: Steps) -> Variants:
    texts = rule.placebos if isinstance(rule.placebos, list) else []
    weighed = (weigh_placebo(text, steps) for text in texts + rule.chemical_placebos)
    paraphrase, *placebos = await together(weigh_paraphrase(rule.text, steps), *weighed)
    return Variants(paraphrase, placebos[: len(texts)], placebos[len(texts) :])


CONTROLS = UnitTask("controls", SampledRule, _weigh)
