import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simulate_intervals import CASES, coverage
from whyscore.stats import intervals
from whyscore.stats.matching import TooFew, contrast


@pytest.mark.parametrize("case", CASES)
def test_intervals_cover_the_truth(case):
    rng = np.random.default_rng(0)
    assert coverage([case(rng, 15) for _ in range(60)]) >= 0.87  # 95% less three standard errors


@given(st.lists(st.floats(0, 1), min_size=5, max_size=20), st.booleans())
def test_a_mean_and_its_interval_stay_in_range(values, wary):
    found = intervals.mean(values, wary=wary)
    assert 0 <= found.low <= found.value <= found.high <= 1
    assert found.low < found.high


def test_intervals_are_no_wider_than_the_textbooks():
    values = np.random.default_rng(0).beta(4, 2, 50)
    found = intervals.mean(values)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected, abs=0.005)
    for yes in (0, 3, 40):
        found = intervals.mean(np.arange(40) < yes, is_share=True)
        expected = stats.binomtest(yes, 40).proportion_ci()
        assert (found.low, found.high) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(("overlap", "value"), [(0, 1), (3, 0.98)])
def test_a_high_auroc_has_an_interval_that_ends_by_one(overlap, value):
    values, positive = (
        [*range(15), *range(15 - overlap, 30 - overlap)],
        np.repeat([False, True], 15),
    )
    found = intervals.auroc(values, positive)
    assert found.value == pytest.approx(value)
    assert 0.7 < found.low < found.value <= found.high <= 1


def items(made, unmade):
    alike = {"score": 0.2, "n_claims": 1, "saw": "formula", "explanation_model": "m"}
    labels = ["P"] * len(made) + ["U"] * len(unmade)
    return pd.DataFrame({"mean_p": [*made, *unmade], "label": labels, **alike})


@pytest.mark.parametrize(("made", "unmade"), [(0.2, 0.8), (0, 1), (0.6, 0.5)])
def test_labels_that_separate_perfectly_are_a_finding(made, unmade):
    found = contrast(items([made] * 15, [unmade] * 15))
    assert (found.effect, found.p_value) == pytest.approx((made - unmade, 2 / 2**15))
    assert -1 <= found.low <= found.effect <= found.high <= 1
    assert found.low * found.high > 0
    assert found.low < found.high


def test_equal_beliefs_are_no_finding():
    with pytest.raises(TooFew, match="the same in all items"):
        contrast(items([0.7] * 15, [0.7] * 15))
    # One in ten is low whatever the label, so that ten items often hold none.
    assert contrast(items([0.999] * 10, [0.999] * 180 + [0.001] * 20)).p_value > 0.2
