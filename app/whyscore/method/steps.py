"""Each step of the method: what it asks, and how its reply is read."""

import re
from collections.abc import Callable
from functools import partial

import anyio
from msgspec import Struct

from whyscore.method.calls import Ask, Deferred, Failed, Reply, Request, Step
from whyscore.method.items import Item
from whyscore.method.recipe import Question, Recipe, Writing
from whyscore.method.results import Text
from whyscore.method.sampling import read_verdict, sampled_belief
from whyscore.method.texts import read_explanation, read_statement
from whyscore.method.tokens import Belief, read_belief

_CONDITION = re.compile(r"\W*(If\b.*?,\s*then)\b", re.IGNORECASE)
_SLOT = re.compile(r"\{(\w+)\}")


class Method(Struct, frozen=True, kw_only=True):
    """Every parameter of the method, apart from which models answer."""

    recipe: Recipe
    temperature: float = 1.0
    top_logprobs: int = 5
    draw: int = 0
    # Verdicts to sample for each check, in place of reading logprobs.
    samples: int | None = None
    # Read belief from OpenAI's Decisions API.
    decisions: bool = False
    check_applies: bool = False
    check_contradicts: bool = False

    @property
    def judge(self) -> str:
        return "decisions" if self.decisions else "sample" if self.samples else "logprobs"


class Steps:
    """Each step raises `Failed` for an unusable reply, or `Deferred` for one not yet at hand."""

    def __init__(self, method: Method, ask: Ask) -> None:
        self.method = method
        self._recipe = method.recipe
        self._ask = ask

    async def predict(self, item: Item) -> Belief:
        step = self._recipe.predict
        return await self._weigh("predict", step, self._about(item, step.prompt), draw=0)

    async def explain(self, item: Item, prediction: str) -> Text:
        step = self._recipe.explain
        prompt = self._about(item, step.prompt_p if prediction == "P" else step.prompt_u)
        request = Request(
            "explain", prompt, step.system or None, self.method.temperature, step.max_tokens
        )
        reply = await self._ask(request, read_explanation)
        return Text(read_explanation(reply), reply.call_id)

    async def extract(self, claim: str) -> Text:
        return await self._write("extract", self._recipe.extract, claim)

    async def negate(self, rule: str) -> Text:
        step = self._recipe.negate
        condition = _CONDITION.match(rule) if step.keep_condition else None
        return await self._write("negate", step, rule, condition[1] if condition else None)

    async def check(self, statement: str) -> Belief:
        step = self._recipe.check
        return await self._judge(step, step.prompt.replace("{}", statement))

    async def applies(self, rule: str, compound: str) -> Belief:
        step = self._recipe.applies
        return await self._judge(step, _fill(step.prompt, rule=rule, compound=compound))

    async def contradicts(self, rule: str, negation: str) -> Belief:
        step = self._recipe.contradicts
        return await self._judge(step, _fill(step.prompt, rule=rule, negation=negation))

    def _about(self, item: Item, prompt: str) -> str:
        """The label is never used here, so it cannot leak into a prompt."""
        if not item.description:
            for words, instead in self._recipe.formula_wording.items():
                prompt = prompt.replace(words, instead)
        return prompt.replace("{}", item.description or item.formula or "")

    async def _write(
        self, name: Step, step: Writing, text: str, prefill: str | None = None
    ) -> Text:
        request = Request(
            name,
            step.prompt.replace("{}", text),
            step.system or None,
            self.method.temperature,
            step.max_tokens,
            prefill=prefill,
            first_paragraph=True,
            draw=self.method.draw,
        )
        reply = await self._ask(request, read_statement)
        return Text(read_statement(reply), reply.call_id)

    async def _judge(self, step: Question, prompt: str) -> Belief:
        if self.method.samples:
            return await self._sample(step, prompt, self.method.samples)
        return await self._weigh("check", step, prompt, self.method.draw)

    async def _weigh(self, name: Step, step: Question, prompt: str, draw: int) -> Belief:
        top = self.method.top_logprobs
        request = Request(name, prompt, step.system or None, 1.0, step.max_tokens, top, draw=draw)
        read = partial(read_belief, labels=step.labels)
        return read(await self._ask(request, read))

    async def _sample(self, step: Question, prompt: str, samples: int) -> Belief:
        read: Callable[[Reply], bool] = partial(read_verdict, labels=step.labels)
        verdicts: dict[int, tuple[bool, int]] = {}
        errors: dict[int, Failed | Deferred] = {}
        system, draw = step.system or None, self.method.draw

        async def one(n: int) -> None:
            request = Request("check", prompt, system, 1.0, step.max_tokens, draw=draw, sample=n)
            try:
                reply = await self._ask(request, read)
                verdicts[n] = read(reply), reply.call_id
            except (Failed, Deferred) as error:
                errors[n] = error

        async with anyio.create_task_group() as group:
            for n in range(1, samples + 1):
                group.start_soon(one, n)
        if any(isinstance(error, Deferred) for error in errors.values()):
            raise Deferred
        # As with logprobs: under half for the two labels means the question went unanswered.
        if len(verdicts) < samples / 2:
            raise errors[min(errors)]
        return sampled_belief([v for v, _ in verdicts.values()], verdicts[min(verdicts)][1])


def _fill(prompt: str, **texts: str) -> str:
    # One pass, so that braces inside a text are never taken for a slot.
    return _SLOT.sub(lambda slot: texts.get(slot[1], slot[0]), prompt)
