"""Serve recorded rules, negations and token distributions."""

import difflib
import json
from pathlib import Path

import fake_openai.faults as faults
from fake_openai.calls import NEGATE, Answer, Call, Script


def recorded(path: Path | str) -> Script:
    """A script for a list of recorded claims. What was not recorded gets a 400."""
    known: dict[str, dict[str, Answer]] = {"extract": {}, "negate": {}, "check": {}}
    for row in json.loads(Path(path).read_bytes()):
        known["extract"][row["claim"]] = Answer(row["rule"])
        known["negate"][NEGATE + row["rule"]] = Answer(row["negation"])
        known["check"][row["rule"]] = Answer(tokens=row["rule_tokens"])
        known["check"][row["negation"]] = Answer(tokens=row["negation_tokens"])

    def script(call: Call) -> Script:
        answers, text = known.get(call.step, {}), call.prompt
        if call.step == "extract":
            # A recorded claim may spell a unit differently from its explanation.
            text = text.partition(": ")[2]
            if text not in answers:
                text = "".join(difflib.get_close_matches(text, answers, n=1, cutoff=0.9))
        return answers.get(text) or faults.error(400, f"Not recorded: {call.prompt}")

    return script
