"""Words that start like a denial, and only stress what is said. The pairs are model-written."""

import pytest

from whyscore.method.negations import negation_form

IF = "If a halide has an even number of anions, then it is"


@pytest.mark.parametrize(
    "word", ["undoubtedly", "undeniably", "unusually", "unexpectedly", "nonetheless"]
)
def test_a_stressing_word_reverses_nothing(word):
    assert negation_form(f"{IF} stable.", f"{IF} {word} stable.") is None
    assert negation_form(f"{IF} stable.", f"{IF} {word} unstable.") == "same_condition"
    assert negation_form(f"{IF} {word} stable.", f"{IF} not stable.") == "same_condition"
