"""`errors`: whether wrong predictions have weaker reasons, on simulated and planted effects."""

from types import SimpleNamespace

import numpy as np
import pytest
import statsmodels.formula.api as formula
from statsmodels.stats.multitest import multipletests

from harness import explained, write
from shared_data import shared
from simulate_errors import SCENARIOS, predicted_u, simulate, trial
from whyscore.stats.matching import TooFew, contrast, elements, hedging, matched
from whyscore.studies.errors.contrasts import correct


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
    assert contrast(simulate(real, "hedging", rng)).p_value < 0.01
    assert contrast(simulate(real, "no effect", rng).assign(score=np.nan)).p_value < 0.01

    items = simulate(real, "no effect", rng)
    items["formula"] = np.where(
        rng.random(len(items)) < np.where(items.label == "P", 0.7, 0.1), "NaO2", "NaOs"
    )
    items["mean_p"] += 0.1 * (items.formula == "NaO2")
    assert contrast(items).low > 0.03 > contrast(items, also=elements).high


def test_the_estimate_is_that_of_a_full_regression(real):
    items = simulate(real, "hedging", np.random.default_rng(0))
    pairs = matched(items)
    fit = formula.ols(
        "mean_p ~ made + logit + C(n_claims) + I(hedged / n_claims) + C(stratum)", pairs
    ).fit(cov_type="HC2")
    found = contrast(items, also=hedging)
    assert found.effect == pytest.approx(fit.params["made"])
    assert (found.high - found.low) / 2 == pytest.approx(1.96 * fit.bse["made"], rel=0.01)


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
    explored = result["exploratory"][0]["result"]
    assert explored["p_holm"] > explored["p_value"]
    said = study.cli("errors").out
    assert all(words in said for words in ("had weaker reasons", "Exploratory", "not the truth"))
    assert study.cli("errors", "--json").json == result


def test_too_few_labels_and_an_unfinished_run_are_said(study):
    rows = [row | {"prediction": "U", "label": "P"} for row in explained(4)]
    study.score(write(rows), limit=3)
    study.cli("score", "set.jsonl", "--offline")
    result = study.cli("errors", "--json").json
    assert (result["primary"], result["provisional"]) == (None, True)
    assert "3 items labelled P and 0 labelled U" in result["reason"]
    assert result["coverage"][0]["pending"] == 0.25
    assert "Provisional" in study.cli("errors").out


@pytest.mark.parametrize("given", [[0.04], [0.03, 0.01, 0.011, 0.9, 0.6], [0.02, 0.02, 0.0]])
def test_holms_correction_is_that_of_statsmodels(given):
    results = [SimpleNamespace(p_value=p) for p in given]
    correct([SimpleNamespace(result=each) for each in (None, *results)])
    assert [each.p_holm for each in results] == pytest.approx(
        multipletests(given, method="holm")[1]
    )
