"""Structures, conditions, lists of rules and interventions, in a browser."""

import csv
from pathlib import Path

import pytest

from browser import assert_accessible
from crystals import cif
from harness import write
from salts import labelled_salts
from shared_data import needs

pytest_plugins = ["browser"]
RULE = "If it is cubic, then it will form."


def test_a_structure_is_drawn_and_a_condition_corrected(page, shared):
    needs("robocrys")
    row = {"id": "salt", "cif": cif("CsCl"), "label": "P", "explanation": RULE}
    run = shared.study.score([row], run="drawn")
    rule = run.rows()[0]["rule"]
    run.evidence(map=write([{"rule": rule, "condition": "oxygen", "direction": "easier"}]))
    page.goto("/#/runs/drawn?tab=explanations&item=salt")
    page.get_by_text("Drag to turn it").wait_for()
    assert page.locator("dialog .key").inner_text() == "CsCl"
    page.get_by_text("does not meet the rule's condition").wait_for()

    page.get_by_text("Correct the condition").click()
    for condition, said in (("cubbic", "cannot be used"), ("space_group = 221", "space group 221")):
        page.get_by_label("Condition, in SQL").fill(condition)
        page.get_by_role("button", name="Test it").first.click()
        page.get_by_text(said).wait_for()
    page.get_by_text("This compound meets").wait_for()

    page.get_by_text("Test a rule of your own").click()
    page.get_by_label("Your rule").fill("Mine")
    page.get_by_label("Its condition in SQL").fill("noble_gas")
    page.get_by_role("button", name="Test it").last.click()
    page.get_by_text("Easier with a noble gas: too few to test").wait_for()
    assert {row["rule"]: row["claims"] for row in run.rows("rule_evidence")} == {rule: 1, "Mine": 0}
    assert_accessible(page)


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_list_of_rules_ranks_candidates(page):
    needs("spglib")
    rules = [
        {"rule": "Balanced salts form.", "condition": "charge_balanced", "direction": "easier"}
    ]
    page.goto("/")
    page.get_by_text("Test your own list of rules").click()
    page.get_by_label("Rules", exact=True).set_input_files(write(rules, "mine.jsonl"))
    # Larger than any request that is no upload may be.
    Path("large.jsonl").write_text(Path(labelled_salts()).read_text() + "\n" * 1_100_000)
    page.get_by_label("Labelled data").set_input_files("large.jsonl")
    page.get_by_role("button", name="Test the rules").click()
    page.get_by_text("1 of 1 principle").wait_for()
    page.get_by_role("link", name="Details").click()
    candidates = write([{"formula": "NaCl3"}, {"formula": "KI"}])
    page.get_by_label("Candidates").set_input_files(candidates)
    assert [row["formula"] for row in downloaded(page, "their ranking")] == ["KI", "NaCl3"]


@pytest.fixture
def predicted(shared):
    needs("spglib")
    formulas = [f"{metal}{anion}" for metal in ("Li", "Na", "K", "Ba") for anion in "FOSI"]
    rows = [{"formula": each, "prediction": "P", "explanation": RULE} for each in formulas]
    return shared.study.score(rows, run="predicted")


def test_edits_are_scored_elsewhere_and_their_pairs_opened(page, predicted):
    page.goto("/#/runs/predicted")
    page.locator(".brief", has_text="came from a file").get_by_role("link").click()
    edits = downloaded(page, "Download the edits")
    oxides = [
        row | {"prediction_score": int("O" in row["formula"].replace("Os", ""))} for row in edits
    ]
    page.get_by_label("Scored edits").set_input_files(write(oxides))
    page.get_by_role("button", name="Read their scores").click()
    page.get_by_text("The strongest is “oxygen”, which moves it by +100.0").wait_for()
    card = page.locator("#finding-intervene")
    card.get_by_text("Tables", exact=True).click()
    card.get_by_role("link", name="oxygen").click()
    assert card.locator("#pairs-0 tbody tr:visible").count() == 16
