import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared_data import ROOT, shared
from whyscore.errors import UsageError
from whyscore.method.recipe import load_recipe, recipe_names
from whyscore.method.results import aggregate, consistency, incoherence, is_hedged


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
    assert len({repr(load_recipe(name)) for name in names}) == len(names) == 8


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[extract]\nprompt = 'no slot'", "must hold {}"),
        ("[extrakt]", "extrakt"),
        ("=", "line 1"),
        ("[check]\nprompt = 'For {formula}: {}'", "check.prompt holds {formula}"),
        ("[check]\nsystem = 'Judge {}'", "check.system holds {}"),
        ("[explain]\nprompt_u = 'Why not {{ formula }}? {}'", "prompt_u holds {{ formula }}"),
        ("[extract]\nprompt = 'From {0}: {}'", "holds {0}"),
        ("[applies]\nprompt = '{compound} {rule} {negation}'", "holds {negation}"),
    ],
)
def test_a_bad_recipe_names_its_fault(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        load_recipe("mine.toml")


def test_a_json_example_in_a_prompt_is_no_placeholder(tmp_path):
    prompt = 'Answer as {"rule": "..."}: {}'
    (tmp_path / "mine.toml").write_text(f"[extract]\nprompt = '{prompt}'")
    assert load_recipe("mine.toml").extract.prompt == prompt


def test_a_recipe_tells_the_form_of_its_rules():
    forms = {name: load_recipe(name).extract.expected_form for name in recipe_names()}
    assert forms == {
        **dict.fromkeys(("post", "outcome", "general", "small-model"), "if-then"),
        **dict.fromkeys(("principle", "indicates"), "sentence"),
        "question": "question",
    }
