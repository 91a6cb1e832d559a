"""The statistics of `evidence`, on made-up compounds whose labels have known causes."""

import itertools
import random

import numpy as np
import pytest

from shared_data import needs
from whyscore.properties.own_columns import Compound
from whyscore.properties.stored import Reference
from whyscore.stats.differences import Strata

METALS = "Li Na K Rb Cs Be Mg Ca Sr Ba Sc Y Ti Zr Hf V Nb Ta Cr Mo W Mn Re Fe Ru Co Rh Ir Ni Pd Pt Cu Ag Au Zn Cd Al Ga In Tl Sn Pb Bi La Ce Pr Nd Sm".split()  # noqa: E501, SIM905
RATIOS = {"1 1 3": 0.15, "1 2 4": -0.1, "2 1 6": 0}
GROUPS = "P1 P-1 C2/m C2/c P2_1/c Pnma Cmcm Immm Fddd P4mm I4/mmm P4/nmm I4/mcm R-3 R3m R-3m P-3m1 P6_3mc P6/mmm P6_3/mmc P-62m Pa-3 F-43m Pm-3m Fm-3m Fd-3m Im-3m Ia-3d Pbca Pna2_1".split()  # noqa: E501, SIM905


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Each element, ratio and space group moves the share made, for no reason that a rule names."""
    needs("spglib")
    from whyscore.properties.conditions import Catalog
    from whyscore.properties.tables import REFERENCE, Part
    from whyscore.properties.workbench import Workbench
    from whyscore.studies.evidence.associations import weigh_predictor
    from whyscore.studies.evidence.effects import weigh
    from whyscore.studies.evidence.sample import Sample

    rng, compounds, chances = random.Random(0), [], []
    moves = {name: rng.gauss(0, 0.1) for name in METALS} | {g: rng.gauss(0, 0.06) for g in GROUPS}
    for (a, b), (ratio, move) in itertools.product(
        itertools.combinations(METALS, 2), RATIOS.items()
    ):
        formula = "".join(map("".join, zip((a, b, "O"), ratio.split(), strict=True)))
        for group in rng.sample(GROUPS, 2):
            said = f"{formula} crystallizes in the cubic {group} space group."
            compounds.append(Compound(str(len(compounds)), formula, said, *[None] * 5))
            chances.append(0.4 + move + moves[a] + moves[b] + moves[group])
    with Workbench(catalog := Catalog(compounds, True), None, 1) as bench:
        bench.build({REFERENCE: Part(compounds, {"formula", "symmetry"})})
        sample = Sample(compounds, bench.folder / REFERENCE, catalog, Reference())
        sample.labelled = sample.usable

        def tested(conditions, chance=lambda usual, *holds: usual, score=None):
            values = bench.values(REFERENCE, conditions)
            masks, noise = [v.mask(v.true) for v in values.values()], np.random.default_rng(0)
            sample.made = 1.0 * (noise.random(sample.size) < chance(np.array(chances), *masks))
            effects = list(weigh(sample, catalog, values, values).values())
            if score:
                sample.scores = score(*masks) + noise.normal(0, 0.05, sample.size)
                weigh_predictor(sample, effects, values)
            return effects

        yield tested


def with_any(elements):
    return f"EXISTS (FROM elements WHERE id = c.id AND list_contains({list(elements)}, element))"


def test_conditions_that_cannot_matter_seldom_get_a_verdict(world):
    rng = random.Random(1)
    conditions = [with_any(rng.sample(METALS, rng.randint(2, 10))) for _ in range(50)]
    conditions += [f"space_group_symbol IN {tuple(rng.sample(GROUPS, 7))}" for _ in range(50)]
    compared = [each for effect in world(conditions) for each in effect.comparisons if each.low]
    assert sum(each.q < 0.05 for each in compared) > len(compared) / 8  # Significance says little.
    assert sum(each.finding in ("higher", "lower") for each in compared) <= 0.05 * len(compared)


def test_the_ratio_does_not_come_back_within_a_system(world):
    mostly = "(ratio = '1:1:3') <> (hash(composition) % 20 = 0)"
    whole, most = world(["ratio = '1:1:3'", mostly])
    assert (whole.finding, "never varies within a ratio" in whole.detail) == ("inconclusive", True)
    assert (most.difference > 0.15, most.within, most.low < 0 < most.high) == (True, "system", True)


def test_planted_effects_are_found_whatever_the_placebos(world, monkeypatch):
    conditions = ["space_group > 194", "hash(composition) % 3 = 0", with_any(["Pt", "Ir"])]
    for seed in range(3):
        monkeypatch.setattr("whyscore.studies.evidence.placebos.SEED", seed)
        found = world(conditions, lambda usual, a, b, c: usual + 0.15 * a - 0.1 * b + 0.4 * c)
        assert [(each.finding, each.within) for each in found] == [
            *(("higher", "formula"), ("lower", "system"), ("higher", "ratio"))
        ]


def test_a_halved_share_is_found_where_few_are_made(world):
    [found] = world(["hash(composition) % 2 = 0"], lambda usual, a: usual / 5 * (1 - a / 2))
    assert (found.finding, found.adjusted > -0.06) == ("lower", True)
    assert found.deciding.ratio_low < 0.5 < found.deciding.ratio_high < 1


def test_a_reversal_depends(world):
    """The condition is common where much is made, and hinders among polymorphs."""
    often = "hash(composition) % 2 = 0"
    conditions = [f"hash(id) % 10 < if({often}, 8, 2)", often]
    found, _ = world(conditions, lambda usual, a, b: 0.3 + 0.6 * b - 0.15 * a)
    assert (found.finding, "lower among polymorphs" in found.detail) == ("depends", True)


def test_the_score_is_not_laid_on_a_condition_that_only_goes_with_its_cause(world):
    real = "hash(id) % 2 = 0"
    conditions = [real, f"({real}) <> (hash(id, 1) % 10 = 0)", f"NOT {real}", "ratio = '1:1:3'"]
    found = world(conditions, score=lambda a, *others: 0.3 + 0.4 * a)
    assert [each.predictor_finding for each in found] == [
        "higher",
        "no_evidence",
        "lower",
        "too_few",
    ]
    assert found[0].predictor_low < 0.4 < found[0].predictor_high


def test_the_figures_are_mantel_and_haenszel_s_and_the_interval_allows_for_clusters():
    rng, covered = np.random.default_rng(0), 0
    strata, clusters = np.arange(1200) % 7, np.arange(1200) // 20
    for _ in range(200):
        chosen = (rng.random(60) < 0.4)[clusters]
        made = 1.0 * (
            rng.random(1200)
            < 0.2 + strata / 20 + 0.1 * chosen + rng.uniform(-0.2, 0.2, 60)[clusters]
        )
        found = Strata(made, strata).contrast(chosen, [clusters])
        covered += abs(found.difference - 0.1) <= found.margin
    sides = [(made[(strata == n) & chosen], made[(strata == n) & ~chosen]) for n in range(7)]
    weights = [len(a) * len(b) / (len(a) + len(b)) for a, b in sides]
    assert found.difference == pytest.approx(
        np.average([a.mean() - b.mean() for a, b in sides], weights=weights)
    )
    assert 184 <= covered <= 198
