"""`whyscore evidence`, from a scored run to everywhere that it is shown."""

import csv
import json
from pathlib import Path

import pytest

from crystals import cif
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


@pytest.fixture
def scored(plant):
    """Score items with these rules, which the judge believes."""
    return lambda rows, **settings: plant(
        [row | {"beliefs": [0.9] * len(row["rules"])} for row in rows], **settings
    )


def asked(server):
    return [call for call in server.requests if call.step == "translate"]


@pytest.fixture
def salts(scored):
    needs("spglib")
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


def test_from_rules_to_verdicts_and_everywhere_that_they_are_shown(salts, study, server):
    run, reference = salts(), labelled_salts()
    estimate = run.evidence(reference=reference, dry_run=True)
    found = study.cli("evidence", "--reference", reference, "--json").json
    # Four for each of two rules, two for the vague one, and two for each claim.
    assert len(asked(server)) == 4 + 4 + 2 + 2 * 12 <= estimate["calls"]["high"] == 36
    sent = json.dumps([call.body for call in asked(server)])
    assert ("prediction_score" in sent, "Li1F1" in sent) == (False, False)
    assert found["coverage"]["reasons"] == {
        "too vague to test": 4,
        "it cannot be computed for any labelled item": 4,
    }
    assert found["coverage"]["untestable"]["value"] == pytest.approx(1 / 3)
    assert found["unreadable"]["examples"][0]["text"] == "Na(Cl"
    balance = found["principles"][0]
    assert (balance["verdict"], balance["direction"]) == ("borne_out", "harder")
    assert balance["belief"]["value"] == pytest.approx(0.9)
    assert balance["counterexamples"]["names"]

    rows = study.sql("SELECT * FROM claim_evidence WHERE position = 1 ORDER BY item_id")
    assert [row["applies"] for row in rows] == ["false", "true", "unclear", "unclear"]
    assert (found["premises"]["false"], found["premises"]["false_share"]["n"]) == (2, 3)
    [effect] = study.sql("SELECT * FROM condition_evidence WHERE condition = 'charge_balanced'")
    assert 0.5 < effect["low"] < effect["adjusted"] < effect["high"]
    assert (effect["within"], effect["finding"]) == ("system", "higher")

    shown = " ".join(study.cli("show", "NaCl").out.split())
    assert "premise false Na +1, Cl −1 balance applies false charge_balance = 'none'" in shown
    assert "Harder with charges that cannot balance: borne out" in shown
    assert "not tested: too vague to test" in shown
    assert study.cli("export", "claims.parquet").code == 0
    first = needs("pyarrow.parquet").read_table("claims.parquet").to_pylist()[0]
    assert (first["applies"], first["premise"], first["verdict"]) == ("false", "false", "borne_out")
    assert study.cli("report", "--output", "report.html").code == 0
    said = "Borne out by 252 labelled compounds: &#34;having charges that cannot balance hinders"
    assert said in Path("report.html").read_text()

    again = run.evidence(no_reference=True)
    assert len(asked(server)) == 34
    assert set(again.tables["principles"].verdict) == {"too_few"}  # on its own four items


def reply(condition, direction="harder"):
    return json.dumps({"condition": condition, "direction": direction})


# A rule's word, why it is not tested, and its translations if there are two.
TRANSLATIONS = {
    "fenced": (
        None,
        f"Sure:\n```json\n{reply('NOT charge_balanced')}\n```",
        reply("charge_balanced", "easier"),
    ),
    "opposed": ("its two translations select", reply("oxygen"), reply("oxygen", "easier")),
    "apart": ("its two translations select", reply("oxygen"), reply("n_atoms = 2")),
    "halved": ("only one of two", reply("oxygen"), '{"untestable": "missing"}'),
    "circular": ("circular", '{"untestable": "circular"}'),
    "partial": ("its condition says something else", reply("n_atoms = 3")),
    "misspelt": ("its condition does not run", reply("n_elemnts = 2")),
    "hostile": ("its condition does not run", reply("EXISTS (FROM read_text('whyscore.db'))")),
    "chatty": ("failed: not the JSON", "I would say it is oxygen.", reply("oxygen")),
    "structural": ("no labelled item has a structure", reply("cubic")),
}


def test_a_bad_translation_fails_its_own_rule(study, server):
    def script(call):
        if call.prompt.startswith("Condition: "):
            return Answer('{"words": "having it"}')
        if "The test selects" in call.prompt:
            return Answer(json.dumps({"same": "partial" not in call.prompt}))
        is_second = "A researcher wants" in call.body["messages"][0]["content"]
        return Answer(TRANSLATIONS[call.prompt.split()[-1]][-1 if is_second else 1])

    needs("spglib")
    server.script = script
    Path("rules.txt").write_text("\n".join(f"It is {word}" for word in TRANSLATIONS))
    flags = "--rules", "rules.txt", "--reference", labelled_salts(), *study.flags
    for size in (3, 6):
        assert study.cli("evidence", *flags, "--sample", size).code == 0
        assert (
            len(
                {
                    c.prompt
                    for c in asked(server)
                    if c.prompt.count("\n") == 0 and "Rule" in c.prompt
                }
            )
            == size
        )
    assert study.cli("evidence", *flags).code == 0
    rows = study.sql("SELECT * FROM rule_evidence ORDER BY position")
    for row, (reason, *_) in zip(rows[1:], [*TRANSLATIONS.values()][1:], strict=True):
        assert row["reason"].startswith(reason)
    assert [(row["verdict"], bool(row["n_with"])) for row in rows[:2]] == [
        ("borne_out", True),
        (None, False),
    ]


def test_a_claim_is_judged_by_what_it_states_and_as_its_description_counts(study, server):
    """The description takes a finer view of the symmetry."""
    needs("spglib")
    claims = {
        "Its charges balance.": ("charge_balanced", "true"),
        "Its charges fail.": ("NOT charge_balanced", "false"),
        "It is tetragonal.": ("crystal_system = 'tetragonal'", "unclear"),
        "It is hexagonal.": ("crystal_system = 'hexagonal'", "false"),
        "Na is tetrahedral.": ("EXISTS (FROM sites WHERE id = c.id AND coordination = 4)", "false"),
    }
    rule = "If its oxidation states sum to zero, then it will form."
    description = (
        "NaCl crystallizes in the tetragonal I4/mmm space group. Na(1) is bonded to six equivalent "
        "Cl(1) atoms to form NaCl6 octahedra."
    )

    def script(call):
        if call.step == "extract":
            return Answer(rule)
        stated = claims.get(call.prompt.partition("Claim: ")[2])
        return stated and Answer(reply(stated[0]))

    server.script = script
    explanation = "\n".join(f"- {claim}" for claim in claims)
    row = {"formula": "NaCl", "cif": cif("NaCl"), "description": description}
    study.score([row | {"explanation": explanation}]).evidence()
    rows = study.sql("SELECT * FROM claim_evidence ORDER BY position")
    assert [row["premise"] for row in rows] == [premise for _, premise in claims.values()]
    assert {row["applies"] for row in rows} == {"true"}
    assert rows[4]["working"] == "Cl: coordination 6; Na: coordination 6"


def test_a_users_map_survives_a_spreadsheet_wins_and_is_kept(salts, study, server):
    salts()
    assert study.cli("evidence", "--export-map", "map.csv").code == 0
    with Path("map.csv").open(encoding="utf-8-sig") as file:
        rows = {row["rule"]: row for row in csv.DictReader(file)}
    assert [rows[BALANCE][key] for key in ("condition", "holds")] == [
        "charge_balance = 'none'",
        "1",
    ]

    lines = [
        "Rule;Condition;Holds;Direction",
        f"{SIZES};;;",
        f"{ENERGY} ;Oxygen;TRUE;Harder",
        ";;;",
    ]
    Path("mine.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
    before = len(asked(server))
    for flags in (["--map", "mine.csv"], []):
        assert study.cli("evidence", *flags).code == 0
        rows = study.sql("SELECT * FROM claim_evidence WHERE item_id = 'i0' ORDER BY position")
        assert [(row["condition"], row["mapped_by"]) for row in rows] == [
            ("charge_balance = 'none'", "model"),
            (None, "user"),
            ("oxygen", "user"),
        ]
    assert len(asked(server)) == before
    # The whole map, given back as it was, loses no check of a claim and no second translation.
    assert study.cli("evidence", "--map", "map.csv").code == 0
    assert study.value("SELECT count(premise) FROM claim_evidence") == 12
    assert study.value("SELECT count(second_condition) FROM rule_evidence") == 2


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("A rule.,oxigen,1,harder", "line 2: 'oxigen' cannot be used"),
        ("A rule.,oxygen,2,harder", "holds is 1 or 0"),
        ("A rule.,oxygen,1,up", "easier or harder"),
        ("A rule.,oxygen,1,harder\nA rule.,,,", "differently"),
    ],
)
def test_a_faulty_map_costs_nothing(salts, study, server, row, cause):
    salts()
    Path("map.csv").write_text(f"rule,condition,holds,direction\n{row}\n")
    result = study.cli("evidence", "--map", "map.csv")
    assert (result.code, asked(server)) == (2, [])
    assert cause in result.err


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
    result = study.cli("evidence", "--conditions", ROOT / "examples/drugs_conditions.toml")
    assert "weight over 400 favours impermeable" in " ".join(result.out.split())
    assert "compound" not in result.out
    assert "positive-unlabelled" not in result.out
    found = study.cli("evidence", "--json").json  # The conditions are kept.
    assert (found["adjusted_for_ratio"], len(found["conditions"])) == (False, 4)
    assert found["principles"][0]["adjusted"] < -0.5
    [caffeine] = study.sql("SELECT * FROM claim_evidence WHERE item_id = 'caffeine'")
    assert (caffeine["premise"], caffeine["working"]) == ("false", "molecular weight 194")


def test_wrong_predictions_with_more_false_premises(scored, study):
    needs("spglib")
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
    needs("spglib")
    rows = [json.loads(line) for line in Path(labelled_salts()).read_text().splitlines()]
    run = scored([row | {"prediction": "U", "rules": [BALANCE]} for row in rows], sample=90)
    [principle] = run.evidence().to_dict()["principles"]
    assert principle["high"] < -0.3
    assert (principle["verdict"], "sampled" in principle["reason"]) == ("too_few", True)
    [principle] = run.evidence(reference=["reference.jsonl"]).to_dict()["principles"]
    assert principle["verdict"] == "borne_out"
