"""The ways in which providers fail. Each can be a script, or be returned by one."""

import json
import random
import time
from collections.abc import Mapping
from email.utils import formatdate

from fake_openai.calls import Answer, Call, Fault, Json, Script

INVALID = "invalid_request_error"
BILLING_CODES = (
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
)


def status(
    code: int, body: Json | str | None = None, headers: Mapping[str, str] | None = None
) -> Fault:
    """Any reply at all. Without a body, it gets an error object."""
    if body is None:
        kind = "server_error" if code >= 500 else INVALID
        body = error(code, f"The request failed with status {code}.", type=kind).body  # type: ignore[assignment]
    return Fault(code, body or "", headers or {})


def error(
    status: int,
    message: str,
    code: str | None = None,
    *,
    type: str = INVALID,
    param: str | None = None,
    headers: Mapping[str, str] | None = None,
) -> Fault:
    """An error object in OpenAI's layout."""
    body = {"error": {"message": message, "type": type, "param": param, "code": code}}
    return Fault(status, body, headers or {})


# Faults that pass.


def dropped() -> Fault:
    return Fault(0)


def hang(seconds: float = 3600) -> Fault:
    """Say nothing until the client leaves or the time is up, then drop the connection."""
    return Fault(0, delay=seconds)


def html(status: int = 200) -> Fault:
    page = "<!DOCTYPE html><html><body><h1>Please wait</h1></body></html>"
    return Fault(status, page, {"Content-Type": "text/html"})


def broken_json() -> Fault:
    return Fault(200, '{"id": "chatcmpl-0", "choices": [{"index": 0, "message": {"ro')


def error_in_200(code: int = 502, message: str = "Provider returned error") -> Fault:
    """OpenRouter's report of a failure after generation began."""
    return Fault(200, {"error": {"code": code, "message": message}})


def retry_after(seconds: float, form: str = "seconds") -> dict[str, str]:
    """The header as "seconds", "ms", an HTTP "date", OpenRouter's "epoch", or "none"."""
    then = time.time() + seconds
    return {
        "seconds": {"Retry-After": f"{seconds:g}"},
        "ms": {"retry-after-ms": f"{seconds * 1000:.0f}"},
        # A date has whole seconds, and must not come early.
        "date": {"Retry-After": formatdate(then + 0.999, usegmt=True)},
        "epoch": {"X-RateLimit-Reset": f"{then * 1000:.0f}"},
        "none": {},
    }[form]


def rate_limit(seconds: float = 1, form: str = "seconds") -> Script:
    message = "Rate limit reached for {} in organization org-fake on requests per min (RPM)."
    return lambda call: error(
        429,
        message.format(call.model),
        "rate_limit_exceeded",
        type="requests",
        headers=retry_after(seconds, form),
    )


def slow_down(seconds: float | None = None) -> Fault:
    headers = None if seconds is None else retry_after(seconds)
    message = "Your request rate increased too quickly. Reduce it, then raise it gradually."
    return error(429, message, "slow_down", type="rate_limit_error", headers=headers)


def overloaded() -> Fault:
    message = "The server is overloaded. Please try again later."
    return error(503, message, "server_is_overloaded", type="service_unavailable_error")


def context_full() -> Fault:
    """llama.cpp's reply to every call in flight, when the context that they share is full."""
    error = {"code": 500, "message": "Context size has been exceeded.", "type": "server_error"}
    return Fault(500, {"error": error})


def in_flight_budget(seconds: float | None = 0.05) -> Fault:
    """OpenRouter's 402 that passes."""
    message = "This request would exceed your available credits given your in-flight requests."
    error = {"code": 402, "message": message, "metadata": {"reason": "in_flight_budget_exhausted"}}
    return Fault(402, {"error": error}, {} if seconds is None else retry_after(seconds))


def passed_on(fault: Fault) -> Fault:
    """A host's error, as OpenRouter reports it."""
    metadata = {"raw": json.dumps(fault.body), "provider_name": "Host"}
    error = {"code": fault.status, "message": "Provider returned error", "metadata": metadata}
    return Fault(fault.status, {"error": error})


def gemini_quota(period: str) -> Fault:
    """For a "Minute" or a "Day". The two differ only in the quota's id."""
    violation = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    error = {
        "code": 429,
        "message": "You exceeded your current quota, please check your plan and billing details.",
        "status": "RESOURCE_EXHAUSTED",
        "details": [{"violations": [violation]}, {"retryDelay": "1s"}],
    }
    return Fault(429, [{"error": error}])


def flaky(share: float, seed: int = 0, *, hang_seconds: float = 0.2) -> Script:
    """Hit a share of the calls with a mix of faults that pass."""
    rng = random.Random(seed)
    mix: list[Script] = [dropped(), hang(hang_seconds), html(), broken_json(), error_in_200()]
    mix += [status(408), status(409), status(500), html(502), overloaded(), rate_limit(0.02, "ms")]
    return lambda call: rng.choice(mix) if rng.random() < share else None


# Faults of one row.


def context_too_long(server: str = "openai") -> Fault:
    """As "openai", "vllm" or "llama.cpp" reports it."""
    message = "This model's maximum context length is 4096 tokens. However, "
    if server == "openai":
        message += "your messages resulted in 5000 tokens."
        return error(400, message, "context_length_exceeded", param="messages")
    bodies: dict[str, Json] = {
        "vllm": {
            "message": message + "you requested 5000 tokens.",
            "type": "BadRequestError",
            "param": None,
        },
        "llama.cpp": {
            "message": "request (5000 tokens) exceeds the available context size (4096 tokens), "
            "try increasing it",
            "type": "exceed_context_size_error",
            "n_prompt_tokens": 5000,
            "n_ctx": 4096,
        },
    }
    return Fault(400, {"error": {"code": 400, **bodies[server]}})


def content_filter(status: int = 400) -> Script:
    """Azure's filtered prompt (400) or answer (200, paid), or OpenRouter's moderation (403)."""
    filtered = "The response was filtered due to the prompt triggering content management policy."
    flagged = 'This model requires moderation. Your input was flagged for "violence".'
    metadata = {"reasons": ["violence"], "flagged_input": "...", "provider_name": "OpenAI"}
    scripts: dict[int, Script] = {
        200: Answer(None, finish_reason="content_filter"),
        400: error(400, filtered, "content_filter", param="prompt"),
        403: Fault(403, {"error": {"code": 403, "message": flagged, "metadata": metadata}}),
    }
    return scripts[status]


def request_too_large(limit: int = 30_000, requested: int = 45_000) -> Script:
    return lambda call: error(
        429,
        f"Request too large for {call.model} in organization org-fake on tokens per min (TPM): "
        f"Limit {limit}, Requested {requested}. The input or output tokens must be reduced.",
        "rate_limit_exceeded",
        type="tokens",
    )


# Faults of a whole run.


def daily_limit(seconds: int | None = 6 * 3600) -> Script:
    """A used-up daily allowance. With None, only the message tells it from any other 429."""
    message = "Rate limit reached for {} in organization org-fake on requests per day (RPD): "
    message += "Limit 10000, Used 10000, Requested 1."
    headers = None if seconds is None else retry_after(seconds)
    return lambda call: error(
        429, message.format(call.model), "rate_limit_exceeded", type="requests", headers=headers
    )


def no_credit(code: str | int = "credit_balance_exhausted") -> Fault:
    """A 429 with one of BILLING_CODES, or OpenRouter's 402."""
    if isinstance(code, int):
        return Fault(code, {"error": {"code": code, "message": "Insufficient credits."}})
    message = "You exceeded your current quota, please check your plan and billing details."
    return error(429, message, code, type="insufficient_quota")


def budget_spent(status: int = 429) -> Fault:
    """LiteLLM's."""
    message = "Budget has been exceeded! Current cost: 10.02, Max budget: 10.0"
    return error(status, message, str(status), type="budget_exceeded")


def bad_key() -> Script:
    """Echoes the whole key that the client sent."""
    return lambda call: error(401, f"Incorrect API key provided: {call.key}.", "invalid_api_key")


def unknown_model() -> Script:
    message = "The model `{}` does not exist or you do not have access to it."
    return lambda call: error(404, message.format(call.model), "model_not_found")


def retired_model() -> Script:
    message = "The model `{}` has been deprecated."
    return lambda call: error(404, message.format(call.model), "model_not_found")


def no_logprobs() -> Answer:
    """The usual answer, paid for, without the logprobs that were asked for."""
    return Answer(tokens=None)


# Refused parameters. These let through a call that does not send the parameter.


def too_many_top_logprobs(cap: int = 5) -> Script:
    message = f"Invalid value for 'top_logprobs': must be less than or equal to {cap}."
    fault = error(400, message, "invalid_value", param="top_logprobs")
    return lambda call: fault if (call.body.get("top_logprobs") or 0) > cap else None


def max_tokens_refused() -> Script:
    message = "Unsupported parameter: 'max_tokens' is not supported with this model. "
    message += "Use 'max_completion_tokens' instead."
    return _if_sent("max_tokens", error(400, message, "unsupported_parameter", param="max_tokens"))


def max_completion_tokens_refused() -> Script:
    return unrecognized("max_completion_tokens")


def unrecognized(name: str) -> Script:
    return _if_sent(name, error(400, f"Unrecognized request argument supplied: {name}"))


def logprobs_unknown_field() -> Script:
    """Gemini's refusal, whose body is a list."""
    message = 'Invalid JSON payload received. Unknown name "logprobs": Cannot find field.'
    body = [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]
    return _if_sent("logprobs", Fault(400, body))


def _if_sent(name: str, fault: Fault) -> Script:
    def script(call: Call) -> Fault | None:
        return fault if name in call.body else None

    return script
