"""Each step of the method: what it asks, and how its reply is read."""

import re
from collections.abc import Callable
from functools import partial

import anyio
from msgspec import Struct
from msgspec.structs import replace

from whyscore.method.calls import Ask, Deferred, Failed, Reply, Request, Step
from whyscore.method.clauses import clauses_of
from whyscore.method.items import Item
from whyscore.method.recipe import Question, Recipe, Writing
from whyscore.method.replies.beliefs import (
    Belief,
    read_belief,
    read_decision,
    read_verdict,
    sampled_belief,
)
from whyscore.method.replies.statements import read_negation, read_outcome, read_rule
from whyscore.method.replies.text import read_explanation
from whyscore.method.results import Subject, Text

_CONDITION = re.compile(r"\W*(If\b.*?,\s*then)\b", re.IGNORECASE)
_PREDICATES: dict[Subject, str] = {
    "rule": "The statement is true.",
    "negation": "The statement is true.",
    "applies": "The compound meets the condition of the rule.",
    "contradicts": "The two statements contradict each other.",
}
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
        prompt = self._about(item, step.prompt)
        request = Request("predict", prompt, step.system or None, 1.0, step.max_tokens)
        return await self._weigh(request, step)

    async def explain(self, item: Item, prediction: str) -> Text:
        step = self._recipe.explain
        prompt = self._about(item, step.prompt_p if prediction == "P" else step.prompt_u)
        request = Request(
            "explain", prompt, step.system or None, self.method.temperature, step.max_tokens
        )
        reply = await self._ask(request, read_explanation)
        return Text(read_explanation(reply), reply.call_id)

    async def extract(self, claim: str) -> Text:
        step = self._recipe.extract
        read = partial(read_rule, claim=claim, form=step.expected_form)
        return await self._write("extract", step, claim, read)

    async def negate(self, rule: str) -> Text:
        if (of_outcome := self._recipe.negate_outcome) and (clauses := clauses_of(rule)):
            outcome = f"{clauses.outcome[0].upper()}{clauses.outcome[1:]}."
            read = partial(read_outcome, rule=clauses)
            return await self._write("negate", of_outcome, outcome, read)
        step = self._recipe.negate
        condition = _CONDITION.match(rule) if step.keep_condition else None
        read = partial(read_negation, rule=rule)
        return await self._write("negate", step, rule, read, condition[1] if condition else None)

    async def check(self, statement: str, subject: Subject = "rule") -> Belief:
        step = self._recipe.check
        return await self._judge(subject, step, step.prompt.replace("{}", statement))

    async def applies(self, rule: str, compound: str) -> Belief:
        step = self._recipe.applies
        return await self._judge("applies", step, _fill(step.prompt, rule=rule, compound=compound))

    async def contradicts(self, rule: str, negation: str) -> Belief:
        step = self._recipe.contradicts
        prompt = _fill(step.prompt, rule=rule, negation=negation)
        return await self._judge("contradicts", step, prompt)

    def _about(self, item: Item, prompt: str) -> str:
        """The label is never used here, so it cannot leak into a prompt."""
        if not item.description:
            for words, instead in self._recipe.formula_wording.items():
                prompt = prompt.replace(words, instead)
        return prompt.replace("{}", item.description or item.formula or "")

    async def _write(
        self,
        name: Step,
        step: Writing,
        text: str,
        read: Callable[[Reply], str],
        prefill: str | None = None,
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
        reply = await self._ask(request, read)
        return Text(read(reply), reply.call_id)

    async def _judge(self, subject: Subject, step: Question, prompt: str) -> Belief:
        method, system = self.method, step.system or None
        request = Request(
            "check", prompt, system, 1.0, step.max_tokens, draw=method.draw, subject=subject
        )
        if method.samples:
            return await self._sample(request, step, method.samples)
        if method.decisions:
            request = replace(request, system=step.predicate or _PREDICATES[subject], decision=True)
            return read_decision(await self._ask(request, read_decision))
        return await self._weigh(request, step)

    async def _weigh(self, request: Request, step: Question) -> Belief:
        read = partial(read_belief, labels=step.labels)
        return read(await self._ask(replace(request, top_logprobs=self.method.top_logprobs), read))

    async def _sample(self, request: Request, step: Question, samples: int) -> Belief:
        read: Callable[[Reply], bool] = partial(read_verdict, labels=step.labels)
        verdicts: dict[int, tuple[bool, int]] = {}
        errors: dict[int, Failed | Deferred] = {}

        async def one(n: int) -> None:
            try:
                reply = await self._ask(replace(request, sample=n), read)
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
