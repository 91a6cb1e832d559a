"""Charge balance, and the oxidation states that it shows."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared_data import needs
from whyscore.method.formulas import read_formula


def charges(formula):
    needs("spglib")
    return needs("whyscore.properties.charges").charges_of(read_formula(formula)[0])


@pytest.mark.parametrize(
    ("formula", "balance", "working"),
    [
        ("Ca3(PO4)2", "common", "Ca +2, P +5, O −2"),
        ("NH4Cl", "common", "H +1, N −3, Cl −1"),
        ("(NH4)2SO4", "common", "S +6, N −3"),
        ("NaCaH6Ir", "common", "Ir +3, H −1"),
        ("Cu2O", "common", "Cu +1"),
        ("Mg2Si", "common", "Si −4"),
        ("LiMn2O4", "mixed valence", "Mn +3 and +4"),
        ("Ti4O7", "mixed valence", "Ti +3 and +4"),
        ("U3O8", "mixed valence", "U +5 and +6"),
        ("Pb3O4", "mixed valence", "Pb +2 and +4"),
        ("NH4NO3", "mixed valence", "N −3 and +5"),
        ("YBa2Cu3O7", "mixed valence", "Y +3, Cu +2 and +3"),
        ("YBa2Cu3O6.93", "mixed valence", "Y +3, Cu +2 and +3"),
        ("K2FeO4", "uncommon", "Fe +6"),
        ("Cs3AuO", "uncommon", "Au −1"),
        ("NaN3", "polyanion", "N as azide"),
        ("KO2", "polyanion", "O as superoxide"),
        ("BaO2", "polyanion", "O as peroxide"),
        ("CsI3", "polyanion", "I as triiodide"),
        ("FeS2", "polyanion", "Fe +2, S as disulfide"),
        ("CaC2", "polyanion", "C as acetylide"),
        *((f, None, "an alloy, a boride") for f in ("LaB6", "Ti2AlC", "TiC", "FeNi", "CaAcIn2")),
        *((f, None, "metallic") for f in ("Fe4N", "Ni3P", "Ti2O", "Ca2N", "Co9S4")),
        *((f, None, "bond to each other") for f in ("K2S2O8", "K2S5", "CaSi2", "SrN2")),
        ("HOF", None, "covalent"),
        ("S8", None, "single element"),
        ("SO4^2-", None, "an ion"),
        ("La0.67Li0.99O1.5001", None, "too fine"),
        ("La0.33AlF4", None, "rounding"),
        ("NaCl3", "none", "sum to −2"),
        ("MgCl", "none", "sum to +1"),
        ("GaAgN2O", "none", "sum to −2"),
        ("YZrN2O", "none", "sum to −1"),
    ],
)
def test_a_balance_and_its_working(formula, balance, working):
    found = charges(formula)
    assert (found.balance, working in found.working) == (balance, True), found.working


@given(
    st.dictionaries(
        st.sampled_from(["Na", "Ca", "Y", "Fe", "Mn", "O", "Cl", "N", "S", "H", "Ne", "Sb"]),
        st.integers(1, 6),
        min_size=2,
        max_size=4,
    )
)
def test_states_sum_to_zero_and_none_is_impossible(counts):
    found = charges("".join(f"{symbol}{n}" for symbol, n in counts.items()))
    assert bool(found.choices) == (found.balance not in (None, "none"))
    assert sum(choice.total for choice in found.choices.values()) == 0
    for symbol, state in (("Na", 1), ("Ca", 2), ("Y", 3)):
        assert symbol not in found.choices or found.choices[symbol].taken == (state,)


@pytest.mark.parametrize(
    "formula", ["Cu(OAc)2", "NaOAc", "AcOH", "Zn(Ac)2", "Ti(OPr)4", "NaOTs", "Al(OAr)3"]
)
def test_an_organic_group_is_not_taken_for_an_element(formula):
    assert "write the group out" in read_formula(formula)[1]


@pytest.mark.parametrize("formula", ["Ac2O3", "PrOCl", "O3Pr2", "ClOPr", "Pr(OH)3", "NpO2"])
def test_those_elements_are_still_read(formula):
    assert {"Ac", "Pr", "Np"} & read_formula(formula)[0].counts.keys()
