"""Conditions of single compounds, and the premises that follow."""

import itertools
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared_data import needs, shared
from whyscore.studies.evidence.readings import UNKNOWN


@pytest.fixture(scope="module")
def catalogue():
    needs("smact")
    return needs("whyscore.studies.evidence.chemistry.catalogue")


@pytest.mark.parametrize(
    ("formula", "condition", "premise", "working"),
    [
        ("NaCl", "charge_balanced", "true", "Na +1, Cl −1 balance"),
        ("Ca3(PO4)2", "charge_balanced", "true", "Ca +2, P +5, O −2 balance"),
        ("NaCl2", "charge_balanced", "false", "cannot balance"),
        ("NaCl3", "charge_balanced", "false", "cannot balance"),
        ("Fe3O4", "charge_balanced", "unclear", "Fe +2 and +3, O −2 balance"),
        ("BaO2", "charge_balanced", "unclear", "Ba +2, O −1 balance"),
        ("CaAcIn2", "charge_balanced", "unclear", "alloy"),
        ("S8", "charge_balanced", "unclear", "single element"),
        ("SO4^2-", "charge_balanced", "unclear", "ion"),
        ("La0.67Li0.99O1.5001", "charge_balanced", "unclear", "too fine"),
        ("La0.33NbO3", "charge_balanced", "unclear", "rounding"),
        ("CsF", "size_mismatch", "true", "Cs 2.60 Å and F 0.50 Å differ by 81%"),
        ("FeNi", "size_mismatch", "false", "4%"),
        ("CaAcIn2", "size_mismatch", "unclear", "21%"),
        ("XeF2", "size_mismatch", "unclear", "Xe has no atomic radius"),
        ("NaCl", "electronegativity_gap", "true", "2.23"),
        ("GaAs", "electronegativity_gap", "false", "0.37"),
        ("NaCl", "radioactive", "false", "no radioactive element"),
        ("TcO2", "radioactive", "true", "Tc"),
        ("Bi2Te3", "radioactive", "false", "Bi, Te"),
        ("XeF2", "noble_gas", "true", "Xe"),
        ("OsB2", "oxygen", "false", "no oxygen"),
        ("ScIr3", "rare_earth", "true", "Sc"),
        ("Lu2O3", "rare_earth", "true", "Lu"),
        ("ScIr3", "all_metals", "true", "Sc, Ir"),
        ("Mg2Si", "all_metals", "unclear", "Metalloid: Si"),
        ("MgO", "all_metals", "false", "Not a metal: O"),
        ("NaCl", "many_elements", "false", "2 elements"),
        ("BaTiO3", "many_elements", "unclear", "3 elements"),
        ("Na32Cl32", "complex_formula", "false", "2 atoms"),
        ("Ca12Al14O33", "complex_formula", "true", "59 atoms"),
        ("La0.7Sr0.3MnO3", "complex_formula", "unclear", "written with 5"),
        ("Fe2VAl", "heusler_electron_count", "true", "24 valence electrons"),
        ("TiNiSn", "heusler_electron_count", "true", "18 valence electrons"),
        ("CaAcIn2", "heusler_electron_count", "false", "11 valence electrons"),
        ("LiCoO2", "heusler_electron_count", "unclear", "not XYZ"),
        ("SrTiO3", "tolerance_factor", "true", "1.00"),
        ("CaTiO3", "tolerance_factor", "true", "0.97"),
        ("BaTiO3", "tolerance_factor", "unclear", "1.06"),
        ("BaSiO3", "tolerance_factor", "false", "1.18"),
        ("NaCl", "tolerance_factor", "unclear", "not ABX3"),
        ("NaCl", "cubic", "unclear", "no description"),
        ("salt", "oxygen", "unclear", "cannot be read"),
    ],
)
def test_a_premise_and_its_working(catalogue, formula, condition, premise, working):
    reading = catalogue.Compound(formula).read(condition)
    assert reading.premise(True) == premise
    assert reading.premise(False) == {"true": "false", "false": "true"}.get(premise, premise)
    assert working in reading.working()


@given(
    st.dictionaries(
        st.sampled_from(["Na", "Ca", "Fe", "Mn", "O", "Cl", "N", "S", "H", "Ne", "Sb"]),
        st.integers(1, 6),
        min_size=2,
        max_size=4,
    )
)
def test_charge_balance_agrees_with_trying_every_combination(catalogue, counts):
    states = [needs("pymatgen.core").Element(symbol).common_oxidation_states for symbol in counts]
    balances = any(
        sum(n * state for n, state in zip(counts.values(), chosen, strict=True)) == 0
        for chosen in itertools.product(*states)
    )
    compound = catalogue.Compound("".join(f"{symbol}{n}" for symbol, n in counts.items()))
    reading = compound.read("charge_balanced")
    assert reading.values[0] == balances
    if balances and reading.meaningful:
        shown = re.findall(r"(\w+) ([+-]\d)", reading.working().replace("−", "-"))
        assert sum(counts[symbol] * int(state) for symbol, state in shown) == 0


OPENING = "TiO2 is {} structured and crystallizes in the tetragonal P4_2/mnm space group. "
PLAIN = "TiO2 crystallizes in the cubic Fm-3m space group. "


@pytest.mark.parametrize(
    ("description", "condition", "premise"),
    [
        (PLAIN, "cubic", "true"),
        (OPENING.format("(Cubic) Perovskite"), "cubic", "false"),
        ("A cubic salt.", "cubic", "unclear"),
        (OPENING.format("Rutile"), "known_prototype", "true"),
        (OPENING.format("Rutile-like"), "known_prototype", "unclear"),
        (PLAIN, "known_prototype", "false"),
        ("A white powder.", "known_prototype", "unclear"),
        (PLAIN, "uniform_bonds", "unclear"),
        ("All Ti(1)-O(1) bond lengths are 1.96 Ao. Both Sr-O bond lengths are 2.8 Å.", "uniform_bonds", "true"),  # noqa: E501
        ("The Ti(1)-O(1) bond length is 1.80 Å. The O(2)-Ti(1) bond length is 2.30 Å.", "uniform_bonds", "false"),  # noqa: E501
        ("There are a spread of Li–O bond\ndistances ranging from 1.90–2.40 Å.", "uniform_bonds", "false"),  # noqa: E501
        ("There is one shorter (2.18 Å) and two longer (2.19 Å) Ge–Cl bond lengths.", "uniform_bonds", "unclear"),  # noqa: E501
        ("Ca²⁺ is bonded in a 12-coordinate geometry to four equivalent O²⁻ and eight F¹⁻ atoms.", "high_coordination", "true"),  # noqa: E501
        ("Fe+2.50+ is bonded to one O(1) and five O(2) atoms to form octahedra that share corners with twelve others.", "high_coordination", "false"),  # noqa: E501
    ],
)  # fmt: skip
def test_structural_conditions(catalogue, description, condition, premise):
    assert catalogue.Compound(None, description).read(condition).premise(True) == premise


def test_real_descriptions_are_all_read(catalogue):
    lines = shared("descriptions/robocrys.jsonl").read_text("utf-8").splitlines()
    for row in map(json.loads, lines):
        compound = catalogue.Compound(None, row["description"])
        if "(I)" not in compound.text:  # Alone, that could be an oxidation state.
            assert compound.formula.counts == catalogue.Compound(row["formula"]).formula.counts
        for name in ("cubic", "known_prototype", "uniform_bonds", "high_coordination"):
            assert compound.read(name).values, (name, row["description"])
        stated = map(int, re.findall(r"in an? (\d+)-coordinate", row["description"]))
        assert int(compound.read("high_coordination").working().split()[-1]) >= max([0, *stated])


def test_an_unreadable_formula_is_named_and_fails_nothing_else(catalogue):
    done = []
    found = catalogue.measure([("NaCl", None), ("NaXx", PLAIN), (None, None)], done.append)
    assert found.unreadable == [(1, "NaXx", "Xx is not an element")]
    assert (found.ratios, found.systems) == (["1:1", None, None], ["Cl-Na", None, None])
    assert list(found.columns["charge_balanced"].certain()) == [1, UNKNOWN, UNKNOWN]
    assert list(found.columns["cubic"].certain()) == [UNKNOWN, 1, UNKNOWN]
    assert done == [0, 3]


def test_every_condition_has_its_sentences(catalogue):
    named = [
        condition.name
        for condition in needs("whyscore.studies.evidence.chemistry.sentences").CONDITIONS
    ]
    assert sorted(named) == sorted(catalogue.DEFINITIONS)
