"""The one place where a provider's error becomes an outcome: retry, fail the row, or stop."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from msgspec.structs import replace

from whyscore.errors import StoppedError
from whyscore.method.calls import Failed
from whyscore.method.design import Endpoint
from whyscore.method.replies.beliefs import NO_LOGPROBS
from whyscore.method.steps import STEPS
from whyscore.phrases import say, sentences
from whyscore.providers.base import BilledFailure, Kind, Transient
from whyscore.providers.openai.wire import Dialect, loose_json
from whyscore.secrets import redact
from whyscore.wording import flag_name

_OTHER_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_NO_CREDIT = (
    r"insufficient[_ ](quota|balance|credit|funds)|credit[_ ]balance|billing_hard_limit"
    r"|(spend|usage)_limit_exceeded"
)
_SPENT = (
    r"budget[_ ](has been )?exceeded|exceeded ?budget|spending (cap|limit)"
    r"|monthly (\w+ )?(limit|quota|budget)"
)
_CONTEXT_FULL = r"context size has been exceeded|failed to find free space in the kv cache"
_NO_HOST = r"no endpoints found that (can handle|support)"
_UNSUPPORTED = r"support|unrecog|unknown|extra|not permitted"
_TOO_LONG = r"context[_ ](length|size|window)|prompt is too long|maximum model length"
_FILTERED = r"content[_ ](filter|policy|management)|moderation|flagged"
_NO_MODEL = r"model_not_found|not a valid model|model\b.*(not exist|not found|deprecated|retired)"


class Fault(NamedTuple):
    """An error as a server reported it."""

    status: int
    message: str
    # The message with the error's code, type and parameter, in lower case.
    words: str
    # The error came in a 200, so the model had begun to answer.
    began: bool = False
    # The body is an error object, and not some gateway's page.
    is_own: bool = False

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self.words) is not None

    @property
    def quoted(self) -> str:
        return f'It said ({self.status}): "{self.message}"'

    @property
    def maybe_billed(self) -> bool:
        """A gateway can fail after the model has answered. Only a refusal proves no charge."""
        if self.began or self.status in (408, 499):
            return True
        if self.status in (503, 529):
            return not self.is_own or self.says("time(d )?out|upstream|reset")
        never_reached = self.status in (501, 521, 522, 523, 525, 526)
        return self.status >= 500 and not never_reached and not self.says(_CONTEXT_FULL)


class Adapted(Transient):
    """The server refused a parameter that can be spelled another way."""

    def __init__(self, message: str, dialect: Dialect) -> None:
        super().__init__("adapted", message)
        self.dialect = dialect


def read_fault(status: object, body: Any, *, passed_on: bool = False) -> Fault:
    """`body` is parsed JSON, or None. `passed_on` marks an error that was inside another."""
    body = body[0] if isinstance(body, list) and body else body
    error = body.get("error") or body if isinstance(body, dict) else "the reply was not JSON"
    error = error if isinstance(error, dict) else {"message": error}
    status = status if isinstance(status, int) else 500
    if began := status < 300:  # a failure after generation began carries its own status, if any
        code = error.get("code")
        status = code if isinstance(code, int) and 400 <= code < 600 else status
    said = str(error.get("message") or error.get("detail") or "the reply held no completion")
    labels = [error.get(name) for name in ("code", "type", "param")]
    # OpenRouter passes on its host's own error.
    if isinstance(metadata := error.get("metadata"), dict):
        labels += [metadata.get(name) for name in ("reason", "error_type", "provider_code")]
        if (raw := metadata.get("raw")) and not passed_on:
            inner = (loose_json(raw.encode()) or raw) if isinstance(raw, str) else raw
            inner = inner if isinstance(inner, dict | list) else {"error": inner}
            host = read_fault(400, inner, passed_on=True)
            said, labels = f"{said}: {host.message}", [*labels, host.words]
    # Gemini names the quota that is spent only here.
    labels += re.findall(r"'quotaId': '([^']*)", str(error.get("details")))
    message = " ".join(redact(said).split())[:400]
    words = " ".join(str(word)[:600] for word in (*labels, message) if word)
    return Fault(status, message, words.lower(), began, isinstance(body, dict))


def outcome(
    fault: Fault, headers: Mapping[str, str], endpoint: Endpoint, step: str, sent: Dialect
) -> Transient | Failed | StoppedError:
    result = _outcome(fault, retry_after(headers), endpoint, step, sent)
    if isinstance(result, Transient):
        result.headers, result.maybe_billed = headers, fault.maybe_billed
    elif isinstance(result, Failed) and (fault.maybe_billed or result.reason == "cut off"):
        return BilledFailure(result.reason, result.detail)
    return result


def _outcome(
    fault: Fault, wait: float | None, endpoint: Endpoint, step: str, sent: Dialect
) -> Transient | Failed | StoppedError:
    status, quoted, where = fault.status, fault.quoted, endpoint.provider
    # OpenRouter holds credit for each call in flight, and frees it when the call ends.
    if fault.says("in_flight_budget") or (status == 402 and wait is not None):
        return Transient("rate limit", fault.message, wait=wait)
    if status == 402 or fault.says(_NO_CREDIT):
        return StoppedError(f"The account at {where} has no credit left. Add some. {quoted}")
    if status < 500 and fault.says(_SPENT):
        return StoppedError(f"The key's budget at {where} is spent. Raise it there. {quoted}")
    if status == 401 or fault.says("invalid_api_key"):
        advice = say("Set {$OPENAI_API_KEY}.")
        if STEPS[step].role == "judge_model":
            own = "A judge's own server needs {$WHYSCORE_JUDGE_API_KEY} or {--share-key:True}."
            advice = sentences([advice, say(own)])
        return StoppedError(sentences([f"{where} refused the API key.", advice, quoted]))
    if fault.says(_CONTEXT_FULL):
        return Transient("overloaded", fault.message)
    if status == 413 or fault.says(_TOO_LONG):
        return Failed("context too long", fault.message)
    if status < 429 and fault.says(_FILTERED):
        return Failed("content filter", fault.message)
    if status == 429 or fault.says("rate_limit_exceeded|slow_down"):
        return _limited(fault, wait, where)
    if fault.says(_NO_HOST):
        return _no_host(fault, endpoint, step, sent)
    if status in (404, 410) or (status < 500 and fault.says(_NO_MODEL)):
        return StoppedError(
            say(
                "{base_url} does not serve the model {model}. Check the name, and that "
                "{--base-url} ends in /v1. {quoted}",
                base_url=endpoint.base_url,
                model=endpoint.model,
                quoted=quoted,
            ),
            change=f"{flag_name(STEPS[step].role)} MODEL",
        )
    may_pass = status < 300 or status in (408, 409, 499) or status >= 500
    if may_pass and not (fault.says("logprobs") and fault.says(_UNSUPPORTED)):
        return Transient("server error", f"{status}: {fault.message}", wait=wait)
    return _refused(fault, endpoint, step, sent)


def _refused(
    fault: Fault, endpoint: Endpoint, step: str, sent: Dialect
) -> Adapted | Failed | StoppedError:
    """The server understood the request, and objects to something in it."""
    where, quoted = endpoint.provider, fault.quoted
    if fault.says("output limit was reached"):
        return Failed("cut off", fault.message)
    if adapted := _adapt(fault, sent):
        return adapted
    if fault.says("logprobs"):
        return no_logprobs(endpoint, step, quoted)
    for word, change in (("temperature", "1"), ("reasoning_effort", "low")):
        if fault.says(word):
            flags = f"--{word.replace('_', '-')} {change}"
            return StoppedError(f"{where} refused the {word}. {quoted}", change=flags)
    for name in sent.extra:
        if fault.says(_UNSUPPORTED) and fault.says(rf"\b{re.escape(name.lower())}\b"):
            flag = "--judge-extra-body" if STEPS[step].role == "judge_model" else "--extra-body"
            message = f"{where} refused the extra field {name}. {quoted}"
            return StoppedError(message, change=f"{flag} '{{}}'")
    if fault.status in (403, 405, 407) or fault.status < 400:
        return StoppedError(f"{endpoint.base_url} refused access. Check URL and key. {quoted}")
    return Failed("bad request", fault.message)


def _no_host(fault: Fault, endpoint: Endpoint, step: str, sent: Dialect) -> Adapted | StoppedError:
    """OpenRouter does not say which parameter no host takes. So as few as possible are required."""
    if not sent.minimal:
        return Adapted(fault.message, replace(sent, minimal=True, seed_names=("user",)))
    if STEPS[step].kind == "label":
        return no_logprobs(endpoint, step, fault.quoted)
    return StoppedError(
        f"No host of {endpoint.model} at {endpoint.provider} takes a temperature. {fault.quoted}",
        change="--temperature 1",
    )


def no_logprobs(endpoint: Endpoint, step: str, evidence: str = "") -> StoppedError:
    judging = STEPS[step].role == "judge_model"
    return StoppedError(
        f"{endpoint.model} at {endpoint.provider} gives no logprobs, so nothing can be scored. "
        "Turn them on at the server, or choose another model"
        f"{', or sample its verdicts instead' if judging else ''}. {evidence}".strip(),
        change="--judge sample" if judging else "--predict-model MODEL",
        reason=NO_LOGPROBS,
    )


def _limited(fault: Fault, wait: float | None, where: str) -> Transient | Failed | StoppedError:
    if fault.says("too large"):
        return Failed("request too large", fault.message)
    # Gemini names a wait of seconds even when the quota is the day's.
    if fault.says("perday") or (wait is None and fault.says(r"per[ _-]day|\b[rt]pd\b|daily")):
        return StoppedError(f'The daily limit at {where} is used up. It said: "{fault.message}"')
    kind: Kind = "slow down" if fault.says("slow_down") else "rate limit"
    return Transient(kind, fault.message, wait=wait)


def _adapt(fault: Fault, sent: Dialect) -> Adapted | None:
    """Each parameter is adapted once, or only downwards, so this ends."""
    fewer = [
        n for n in map(int, re.findall(r"\b\d+\b", fault.message)) if 1 < n < sent.top_logprobs
    ]
    change: dict[str, Any]
    if sent.seed_names and fault.says(rf"\b{sent.seed_names[0]}\b"):
        return Adapted(fault.message, replace(sent, seed_names=sent.seed_names[1:]))
    if named := {name for name in sent.sampling.keys() - sent.extra.keys() if fault.says(name)}:
        kept = {name: value for name, value in sent.sampling.items() if name not in named}
        if sent.sampling.get("top_k") == 0 and fault.says("top_k.*-1"):  # as older vLLM spells it
            kept["top_k"] = -1
        return Adapted(fault.message, replace(sent, sampling=kept))
    if fault.says(r"\blogprobs\b.*(an? (valid )?|expected |type )int") and not fault.says("top_"):
        change = {"logprobs_is_count": True}
    elif fault.says("logprobs") and (fewer or (fault.says("top_") and sent.top_logprobs > 5)):
        return Adapted(fault.message, replace(sent, top_logprobs=min(fewer, default=5)))
    elif fault.says(sent.cap_name) and fault.says(_UNSUPPORTED):
        change = {"cap_name": _OTHER_CAP[sent.cap_name]}
    elif sent.reasoning_effort == "none" and fault.says("reasoning"):
        change = {"reasoning_effort": None}
    else:
        return None
    if sent.adapted & change.keys():
        return None
    return Adapted(fault.message, replace(sent, **change, adapted=sent.adapted | set(change)))


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Give seconds to wait, from the first form that makes sense."""
    for name, read in (
        ("retry-after-ms", lambda text: float(text) / 1000),
        ("retry-after", float),
        ("retry-after", lambda text: parsedate_to_datetime(text).timestamp() - time.time()),
        ("x-ratelimit-reset", lambda text: float(text) / 1000 - time.time()),  # OpenRouter's
    ):
        with suppress(KeyError, ValueError, OverflowError):
            if 0 <= (seconds := float(read(headers[name]))) < 40 * 86400:
                return seconds
    return None
