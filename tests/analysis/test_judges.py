"""`calibrate`: how right a judge is on labelled statements."""

import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, roc_auc_score

from fake_openai import Answer, belief_for
from harness import MODEL, write


def test_calibrate_agrees_with_scikit_learn(study, server):
    rng = random.Random(0)
    beliefs = {text: belief_for(MODEL, text) for text in (f"Fact {n} holds." for n in range(200))}
    truth, p = [rng.random() < p**2 for p in beliefs.values()], list(beliefs.values())
    rows = [{"Statement": text, "label": label} for text, label in zip(beliefs, truth, strict=True)]
    server.script = lambda call: Answer(tokens={"The": 1.0}) if call.prompt == "Odd." else None
    write(
        [*rows, {"Statement": "Odd.", "label": 1}, {"Statement": "Left open.", "label": None}],
        "facts.jsonl",
    )

    result = study.cli("calibrate", "facts.jsonl", *study.flags, "--json").json
    true, predicted = calibration_curve(truth, p, n_bins=10)
    error = np.average(abs(true - predicted), weights=np.histogram(p, 10, (0, 1))[0])
    expected = roc_auc_score(truth, p), brier_score_loss(truth, p), error
    assert (result["auroc"], result["brier"], result["calibration_error"]) == pytest.approx(
        expected
    )
    assert (result["n"], result["unscored"]) == (200, {"answer is neither label": 1})
    assert "<svg" in Path("facts-reliability.svg").read_text()
    assert "AUROC" in study.cli("calibrate", "facts.jsonl", *study.flags).out
    Path("facts-reliability.svg").write_text("my own drawing")
    refused = study.cli("calibrate", "facts.jsonl", *study.flags, "--judge-model", "other")
    assert (refused.code, len(server.requests)) == (2, 201)


def test_a_map_is_fitted_on_labelled_rules_only_and_stands_beside_the_raw_score(
    study, server, plant
):
    rng = random.Random(0)
    plant([{"beliefs": [rng.uniform(0.5, 0.99) for _ in range(2)]} for _ in range(60)])
    raw, paid = study.rows("planted")["claim_scores"], len(server.paid)
    trivia = write([{"statement": f"Fact {n}.", "label": n % 2} for n in range(50)], "trivia.jsonl")
    assert "only on the run's own rules" in study.cli("calibrate", trivia, "--fit").err

    assert study.cli("calibrate", "rules.csv", "--export", 100).code == 0
    sheet = pd.read_csv("rules.csv")
    sheet["label"] = [plant.held[rule] + rng.gauss(0, 0.05) > 0.8 for rule in sheet.statement]
    sheet.to_csv("rules.csv", index=False)
    assert study.cli("calibrate", "rules.csv", "--export", 100).code == 2
    fitted = study.cli("calibrate", "rules.csv", "--rater", "ana", "--fit", "--json").json["map"]
    assert fitted["cross_validated"]["brier"] < fitted["raw"]["brier"] / 2
    after = study.rows("planted")["claim_scores"]
    assert [row | {"p_calibrated": None} for row in after] == raw
    assert all(row["p_calibrated"] < 0.3 for row in after if row["p_true"] < 0.65)
    assert len(server.paid) == paid

    # A later calibration that fits no map leaves p_calibrated, and the account of its map.
    server.script = None
    assert study.cli("calibrate", trivia).code == 0
    assert study.rows("planted")["claim_scores"] == after
    study.cli("report", "--output", "out.html")
    assert "cross-validated" in Path("out.html").read_text()


def test_calibrate_keeps_the_spending_rule_and_refuses_a_bad_file(study, server):
    many = write([{"statement": f"Fact {n}.", "label": n % 2} for n in range(2001)])
    assert "--yes" in study.cli("calibrate", many, *study.flags).err
    assert (
        "statement and label" in study.cli("calibrate", write([{"text": "A."}]), *study.flags).err
    )
    assert not server.requests
