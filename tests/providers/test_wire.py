"""Replies as real servers spell them."""

import json

import pytest

from shared_data import shared
from whyscore.method.calls import Failed
from whyscore.method.design import Endpoint
from whyscore.method.texts import read_statement
from whyscore.method.tokens import read_belief
from whyscore.providers.outcomes import outcome, read_fault, retry_after
from whyscore.providers.wire import Dialect, read_reply


def test_llama_cpp():
    for name, listed in (("check_top5", 5), ("check_top20", 20)):
        assert len(read_reply(shared(f"wire/{name}.json").read_bytes()).tokens[0].top) == listed
    with pytest.raises(Failed, match="cut off"):
        read_statement(read_reply(shared("wire/truncated_length.json").read_bytes()))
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
    ],
    ids=["unsorted", "infinite", "broken token", "old layout"],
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
