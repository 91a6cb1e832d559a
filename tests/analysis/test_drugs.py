"""The drugs example, through every analysis of the registry."""

import csv
import random
import re
from pathlib import Path

import pytest

from fake_openai import Answer
from shared_data import ROOT
from whyscore.studies.registry import STUDIES

EXAMPLES = ROOT / "examples"
CHEMISTRY = re.compile(
    r"(?<!`)compound"  # but for the name of the table in SQL
    r"|synthesi|chemist|(?:been|be|not|yet|never) made|unmade|made (?:with|minus)"
    r"|hidden positive|unlabelled|formula\b|structure"
    r"|(?:predicted|prediction|label|labelled|among) [PU]\b|\b[PU]/[PU]\b(?!=)",  # but in --sample
    re.IGNORECASE,
)
TRAITS = ("a high molecular weight", "many hydrogen bond donors", "a charged amine group")
ARGUMENTS = {
    "evidence": ["--conditions", EXAMPLES / "drugs_conditions.toml"],
    "controls": ["--sample", 6],
    "compare": ["drugs", "again"],
    "calibrate": ["rules.csv", "--rater", "ana"],
}


def script(call):
    """A model that speaks only of molecules."""
    rng, prompt = random.Random(call.prompt), call.prompt
    if prompt.startswith("Explain"):
        outcome = "stays out of" if "does not cross" in prompt else "enters"
        traits = rng.sample(TRAITS, rng.randint(1, 2))
        return Answer("\n\n".join(f"If it has {t}, then it {outcome} the brain." for t in traits))
    if call.step in ("screen", "translate"):
        return None
    if call.step == "check":
        p = 0.9 if prompt.startswith("First: ") else rng.random()
        return Answer(tokens={"True": p, "False": 1 - p})
    text = prompt.partition(": ")[2]
    if call.step == "negate":
        return Answer(text.replace("then it ", "then it never "))
    return Answer(text.replace(" has ", " shows ") if prompt.startswith("Say") else text)


def chemistry_in(text):
    text = " ".join(text.split())
    return [text[max(m.start() - 40, 0) : m.end() + 40] for m in CHEMISTRY.finditer(text)]


@pytest.mark.model
def test_no_analysis_speaks_of_compounds_being_made(study, server):
    server.script = script
    given = [EXAMPLES / "drugs.csv", "--recipe", EXAMPLES / "drugs.toml", "--check-applies"]
    results = {"score": study.cli("score", *given, "--sample", 8, *study.flags)}
    results["again"] = study.cli("score", "--like", "drugs", "--run", "again", "--draw", 1)
    rules = sorted({row["rule"] for row in study.sql("SELECT rule FROM claim_scores")})
    with Path("rules.csv").open("w", newline="") as file:
        labelled = ([rule, n % 2] for n, rule in enumerate(rules))
        csv.writer(file).writerows([["statement", "label"], *labelled])

    for kind, entry in STUDIES.items():
        run = [] if entry.run_argument else ["--run", "drugs"]
        results[kind] = study.cli(kind, *ARGUMENTS.get(kind, []), *run)
    results["show"] = study.cli(
        "show", study.value("SELECT min(item_id) FROM items"), "--run", "drugs"
    )
    results["report"] = study.cli("report", "--run", "drugs", "-o", "r.html", "--plots", ".")
    assert {name: result.err for name, result in results.items() if result.code} == {
        "intervene": "Error: Only compounds can be edited, and this run is about molecules.\n"
    }
    del results["intervene"]

    texts = {name: result.out + result.err for name, result in results.items()}
    for path in (Path("r.html"), *Path().glob("*.svg")):
        texts[path.name] = re.sub(r"(?s)<(style|script).*?</\1>|<[^>]*>", " ", path.read_text())
    texts["prompts"] = " ".join({str(call.body["messages"]) for call in server.requests})
    found = [f"{name}: {words}" for name, text in texts.items() for words in chemistry_in(text)]
    assert not found, "\n".join(found)
    assert "Among predicted impermeable" in texts["r.html"]
    assert "impermeable" in texts["distributions.svg"]
