from whyscore.method.generality import names_compound

NAMED = {
    "Li1Fe5O8": [
        "Li1Fe5O8",
        "LiFe5O8",
        "LiFe₅O₈",
        "Fe5LiO8",
        "Li2Fe10O16",
        "Li1 Fe5 O8",
        "LiFe$_5$O$_{8}$",
        r"\(\mathrm{Li}\text{Fe}_{5}\mathrm{O}_8\)",
        r"\ce{LiFe5O8}",
        "LiFe<sub>5</sub>O<sub>8</sub>",
        "**LiFe5O8**",
        "a ferrite (such as LiFe5O8)",
        "(LiFe5O8, say)",
        "α-LiFe5O8's lattice",
        "a LiFe5O8-based film",
    ],
    "Ca1H2O2": ["Ca(OH)2", "(Ca(OD)₂)"],
    "K4FeC6N6": ["K4[Fe(CN)6]"],
    "CuSO9H10": ["CuSO4·5H2O", r"CuSO_4 \cdot 5H_2O", "CuSO4.5H2O"],
    "La7Sr3Mn10O30": ["La0.7Sr0.3MnO3"],
    "C1O1": ["CO"],
    "InAs": ["InAs"],
    "S8": ["S₈"],
}
NOT_NAMED = {
    "Li1Fe5O8": ["LiFeO2", "Li, Fe and O", "the Li-Fe-O system", "NaLiFe5O8", "LiFe5O8.5"],
    "In": ["In a melt", "indium (In)"],
    "InAs": ["In As", "As In"],
    "NO": ["No oxide", "NOT one", "NO3", "NO⁺", "NO+", "NO^{+}", "NO<sup>+</sup>"],
    "CO": ["Co", "a C-O bond", "CO2"],
    "Co": ["CO"],
    "O2": ["O2-", "O²⁻"],
    "CuSO4": ["CuSO4·5H2O"],
}


def _verdicts(cases):
    return {
        (formula, text): names_compound(f"If {text} is heated, then it melts.", formula)
        for formula, texts in cases.items()
        for text in texts
    }


def test_any_spelling_of_the_composition_names_the_compound():
    assert [case for case, named in _verdicts(NAMED).items() if named is not True] == []
    assert names_compound("If it is heated, then it gives NaCl4.", "NaCl4") is True


def test_words_elements_ions_and_other_compounds_do_not():
    assert [case for case, named in _verdicts(NOT_NAMED).items() if named is not False] == []


def test_without_a_formula_it_cannot_be_told():
    assert names_compound("If NaCl is heated, then it melts.", None) is None
    assert names_compound("If rock salt is heated, then it melts.", "rock salt") is None
