"""`summary` and `aggregates`, and every analysis of a run that is nearly empty."""

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from harness import write
from whyscore.studies.aggregates.separation import hidden_share


@pytest.mark.parametrize("scored", [False, True])
def test_a_run_with_next_to_nothing(study, scored):
    flags = [] if scored else ["--offline"]
    study.cli("score", write([{"explanation": "Ionic."}]), *study.flags, *flags)
    for command in ("summary", "aggregates", "errors", "themes", "compare set set"):
        assert "not the truth" in study.cli(*command.split()).out, command
        assert study.cli(*command.split(), "--json").json["provisional"] is not scored, command
    assert study.cli("report", "--output", "out.html").code == 0


def test_a_sample_is_reweighted_and_projected(study, plant):
    rows = [
        {"prediction": "U", "label": "U", "beliefs": [0.9, 0.7 - n % 7 / 100]} for n in range(90)
    ]
    rows += [{"prediction": "U", "label": "P", "beliefs": [0.1 + n / 30]} for n in range(10)]
    plant(rows, sample=10)
    result = study.cli("summary", "--json").json
    cells = {cell["label"]: cell for cell in result["cells"]}
    belief = result["by_prediction"]["U"]["mean_belief"]
    assert belief["value"] == pytest.approx(
        0.9 * cells["U"]["mean_belief"] + 0.1 * cells["P"]["mean_belief"]
    )
    assert 0.7 < belief["low"] < belief["value"] < belief["high"] < 0.77
    assert result["by_prediction"]["all"]["supported"]["value"] == pytest.approx(180 / 190)
    assert [(c["size"], c["scored"], c["reachable"]) for c in cells.values()] == [
        (10, 10, False),
        (90, 10, True),
    ]
    assert "reweighted" in study.cli("summary").out


@pytest.mark.parametrize(("sample", "has_interval"), [(4, False), (5, True)])
def test_a_tiny_sample_gets_no_interval(study, plant, labelled, sample, has_interval):
    plant(labelled, sample=sample)
    figures = study.cli("summary", "--json").json["by_prediction"]["all"]
    assert (figures["mean_belief"]["low"] is not None) == has_interval
    assert (figures["hedged"]["value"], figures["hedged"]["low"]) == (
        0,
        0 if has_interval else None,
    )


def test_intervals_resample_explanations_and_not_claims(study, plant):
    plant([{"beliefs": [0.1 + 0.8 * (n % 2)] * 10} for n in range(10)])
    share = study.cli("summary", "--json").json["by_prediction"]["all"]["supported"]
    assert share["high"] - share["low"] >= 0.5  # 100 independent claims would give 0.2


def test_aggregates(study, plant, labelled):
    frame = plant(labelled).to_dataframe("explanations")
    result = study.cli("aggregates", "--json").json
    assert result["with_claim_count"]["product_p"] == pytest.approx(
        frame.product_p.corr(frame.n_claims, method="spearman")
    )
    assert (
        result["with_claim_count"]["product_p"] < -0.4 < -0.2 < result["with_claim_count"]["mean_p"]
    )
    among = frame[frame.prediction == "P"]
    found = result["separation"]["P"]["product_p"]
    assert found["auroc"]["value"] == pytest.approx(
        roc_auc_score(among.label == "P", among.product_p)
    )
    assert found["corrected"][1] == pytest.approx(
        (found["auroc"]["value"] - 0.057 / 2) / (1 - 0.057)
    )
    assert "AUROC" in study.cli("aggregates").out


def test_hidden_positives_within_each_prediction():
    sizes = pd.Series(
        {("U", "U"): 59_824, ("P", "U"): 10_624, ("P", "P"): 7_768, ("U", "P"): 396}
    ).to_dict()
    assert [hidden_share(sizes, name, 0.057) for name in "PU"] == pytest.approx(
        [0.36, 0.003], rel=0.1
    )


def test_a_rule_that_names_its_compound_is_marked(plant, study):
    rules = ["If K₂F has balanced charges, then it forms.", "If charges balance, then it forms."]
    run = plant([{"formula": "K2F", "rules": rules, "beliefs": [0.5, 0.5]}])
    assert [row["names_compound"] for row in run.rows()] == [1, 0]
    assert study.cli("show", "K2F").out.count("names its own compound") == 1
    assert run.summary().to_dict()["by_prediction"]["all"]["names_compound"]["value"] == 0.5
