"""Replies as real servers spell them."""

import json

import pytest

from shared_data import shared
from whyscore.method.calls import Failed
from whyscore.method.design import Endpoint
from whyscore.method.replies.beliefs import read_belief
from whyscore.method.replies.text import read_explanation
from whyscore.providers.base import BilledFailure
from whyscore.providers.openai.faults import outcome, read_fault, retry_after
from whyscore.providers.openai.wire import Dialect, loose_json, read_reply


def test_llama_cpp():
    for name, listed in (("check_top5", 5), ("check_top20", 20)):
        assert len(read_reply(shared(f"wire/{name}.json").read_bytes()).tokens[0].top) == listed
    with pytest.raises(Failed, match="cut off"):
        read_explanation(read_reply(shared("wire/truncated_length.json").read_bytes()))
    fault = read_fault(400, json.loads(shared("wire/context_overflow.json").read_bytes()))
    assert (
        outcome(fault, {}, Endpoint("m", "p"), "check", Dialect("max_tokens", 5, None)).reason
        == "context too long"
    )


@pytest.mark.parametrize(
    "logprobs",
    [
        b'{"content": [{"token": "True", "logprob": -9999.0, "top_logprobs": [{"token": "False", '
        b'"logprob": -2.3025851}, {"token": "True", "logprob": -0.1053605}]}]}',
        b'{"content": [{"token": "True", "logprob": null, "top_logprobs": [{"token": "True", '
        b'"logprob": -0.1053605}, {"token": "False", "logprob": -Infinity}]}]}',
        b'{"content": [{"token": "True", "top_logprobs": [{"token": "True", "logprob": '
        b'-0.1053605}, {"token": "\\ud83d\xff\\u0000", "logprob": -2.31}, {"token": "False", '
        b'"logprob": -2.3025851}]}]}',
        b'{"tokens": ["True"], "token_logprobs": [-0.1], "top_logprobs": [{"True": -0.1053605, " '
        b'False": -2.3025851}]}',
        b'{"tokens": ["True", "."], "token_logprobs": [-0.1053605, -1], "top_logprobs": '
        b'{"True": -0.1053605, "False": -2.3025851}}',
    ],
    ids=["unsorted", "infinite", "broken token", "old layout", "one object"],
)
def test_odd_logprobs_are_not_lost(logprobs):
    reply = read_reply(
        b'{"choices": [{"message": {"content": [{"type": "text", "text": "True"}]}, "logprobs": '
        b'%s}], "usage": null}' % logprobs
    )
    assert (reply.text, reply.tokens[0].top[0][0]) == ("True", "True")
    assert read_belief(reply, ("True", "False")).p == pytest.approx(0.9)
    assert b"\0" not in "".join(token for token, _ in reply.tokens[0].top).encode()


@pytest.mark.parametrize("value", ["-1", "nan", "inf", "soon", "", "1e99"])
def test_a_senseless_retry_after_is_ignored(value):
    assert retry_after({"retry-after": value}) is None


def test_a_top_list_that_may_be_another_positions_is_not_used():
    logprobs = {"tokens": ["True", "."], "token_logprobs": [-0.1, -1], "top_logprobs": {"True": -5}}
    body = {"choices": [{"message": {"content": "True."}, "logprobs": logprobs}]}
    assert read_reply(json.dumps(body).encode()).tokens is None


@pytest.mark.parametrize(
    ("written", "count"),
    [
        *(("7", 7), ("7.0", 7), ("6.5", 7), ('"7"', 7), ("-7", -7), (str(2**63), 2**63)),
        *((str(2**80), 2**80), ("null", 0), ("NaN", 0), ("1e999", 0), ("9" * 5000, 0)),
        *(('"many"', -1), ('"inf"', -1), ("[7]", -1), ("{}", -1), ("true", -1)),
    ],
    ids=lambda value: str(value)[:8],
)
def test_odd_usage_loses_no_reply(written, count):
    start = '{"choices": [{"message": {"content": "A"}, "finish_reason": "abort"}], "usage": '
    reply = read_reply(f'{start}{{"prompt_tokens": {written}}}}}'.encode())
    assert (reply.text, reply.finish_reason, reply.input_tokens) == ("A", "abort", count)
    assert read_reply(f"{start}{written}}}".encode()).text == "A"


def outcome_of(status, body):
    sent = Dialect("max_tokens", 5, None)
    return outcome(read_fault(status, body), {}, Endpoint("m", "p"), "check", sent)


@pytest.mark.parametrize("depth", [100, 400, 900, 5000, 200_000])
def test_a_deeply_nested_reply_is_a_passing_fault(depth):
    deep = "[" * depth + "]" * depth
    for layout in ('{"error": {"message": %s}}', '{"error": {"metadata": {"raw": "%s"}}}', "%s"):
        content = (layout % deep).encode()
        assert read_reply(content) is None
        assert outcome_of(200, loose_json(content)).maybe_billed


def test_only_a_refusal_proves_that_nothing_was_billed():
    own = {"error": {"message": "No."}}
    statuses = 200, 408, 409, 429, 499, 500, 501, 502, 503, 504, 520, 521, 524, 529
    assert [status for status in statuses if not outcome_of(status, own).maybe_billed] == [
        409, 429, 501, 503, 521, 529,
    ]  # fmt: skip
    assert outcome_of(503, None).maybe_billed
    assert outcome_of(200, {"error": {"code": 429, "message": "No."}}).maybe_billed
    assert isinstance(outcome_of(200, {"error": {"code": 400, "message": "No."}}), BilledFailure)


@pytest.mark.parametrize("raw", ["Bad seed.", '{"error": {"message": "Bad seed."}}', '"Bad seed."'])
def test_a_hosts_own_error_is_shown(raw):
    body = {"error": {"message": "Provider returned error", "metadata": {"raw": raw}}}
    assert outcome_of(400, body).detail == "Provider returned error: Bad seed."
