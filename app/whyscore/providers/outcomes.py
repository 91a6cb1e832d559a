"""The one place where a provider's error becomes an outcome: retry, fail the row, or stop."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from msgspec.structs import replace

from whyscore.errors import StoppedError
from whyscore.method.calls import Failed, Step
from whyscore.method.design import ROLES, Endpoint
from whyscore.method.tokens import NO_LOGPROBS
from whyscore.providers.base import Kind, Transient
from whyscore.providers.wire import Dialect
from whyscore.secrets import redact
from whyscore.wording import flag_name

_OTHER_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_NO_CREDIT = r"insufficient_quota|credit_balance|(spend|usage)_limit_exceeded|billing_hard_limit"
_TOO_LONG = r"context[_ ](length|size|window)|prompt is too long|maximum model length"
_FILTERED = r"content[_ ](filter|policy|management)|moderation|flagged"
_NO_MODEL = r"model_not_found|not a valid model|model\b.*(not exist|not found|deprecated|retired)"


class Fault(NamedTuple):
    """An error as a server reported it."""

    status: int
    message: str
    # The message with the error's code, type and parameter, in lower case.
    words: str

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self.words) is not None


class Adapted(Transient):
    """The server refused a parameter that can be spelled another way."""

    def __init__(self, message: str, dialect: Dialect) -> None:
        super().__init__("adapted", message)
        self.dialect = dialect


def read_fault(status: int, body: Any) -> Fault:
    """`body` is parsed JSON, or None."""
    body = body[0] if isinstance(body, list) and body else body
    error = body.get("error") or body if isinstance(body, dict) else "the reply was not JSON"
    error = error if isinstance(error, dict) else {"message": error}
    if status < 300:  # a failure after generation began carries its own status, if any
        code = error.get("code")
        status = code if isinstance(code, int) and 400 <= code < 600 else status
    said = error.get("message") or error.get("detail") or "the reply held no completion"
    message = " ".join(redact(str(said)).split())[:400]
    labels = " ".join(str(error.get(name) or "") for name in ("code", "type", "param"))
    return Fault(status, message, f"{labels} {message}".lower())


def outcome(
    fault: Fault, headers: Mapping[str, str], endpoint: Endpoint, step: Step, sent: Dialect
) -> Transient | Failed | StoppedError:
    status, quoted = fault.status, f'It said ({fault.status}): "{fault.message}"'
    where, flag = endpoint.provider, flag_name(ROLES[step])
    if status == 402 or fault.says(_NO_CREDIT):
        return StoppedError(f"The account at {where} has no credit left. Add some. {quoted}")
    if status == 401 or fault.says("invalid_api_key"):
        advice = "Set OPENAI_API_KEY."
        if step == "check":
            advice += " A judge's own server needs WHYSCORE_JUDGE_API_KEY or --share-key."
        return StoppedError(f"{where} refused the API key. {advice} {quoted}")
    if status == 413 or fault.says(_TOO_LONG):
        return Failed("context too long", fault.message)
    if status < 429 and fault.says(_FILTERED):
        return Failed("content filter", fault.message)
    if status == 429 or fault.says("rate_limit_exceeded|slow_down"):
        return _limited(fault, retry_after(headers), where)
    if status in (404, 410) or (status < 500 and fault.says(_NO_MODEL)):
        return StoppedError(
            f"{endpoint.base_url} does not serve the model {endpoint.model}. "
            f"Check the name, and that --base-url ends in /v1. {quoted}",
            change=f"{flag} MODEL",
        )
    if status < 300 or status in (408, 409) or status >= 500:
        said = f"{status}: {fault.message}"
        return Transient("server error", said, wait=retry_after(headers), maybe_billed=status < 300)

    if fault.says("output limit was reached"):
        return Failed("cut off", fault.message)
    if adapted := _adapt(fault, sent):
        return adapted
    if fault.says("top_logprobs"):
        return StoppedError(f"{where} refused top_logprobs. {quoted}", change="--top-logprobs 2")
    if fault.says("logprobs"):
        return no_logprobs(endpoint, step, quoted)
    for word, change in (("temperature", "1"), ("reasoning_effort", "low")):
        if fault.says(word):
            flags = f"--{word.replace('_', '-')} {change}"
            return StoppedError(f"{where} refused the {word}. {quoted}", change=flags)
    if status in (403, 405, 407) or status < 400:
        return StoppedError(f"{endpoint.base_url} refused access. Check URL and key. {quoted}")
    return Failed("bad request", fault.message)


def no_logprobs(endpoint: Endpoint, step: Step, evidence: str = "") -> StoppedError:
    judging = step == "check"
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
    if wait is None and fault.says(r"per[ -]day|\b[rt]pd\b|daily"):
        return StoppedError(f'The daily limit at {where} is used up. It said: "{fault.message}"')
    kind: Kind = "slow down" if fault.says("slow_down") else "rate limit"
    return Transient(kind, fault.message, wait=wait)


def _adapt(fault: Fault, sent: Dialect) -> Adapted | None:
    """Each parameter is adapted once."""
    fewer = [
        n for n in map(int, re.findall(r"\b\d+\b", fault.message)) if 1 < n < sent.top_logprobs
    ]
    change: dict[str, Any]
    if fault.says("logprobs") and (fewer or (fault.says("top_logprobs") and sent.top_logprobs > 5)):
        change = {"top_logprobs": min(fewer, default=5)}
    elif fault.says(sent.cap_name) and fault.says("support|unrecog|unknown|extra|not permitted"):
        change = {"cap_name": _OTHER_CAP[sent.cap_name]}
    elif sent.reasoning_effort == "none" and fault.says("reasoning"):
        change = {"reasoning_effort": None}
    else:
        return None
    if sent.adapted & change.keys():
        return None
    return Adapted(fault.message, replace(sent, **change, adapted=sent.adapted | set(change)))


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait, from the first form that makes sense."""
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
