"""`whyscore evidence`, from a scored run to everywhere that it is shown."""

import csv
import json
from pathlib import Path

import pytest

from fake_openai import Answer
from harness import run_cli
from salts import labelled_salts
from shared_data import ROOT, needs
from whyscore.store.database import Database

BALANCE = "If its charges do not balance, then it will not form."
SIZES = "If its atomic sizes differ greatly, then it will not form."
ENERGY = "If its energy is “high”, then it will not form."
HEAVY = "If it has a high molecular weight, then it is kept out."
RELABELLED = ("item_id", "formula", "prediction", "explanation")
CHOICES = ("imbalance", "mismatched", "hindered", "high molecular weight", "does not cross")


def letter(call):
    options = call.prompt.splitlines()[1:-3]
    return next((o for o in options if any(word in o for word in CHOICES)), options[-1])[0]


@pytest.fixture
def scored(plant, server):
    """Score items with these rules. The judge believes them, and maps them rightly."""

    def scored(rows, **settings):
        run = plant([row | {"beliefs": [0.9] * len(row["rules"])} for row in rows], **settings)
        score, scored.asked = server.script, []

        def script(call):
            if not call.prompt.endswith("Letter:"):
                return score(call)
            scored.asked.append(call.prompt)
            if questions := call.body.get("questions"):
                return Answer(str(0.9 * questions[0]["instructions"].endswith(f" {letter(call)}.")))
            return Answer(letter(call), tokens={letter(call): 0.95, "The": 0.05})

        server.script = script
        return run

    return scored


@pytest.fixture
def salts(scored):
    needs("smact")
    rows = [
        {"formula": formula, "prediction": "U", "label": "U", "rules": [BALANCE, SIZES, ENERGY]}
        for formula in ("NaCl", "NaCl2", "FeNi", "Na(Cl")
    ]
    return lambda **settings: scored(rows, **settings)


def test_the_reference_is_remembered_until_it_is_set_aside(salts, study):
    salts()
    first = study.cli("evidence", "--reference", reference := labelled_salts(), "--json").json
    Path(reference).unlink()
    assert study.cli("evidence", "--json").json == first
    study.cli("export", "paper.db", "--run", "planted")
    assert "Give that with --reference" in run_cli("evidence", "--db", "paper.db").err
    for flags in (["--no-reference"], []):
        assert study.cli("evidence", *flags, "--json").json["reference"] == []


def test_stale_evidence_is_shown_nowhere_as_current(salts, study):
    run = salts()

    def shown():
        run.export("claims.jsonl")
        return [
            "premise " in study.cli("show", "NaCl2").out,
            '"verdict":"' in Path("claims.jsonl").read_text(),
            study.value("SELECT count(verdict) FROM claim_evidence") > 0,
            study.value("SELECT count(*) FROM condition_evidence") > 0,
        ]

    run.evidence()
    salts()
    assert shown() == [True] * 4
    row = {name: run.rows("explanations")[0][name] for name in RELABELLED}
    study.score([row | {"label": "P"}], run="planted")
    assert shown() == [False] * 4
    assert "out of date" in study.value("SELECT DISTINCT reason FROM claim_evidence")


def test_evidence_by_a_map_waits_for_the_run_s_lock(salts, study):
    salts()
    study.cli("evidence", "--export-map", "map.csv")
    with Database(study.db).lock("planted"):
        result = study.cli("evidence", "--map", "map.csv")
    assert (result.code, "Another process" in result.err) == (2, True)


def test_from_rules_to_verdicts_and_everywhere_that_they_are_shown(salts, study, scored):
    run = salts()
    estimate = study.cli("evidence", "--dry-run")
    assert (estimate.code, scored.asked) == (0, [])
    found = study.cli("evidence", "--reference", labelled_salts(), "--json").json
    assert len(scored.asked) == 6  # four for each of two rules, which share their outcome
    assert (found["coverage"]["mapped"], found["coverage"]["claims"]) == (8, 12)
    assert found["coverage"]["unmapped_themes"][0]["rule"] == ENERGY
    assert found["unreadable"]["examples"][0]["text"] == "Na(Cl"
    balance = next(each for each in found["principles"] if each["condition"] == "charge_balanced")
    assert (balance["verdict"], balance["direction"]) == ("borne_out", "easier")
    assert balance["belief"]["value"] == pytest.approx(0.9)
    assert balance["counterexamples"]["names"]

    rows = study.sql("SELECT * FROM claim_evidence WHERE position = 1 ORDER BY item_id")
    assert [row["premise"] for row in rows] == ["false", "true", "unclear", "unclear"]
    [effect] = study.sql("SELECT * FROM condition_evidence WHERE condition = 'charge_balanced'")
    assert effect["n_with"] + effect["n_without"] == 252
    assert effect["placebo_high"] < effect["low"] < effect["adjusted"] < effect["high"]
    assert effect["predictor_difference"] == pytest.approx(0.8, abs=0.03)

    shown = " ".join(study.cli("show", "NaCl").out.split())
    assert "premise false Na +1, Cl −1 balance" in shown
    assert "Harder without charge balance: borne out" in shown
    assert "positive-unlabelled" in shown
    assert study.cli("export", "claims.parquet").code == 0
    first = needs("pyarrow.parquet").read_table("claims.parquet").to_pylist()[0]
    assert (first["holds"], first["premise"], first["verdict"]) == (0, "false", "borne_out")
    assert study.cli("report", "--output", "report.html").code == 0
    assert (
        "Borne out by 252 labelled compounds: &#34;charge balance helps"
        in Path("report.html").read_text()
    )

    again = run.evidence(no_reference=True)
    assert len(scored.asked) == 6
    assert set(again.tables["principles"].verdict) == {"too_few"}  # on its own four items


def test_a_users_map_survives_a_spreadsheet_wins_and_is_kept(salts, study, scored):
    salts()
    assert study.cli("evidence", "--export-map", "map.csv").code == 0
    with Path("map.csv").open(encoding="utf-8-sig") as file:
        rows = {row["rule"]: row for row in csv.DictReader(file)}
    assert [rows[BALANCE][key] for key in ("condition", "holds")] == ["charge_balanced", "0"]

    lines = [
        "Rule;Condition;Holds;Direction",
        f"{SIZES};;;",
        f"{ENERGY} ;Oxygen;TRUE;Harder",
        ";;;",
    ]
    Path("mine.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
    asked = len(scored.asked)
    for flags in (["--map", "mine.csv"], []):
        assert study.cli("evidence", *flags).code == 0
        rows = study.sql("SELECT * FROM claim_evidence WHERE item_id = 'i0' ORDER BY position")
        assert [(row["condition"], row["mapped_by"]) for row in rows] == [
            ("charge_balanced", "model"),
            (None, "user"),
            ("oxygen", "user"),
        ]
    assert len(scored.asked) == asked


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("A rule.,oxigen,1,harder", "not a condition"),
        ("A rule.,oxygen,,harder", "holds is 1 or 0"),
        ("A rule.,oxygen,1,up", "easier or harder"),
        ("A rule.,oxygen,1,harder\nA rule.,,,", "differently"),
    ],
)
def test_a_faulty_map_costs_nothing(salts, study, scored, row, cause):
    salts()
    Path("map.csv").write_text(f"rule,condition,holds,direction\n{row}\n")
    result = study.cli("evidence", "--map", "map.csv")
    assert (result.code, scored.asked) == (2, [])
    assert cause in result.err


@pytest.mark.parametrize(
    "judge", [{"judge": "sample", "samples": 3}, {"top_logprobs": 1}, {"judge": "decisions"}]
)
def test_other_judges_map_alike_and_the_estimate_counts_their_calls(salts, study, scored, judge):
    run = salts(**judge)
    estimated = run.evidence(dry_run=True)["calls"]["high"]
    assert run.evidence().to_dict()["coverage"]["mapped"] == 8
    assert len(scored.asked) <= estimated <= 2 * len(scored.asked)


def test_evidence_is_free_after_a_retry_and_goes_stale_when_the_run_changes(salts, study, scored):
    run = salts()
    run.evidence()
    before = study.sql("SELECT * FROM claim_evidence ORDER BY item_id, position")
    with needs("whyscore.store.database").Database(study.db).write() as connection:
        connection.exec_driver_sql("UPDATE items SET status = 'pending'")
    assert study.cli("resume").code == 0
    run.evidence(offline=True)
    assert study.sql("SELECT * FROM claim_evidence ORDER BY item_id, position") == before

    def is_stale():
        study.cli("report", "--output", "report.html")
        return "Out of date" in Path("report.html").read_text()

    assert not is_stale()
    scored([{"formula": "KCl2", "prediction": "U", "label": "U", "rules": [BALANCE]}])
    assert study.sql("SELECT premise FROM claim_evidence WHERE item_id = 'i0'") == [
        {"premise": None}
    ]
    assert is_stale()


def test_a_users_conditions_in_another_field(scored, study):
    with (ROOT / "examples/drugs.csv").open() as file:
        drugs = [row | {"formula": None, "rules": [HEAVY]} for row in csv.DictReader(file)]
    Path("drugs.toml").write_text(
        '[terms]\nclasses = ["permeable", "impermeable"]\nnoun = "molecule"\nlabels = "ordinary"'
        '\n[extract]\nprompt = "The rule for a new compound: {}"'
    )
    scored(drugs, recipe="drugs.toml")
    assert "--conditions" in study.cli("evidence").err
    result = study.cli("evidence", "--conditions", ROOT / "examples/drugs_conditions.toml")
    assert "high molecular weight favours impermeable" in " ".join(result.out.split())
    assert "compound" not in result.out
    assert "positive-unlabelled" not in result.out
    found = study.cli("evidence", "--json").json  # The conditions are kept.
    assert not found["adjusted_for_ratio"]
    assert found["principles"][0]["adjusted"] < -0.5
    [caffeine] = study.sql("SELECT * FROM claim_evidence WHERE item_id = 'caffeine'")
    assert (caffeine["premise"], caffeine["working"]) == ("false", "Its molecular_weight is 194")


def test_wrong_predictions_with_more_false_premises(scored, study):
    needs("smact")
    rows = [
        {"prediction": "U", "label": "PU"[n % 2], "rules": [BALANCE]}
        | {"formula": "NaCl" if n % 2 == 0 or n % 10 == 1 else "NaCl2"}
        for n in range(40)
    ]
    (run := scored(rows)).evidence()
    found = (result := run.errors()).to_dict()["false_premises"]
    assert 0 < found["low"] < found["value"] == pytest.approx(0.8)
    assert "false premises? Yes." in repr(result)


def test_a_run_sampled_by_label_gives_no_verdict_on_its_own_items(scored, study):
    needs("smact")
    rows = [json.loads(line) for line in Path(labelled_salts()).read_text().splitlines()]
    run = scored([row | {"prediction": "U", "rules": [BALANCE]} for row in rows], sample=90)
    [principle] = run.evidence().to_dict()["principles"]
    assert principle["low"] > 0.3
    assert (principle["verdict"], "sampled" in principle["reason"]) == ("too_few", True)
    [principle] = run.evidence(reference=["reference.jsonl"]).to_dict()["principles"]
    assert principle["verdict"] == "borne_out"
