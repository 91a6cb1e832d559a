"""Turning three special layouts into ordinary columns.

They are the files of the method's authors, OpenAI's Batch files, and fine-tuning files. In each,
the compound is named inside a prompt.
"""

import math
import re
from contextlib import suppress
from typing import Any

from whyscore.inputs.columns import NAMES, TEXT_ROLES, ColumnError
from whyscore.method.calls import Failed, Reply, Token
from whyscore.method.placeholders import bare
from whyscore.method.replies.beliefs import normalize, read_belief
from whyscore.method.replies.text import read_explanation
from whyscore.providers.openai.wire import reply_from

Cells = dict[str, Any]

# Keys under which a layout reports that a row cannot be scored. No header can equal them.
PROBLEM, DETAIL = "\0problem", "\0detail"

_EXPLAIN = re.compile(r"\bis (not )?synthesizable\s*:\s*(.*)", re.DOTALL)
_PREDICT = re.compile(r'"U" \(for unknown or unlikely\)\s*:\s*(.*)', re.DOTALL)
_FORMULA = re.compile(r"(?:[A-Z][a-z]?|[\d₀-₉.()\[\]])+(?=$| is | crystallizes )")
_WORDS = ("It", "He")  # which also stand before "is"
_VOTES = {"ppp": "P", "nnn": "U"}
_TEXT_HEADERS = {bare(name) for role in TEXT_ROLES for name in NAMES[role]}
# One or two words, or a few that end in P or U. It is too short to be an explanation.
_VERDICT = re.compile(r"\W*\w+(?:\W+\w+)?\W*|.{0,30}\b[PU]\W*")


def from_authors(cells: Cells) -> Cells:
    """Replace a `Prompt` column by what it says of the compound. The row's own columns win."""
    keys = {bare(name): name for name in cells}
    if "prompt" not in keys:
        return cells
    cells = dict(cells)
    found = _about(_last_message(cells[keys["prompt"]]))
    if not found:
        return cells
    del cells[keys["prompt"]]
    # In formatted explanations, `Label` holds three models' prediction, and not the truth.
    if (vote := str(cells.get(keys.get("label", "")))) in _VOTES:
        del cells[keys["label"]]
        found.setdefault("prediction", _VOTES[vote])
    if "prediction1" in keys and "logprobs1" in keys:
        ranks = [n for n in "123" if f"prediction{n}" in keys and f"logprobs{n}" in keys]
        top = [(cells[keys[f"prediction{n}"]], cells[keys[f"logprobs{n}"]]) for n in ranks]
        try:
            listed = [(str(token), float(value)) for token, value in top if value not in (None, "")]
        except (TypeError, ValueError) as error:
            raise ColumnError("Logprobs1 to Logprobs3 must be numbers.") from error
        listed = [pair for pair in listed if not math.isnan(pair[1])]
        found |= _predicted(Reply(str(top[0][0]), tokens=[Token("P", 0.0, listed)]))
    return {name: value for name, value in found.items() if bare(name) not in keys} | cells


def is_conversation(cells: Cells) -> bool:
    messages = cells.get("messages")
    return isinstance(messages, list) and any(isinstance(m, dict) and "role" in m for m in messages)


def from_conversation(cells: Cells) -> Cells:
    """Read a fine-tuning example. Its answer is a label if a verdict, else the explanation."""
    keys = set(map(bare, cells))
    if "explanation" in keys:
        return cells
    messages = [message for message in cells["messages"] if isinstance(message, dict)]
    asked = _last_message(messages).strip()
    answer = _last_message(messages[-1:], "assistant").strip()
    # The instruction may be in the system message, with the compound alone in the user's.
    instruction = _last_message(messages, "system").rstrip(" .:\n")
    found = _about(asked) or _about(f"{instruction}: {asked}") or _compound_in(asked)
    if keys & _TEXT_HEADERS:
        found = {}
    is_short = len(answer) < 60 and answer.isascii() and _VERDICT.fullmatch(answer)
    if answer and (is_short or _PREDICT.search(f"{instruction}: {asked}")):
        if not found and len(cells) == 1:
            raise ColumnError(
                "its messages name no compound that whyscore can find. Add a formula or a "
                "description beside them."
            )
        if found and keys.isdisjoint(map(bare, NAMES["label"])):
            found["label"] = answer.strip(" .*")
    elif answer:
        found["explanation"] = answer
    rest = {name: value for name, value in cells.items() if name != "messages" or not found}
    return {name: value for name, value in found.items() if bare(name) not in keys} | rest


def _compound_in(prompt: str) -> Cells:
    """Find a formula or its description in a prompt, alone or after the question."""
    for text in (prompt, re.split(r"[:?]\s+", prompt, maxsplit=1)[-1]):
        if (formula := _FORMULA.match(text)) and formula[0] not in _WORDS:
            return {"formula": formula[0]} | ({} if formula[0] == text else {"description": text})
    return {}


def is_batch_request(cells: Cells) -> bool:
    return "custom_id" in cells and isinstance(cells.get("body"), dict)


def is_batch_answer(cells: Cells) -> bool:
    return "custom_id" in cells and "response" in cells


def from_batch(request: Cells, answer: Cells | None) -> Cells:
    """Give a request with its answer, which was found by `custom_id`."""
    prompt = _last_message(request["body"].get("messages"))
    cells = {"id": request["custom_id"], "model": request["body"].get("model"), **_about(prompt)}
    response = (answer or {}).get("response")
    reply = reply_from(response.get("body")) if isinstance(response, dict) else None
    if answer is None:
        return cells | {PROBLEM: "no reply in the batch output"}
    if reply is None:
        return cells | {PROBLEM: "the batch request failed"}
    if _PREDICT.search(prompt):
        return cells | _predicted(reply)
    try:
        return cells | {"explanation": read_explanation(reply)}
    except Failed as failure:
        return cells | {PROBLEM: f"batch reply: {failure.reason}", DETAIL: failure.detail}


def _last_message(prompt: Any, role: str = "user") -> str:
    if isinstance(prompt, list):
        said = [m.get("content") for m in prompt if isinstance(m, dict) and m.get("role") == role]
        prompt = said[-1] if said else ""
    if isinstance(prompt, list):  # content in parts
        prompt = "".join(str(part.get("text", "")) for part in prompt if isinstance(part, dict))
    return prompt if isinstance(prompt, str) else ""


def _about(prompt: str) -> Cells:
    """Give the formula, description and prediction that one of the method's prompts holds."""
    if asked := _PREDICT.search(prompt):
        found, text = {}, asked[1].strip()
    elif asked := _EXPLAIN.search(prompt):
        found, text = {"prediction": "U" if asked[1] else "P"}, asked[2].strip()
    else:
        return {}
    if formula := _FORMULA.match(text):
        found["formula"] = formula[0]
    return found if formula and formula[0] == text else found | {"description": text}


def _predicted(reply: Reply) -> Cells:
    """Give the prediction in a recorded reply, read as the predict step would read it."""
    if not reply.tokens:
        with suppress(KeyError):
            return {"prediction": {"p": "P", "u": "U"}[normalize(reply.text)]}
    try:
        return {"prediction_score": read_belief(reply, ("P", "U")).p}
    except Failed as failure:
        return {PROBLEM: f"recorded prediction: {failure.reason}", DETAIL: failure.detail}
