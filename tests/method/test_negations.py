"""Only a valid negation tests consistency. The pairs are model-written, but for the post's."""

import json

import pytest

from shared_data import shared
from whyscore.method.negations import copies, is_valid, negation_form

IF = "If a halide has an even number of anions"
RULE = f"{IF}, then it is likely to be unstable."


@pytest.mark.parametrize(
    ("negation", "form"),
    [
        (f"{IF}, then it is likely to be stable.", "same_condition"),
        (f"{IF}, it isn't likely to be unstable.", "same_condition"),
        (f"Even i{IF[1:]}, it will be stable.", "same_condition"),
        (f"It is stable i{IF[1:]}.", "same_condition"),
        (f"It is false that: {RULE}", "same_condition"),
        (RULE.replace("an even", "an odd"), "changed_condition"),
        ("If a halide has an odd number of anions, then it is stable.", "changed_condition"),
        (RULE.replace("has", "does not have"), "changed_condition"),
        (f"{IF} and is dry, then it is stable.", "changed_condition"),
        (f"Unless{IF[2:]}, it is stable.", "changed_condition"),
        (f'"{RULE.lower()}"', "copy"),
        (RULE.replace("likely to be", "generally"), "copy"),
        (RULE.replace("unstable", "thermodynamically unstable"), None),
        (RULE.replace("a halide has", "the halide typically has"), "copy"),
        (f"{IF}, then it is unlikely to be stable.", None),
        (f"{IF}, then it is likely not stable.", None),
        (f"{IF}, then it will decompose.", None),
        ("Halides with an even number of anions are stable.", None),
    ],
)
def test_forms(negation, form):
    assert negation_form(RULE, negation) == form


@pytest.mark.parametrize(
    ("rule", "negation", "form"),
    [
        ("If x > 1, then it forms.", "If x < 1, then it forms.", "changed_condition"),
        ("If E is -1, then it forms.", "If E is 1, then it does not form.", "changed_condition"),
        ("If it has Na, then it melts.", "If it has Na, then it boils.", "same_condition"),
        ("If so, it is synthesizable.", "If so, it is synthetic.", None),
        ("If so, it has little chance.", "If so, it has a good chance.", "same_condition"),
        ("If so, it forms.", "If so, it avoids what forms.", None),
        ("If the cell is neutral, it forms.", "The cell cannot form if it is neutral.", None),
        ("If A, then B.", "If A, then not B.", "same_condition"),
        ("If A, then B.", "If not A, then B.", "changed_condition"),
        ("If so, it is unstable in air.", "If so, it is unstable in water.", None),
        ("Strain indicates decay.", "Strain does not indicate decay.", "same_condition"),
        ("High strain indicates decay.", "Low strain indicates decay.", "changed_condition"),
        ("Salts that have Na are stable.", "Salts that have no Na are stable.", None),
    ],
)
def test_other_rules(rule, negation, form):
    assert negation_form(rule, negation) == form


@pytest.mark.parametrize(
    ("outcome", "opposite", "valid"),
    [
        ("it may be soluble", "it may not be soluble", False),
        ("it might not form", "it could form", False),
        ("it may be hard to make", "it may be easy to make", False),
        ("it may melt", "it may boil", False),
        ("it is possibly stable", "it can be unstable", False),
        ("it is possible that it forms", "it sometimes does not form", False),
        ("it may be soluble", "it is never soluble", True),
        ("it may not form", "it will form", True),
        ("it is stable", "it may be unstable", True),
        ("it could be made", "it couldn't be made", True),
        ("it can be made", "it cannot be made", True),
        ("it may be stable", "it is false that it may be stable", True),
        ("it is stable, which may help", "it is unstable, which may hinder", True),
    ],
)
def test_two_outcomes_that_are_only_possible_can_both_be_true(outcome, opposite, valid):
    form = negation_form(f"{IF}, then {outcome}.", f"{IF}, then {opposite}.")
    assert form == ("same_condition" if valid else None)


def test_the_posts_negations_are_valid():
    claims = json.loads(shared("method/recorded_gpt4o.json").read_bytes())
    assert [negation_form(c["rule"], c["negation"]) for c in claims] == ["same_condition"] * 9


def test_the_judges_word_settles_only_what_the_form_leaves_open():
    forms = "same_condition", None, "changed_condition", "copy"
    assert [[is_valid(form, p) for p in (None, 0.5, 0.49)] for form in forms] == [
        [True, True, False],
        [False, True, False],
        [False, False, False],
        [False, False, False],
    ]


def test_a_copy_word_for_word():
    assert copies("If A, then B.", '"if A then B"')
    assert not copies("If x > 1, then B.", "If x < 1, then B.")
