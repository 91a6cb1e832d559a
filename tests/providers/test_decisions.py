"""`--judge decisions`, against the SDK's own types."""

import json

import openai
import pytest
from openai.types import Decision, DecisionCreateParams
from pydantic import TypeAdapter

from fake_openai import Answer, belief_for, faults
from harness import MODEL, explained, write
from whyscore.method.calls import Request
from whyscore.providers.openai import decisions

REQUEST = Request("check", "Salt is ionic.", "The statement is true.", decision=True)


def on_checks(script):
    return lambda call: script if call.step == "check" else None


def test_the_request_is_what_the_sdk_sends_and_the_fake_answers_in_its_type(server):
    body = decisions.request_body(MODEL, REQUEST)
    checked = TypeAdapter(DecisionCreateParams).validate_python(body)
    assert checked | {"questions": list(checked["questions"])} == body
    with openai.OpenAI(api_key="none", base_url=server.url) as client:
        content = client.decisions.with_raw_response.create(**body).content
    assert server.requests[0].body == body
    (answer,) = Decision.model_validate_json(content, strict=True).answers
    assert decisions.read_reply(content).text == repr(answer.probability)


@pytest.mark.parametrize(
    ("answer", "text", "refused"),
    [
        ({"type": "predicate", "probability": 0.1234567890123}, "0.1234567890123", False),
        ({"type": "predicate", "probability": 0.0}, "0.0", False),
        ({"type": "refusal"}, "", True),
    ],
)
def test_a_reply_that_the_sdk_made_is_read(answer, text, refused):
    usage = {
        "input_tokens": 30,
        "input_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 5},
        "output_tokens": 1,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": 31,
    }
    made = Decision.model_validate({"model": "m", "answers": [answer], "usage": usage})
    reply = decisions.read_reply(made.model_dump_json().encode())
    assert (reply.text, bool(reply.refusal), reply.served_model) == (text, refused, "m")
    assert (reply.input_tokens, reply.cached_input_tokens, reply.cache_write_tokens) == (30, 4, 5)


def test_scores_come_from_decisions_and_are_cached(study, server):
    study.score(write(explained(3)), judge="decisions")
    study.assert_right("set", claims=6)
    asked = [call.body for call in server.paid if call.step == "check"]
    assert [len(body["questions"]) for body in asked] == [1] * 12
    assert study.value("SELECT sum(input_tokens) FROM call_log WHERE step = 'check'") == sum(
        call.usage["prompt_tokens"] for call in server.paid if call.step == "check"
    )
    server.reset()
    study.score(like="set", run="again")
    assert not server.requests


@pytest.mark.parametrize(
    "bad",
    [
        Answer(refusal="No."),
        Answer("1.5"),
        Answer("nan"),
        faults.status(200, {"answers": []}),
        faults.status(200, {"answers": [{"type": "predicate", "probability": "0.5"}]}),
        faults.status(200, {"answers": [{"type": "choice", "confidence": 0.5}]}),
    ],
)
def test_an_answer_that_is_no_probability_is_stored_and_fails_its_row(study, server, bad):
    left = [bad]
    server.script = lambda call: left.pop() if left and call.step == "check" else None
    run = study.score(explained(2, claims=1), judge="decisions")
    assert sorted(row["status"] for row in run.rows()) == ["failed", "scored"]
    assert study.value("SELECT count(*) FROM calls") == len(server.requests)


@pytest.mark.parametrize(
    "fault", [faults.html(404), faults.status(404, {"detail": "Not Found"}), faults.status(405)]
)
def test_a_server_without_the_route_names_another_judge(study, server, fault):
    server.script = lambda call: fault if "questions" in call.body else None
    result = study.cli("score", write(explained(2)), "--judge", "decisions", *study.flags)
    assert (result.code, "has no Decisions API" in result.err) == (1, True), result.err
    assert study.cli(*result.suggested("--like")).code == 0


def test_a_model_without_decisions_names_the_one_that_has_them(study, server):
    refusal = faults.error(400, "This model is not supported.", param="model")
    server.script = on_checks(lambda call: None if call.model == MODEL else refusal)
    flags = "--judge", "decisions", "--model", "gpt-6-sol", "--base-url", server.url
    result = study.cli("score", write(explained(1, claims=1)), *flags)
    assert study.cli(*result.suggested("--like")).code == 0
    (row,) = study.rows("set-2")["claim_scores"]
    assert row["p_true"] == pytest.approx(belief_for(MODEL, row["rule"]))


def test_an_error_in_a_200_is_no_decision():
    assert decisions.read_reply(json.dumps({"error": {"code": 502}}).encode()) is None
