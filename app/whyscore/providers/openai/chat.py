"""OpenAI and compatible servers, through the SDK's low-level call."""

import asyncio
from base64 import b64encode
from collections.abc import Awaitable, Mapping
from contextlib import closing
from functools import partial
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

import aiohttp
import httpx2
import openai
from msgspec import json
from msgspec.structs import replace

from whyscore.errors import StoppedError
from whyscore.method.calls import Failed, Reply, Request
from whyscore.method.design import Endpoint
from whyscore.phrases import say
from whyscore.providers.base import Transient
from whyscore.providers.openai import decisions, faults, profiles, wire
from whyscore.providers.openai.shared_context import SharedContext
from whyscore.providers.openai.thinking_switch import ThinkingSwitch, mark_thinking
from whyscore.providers.openai.transport import Client, Deadline, untrusted
from whyscore.secrets import redact, remember

T = TypeVar("T")

_encode = json.Encoder().encode
# These describe this machine. No server needs them, and each header costs CPU at every call.
_UNSENT_HEADERS = [
    f"X-Stainless-{name}"
    for name in ("Lang", "Package-Version", "OS", "Arch", "Runtime", "Runtime-Version", "Async")
]
# What the SDK would use anyway. For each option left out, it makes a deep copy at every call.
_OPTIONS: openai.RequestOptions = {
    "headers": {},
    "params": {},
    "max_retries": 0,
    "timeout": None,
    "security": {"bearer_auth": True},
    "idempotency_key": "",  # Otherwise it draws a random one, which it never sends.
}


class OpenAIProvider:
    """One model behind an OpenAI-compatible API. `url` is its base URL, with any credentials."""

    def __init__(self, endpoint: Endpoint, url: str, key: str | None, timeout: float) -> None:
        self.endpoint, self._timeout = endpoint, timeout
        self._lacks_key = not key and endpoint.base_url == profiles.OPENAI_URL
        parts = urlsplit(url)
        self.dialect = self.first_dialect = _dialect(endpoint, parts.hostname or "")
        self._thinking = ThinkingSwitch(endpoint, self.dialect)
        self._context = SharedContext()
        headers: dict[str, Any] = dict.fromkeys(_UNSENT_HEADERS, openai.omit)
        if parts.username:
            login = unquote(f"{parts.username}:{parts.password or ''}")
            remember(token := b64encode(login.encode()).decode())
            headers["Authorization"] = f"Basic {token}"
        base_url = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
        self._base_url, transport = base_url.rstrip("/"), Client(base_url)
        self._route = transport.route
        self.client = openai.AsyncOpenAI(
            api_key=key or "none",
            base_url=base_url,
            default_headers=headers,
            default_query=dict(parse_qsl(parts.query)),
            # The SDK's retries would skip the pacer, and repeat errors of billing.
            max_retries=0,
            timeout=None,
            http_client=transport,
        )

    async def send(self, request: Request, attempt: int) -> tuple[Reply, Mapping[str, str]]:
        if request.decision:
            return await self._decide(request)
        return await self._context.send(request, partial(self._complete, attempt))

    @property
    def thinks(self) -> bool | None:
        return self._thinking.thinks

    @property
    def spelling(self) -> wire.Dialect:
        """The form of the next request."""
        switch = self._thinking.current
        return replace(self.dialect, switch=switch) if switch else self.dialect

    async def _complete(self, attempt: int, request: Request) -> tuple[Reply, Mapping[str, str]]:
        sent = self.spelling
        body = wire.request_body(self.endpoint.model, request, attempt, sent)
        response = await self._post("chat/completions", body, request.step, sent)
        if reply := wire.read_reply(response.content):
            reply = self._thinking.read(request.step, _redacted(reply), sent.switch)
            return reply, dict(response.headers.multi_items())
        raise self._outcome_of(response, request.step, sent)

    async def _decide(self, request: Request) -> tuple[Reply, Mapping[str, str]]:
        sent = self.dialect
        body = wire.merged(decisions.request_body(self.endpoint.model, request), sent.extra)
        response = await self._post(decisions.ROUTE, body, request.step, sent)
        if reply := decisions.read_reply(response.content):
            return _redacted(reply), dict(response.headers.multi_items())
        raise self._outcome_of(response, request.step, sent)

    def _post(
        self, route: str, body: dict[str, Any], step: str, sent: wire.Dialect
    ) -> Awaitable[httpx2.Response]:
        url = f"{self._base_url}/{route}"
        call = self.client.post(
            url, cast_to=httpx2.Response, content=_encode(body), options=_OPTIONS
        )
        return self.guarded(call, step, sent, self._timeout)

    async def guarded(self, call: Awaitable[T], step: str, sent: wire.Dialect, limit: float) -> T:
        """Await an SDK call, and turn each failure into one that `Provider.send` may raise."""
        if self._lacks_key:
            call.close()  # type: ignore[attr-defined]
            raise StoppedError(
                say("{model} needs a key. Set {$OPENAI_API_KEY}.", model=self.endpoint.model)
            )
        try:
            async with asyncio.timeout(None) as timeout:
                with closing(Deadline(timeout, limit)):
                    return await call
        except openai.APIStatusError as error:
            raise self._outcome_of(error.response, step, sent) from None
        except aiohttp.ClientHttpProxyError as error:
            raise self._proxy_refusal(error.status) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise Transient("unreachable", redact(str(error)) + self._route) from None
        except TimeoutError:
            said = f"no reply in {limit:g} s{self._route}"
            raise Transient("timeout", said, maybe_billed=True) from None
        except (aiohttp.ClientError, openai.APIError, OSError) as error:
            inner = error.__cause__ if isinstance(error, openai.APIError) else None
            if isinstance(inner, aiohttp.ClientConnectorCertificateError):
                raise untrusted(inner) from None
            cause = redact(str(inner or error)) or type(error).__name__
            billed = not isinstance(inner, aiohttp.ClientConnectorError)  # no handshake, no request
            raise Transient("server error", cause + self._route, maybe_billed=billed) from None

    def outcome(self, status: int, body: object, step: str, sent: wire.Dialect) -> Exception:
        """Give what to raise for an error in a batch's output."""
        return self._judged(faults.read_fault(status, body), {}, step, sent)

    def _outcome_of(self, response: httpx2.Response, step: str, sent: wire.Dialect) -> Exception:
        if response.status_code == 407 and self._route:
            return self._proxy_refusal(407)
        body = wire.loose_json(response.content)
        fault = faults.read_fault(response.status_code, body)
        if body is None:  # The page may be the proxy's own.
            fault = fault._replace(message=fault.message + self._route)
        is_decision = response.request.url.path.endswith(f"/{decisions.ROUTE}")
        stop = decisions.unavailable(fault, self.endpoint) if is_decision else None
        return stop or self._judged(fault, response.headers, step, sent)

    def _judged(
        self, fault: faults.Fault, headers: Mapping[str, str], step: str, sent: wire.Dialect
    ) -> Exception:
        """Give what to raise for a fault. If it names a field, later requests are spelled anew."""
        result = faults.outcome(fault, headers, self.endpoint, step, sent)
        if isinstance(result, faults.Adapted):
            if self.dialect == replace(sent, switch={}):
                self.dialect = replace(result.dialect, switch={})
        elif _is_about_a_field(fault, result) and self._thinking.refused(sent.switch):
            return Transient("adapted", fault.message, maybe_billed=fault.maybe_billed)
        return result

    def _proxy_refusal(self, status: int) -> Exception:
        said = f"{self.endpoint.provider} cannot be reached{self._route}, which answered {status}."
        if status in (403, 407):
            return StoppedError(f"{said} Check the proxy's password, or add the host to no_proxy.")
        return Transient("unreachable", said)

    def halt(self) -> None:
        """Do nothing: a request that has been sent will be billed, so its reply is awaited."""

    async def aclose(self) -> None:
        await self.client.close()


def _dialect(endpoint: Endpoint, host: str) -> wire.Dialect:
    def is_among(hosts: tuple[str, ...]) -> bool:
        return any(f".{host}".endswith(f".{name}") for name in hosts)

    known, routed = profiles.profile(endpoint.model), is_among(profiles.OPENROUTER_HOSTS)
    return wire.Dialect(
        "max_tokens" if routed else known.cap_name,
        known.top_logprobs,
        endpoint.reasoning_effort,
        require_parameters=routed,
        logprobs_is_count=is_among(profiles.TOGETHER_HOSTS),
        # OpenAI has no other cut-off, and refuses their names.
        sampling={"top_p": 1} | ({"top_k": 0, "min_p": 0} if known == profiles.Profile() else {}),
        seed_names=("seed", "user", "random_seed"),
        extra=json.decode(endpoint.extra_body or "{}"),
    )


def _is_about_a_field(fault: faults.Fault, result: Exception) -> bool:
    if isinstance(result, Failed):
        return result.reason == "bad request"
    # A chat template that rejects an argument makes some servers answer 500.
    in_template = fault.status == 500 and fault.says("template|think|reasoning")
    return in_template or (isinstance(result, StoppedError) and fault.status in (400, 404, 422))


def cleaned(reply: Reply) -> Reply:
    """Give a batch's reply, ready to be stored."""
    mark_thinking(reply)
    return _redacted(reply)


def _redacted(reply: Reply) -> Reply:
    """Take out a key that the provider echoed. A short dummy key could be part of a real answer."""
    reply.text = redact(reply.text, short_too=False)
    reply.refusal = reply.refusal and redact(reply.refusal)
    reply.served_model = reply.served_model and redact(reply.served_model, short_too=False)
    return reply
