"""Conditions against labels and scores: the real set, simulations on it, and small cases."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from statsmodels.stats.contingency_tables import StratifiedTable

from shared_data import needs, shared
from whyscore.stats.differences import Strata
from whyscore.studies.evidence.conditions import Mapped
from whyscore.studies.evidence.counterexamples import counterexamples
from whyscore.studies.evidence.effects import cells, weigh
from whyscore.studies.evidence.ratios import weigh_ratio
from whyscore.studies.evidence.readings import Column, Reading
from whyscore.studies.evidence.sample import Sample

FOUND = ("higher", "lower")


def column(*definitions):
    made = Column([f"definition {n}" for n in range(len(definitions))])
    for values in zip(*(np.asarray(each).tolist() for each in definitions), strict=True):
        made.append(Reading(values, str))
    return made


def labels(made):
    return np.where(made, "P", "U").tolist()


@pytest.fixture(scope="module")
def real():
    needs("smact")
    rows = [
        row
        for path in sorted(shared("predictions").glob("batch*.json"))
        for row in json.loads(path.read_bytes())["results"]
    ]
    names = [row["target"] for row in rows]
    found = needs("whyscore.studies.evidence.chemistry.catalogue").measure(
        (name, None) for name in names
    )
    sample = Sample(
        [row["answer"] for row in rows], [row["p(P)"] for row in rows], found.ratios, found.systems
    )
    return SimpleNamespace(names=names, found=found, sample=sample)


@pytest.fixture(scope="module")
def part(real):
    """A tenth of the real formulas, with the share made of each one's ratio in the whole set."""
    sample, kept = real.sample, slice(None, None, 10)
    share = np.bincount(sample.ratios, sample.made) / np.bincount(sample.ratios)
    return SimpleNamespace(
        ratios=real.found.ratios[kept],
        systems=real.found.systems[kept],
        codes=sample.ratios[kept],
        share=share[sample.ratios[kept]],
        made=sample.made[kept] == 1,
        rare_earth=cells(real.found.columns["rare_earth"].values())[kept] == 1,
    )


def test_charge_balance_is_borne_out_and_oxygen_and_size_mismatch_are_not(real):
    expected = {
        "charge_balanced": (9437, 3920, 78612, [35.4, 33.8, 18.6]),
        "size_mismatch": (64961, 7599, 78582, [7.8, 8.6, 2.7]),
        "oxygen": (9667, 3192, 78612, [25.8, 23.4, 0.1]),
    }
    found = weigh(real.sample, {name: real.found.columns[name] for name in expected})
    for name, (n_with, made, defined, points) in expected.items():
        data = found[name].data
        assert (data.n_with, found[name].n_p_with) == (n_with, made)
        assert data.n_with + data.n_without == defined
        differences = [data.difference, data.within_element_count, data.adjusted]
        assert [100 * each for each in differences] == pytest.approx(points, abs=0.1)

    def verdict(*rule):
        return found[rule[0]].data.verdict(Mapped(*rule))

    assert verdict("charge_balanced", False, "harder") == "borne_out"
    assert verdict("charge_balanced", True, "easier") == "borne_out"
    assert verdict("charge_balanced", True, "harder") == "opposite"
    assert verdict("size_mismatch", True, "harder") == "no_evidence"
    assert verdict("oxygen", True, "easier") == "no_evidence"
    assert found["charge_balanced"].predictor.finding == "higher"
    assert found["oxygen"].predictor.finding == "no_evidence"


def test_a_planted_effect_is_found(part):
    rng = np.random.default_rng(1)
    made = rng.random(len(part.share)) < 0.9 * part.share + 0.1 * part.rare_earth
    sample = Sample(labels(made), None, part.ratios, part.systems)
    found = weigh(sample, {"planted": column(part.rare_earth)})["planted"]
    assert found.data.finding == "higher"
    assert found.data.low < 0.1 < found.data.high
    assert found.predictor is None


def test_conditions_that_only_follow_the_ratio_seldom_get_a_verdict(part):
    """On the real labels. Rare or common, each is likelier in the ratios that are often made."""
    rng = np.random.default_rng(2)
    columns = {
        f"{rate} {n}": column(rng.random(len(part.share)) < rate * (0.4 + 1.5 * part.share))
        for rate in (0.02, 0.1, 0.5, 1.8)
        for n in range(15)
    }
    sample = Sample(labels(part.made), None, part.ratios, part.systems)
    effects = [each.data for each in weigh(sample, columns).values()]
    assert all(effect.difference > 0.05 and effect.finding != "too_few" for effect in effects)
    assert np.mean([effect.finding in FOUND for effect in effects]) <= 0.05
    assert effects[0].placebo_high > 2 * effects[30].placebo_high


def test_conditions_on_arbitrary_elements_seldom_get_a_verdict(part):
    """Many are significant, which is why the placebo band is needed."""
    rng = np.random.default_rng(3)
    systems = [set(system.split("-")) for system in part.systems]
    symbols = sorted(set().union(*systems))
    columns = {}
    for n in range(60):
        chosen = set(rng.choice(symbols, (1, 5, 20)[n % 3], replace=False))
        columns[str(n)] = column([not chosen.isdisjoint(system) for system in systems])
    sample = Sample(labels(part.made), None, part.ratios, part.systems)
    effects = [each.data for each in weigh(sample, columns).values() if each.data.low is not None]
    assert np.mean([effect.low > 0 or effect.high < 0 for effect in effects]) > 0.15
    assert np.mean([effect.finding in FOUND for effect in effects]) <= 0.05


def test_a_predictor_that_follows_only_the_label_and_the_ratio(part):
    rng = np.random.default_rng(4)
    made = rng.random(len(part.share)) < 0.7 * part.share + 0.3 * part.rare_earth
    scores = 0.4 * made + 0.5 * part.share + 0.1 * rng.random(len(made))
    sample = Sample(labels(made), scores, part.ratios, part.systems)
    found = weigh(sample, {"idle": column(part.rare_earth)})["idle"]
    assert (found.data.finding, found.predictor.finding) == ("higher", "no_evidence")
    ratio = weigh_ratio(sample)
    assert ratio.commonest == ["1:1:2", "1:1:1"]
    assert ratio.evidence.predictor.finding == "lower"
    assert ratio.variance_explained > 0.8


def test_the_difference_is_mantel_and_haenszels():
    rng = np.random.default_rng(5)
    strata, has = rng.integers(6, size=500), rng.random(500) < 0.3
    made = rng.random(500) < strata / 10 + 0.2 * has
    tables = [
        [[np.sum((strata == s) & (has == h) & (made == m)) for m in (1, 0)] for h in (1, 0)]
        for s in range(6)
    ]
    a, b, c, d = StratifiedTable(tables).table.reshape(4, -1)
    n = a + b + c + d
    expected = np.sum((a * (c + d) - c * (a + b)) / n) / np.sum((a + b) * (c + d) / n)
    assert Strata(made.astype(float), strata).difference(has) == pytest.approx(expected)


def test_repeating_a_system_does_not_narrow_the_interval():
    rng = np.random.default_rng(6)
    has, made, systems = rng.random(200) < 0.5, rng.random(200).round(), np.arange(200)
    intervals = [
        Strata(np.tile(made, k), np.zeros(200 * k, int)).interval(
            np.tile(has, k), np.tile(systems, k)
        )
        for k in (1, 10)
    ]
    assert intervals[1] == pytest.approx(intervals[0], abs=0.002)


def test_without_formulas_nothing_is_adjusted_and_every_definition_must_agree():
    rng = np.random.default_rng(7)
    weight = rng.random(1000)
    sample = Sample(labels(rng.random(1000) < weight))
    found = weigh(
        sample,
        {
            "steady": column(weight > 0.5, weight > 0.7),
            "unsteady": column(weight > 0.5, weight < 0.3),
            "rare": column(weight > 0.99),
            "noise": column(rng.random(1000) < 0.5),
            "unknown": column([None] * 1000),
        },
    )
    findings = [each.data.finding for each in found.values()]
    assert findings == ["higher", "no_evidence", "too_few", "no_evidence", "too_few"]
    assert "definition 1" in found["unsteady"].data.reason
    assert found["steady"].data.adjusted == found["steady"].data.difference
    assert not sample.has_formulas
    assert weigh_ratio(sample) is None


@pytest.mark.parametrize("given", [[], [None] * 100, ["P"] * 100])
def test_labels_that_say_nothing_give_no_verdict(given):
    halves = column([n % 2 == 0 for n in range(len(given))])
    assert weigh(Sample(given), {"half": halves})["half"].data.finding == "too_few"


def test_a_condition_that_the_ratio_settles_gets_no_verdict(part):
    sample = Sample(labels(part.made), None, [None, *part.ratios[1:]], [None, *part.systems[1:]])
    data = weigh(sample, {"c": column(part.share > 0.2)})["c"].data
    assert data.difference > 0.3
    assert (data.adjusted, data.finding) == (None, "no_evidence")
    assert data.n_with + data.n_without == len(part.made) - 1


def test_counterexamples_are_made_and_surely_break_the_rule():
    names = ["NaCl", "KO3", "Fe3O4", "NaCl2", "KO3", "CsO30"]
    sample = Sample(["P", "P", "P", "U", "P", "P"])
    balanced = column([True] + [False] * 5, [True, False, True, False, False, False])
    found = counterexamples(sample, balanced, False, names)
    assert (found.count, found.names) == (3, ["KO3", "CsO30"])
    assert counterexamples(sample, balanced, True, names).names == ["NaCl"]
