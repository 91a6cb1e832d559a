"""Labels of rules: reading them, keeping them, and what several raters make of them."""

import html
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from whyscore.errors import InputError
from whyscore.method.labels import Label
from whyscore.store.database import Database
from whyscore.store.labels import save_labels
from whyscore.studies.calibration import raters
from whyscore.studies.calibration.label_files import read_statements

TWO = {("A.", "ana", True), ("A.", "bo", False), ("B.", "ana", None)}


def read(text, rater=None):
    Path("ana.csv").write_text(text, "utf-8")
    return read_statements(Path("ana.csv"), {}, rater=rater)


def stored(study):
    return {(r["rule"], r["rater"]): r["label"] for r in study.sql("SELECT * FROM rule_labels")}


def report(study):
    assert study.cli("report", "--output", "out.html").code == 0
    return html.unescape(Path("out.html").read_text())


@pytest.mark.parametrize(
    "text",
    [
        "statement,label,rater\nA.,1,ana\nA.,0,bo\nB.,?,ana\nB.,,bo\nA.,yes,ana\n",
        "Rule;Annotator;Label\nA.;ana;TRUE\nA.;bo;Wrong\nB.;ana;Don\u2019t know\nB.;bo;NA\n",
        "statement,label,item_id,ana,bo,notes\nA.,,1,T,F,yes\nB.,,0,Not sure.,,no\n",
        "statement,label_ana,Label (bo),hedged\nA.,y,n,1\nB.,can't tell,,0\n",
    ],
)
def test_every_layout_gives_the_same_labels(study, text):
    found = read(text)
    assert (set(found.labels), len(found.labels), found.blanks) == (TWO, 3, 1)


def test_a_rater_is_never_guessed(study, plant):
    plant([{"beliefs": [0.9]}])
    (rule,) = plant.held
    for name, header, label in (("ana", "label", 1), ("bo", "My answer", 0)):
        (path := Path("team", name, "rules.csv")).parent.mkdir(parents=True)
        path.write_text(f'statement,{header}\n"{rule}",{label}\n')
        before, done = stored(study), study.cli("calibrate", path)
        assert (done.code, "--rater NAME" in done.err, stored(study)) == (2, True, before)
        assert study.cli("calibrate", path, "--rater", name).code == 0
    assert "--rater NAME" in study.cli("calibrate", "team").err
    assert stored(study) == {(rule, "ana"): 1, (rule, "bo"): 0}
    assert read("statement,ana,bo\nA.,1,\n").labels == [("A.", "ana", True)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("statement,label\nA.,T\nB.,U\n", "line 3: 'U' could mean false or unsure"),
        ("statement,ana,bo\nA.,1,1\nB.,0,0\nC.,1,ture\n", "line 4: 'ture' is not a label"),
        ("statement,label\nA.,-1\n", "line 2: '-1' is not a label"),
        ("statement,label,rater\nA.,1,ana\nB.,1,\n", "line 3: it has a label and no rater"),
        ("statement,label\n,1\n", "line 2: it has a label and no statement"),
        ("statement,label\nA.,\n", "no statement has a label"),
    ],
)
def test_what_is_ambiguous_is_refused_by_line(study, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_two_labels_from_one_rater_are_never_chosen_between(study, plant):
    plant([{"beliefs": [0.9, 0.2]}])
    a, b = plant.held
    Path("ana.csv").write_text(f'rule,label,rater\n"{a}",1,Ana\n"{b}",0,ana\n"{a} ",?,ana\n')
    done = study.cli("calibrate", "ana.csv")
    assert (done.code, "line 4: line 2 gives" in done.err, stored(study)) == (2, True, {})
    Path("ana.csv").write_text(f'rule,label\nA  b.,1\n"{b}",0\nA b.,0\n')
    done = study.cli("calibrate", "ana.csv", "--rater", "ana", "--json")
    assert "line 4: line 2 gives" in done.err
    assert (done.json["n"], done.json["conflicts"]) == (1, 1)


def test_a_sample_has_its_size_and_the_rows_that_the_first_release_drew(study):
    texts = [f"Fact {n % 8}." for n in range(16)]
    Path("facts.csv").write_text("statement,label\n" + "".join(f"{t},1\n" for t in texts))
    found = study.cli("calibrate", "facts.csv", "--sample", 7, *study.flags, "--json").json
    drawn = {each["statement"] for each in found["statements"]}
    assert (len(drawn), drawn >= set(random.Random(0).sample(texts, 7))) == (7, True)


def test_agreement_is_cohens_and_its_interval_covers():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):  # Each rater is right nine times in ten, so kappa is 0.64.
        truth = rng.random(40) < 0.5
        a, b = (truth ^ (rng.random(40) < 0.1) for _ in "ab")
        votes = {str(n): {"a": bool(a[n]), "b": bool(b[n]), "c": None} for n in range(40)}
        found = raters.describe(votes | {"alone": {"a": True}})
        covered += found.kappa.low <= 0.64 <= found.kappa.high
    assert covered >= 186
    assert found.kappa.value == pytest.approx(cohen_kappa_score(a, b))
    assert (found.agreement.value, found.agreement.n) == ((a == b).mean(), 40)
    assert (len(found.disputed), found.pairs[0].kappa) == ((a != b).sum(), found.kappa)


def test_labels_are_kept_by_rater_and_a_later_one_replaces(study, plant, db):
    study.db = db
    plant([{"beliefs": [0.9, 0.2]}])
    a, b = plant.held
    Path("ana.csv").write_text(f'rule,label\n"{a} ",true\n"{b}",unsure\nTrivia.,false\nOpen.,\n')
    assert study.cli("calibrate", "ana.csv", "--rater", "ana", "--dry-run").code == 0
    assert not stored(study)
    # Trivia is not in the cache.
    assert study.cli("calibrate", "ana.csv", "--rater", "ana", "--offline").code == 1
    assert stored(study) == {(a, "ana"): 1, (b, "ana"): None}

    Path("later.csv").write_text(f'rule,label\n"{a}",\n"{b}",false\n')
    assert "changes 1 earlier label" in study.cli("calibrate", "later.csv", "--rater", "Ana").err
    with Database(db).open().write() as connection:
        save_labels(connection, 1, [Label(a, "bo", False)])
    assert stored(study) == {(a, "ana"): 1, (b, "ana"): 0, (a, "bo"): 0}

    Path("cy.csv").write_text(f'rule,label\n"{b}",maybe\n"{a}",?\n')
    found = study.cli("calibrate", "cy.csv", "--rater", "cy", "--json").json
    assert (found["n"], found["labels"]["tied"], found["auroc"]) == (1, 1, None)


def test_a_file_with_no_sure_label_is_stored_and_costs_nothing(study, plant, server):
    plant([{"beliefs": [0.9]}])
    (rule,), paid = plant.held, len(server.paid)
    Path("ana.csv").write_text(f'rule,label\n"{rule}",unsure\n')
    done = study.cli("calibrate", "ana.csv", "--rater", "ana")
    assert (done.code, "cannot be assessed" in done.out, len(server.paid)) == (0, True, paid)
    assert stored(study) == {(rule, "ana"): None}


def test_all_raters_count_and_every_calibration_is_kept(study, plant, labelled):
    run, rng = plant(labelled), random.Random(0)
    assert "--fit" in study.cli("summary", "--calibrated").err
    assert study.cli("calibrate", "rules.xlsx", "--export", 100).code == 0
    sheet = pd.read_excel("rules.xlsx", engine="calamine")
    ana = np.array([plant.held[rule] + rng.gauss(0, 0.1) > 0.6 for rule in sheet.statement])
    bo = ana ^ (np.arange(100) < 10)
    sheet.assign(label=ana).to_excel("ana.xlsx", index=False, engine="xlsxwriter")
    sheet.assign(label=bo).to_csv("bo.csv", index=False)
    first = run.calibrate("ana.xlsx", fit=True, rater="ana").to_dict()
    second = run.calibrate("bo.csv", fit=True, rater="bo").to_dict()
    assert run.calibrate("bo.csv", fit=True, rater="bo").to_dict() == second
    assert len(stored(study)) == 200
    assert (first["n"], second["n"], second["map"]["raw"]["n"]) == (100, 90, 90)
    assert (second["labels"]["statements"], second["labels"]["agreement"]["value"]) == (100, 0.9)
    assert {each["statement"] for each in second["labels"]["disputed"]} == {*sheet.statement[:10]}
    assert [(each["raters"], each["map"]["slope"]) for each in second["calibrations"]] == [
        (["ana"], first["map"]["slope"]),
        (["ana", "bo"], second["map"]["slope"]),
    ]
    page = report(study)
    for words in ("agree 90% (82% to 95%)", "Every calibration", "ana.xlsx", "Disputed: 10 of 10"):
        assert words in page

    claims = run.to_dataframe()
    means = claims.groupby("item_id").p_calibrated.mean()
    summary = run.summary(calibrated=True)
    whole = summary.to_dict()["by_prediction"]["all"]
    assert whole["mean_belief"]["value"] == pytest.approx(means.mean())
    assert "map fitted on 90 labelled rules" in repr(summary)
    # Near what 90 labels can tell of a share.
    assert 0.04 < summary.to_dict()["calibrated"]["margin"] < 0.11
    raw, mapped = (run.errors(calibrated=flag).to_dict() for flag in (False, True))
    assert (raw["calibrated"], "mean calibrated belief" in mapped["sentence"]) == (None, True)
    made, unmade = (means[[f"i{n}" for n in range(k, k + 20)]].mean() for k in (0, 20))
    assert mapped["primary"]["effect"] == pytest.approx(made - unmade, abs=0.03)
    assert mapped["primary"]["effect"] != pytest.approx(raw["primary"]["effect"], abs=0.01)


def test_a_map_of_noise_gives_no_calibrated_finding(study, plant):
    run = plant([{"beliefs": [0.1 + n // 2 / 20]} for n in range(24)])
    rows = "".join(f'"{rule}",{n % 2}\n' for n, rule in enumerate(plant.held))
    Path("ana.csv").write_text(f"rule,label\n{rows}")
    run.calibrate("ana.csv", fit=True, rater="ana")
    done = study.cli("errors", "--calibrated")
    assert (done.code, "may be chance" in done.err) == (2, True)
