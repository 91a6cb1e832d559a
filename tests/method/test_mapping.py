"""What the mapping makes of a model's answers. benchmarks/mapping.py measures a real model."""

import pytest

from shared_data import needs
from whyscore.studies.evidence import mapping
from whyscore.studies.evidence.conditions import Condition, Field, Mapped
from whyscore.studies.evidence.mapping import map_rule
from whyscore.studies.evidence.rule_parts import Parts, split_rule

BARRIER = Field("The molecule crosses the barrier.", "The molecule stays out of the brain.")
HEAVY = Condition("heavy", "The molecule is heavy.", "The molecule is light.", numbers=(500,))


class Reader:
    """A model that picks the first option with one of some words, or else the last option."""

    def __init__(self, *words, p=0.9):
        self.words, self.p, self.prompts = words, p, []

    async def __call__(self, system, prompt, labels):
        self.prompts.append(prompt)
        options = prompt.splitlines()[1 : 1 + len(labels)]
        assert [option[0] for option in options] == list(labels)
        found = (option for option in options if any(word in option for word in self.words))
        return {next(found, options[-1])[0]: self.p}


@pytest.fixture(scope="module")
def chemistry():
    needs("smact")
    sentences = needs("whyscore.studies.evidence.chemistry.sentences")
    return sentences.CONDITIONS, sentences.SYNTHESIS


@pytest.mark.parametrize(
    "rule",
    [
        "If a molecule is heavy, then it stays out.",
        '**IF** a molecule is heavy **THEN** it stays out',
        'Here is an if-then rule: "If a molecule is heavy,\nthen it stays out."',
        "When a molecule is heavy, it stays out.",
    ],
)  # fmt: skip
def test_a_rule_is_split_into_condition_and_outcome(rule):
    assert split_rule(rule) == Parts("a molecule is heavy", "it stays out")


def test_other_forms_of_rule():
    assert split_rule("It will stay out if it is heavy.").condition == "it is heavy"
    assert split_rule("For acids, if it is heavy, then no.").condition == "For acids, it is heavy"
    assert split_rule("Heavy ones stay out.") == Parts(*["Heavy ones stay out."] * 2)


async def test_a_catalogue_rule_takes_four_calls_that_differ_only_at_their_end(chemistry):
    prompts = []
    for assumed in ("its charges do not balance", "it lacks charge neutrality"):
        model = Reader("imbalance", "harder")
        found = await map_rule(f"If {assumed}, then it will not form.", *chemistry, model)
        assert found == Mapped("charge_balanced", False, "harder")
        prompts.append([prompt.rpartition("\n\n")[0] for prompt in model.prompts])
    assert prompts[0] == prompts[1]
    assert len(prompts[0]) == 4


@pytest.mark.parametrize(
    ("assumed", "expected"),
    [
        ("a compound is cubic and has a low density", mapping.SEVERAL),
        ("a compound has a cubic structure and low density", mapping.SEVERAL),
        ("a compound has a cubic structure with large voids", mapping.SEVERAL),
        ("a compound contains a toxic or radioactive element", mapping.SEVERAL),
        ("a cubic compound is radioactive", mapping.SEVERAL),
        ("a compound is radioactive, unless it is shielded", mapping.SEVERAL),
        ("atomic radii differ by over 60%", mapping.THRESHOLD),
        ("a compound has six or more elements", mapping.THRESHOLD),
        ("a compound contains radioactive thorium", mapping.PARTICULAR),
        ("Ca differs in size from Ac", mapping.PARTICULAR),
        ("a fluoride is charge-balanced", mapping.PARTICULAR),
        ("a compound is a layered oxide", mapping.PARTICULAR),
        ("a compound has several elements of one period", mapping.PARTICULAR),
        ("a compound has many elements in the wrong sites", mapping.PARTICULAR),
        ("its ligands have differing electronegativities", mapping.PARTICULAR),
        ("the formula of its precursor is complicated", mapping.PARTICULAR),
        ("a compound contains an odd number of elements", mapping.NO_CONDITION),
        ("a compound has an even number of elements", mapping.NO_CONDITION),
        ("its formula has an odd number of atoms", mapping.NO_CONDITION),
        ("the formula is used to form a complex", mapping.NO_CONDITION),
        ("its stoichiometry is that of a complex ion", mapping.NO_CONDITION),
        ("a compound contains uranium", mapping.NO_CONDITION),
        ("a compound is hexagonal", mapping.NO_CONDITION),
        ("a compound is cubic " + "and so on " * 1000, mapping.NO_CONDITION),
    ],
    ids=lambda value: str(value)[:50],
)
async def test_what_goes_beyond_a_condition_is_refused_without_a_call(chemistry, assumed, expected):
    model = Reader()
    assert await map_rule(f"If {assumed}, then it will not form.", *chemistry, model) == expected
    assert not model.prompts


@pytest.mark.parametrize(
    ("assumed", "word", "name"),
    [
        ("it has a radioactive element such as thorium or radium", "no stable", "radioactive"),
        ("it has a lanthanide (e.g., Ce, Nd)", "is present", "rare_earth"),
        ("it is cubic, like Fm-3m", "is cubic", "cubic"),
        ("it contains oxygen", "an oxide", "oxygen"),
        ("it has four or more elements", "many different", "many_elements"),
        ("its stoichiometry is too complex", "is complex", "complex_formula"),
        ("it has a complex chemical formula", "is complex", "complex_formula"),
        ("its elements differ greatly in electronegativity", "very", "electronegativity_gap"),
        ("the radii of the two elements differ by over 15%", "mismatched", "size_mismatch"),
        ("its positive and negative charges cancel", "is achieved", "charge_balanced"),
    ],
)
async def test_examples_and_the_catalogues_own_numbers_are_allowed(chemistry, assumed, word, name):
    found = await map_rule(f"If {assumed}, then it forms.", *chemistry, Reader(word, "easier"))
    assert found == Mapped(name, True, "easier")


async def test_a_model_that_is_unsure_or_favours_a_letter_maps_nothing(chemistry):
    async def always_a(system, prompt, labels):
        return {"A": 1.0}

    async def no_letter(system, prompt, labels):
        return {}

    rule = "If a compound is cubic, then it forms."
    for model in (always_a, no_letter, Reader("is cubic", "easier", p=0.5), Reader("geometry")):
        assert await map_rule(rule, *chemistry, model) == mapping.UNSURE
    assert await map_rule(rule, *chemistry, Reader("is cubic")) == mapping.NO_OUTCOME
    other = "If a compound is cubic, then it is transparent."
    assert await map_rule(other, *chemistry, Reader("is cubic", "easier")) == mapping.NO_OUTCOME


@pytest.mark.parametrize("others", [0, 7, 100])
async def test_any_number_of_a_users_conditions_in_another_field(others):
    conditions = [Condition(f"c{n}", f"It has group {n}.", f"It lacks {n}.") for n in range(others)]
    conditions.insert(others // 2, HEAVY)
    rule = "If a molecule weighs over {}, then it stays out."
    model = Reader("heavy", "stays out")
    found = await map_rule(rule.format(500), conditions, BARRIER, model)
    assert found == Mapped("heavy", True, "harder")
    assert len(model.prompts) <= 5 + others / 8
    assert await map_rule(rule.format(900), conditions, BARRIER, model) == mapping.THRESHOLD
    assert await map_rule(rule.format(500), conditions, BARRIER, Reader()) == mapping.NO_CONDITION


async def test_the_winners_of_several_lists_meet():
    conditions = [Condition(f"c{n}", f"It has group {n}.", f"It lacks {n}.") for n in range(20)]
    model = Reader("group 3.", "group 19.", "crosses")
    found = await map_rule("If it has that group, then it crosses.", conditions, BARRIER, model)
    assert found == Mapped("c3", True, "easier")
    assert "group 3." in model.prompts[3]
    assert "group 19." in model.prompts[3]
