"""OpenAI's Decisions API, which gives the probability that a predicate holds for an input."""

from typing import Any

from whyscore.errors import StoppedError
from whyscore.method.calls import Reply, Request
from whyscore.method.design import Endpoint
from whyscore.phrases import say
from whyscore.providers.openai.faults import Fault
from whyscore.providers.openai.wire import loose_json, token_count

ROUTE = "decisions"
_MODEL = "gpt-6-luna"  # the only one that OpenAI serves there


def request_body(model: str, request: Request) -> dict[str, Any]:
    """Ask one predicate a call, so that no statement's score depends on another's."""
    question = {"type": "predicate", "name": "holds", "instructions": request.system or ""}
    return {"model": model, "input": request.prompt, "questions": [question]}


def read_reply(content: bytes) -> Reply | None:
    """Read a decision, or give None for anything else. The method decides whether its text is a
    probability.
    """
    body = loose_json(content)
    if not isinstance(body, dict) or not isinstance(answers := body.get("answers"), list):
        return None
    answer = answers[0] if len(answers) == 1 and isinstance(answers[0], dict) else {}
    usage, model = body.get("usage"), body.get("model")
    return Reply(
        repr(answer.get("probability")) if answer.get("type") == "predicate" else "",
        refusal="The judge declined to answer." if answer.get("type") == "refusal" else None,
        served_model=model if isinstance(model, str) else None,
        input_tokens=token_count(usage, "input_tokens"),
        output_tokens=token_count(usage, "output_tokens"),
        cached_input_tokens=token_count(usage, "input_tokens_details", "cached_tokens"),
        cache_write_tokens=token_count(usage, "input_tokens_details", "cache_write_tokens"),
    )


def unavailable(fault: Fault, endpoint: Endpoint) -> StoppedError | None:
    """Give the error that stops the run, if the server or the model has no Decisions API."""
    about_model = fault.says(r"\bmodel") and fault.says("support|not.found|not exist|invalid value")
    if fault.status in (400, 404) and about_model and endpoint.model != _MODEL:
        return StoppedError(
            f"The Decisions API at {endpoint.provider} does not serve {endpoint.model}. "
            f"At OpenAI, only {_MODEL} has it. {fault.quoted}",
            change=f"--judge-model {_MODEL}",
        )
    if fault.status in (404, 405, 410, 501):
        return StoppedError(
            say(
                "{base_url} has no Decisions API for {model}, and {--judge:decisions} needs "
                "one. Use OpenAI's server as the judge, or another {--judge}. {quoted}",
                base_url=endpoint.base_url,
                model=endpoint.model,
                quoted=fault.quoted,
            ),
            change="--judge logprobs",
        )
    return None
