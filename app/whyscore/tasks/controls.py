"""Controls: one unit for each sampled rule, which weighs its placebos and a paraphrase."""

from whyscore.method.controls import TASK, SampledRule, Variants, weigh_paraphrase, weigh_placebo
from whyscore.method.steps import Steps
from whyscore.method.together import together
from whyscore.tasks.unit_task import UnitTask


async def _weigh(rule: SampledRule, steps: Steps) -> Variants:
    texts = rule.placebos if isinstance(rule.placebos, list) else []
    paraphrase, *placebos = await together(
        weigh_paraphrase(rule.text, steps), *(weigh_placebo(text, steps) for text in texts)
    )
    return Variants(paraphrase, placebos)


CONTROLS = UnitTask(TASK, SampledRule, _weigh)
