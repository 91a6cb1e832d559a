import json
import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared_data import shared
from whyscore.method.calls import Failed, Reply, Token
from whyscore.method.replies.beliefs import normalize, read_belief, read_verdict, sampled_belief

LABELS = ("True", "False")


def position(text, top):
    return Token(text, 0.0, [(token, math.log(p) if p else -9999.0) for token, p in top])


def belief(top, text="True", labels=LABELS):
    top = top.items() if isinstance(top, dict) else top
    return read_belief(Reply(text, tokens=[position(text, top)]), labels)


@pytest.mark.parametrize(
    ("top", "p", "one_sided"),
    [
        ({"True": 0.6, "False": 0.2, " false": 0.1, '"FALSE': 0.1}, 0.6, False),
        ({"False": 1.0, " False": 3.58e-10}, 3.58e-10, True),
        ({"True": 0.97}, 0.97, True),
        ({"True": 1.0}, 1 / (1 + 1e-7), True),
        ({"True": 0.9, "False": 0}, 0.9, True),  # -9999 is no measurement
        ({"ĠTrue": 0.3, "▁False": 0.3, "Yes": 0.4}, 0.5, False),
        ({"**True": 0.4, "(false).": 0.2, "Tr": 0.2, "Truely": 0.2}, 2 / 3, False),
    ],
)
def test_probability(top, p, one_sided):
    found = belief(top)
    assert (found.p, found.one_sided) == (pytest.approx(p, rel=1e-6), one_sided)


def test_the_list_is_read_and_not_the_sampled_word():
    assert belief({"True": 0.7, "False": 0.3}, text="False").p == pytest.approx(0.7)


def test_the_answer_comes_after_thinking_and_markup():
    words = ["<think>", "False", "</", "think", ">", "\n\n", "**"]
    tokens = [position(word, [("False", 1.0)]) for word in words]
    tokens.append(position("True", [("True", 0.8), ("False", 0.2)]))
    found = read_belief(Reply("".join(words) + "True", tokens=tokens), LABELS)
    assert (found.p, found.answer_index) == (pytest.approx(0.8), 7)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply("The", tokens=[position("The", [("The", 0.6), ("True", 0.4)])]), "neither label"),
        (Reply("True"), "no logprobs"),
        (Reply("True", tokens=[position("True", [])]), "no logprobs"),
        (Reply(""), "empty text"),
        (Reply("", refusal="No."), "refusal"),
        (Reply("", finish_reason="content_filter"), "content filter"),
        (Reply("<think>True", tokens=[position("<think>", []), position("True", [])]), "cut off"),
        (
            Reply("True", tokens=[position("True", [("True", 1), ("False", 1)])]),
            "not probabilities",
        ),
    ],
)
def test_no_answer_gives_no_score(reply, reason):
    with pytest.raises(Failed, match=reason):
        read_belief(reply, LABELS)


@pytest.mark.parametrize(("false", "share"), [(0.1, "40%"), (0.199, "49%")])
def test_a_label_that_was_sampled_by_luck_fails_and_says_why(false, share):
    with pytest.raises(Failed, match="neither label") as failure:
        belief({"The": 0.5, "True": 0.3, "False": false}, text="False")
    assert failure.value.detail.startswith(f"True and False had {share} of the probability")


def spellings(word):
    return st.builds(
        lambda before, case, after: before + case(word) + after,
        st.sampled_from(["", " ", "\n", '"', " '", "**", "(", "[", "Ġ", "▁"]),
        st.sampled_from([str, str.lower, str.upper]),
        st.sampled_from(["", ".", '"', "**", ")", ",", "\n"]),
    )


@given(st.data(), st.lists(st.tuples(st.sampled_from(LABELS), st.floats(1e-30, 1)), min_size=1))
def test_order_and_spelling_change_nothing(data, weighted):
    total = sum(weight for _, weight in weighted)
    plain = [(label, weight / total) for label, weight in weighted]
    respelled = [(data.draw(spellings(label)), p) for label, p in data.draw(st.permutations(plain))]
    assert belief(respelled).p == belief(plain).p
    assert 0 <= belief(plain).p <= 1


@given(st.lists(st.tuples(st.sampled_from([*LABELS, "x", ""]), st.floats(allow_nan=False))))
def test_any_list_gives_a_probability_or_a_reason(top):
    try:
        p = read_belief(Reply("True", tokens=[Token("True", 0.0, top)]), LABELS).p
    except Failed:
        return
    assert 0 <= p <= 1


def test_only_the_letter_alone_counts_among_real_tokens():
    census = json.loads(shared("token_census.json").read_bytes())
    tokens = {token for model in census.values() for token in model["tok"]}
    counted = {token for token in tokens if normalize(token) in ("p", "u")}
    alone = re.compile(r"""[\s"'“”‘’()\[\]{}<>*]*[pu][\s"'“”‘’()\[\]{}<>*]*""", re.IGNORECASE)
    assert counted == set(filter(alone.fullmatch, tokens))
    assert {"P", " U", '"P'} <= counted
    assert {"Pu", "Pr", "Unknown"} <= tokens - counted


def test_sampled_verdicts_get_a_wilson_interval():
    found = sampled_belief([True] * 8 + [False] * 2, call_id=1)
    assert (found.p, found.low, found.high) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)
    assert read_verdict(Reply("**false**. It is not."), LABELS) is False
    with pytest.raises(Failed):
        read_verdict(Reply("True/False"), LABELS)
