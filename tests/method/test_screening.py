"""The judge says whether loose prose is a reason. Lists and headed reasons cost no such call."""

import pytest

from fake_openai import Answer
from harness import explained, write

PLAN, REASON = "To decide this, we need to look at bonding.", "Overall, its hull distance is zero."
MIXED = [
    {"id": "a", "explanation": f"{PLAN}\n\n- Its charges balance.\n- It is cubic.\n\n{REASON}"}
]


def screened(server):
    return [call for call in server.paid if call.step == "screen"]


def claims(study):
    return [row["claim"] for row in study.sql("SELECT claim FROM claim_scores ORDER BY position")]


@pytest.mark.parametrize("mode", [(), ("--batch", "--poll-seconds", 0.01)])
def test_a_remark_is_left_out_and_a_reason_is_kept(study, server, mode):
    assert study.cli("score", write(MIXED), *study.flags, *mode).code == 0
    assert claims(study) == ["Its charges balance.", "It is cubic.", REASON]
    assert study.sql("SELECT kind, text FROM left_out") == [{"kind": "remark", "text": PLAN}]
    assert (len(screened(server)), len(server.paid)) == (2, 14)

    assert study.cli("score", "--like", "set", "--run", "again", "--draw", 1).code == 0
    assert len(screened(server)) == 2


def test_the_authors_format_needs_no_call(study, server):
    study.score(explained(2, claims=3))
    assert (screened(server), len(server.paid)) == ([], 24)


@pytest.mark.parametrize(
    "answer", [Answer(tokens={"False": 0.7, "True": 0.3}), Answer("Hm", {"Hm": 1})]
)
def test_a_judge_that_is_not_sure_loses_nothing(study, server, answer):
    server.script = lambda call: answer if call.step == "screen" else None
    study.score(MIXED)
    assert claims(study) == [PLAN, "Its charges balance.", "It is cubic.", REASON]


def test_an_item_with_no_reason_fails(study, server):
    rows = [{"explanation": "API Error: 529 Overloaded"}]
    assert study.cli("score", write(rows), *study.flags).code == 3
    assert study.status("set")["failures"] == {"split: no claims": 1}
    assert study.value("SELECT text FROM left_out") == rows[0]["explanation"]


def test_a_recipe_may_word_the_question(study, server):
    study.score(MIXED, recipe={"screen": {"prompt": "Grund? {}"}})
    assert sorted(call.prompt for call in screened(server)) == [
        f"Grund? {t}" for t in (REASON, PLAN)
    ]
