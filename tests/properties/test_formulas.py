"""Formulas as people write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared_data import needs


@pytest.fixture(scope="module")
def read():
    needs("spglib")
    return needs("whyscore.method.formulas").read_formula


SPELLINGS = {
    "Ba1 Ti1 O3": [
        "BaTiO3", "Ba1Ti1O3", " BaTiO₃\n", "Ba Ti O 3", "BaTiO_3", "BaTiO$_{3}$", "Ba2Ti2O6",
        "BaTiO<sub>3</sub>", r"\ce{BaTiO3}", r"$\mathrm{BaTiO_{3}}$", "ＢａＴｉＯ３", "BaTiO3(s)",
        "BaTiO3 (tetragonal)", "β-BaTiO3", "6H-BaTiO3", "c-BaTiO3", "BaO·TiO2", "BaO.TiO2",
        "Ba1.0Ti1.0O3.0", "Ba0.2Ti0.2O0.6", "Ba²⁺Ti⁴⁺O₃", "Ba\u00a0TiO3",
    ],
    "Cu1 S1 O9 H10": [
        "CuSO4·5H2O", "CuSO4.5H2O", "CuSO4*5H2O", "CuSO₄•5H₂O", "CuSO4 5H2O", "CuSO4 . 5 H2O",
        "CuSO4(H2O)5", r"CuSO$_4\cdot$5H$_2$O", "CuSO4·5D2O", "CuSO4·5H2O(cr)", "CuSO4.5(H2O)",
    ],
    "Ca2 S2 O9 H2": ["CaSO4·0.5H2O", "CaSO4·½H2O", "CaSO4.0.5H2O", "CaSO4·1/2H2O", "2CaSO4·H2O"],
    "K4 Fe1 C6 N6": ["K4[Fe(CN)6]", "K4{Fe(CN)6}", "K₄[Fe(CN)₆]"],
    "Li3 Ni1 Mn1 Co1 O6": ["LiNi1/3Mn1/3Co1/3O2", "LiNi⅓Mn⅓Co⅓O₂", "Li(NiMnCo)1/3O2"],
    "La7 Sr3 Mn10 O30": ["La0.7Sr0.3MnO3", "La₀.₇Sr₀.₃MnO₃", "La0,7Sr0,3MnO3", "(La0.7Sr0.3)MnO3"],
    "Y2 Ba4 Cu6 O13": ["YBa2Cu3O6.5"],
    "Li2 Fe2 P2 O7 F1": ["LiFePO3.5F0.5"],
    "Fe3 O4": ["Fe²⁺Fe³⁺₂O₄", "Fe^{2+}Fe^{3+}_{2}O_{4}", "FeO·Fe2O3"],
    "Na1 Cl1": ["NaCl(aq)", "Na⁺Cl⁻", "Na+Cl-"],
    "C1 O1": ["CO"],
    "Co1": ["Co"],
    "C1": ["C60"],
}  # fmt: skip


@pytest.mark.parametrize("meant", SPELLINGS)
def test_every_spelling_gives_the_same_counts(read, meant):
    for text in SPELLINGS[meant]:
        formula, reason = read(text)
        assert formula, f"{text}: {reason}"
        assert {f"{s}{n}" for s, n in formula.counts.items()} == set(meant.split()), text
        assert not formula.ion, text


@pytest.mark.parametrize("text", ["SO₄²⁻", "SO4^2-", "SO4^{2-}", "SO4 2-", "[SO4]2-", "SO4(2-)"])
def test_a_charge_is_not_taken_for_an_amount(read, text):
    formula, _ = read(text)
    assert (formula.counts, formula.ion) == ({"S": 1, "O": 4}, True)


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ([None, "", "  "], "empty"),
        (["nacl", "table salt", "Na?Cl", "NaCl%", "Fe٢O٣"], ""),
        (["NACL", "XxO2", "LnFeO3", "MAPbI3", "Aspirin"], "not an element"),
        (["La1-xSrxMnO3", "SrFeO3-δ", "(Mg,Fe)2SiO4", "ZnO:Al", "Fe-Ni", "(C2H4)n"], ""),
        (["Ca(OH2", "CaOH)2", "Ca[OH)2", "Ca()2"], "brackets"),
        (["Ti02", "H20", "Fe203", "Na0Cl", "NaCl1/0"], "zero"),
        (["SO42-", "Fe3+"], "charge"),
        (["Al2O3.2SiO2", "CoCl2.6NH3"], "full stop"),
        (["²³⁵UO2", "235UO2", "2NaCl"], "isotope"),
        (["Fe(III)Cl3", "V(V)2O5"], "Roman"),
        (["Fe2 3O4", "FeO1½"], "space"),
        (["CuSO4·", "·"], "no element"),
        (["Na999999999Cl"], "amount over"),
        (["NaCl" * 10_000], "characters"),
    ],
)
def test_what_is_unreadable_or_ambiguous_gives_a_reason(read, texts, cause):
    for text in texts:
        formula, reason = read(text)
        assert formula is None, text
        assert reason, text
        assert cause in reason, text


def test_ratio_element_count_and_system(read):
    formula, _ = read("Ti2Sr2O6")
    assert (formula.ratio, formula.element_count, formula.system) == ("1:1:3", 3, "O-Sr-Ti")
    assert read("Al12Mg2")[0].ratio == "1:6"


@given(st.text("NaClOHFe0123.,/()[]·^+-_{}₂²½ x", max_size=14) | st.text(max_size=6))
def test_any_text_gives_a_formula_or_a_reason(read, text):
    formula, reason = read(text)
    assert (formula is None) == bool(reason)
    assert formula is None or min(formula.counts.values()) >= 1
