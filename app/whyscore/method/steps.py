"""The steps of the method: a table of them, what each asks, and how its reply is read."""

import re
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple, TypeVar

import anyio
from msgspec import Struct
from msgspec.structs import replace

from whyscore.method.calls import Ask, Deferred, Failed, Reply, Request
from whyscore.method.clauses import clauses_of
from whyscore.method.items import Item
from whyscore.method.placeholders import fill
from whyscore.method.recipe import Question, Recipe, Writing, usual_screen
from whyscore.method.replies.beliefs import (
    NEITHER_LABEL,
    Belief,
    read_belief,
    read_decision,
    read_verdict,
    sampled_belief,
)
from whyscore.method.replies.statements import read_negation, read_outcome, read_rule
from whyscore.method.replies.text import read_explanation
from whyscore.method.results import Text

_CONDITION = re.compile(r"\W*(If\b.*?,\s*then)\b", re.IGNORECASE)
_SLOT = re.compile(r"\{(\w*)\}")
# A small model would rather begin "To determine". Other starts, such as "Answer: **", favour True.
_ANSWER_START = "Answer:"
_Answer = TypeVar("_Answer")

# Which of a run's models answers. Each is named after the setting that chooses it.
Role = Literal["model", "judge_model", "explain_model", "predict_model"]


def _first_label(request: Request, mark: str) -> str:
    return request.labels[0]


def _some_reasons(request: Request, mark: str) -> str:
    """Make up four or five reasons, of about the length of those in the post."""
    reasons = range(1, 5 + ord(mark[-1]) % 2)
    return "\n".join(f"### Reason {n}. **Keyword**\n{f'{mark}{n}':x<299}." for n in reasons)


class Step(NamedTuple):
    """One kind of question to a model."""

    role: Role
    kind: Literal["label", "statement", "explanation"]
    # Makes up a reply that the step can read, for estimates. A text includes the second argument,
    # a mark that keeps the replies to different requests apart.
    stand_in: Callable[[Request, str], str] = _first_label
    # For a check: its name in the table `checks`, and what the Decisions API is asked.
    subject: str | None = None
    predicate: str = "The statement is true."
    # For a check that is optional: what its score means to a reader.
    title: str | None = None
    # For a check whose prompt no recipe holds.
    question: Question | None = None


STEPS = {
    "predict": Step("predict_model", "label"),
    "explain": Step("explain_model", "explanation", _some_reasons),
    "screen": Step("judge_model", "label", predicate="The passage gives a reason."),
    "extract": Step(
        "model", "statement", lambda _, mark: f"If {mark:x<85} holds, then it is {mark:x<85}."
    ),
    "negate": Step("model", "statement", lambda asked, _: asked.about.replace(" is ", " is not ")),
    "check": Step("judge_model", "label", subject="rule"),
    "check of negation": Step("judge_model", "label", subject="negation"),
    "applies": Step(
        "judge_model",
        "label",
        subject="applies",
        predicate="The compound meets the condition of the rule.",
        title="the rule applies to the compound",
    ),
    "contradicts": Step(
        "judge_model",
        "label",
        subject="contradicts",
        predicate="The two statements contradict each other.",
        title="the negation contradicts the rule",
    ),
    "map": Step("model", "label", lambda asked, _: asked.about),
    "translate": Step("model", "statement", lambda asked, mark: asked.about.replace("…", mark)),
    "paraphrase": Step(
        "model", "statement", lambda asked, mark: f"{asked.about[:-1]} {mark}{asked.about[-1:]}"
    ),
    "same meaning": Step(
        "judge_model",
        "label",
        subject="same meaning",
        predicate="The two rules have the same condition and the same outcome.",
        question=Question(
            system="You are provided with two rules. Do not judge whether they are true. Return "
            "only True if they have the same condition and the same outcome, in any words, or "
            "False if they do not, and nothing else.",
            prompt="First: {rule}\nSecond: {paraphrase}",
            labels=("True", "False"),
            max_tokens=16,
        ),
    ),
}


def optional_checks() -> dict[str, str]:
    """Give the title of each optional check, by its subject."""
    return {step.subject: step.title for step in STEPS.values() if step.subject and step.title}


def logged_as(step: str) -> str:
    """The view call_log has one name for every check."""
    return "check" if STEPS[step].subject else step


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
    # The models whose answers may be begun for them, which no server allows.
    steered: tuple[Role, ...] = ()

    @property
    def judge(self) -> str:
        return "decisions" if self.decisions else "sample" if self.samples else "logprobs"


class Steps:
    """Each step raises `Failed` for an unusable reply, or `Deferred` for one not yet at hand."""

    def __init__(self, method: Method, ask: Ask) -> None:
        self.method = method
        self._recipe = method.recipe
        self.ask = ask

    async def predict(self, item: Item) -> Belief:
        step = self._recipe.predict
        return await self._weigh(_choice("predict", step, self._about(item, step.prompt)), step)

    async def explain(self, item: Item, prediction: str) -> Text:
        step = self._recipe.explain
        prompt = self._about(item, step.prompt_p if prediction == "P" else step.prompt_u)
        request = Request(
            "explain", prompt, step.system or None, self.method.temperature, step.max_tokens
        )
        return await self.read(request, lambda reply: Text(read_explanation(reply), reply.call_id))

    async def extract(self, claim: str) -> Text:
        step = self._recipe.extract
        read = partial(read_rule, claim=claim, form=step.expected_form)
        return await self.write("extract", step, claim, read)

    async def negate(self, rule: str) -> Text:
        if (of_outcome := self._recipe.negate_outcome) and (clauses := clauses_of(rule)):
            outcome = f"{clauses.outcome[0].upper()}{clauses.outcome[1:]}."
            read = partial(read_outcome, rule=clauses)
            return await self.write("negate", of_outcome, outcome, read)
        step = self._recipe.negate
        condition = _CONDITION.match(rule) if step.keep_condition else None
        read = partial(read_negation, rule=rule)
        return await self.write("negate", step, rule, read, condition[1] if condition else None)

    async def check(self, statement: str = "", name: str = "check", **texts: str) -> Belief:
        """Give the judge's belief. `statement` fills the prompt's `{}`, and `texts` the rest."""
        method, step = self.method, STEPS[name]
        question = step.question or getattr(self._recipe, name, self._recipe.check)
        question = question or usual_screen(self._recipe.terms)
        # One pass, so that braces inside a text are never taken for a slot.
        texts[""] = statement
        prompt = _SLOT.sub(lambda slot: texts.get(slot[1], slot[0]), question.prompt)
        # Every draw of an explanation must have the same claims.
        request = _choice(name, question, prompt, 0 if name == "screen" else method.draw)
        if method.samples:
            return await self._sample(request, question, method.samples)
        if method.decisions:
            request = replace(request, system=question.predicate or step.predicate, decision=True)
            return await self.read(request, read_decision)
        return await self._weigh(request, question)

    def _about(self, item: Item, prompt: str) -> str:
        """The label is never used here, so it cannot leak into a prompt."""
        if not item.description:
            for words, instead in self._recipe.formula_wording.items():
                prompt = prompt.replace(words, instead)
        return fill(prompt, item, self._recipe.columns)

    async def write(
        self,
        name: str,
        step: Writing,
        text: str,
        read: Callable[[Reply], str],
        prefill: str | None = None,
    ) -> Text:
        """`name` is a key of STEPS, and `text` fills the prompt's `{}`."""
        request = Request(
            name,
            step.prompt.replace("{}", text),
            step.system or None,
            self.method.temperature,
            step.max_tokens,
            prefill=prefill,
            first_paragraph=True,
            draw=self.method.draw,
            about=text,
        )
        return await self.read(request, lambda reply: Text(read(reply), reply.call_id))

    async def read(self, request: Request, read: Callable[[Reply], _Answer]) -> _Answer:
        """Ask, and give the reading by which `ask` chose the reply."""
        last: list[tuple[Reply, _Answer]] = []

        def once(reply: Reply) -> _Answer:
            if not last or last[0][0] is not reply:
                last[:] = [(reply, read(reply))]
            return last[0][1]

        return once(await self.ask(request, once))

    async def _weigh(self, request: Request, step: Question) -> Belief:
        """Give belief in the first label against the second, from their logprobs."""
        request = replace(request, top_logprobs=self.method.top_logprobs)
        return await self._answer(request, partial(read_belief, labels=step.labels))

    async def _answer(self, request: Request, read: Callable[[Reply], _Answer]) -> _Answer:
        """Give one of two labels, from a reply that is begun for the model where it needs that."""
        if STEPS[request.step].role not in self.method.steered:
            return await self.read(request, read)

        def unaided(reply: Reply) -> _Answer | None:
            try:
                return read(reply)
            except Failed as failure:
                if failure.reason != NEITHER_LABEL:
                    raise
                return None

        def begun(reply: Reply) -> _Answer:
            return read(replace(reply, text=reply.text.removeprefix(_ANSWER_START)))

        if not self._recipe.begin_answers and (own := await self.read(request, unaided)):
            return own
        return await self.read(replace(request, prefill=_ANSWER_START), begun)

    async def _sample(self, request: Request, step: Question, samples: int) -> Belief:
        verdicts: dict[int, tuple[bool, int]] = {}
        errors: dict[int, Failed | Deferred] = {}

        def read(reply: Reply) -> tuple[bool, int]:
            return read_verdict(reply, step.labels), reply.call_id

        async def one(n: int) -> None:
            try:
                verdicts[n] = await self._answer(replace(request, sample=n), read)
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


def _choice(name: str, step: Question, prompt: str, draw: int = 0) -> Request:
    system = step.system or None
    return Request(name, prompt, system, 1.0, step.max_tokens, draw=draw, labels=step.labels)
