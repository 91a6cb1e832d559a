"""`whyscore intervene`, on predictors whose reasons are known."""

import csv
import random
import re
from pathlib import Path

import numpy as np
import pytest

from crystals import cif
from fake_openai import Answer, faults
from harness import MODEL, write
from shared_data import needs
from whyscore.method.formulas import read_formula
from whyscore.studies.intervene.effects import weigh
from whyscore.studies.intervene.task import Edit

HALOGENS = ("F", "Cl", "Br", "I", "At")
HAS = "EXISTS (FROM elements WHERE id = c.id AND {})"
# The predictor reads the first two. The third nearly always goes with the first.
CITED = {
    "halogen": HAS.format("family = 'halogen'"),
    "alkali": HAS.format("family = 'alkali metal'"),
    "decoy": HAS.format("element IN ('F', 'Cl', 'Br', 'I', 'Te')"),
    "iron": HAS.format("element = 'Fe'"),
}


def planted(formula):
    """It does not add up what it reads, and no rule cites the last of it."""
    counts = read_formula(formula)[0].counts
    halogen, alkali = (
        any(symbol in counts for symbol in family)
        for family in (HALOGENS, ("Li", "Na", "K", "Rb", "Cs", "Fr"))
    )
    return 0.3 + 0.3 * halogen + 0.3 * halogen * alkali + 0.05 * alkali - 0.2 * (len(counts) > 3)


def predictor(call):
    if call.step == "predict":
        p = planted(re.search(r"(\w+)\W*$", call.prompt)[1])
        return Answer(tokens={"P": p, "U": 1 - p})
    return None


@pytest.fixture
def scored(plant, study):
    """Sixty ternaries with predictions from a file, whose rules have their conditions."""
    needs("spglib")
    rng, rules = random.Random(0), {f"If it has {n}, then it forms.": s for n, s in CITED.items()}
    sites = ("Li", "Na", "K", "Mg", "Ba", "La"), ("Fe", "Ti", "Cu", "Al"), ("O", "S", "F", "Cl")
    rows = [
        {"formula": (f := "".join(map(rng.choice, sites)) + str(2 + n % 3)), "beliefs": [0.9] * 3}
        | {"prediction_score": planted(f), "rules": [*rules][n % 2 :][:3], "label": "PU"[n % 2]}
        for n in range(60)
    ]
    run = plant(rows)
    run.evidence(map=write([{"rule": r, "condition": s} for r, s in rules.items()], "map.jsonl"))
    study.server.script = predictor
    return run


def verdicts(found):
    return {each["condition"]: each["verdict"] for each in found["effects"]}


def test_it_finds_what_the_predictor_reads_and_blames_nothing_else(scored, study, server):
    refused = study.cli("intervene")
    assert (refused.code, "came from a file" in refused.err) == (2, True)
    before, named = len(server.requests), ("--predict-model", "tuned")
    calls = study.cli("intervene", *named, "--dry-run", "--json").json["calls"]
    assert len(server.requests) == before

    server.script = lambda call: (
        predictor(call) if len(server.paid) < before + 99 else faults.bad_key()(call)
    )
    assert study.cli("intervene", *named).code == 1
    assert study.status("planted")["tasks"][-1]["pending"]
    server.script = predictor
    assert study.cli("resume").code == 0
    assert calls["low"] <= (paid := len(server.paid)) - before <= calls["high"]
    assert {call.model for call in server.requests[before:]} == {"tuned"}

    scored.report("report.html")
    said = "Used, and cited by no rule that could be tested: having many elements, -20.0"
    assert said in Path("report.html").read_text()
    found = (result := scored.intervene()).to_dict()
    used = {sql for sql, verdict in verdicts(found).items() if verdict == "used"}
    assert used == {CITED["halogen"], CITED["alkali"], "many_elements"}
    assert verdicts(found)[CITED["decoy"]] == verdicts(found)[CITED["iron"]] == "not_used"
    shares = {each["condition"]: each["cited_share"] for each in found["effects"]}
    assert (shares[CITED["halogen"]], shares["many_elements"]) == (pytest.approx(1 / 6), 0)
    assert "intervention" in result.figures
    pairs = result.tables["pairs"].query("condition == 'many_elements'")
    for side, many in (("with", True), ("without", False)):
        formulas = pairs[f"edit_{side}"].str.split().str[0]
        assert {len(read_formula(each)[0].counts) > 3 for each in formulas} == {many}
        assert pairs[f"score_{side}"].tolist() == pytest.approx(formulas.map(planted).tolist())
    assert "Pairs for having many elements" in study.cli("intervene", "--pairs").out
    assert len(server.paid) == paid


def scored_sheet(path, score):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return [{"ID": row["id"], "Score": score(row)} for row in csv.DictReader(file)]


def test_a_predictor_that_is_no_language_model_scores_a_sheet(scored, study, server):
    before, noise = len(server.requests), random.Random(0)
    assert "No edits were exported" in study.cli("intervene", "--scores", "map.jsonl").err
    assert study.cli("intervene", "--export", "edits.csv").code == 0
    rows = scored_sheet("edits.csv", lambda row: planted(row["formula"]) + noise.gauss(0, 0.01))
    for wrong, cause in (
        ({"ID": "c0"}, "not that of an exported edit"),
        ({"Score": 7}, "0 to 1"),
        ({"formula": "XeF9"}, "sorted alone"),
    ):
        failed = study.cli("intervene", "--scores", write([*rows, rows[0] | wrong]))
        assert (failed.code, cause in failed.err) == (2, True)
    assert study.cli("intervene", "--export", "fewer.csv", "--sample", 10).code == 0
    found = study.cli("intervene", "--scores", write(rows[:-5]), "--json").json
    assert [*verdicts(found).values()].count("used") == 3
    assert found["agreement"]["value"] == 1
    assert study.cli("intervene", "--json", *study.flags).json == found
    assert len(server.requests) == before

    # No condition is about chlorine alone, or about oxygen's other neighbours.
    unnamed = scored_sheet(
        "edits.csv", lambda row: 0.2 + 0.4 * bool(re.search("Cl|Se|N(?![a-z])", row["formula"]))
    )
    found = study.cli("intervene", "--scores", write(unnamed), "--json").json
    assert ("used" in verdicts(found).values(), sorted(found["elements"])) == (
        False,
        ["Cl", "N", "Se"],
    )


def test_two_conditions_that_always_flip_together_share_their_effect():
    edits = [Edit(str(n // 2), "swap", "", "KF") for n in range(40)]
    flips = np.arange(40.0) % 2
    (one, other), _ = weigh(edits, np.column_stack([flips, 1 - flips]), 0.1 + 0.4 * flips)
    assert [each.moved.difference for each in (one, other)] == pytest.approx([0.4, -0.4])
    assert (one[1:], other[1:]) == (("inconclusive", [1]), ("inconclusive", [0]))


@pytest.mark.filterwarnings("ignore:Set OLD_ERROR_HANDLING")
def test_structures_are_edited_and_described_again(study, server, monkeypatch):
    needs("robocrys")
    from whyscore.inputs.structures import Described
    from whyscore.properties.structures import _symmetry, structure_from

    def describe(text):
        """Robocrystallographer would take a quarter of an hour."""
        found = _symmetry(structure_from(text, any_order=True))
        return Described(found["formula"], f"{found}")

    def script(call):
        if call.step == "predict":
            p = 0.8 if int(re.search(r"'space_group': (\d+)", call.prompt)[1]) > 194 else 0.3
            return Answer(tokens={"P": p, "U": 1 - p})
        return None

    monkeypatch.setattr("whyscore.runs.structures.describe_all", lambda all, _: map(describe, all))
    server.script = script
    metals = ("Li", "Na", "K", "Rb", "Cs", "Ag", "Tl", "Cu", "Ba", "Sr")
    run = study.score([{"id": m, "cif": cif("CsCl", Cs=m)} for m in metals], yes=True)
    most = run.intervene(dry_run=True)["calls"]["high"]
    found = run.intervene().to_dict()
    assert (found["predictor"], found["compounds"]) == (MODEL, 10)
    assert found["edits"] < most
    used = [(e["condition"], e["difference"]) for e in found["effects"] if e["verdict"] == "used"]
    assert used == [("cubic", pytest.approx(0.5))]
    assert run.intervene(dry_run=True)["calls"]["high"] == 0
