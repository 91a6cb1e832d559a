import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as formula
from sklearn.metrics import roc_auc_score

from harness import explained, write
from shared_data import shared
from simulate_errors import SCENARIOS, predicted_u, simulate, trial
from whyscore.analysis.aggregates import hidden_share
from whyscore.analysis.stats.matching import TooFew, contrast, elements, hedging, matched


@pytest.fixture(scope="module")
def real():
    """A tenth of the unmade compounds, to be quick. benchmarks/simulate_errors.py takes all."""
    items = predicted_u(shared("predictions"))
    return items[(items.label == "P") | (np.arange(len(items)) % 10 == 0)]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_intervals_cover_the_truth(real, scenario):
    found = trial(real, scenario, runs=60)
    assert found["runs"] == 60
    assert found["covered"] >= 0.87  # 95% less three standard errors
    assert found["mean effect"] == pytest.approx(
        found["truth"], abs=0.012 if scenario == "pilot" else 0.005
    )


def test_the_simulations_confounders_bite(real):
    rng = np.random.default_rng(0)
    assert contrast(simulate(real, "hedging", rng))["p_value"] < 0.01
    assert contrast(simulate(real, "no effect", rng).assign(score=np.nan))["p_value"] < 0.01

    items = simulate(real, "no effect", rng)
    items["formula"] = np.where(
        rng.random(len(items)) < np.where(items.label == "P", 0.7, 0.1), "NaO2", "NaOs"
    )
    items["mean_p"] += 0.1 * (items.formula == "NaO2")
    assert contrast(items)["low"] > 0.03 > contrast(items, also=elements)["high"]


def test_the_estimate_is_that_of_a_full_regression(real):
    items = simulate(real, "hedging", np.random.default_rng(0))
    pairs = matched(items)
    fit = formula.ols(
        "mean_p ~ made + logit + C(n_claims) + I(hedged / n_claims) + C(stratum)", pairs
    ).fit(cov_type="HC2")
    found = contrast(items, also=hedging)
    assert found["effect"] == pytest.approx(fit.params["made"])
    assert (found["high"] - found["low"]) / 2 == pytest.approx(1.96 * fit.bse["made"], rel=0.01)


def test_labels_that_cannot_be_compared_give_no_figure(real):
    items = simulate(real, "no effect", np.random.default_rng(0))
    with pytest.raises(TooFew, match="cannot be compared"):
        contrast(items.assign(n_claims=np.where(items.label == "P", 3, 5)))
    with pytest.raises(TooFew, match="match on prediction score"):
        contrast(items.assign(score=np.where(items.label == "P", 0.4, 0.001)))


def test_errors_recovers_a_planted_effect(study, plant, labelled, db):
    study.db = db
    plant(labelled)
    result = study.cli("errors", "--json").json
    primary = result["primary"]
    assert primary["low"] < -0.2 < primary["high"] < -0.1
    assert (primary["n_p"] + primary["unmatched_p"], result["provisional"]) == (20, False)
    assert all(
        test["result"]["p_holm"] > test["result"]["p_value"] for test in result["exploratory"][:1]
    )
    assert result["candidates"]["supported"]
    best = study.value(
        "SELECT item_id FROM explanation_scores WHERE prediction = 'P' AND label = 'U' ORDER BY "
        "mean_p DESC LIMIT 1"
    )
    assert result["candidates"]["ranked"][0]["item_id"] == best
    said = study.cli("errors").out
    assert all(
        words in said
        for words in ("had weaker reasons", "Exploratory", "one draw", "not the truth")
    )
    assert study.cli("errors", "--json").json == result


def test_too_few_labels_and_an_unfinished_run_are_said(study):
    rows = [row | {"prediction": "U", "label": "P"} for row in explained(4)]
    study.score(write(rows), limit=3)
    study.cli("score", "set.jsonl", "--offline")
    result = study.cli("errors", "--json").json
    assert (result["primary"], result["provisional"], result["candidates"]["supported"]) == (
        None,
        True,
        False,
    )
    assert "3 items labelled P and 0 labelled U" in result["reason"]
    assert result["coverage"][0]["pending"] == 0.25
    assert "Provisional" in study.cli("errors").out


@pytest.mark.parametrize(
    "command", [["summary"], ["aggregates"], ["errors"], ["themes"], ["compare", "set", "set"]]
)
@pytest.mark.parametrize("scored", [False, True])
def test_a_run_with_next_to_nothing(study, command, scored):
    study.cli(
        "score", write([{"explanation": "Ionic."}]), *study.flags, *["--offline"] * (not scored)
    )
    assert "not the truth" in study.cli(*command).out
    assert study.cli(*command, "--json").json["provisional"] is not scored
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
