import random
import re

import pytest

from fake_openai import Answer


@pytest.fixture
def plant(study, server):
    """Score rows whose `beliefs` the fake judge then holds. A rule is its claim, word for word."""
    held = {}

    def script(call):
        if call.step == "extract":
            return Answer(call.prompt.partition("new compound: ")[2])
        if call.step != "check":
            return None
        rule = re.sub("^It is false that: |it is false that ", "", call.prompt)
        p = held[rule] if rule == call.prompt else 1 - held[rule]
        return Answer(tokens={"True": p, "False": 1 - p})

    def plant(rows, **settings):
        server.script, given = script, []
        for n, row in enumerate(rows):
            row = {"id": f"i{n}", "formula": f"K{n}F"} | row
            beliefs = row.pop("beliefs")
            rules = row.pop("rules", None) or [
                f"If it has trait {k} of {n}, then it is stable." for k in range(len(beliefs))
            ]
            held.update(zip(rules, beliefs, strict=True))
            given.append(row | {"explanation": "\n".join(f"- {rule}" for rule in rules)})
        return study.score(given, **{"run": "planted", "yes": True} | settings)

    plant.held = held
    return plant


@pytest.fixture
def labelled():
    """Among predicted U, made compounds are believed 0.2 less. Among predicted P, 0.2 more."""
    rng = random.Random(0)
    return [
        {
            "prediction": prediction,
            "label": label,
            "prediction_score": rng.uniform(0.1, 0.4) + 0.5 * (prediction == "P"),
            "beliefs": [centre + rng.uniform(-0.1, 0.1) for _ in range(1 + n % 2)],
        }
        for prediction, label, centre in (
            ("U", "P", 0.3),
            ("U", "U", 0.5),
            ("P", "P", 0.8),
            ("P", "U", 0.6),
        )
        for n in range(20)
    ]
