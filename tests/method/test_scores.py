import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared_data import ROOT, shared
from whyscore.errors import UsageError
from whyscore.method.calls import Failed, Reply
from whyscore.method.recipe import load_recipe, recipe_names
from whyscore.method.scores import aggregate, consistency, copies, incoherence, is_hedged
from whyscore.method.texts import read_explanation, read_statement, statement_end


@pytest.mark.parametrize(
    ("rule", "negation", "name"),
    [
        (0.5, 0.49, "supported"),
        (0.49, 0.5, "rejected"),
        (0.5, 0.5, "contradictory"),
        (0.04, 0, "neither"),
    ],
)
def test_consistency(rule, negation, name):
    assert consistency(rule, negation) == name


def test_only_a_sum_above_one_is_incoherent():
    assert (incoherence(0.042, 0.0002), incoherence(0.75, 0.5)) == (0, 0.25)


def test_aggregates():
    assert aggregate([0.9, 0.4]) == pytest.approx((0.65, 0.4, 0.36, 0.6, 0.3))
    assert aggregate([1e-200] * 3).geomean_p == pytest.approx(1e-200, rel=1e-9, abs=0)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_aggregates_keep_their_order(beliefs):
    a = aggregate(beliefs)
    ordered = [0, a.all_true_low, a.product_p, a.min_p, a.geomean_p, a.mean_p, 1]
    assert all(low <= high + 1e-12 for low, high in zip(ordered, ordered[1:], strict=False))  # noqa: RUF007


def test_flags():
    assert is_hedged("It May form.", ("may",))
    assert not is_hedged("Mayenite forms.", ("may",))
    assert copies("If A, then B.", '"if A then B"')
    assert not copies("If x > 1, then B.", "If x < 1, then B.")


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (Reply("If A, then B.\n\nThis works because", finish_reason="length"), "If A, then B."),
        (Reply("Here is the rule:\n\nIf A, then B."), "If A, then B."),
        (Reply('The "if-then" rule is: If A, then B.'), "If A, then B."),
        (Reply('**If-then rule:** "If A, then B."'), "If A, then B."),
        (Reply("Here is the rewritten sentence:\nIf A, then C."), "If A, then C."),
        (Reply("A version of the sentence that would be false is: “A is C.”"), "A is C."),
        (Reply("<think>Hm.</think>\nIf A, then B."), "If A, then B."),
    ],
)
def test_statements(reply, text):
    assert read_statement(reply) == text


@pytest.mark.parametrize(
    "text",
    [
        "Pauling's second rule is: bond strengths sum to the anion's charge.",
        'The "if-then" rule is incorrect: If A, then B.',
        "This statement is false: A is B.",
        "If this if-then rule is: A, then B.",
        "The negative charge of this version is 1:2.",
    ],
)
def test_a_colon_inside_a_statement_cuts_nothing(text):
    assert read_statement(Reply(text)) == text


@pytest.mark.parametrize("lead_in", ["", "Sure!\n\n", "### Rule\n\n", "Here is one:\n\n"])
def test_a_model_may_stop_only_once_the_statement_is_written(lead_in):
    text = f"{lead_in}If A, then B.\n\nThis works because"
    assert statement_end(lead_in) is None
    assert read_statement(Reply(text[: statement_end(text)])) == "If A, then B."


@pytest.mark.parametrize("read", [read_statement, read_explanation])
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply("If A, then", finish_reason="length"), "cut off"),
        (Reply(" \n"), "empty text"),
        (Reply("I'm sorry, but I can't help with that."), "refusal"),
    ],
)
def test_unusable_text(read, reply, reason):
    with pytest.raises(Failed, match=reason):
        read(reply)


def test_the_default_prompts_are_the_methods():
    method = (shared(".").parent / "method.md").read_text("utf-8")
    recipe = load_recipe("post")
    for prompt in (
        recipe.extract.prompt,
        recipe.negate.prompt,
        recipe.check.system,
        recipe.explain.system,
        recipe.explain.prompt_p,
        recipe.predict.prompt,
    ):
        assert "`" + prompt.replace("\n", "\\n") + "`" in method


def test_each_recipe_changes_something():
    names = [*recipe_names(), str(ROOT / "examples" / "drugs.toml")]
    assert len({repr(load_recipe(name)) for name in names}) == len(names) == 6


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[extract]\nprompt = 'no slot'", "must hold {}"), ("[extrakt]", "extrakt"), ("=", "line 1")],
)
def test_a_bad_recipe_names_its_fault(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        load_recipe("mine.toml")
