"""The Decisions API, for questions that are predicates."""

from collections.abc import Mapping

import fake_openai.replies as replies
from fake_openai.calls import CHECK, Answer, Call, Json


class DecisionCall(Call):
    """A check, whose prompt is the input."""

    def __init__(self, body: Json, headers: Mapping[str, str]) -> None:
        asked = "".join(question["instructions"] for question in body["questions"])
        messages = [
            {"role": "system", "content": CHECK},
            {"role": "user", "content": body["input"]},
        ]
        super().__init__({"model": body["model"], "messages": messages}, headers)
        self.body = body
        self.estimate = (len(asked) + len(self.prompt)) // 4


def decide(call: DecisionCall, answer: Answer) -> Json:
    """The probability is the answer's text if it has one, and otherwise `belief_for` the input."""
    given = isinstance(answer.text, str)
    belief = float(str(answer.text)) if given else replies.belief_for(call.model, call.prompt)
    said = {"type": "refusal"} if answer.refusal else {"type": "predicate", "probability": belief}
    read = round(call.estimate * 0.9) + 7
    call.status, call.reply = 200, None if answer.refusal else repr(belief)
    call.usage = {"prompt_tokens": read, "completion_tokens": 0}
    usage = {
        "input_tokens": read,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": 0,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": read,
    }
    return {
        "model": answer.model or call.model,
        "answers": [{**said, "name": each.get("name")} for each in call.body["questions"]],
        "usage": usage | (answer.misreported or {}),
    }
