"""From a rule or a claim to SQL, by a model that sees the tables' description and no label."""

import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from string import Template
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from whyscore.method.calls import Failed, Reply, Request
from whyscore.method.replies.text import cut_off, is_complete, visible_text
from whyscore.method.steps import Steps
from whyscore.method.together import together
from whyscore.properties import schema
from whyscore.studies.evidence.entries import Direction, Entry, Statement
from whyscore.wording import storable

PROMPTS = tomllib.loads(Path(__file__).with_name("prompts.toml").read_text("utf-8"))
VAGUE, CIRCULAR = "too vague to test", "circular"
_UNTESTABLE = {
    "vague": VAGUE,
    "circular": CIRCULAR,
    "missing": "needs what the tables lack",
    "outcome": "predicts something else",
}
_Answer = TypeVar("_Answer", bound=Struct)


class _Translation(Struct):
    condition: str | None = None
    direction: Direction | None = None
    untestable: Literal["vague", "circular", "missing", "outcome"] | None = None


class _Reading(Struct):
    words: str


class _Likeness(Struct):
    same: bool
    difference: str | None = None


async def translate(given: Statement, steps: Steps) -> Entry:
    """Translate it twice. A rule's first translation is then read back, and set against it."""
    is_rule = given.rule is None
    subject = f"Rule: {given.text}" if is_rule else f"Item: {given.item}\nClaim: {given.text}"
    usual = '{"condition": "…", "direction": "easier"}'

    def check(found: _Translation) -> bool:
        return bool(found.untestable or (found.condition and (found.direction or not is_rule)))

    first, second = await together(
        *(
            _ask(steps, _system(given, task), subject, _Translation, usual, check)
            for task in PROMPTS["rule" if is_rule else "claim"]
        )
    )
    if first.untestable and second.untestable:
        return Entry(reason=_UNTESTABLE[first.untestable])
    if refusal := first.untestable or second.untestable:
        detail = (
            f"One gave {first.condition or second.condition}. The other: {_UNTESTABLE[refusal]}."
        )
        return Entry(reason="only one of two translations gave a condition", detail=detail)
    entry = Entry(first.condition, direction=first.direction, second=second.condition)
    if not is_rule:
        return entry
    if (
        first.direction != second.direction
    ):  # They agree only if one selects what the other does not.
        entry.second = f"NOT ({second.condition})"
    system = _system(given, PROMPTS["reading"])
    reading = await _ask(steps, system, f"Condition: {first.condition}", _Reading, '{"words": "…"}')
    entry.words = " ".join(reading.words.split()).rstrip(".")[:400]
    outcome = getattr(given.outcome, first.direction)
    both = f"{subject}\nThe test selects: {entry.words}.\nIt expects of those: {outcome}"
    likeness = await _ask(steps, PROMPTS["comparing"], both, _Likeness, '{"same": true}')
    if not likeness.same:
        entry.reason = "its condition says something else"
        entry.detail = f"It is {entry.condition}. {likeness.difference or ''}".strip()
    return entry


def _system(given: Statement, task: str) -> str:
    """The tables come first, so that a provider can cache what all requests start with."""
    tables = schema.described() + "\n\n" + PROMPTS["example"] if given.chemistry else ""
    if given.columns:
        tables += f"\nColumns of `compounds` from the researcher's own table:\n{given.columns}\n"
    outcome = msgspec.structs.asdict(given.outcome)
    return "\n".join(
        [Template(PROMPTS["tables"]).substitute(tables=tables), Template(task).substitute(outcome)]
    )


async def _ask(
    steps: Steps,
    system: str,
    prompt: str,
    shape: type[_Answer],
    usual: str,
    check: Callable[[_Answer], bool] = lambda _: True,
) -> _Answer:
    """`usual` is a reply for estimates."""

    def read(reply: Reply) -> _Answer:
        text = visible_text(reply)
        try:
            found = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]
            cleaned = {
                k: storable(v).strip() or None if type(v) is str else v for k, v in found.items()
            }
            if check(answer := msgspec.convert(cleaned, shape, strict=False)):
                return answer
        except (ValueError, msgspec.ValidationError, RecursionError):
            pass
        raise (
            Failed("not the JSON that was asked for", text[:300])
            if is_complete(reply)
            else cut_off(reply)
        )

    request = Request("translate", prompt, system, steps.method.temperature, 1000, about=usual)
    return await steps.read(request, read)
