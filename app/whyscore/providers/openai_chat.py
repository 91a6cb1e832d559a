"""OpenAI and compatible servers, through the SDK's low-level call."""

import asyncio
from base64 import b64encode
from collections.abc import Awaitable, Mapping
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

import aiohttp
import httpx2
import openai
from msgspec import json

from whyscore.errors import StoppedError
from whyscore.method.calls import Reply, Request, Step
from whyscore.method.design import Endpoint
from whyscore.providers import outcomes, wire
from whyscore.providers.base import Transient
from whyscore.providers.profiles import OPENAI_URL, profile
from whyscore.providers.transport import Client
from whyscore.secrets import redact, remember

T = TypeVar("T")

_encode = json.Encoder().encode


class OpenAIProvider:
    """`url` is the endpoint's base URL with whatever credentials it came with."""

    def __init__(self, endpoint: Endpoint, url: str, key: str | None, timeout: float) -> None:
        self.endpoint, self._timeout = endpoint, timeout
        self._lacks_key = not key and endpoint.base_url == OPENAI_URL
        parts, known = urlsplit(url), profile(endpoint.model)
        self.dialect = wire.Dialect(
            known.cap_name,
            known.top_logprobs,
            endpoint.reasoning_effort,
            require_parameters=parts.hostname == "openrouter.ai",
        )
        headers: dict[str, Any] = {}
        if parts.username:
            login = unquote(f"{parts.username}:{parts.password or ''}")
            remember(token := b64encode(login.encode()).decode())
            headers["Authorization"] = f"Basic {token}"
        base_url = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
        self._completions = f"{base_url.rstrip('/')}/chat/completions"
        self.client = openai.AsyncOpenAI(
            api_key=key or "none",
            base_url=base_url,
            default_headers=headers,
            default_query=dict(parse_qsl(parts.query)),
            # The SDK's retries would skip the pacer, and repeat errors of billing.
            max_retries=0,
            timeout=None,
            http_client=Client(base_url),
        )

    async def send(self, request: Request, attempt: int) -> tuple[Reply, Mapping[str, str]]:
        sent = self.dialect
        content = _encode(wire.request_body(self.endpoint.model, request, sent))
        call = self.client.post(self._completions, cast_to=httpx2.Response, content=content)
        response = await self.guarded(call, request.step, sent, self._timeout)
        if reply := wire.read_reply(response.content):
            return cleaned(reply), dict(response.headers.multi_items())
        raise self._outcome_of(response, request.step, sent)

    async def guarded(self, call: Awaitable[T], step: Step, sent: wire.Dialect, limit: float) -> T:
        """Await a call of the SDK's, turning each way that it can fail into an outcome."""
        if self._lacks_key:
            call.close()  # type: ignore[attr-defined]
            raise StoppedError(f"{self.endpoint.model} needs a key. Set OPENAI_API_KEY.")
        try:
            async with asyncio.timeout(limit):
                return await call
        except openai.APIStatusError as error:
            raise self._outcome_of(error.response, step, sent) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise Transient("unreachable", redact(str(error))) from None
        except TimeoutError:
            raise Transient("timeout", f"no reply in {limit:g} s", maybe_billed=True) from None
        except (aiohttp.ClientError, openai.APIError, OSError) as error:
            cause = redact(str(error)) or type(error).__name__
            raise Transient("server error", cause, maybe_billed=True) from None

    def outcome(
        self, status: int, body: object, headers: Mapping[str, str], step: Step, sent: wire.Dialect
    ) -> Exception:
        fault = outcomes.read_fault(status, body)
        result = outcomes.outcome(fault, headers, self.endpoint, step, sent)
        if isinstance(result, outcomes.Adapted) and self.dialect == sent:
            self.dialect = result.dialect
        if isinstance(result, Transient):
            result.headers = headers
        return result

    def _outcome_of(self, response: httpx2.Response, step: Step, sent: wire.Dialect) -> Exception:
        body = wire.loose_json(response.content)
        return self.outcome(response.status_code, body, response.headers, step, sent)

    def halt(self) -> None:
        """What has been sent will be billed, so it is waited for."""

    async def aclose(self) -> None:
        await self.client.close()


def cleaned(reply: Reply) -> Reply:
    """Without a key that the provider echoed. A short dummy key could be part of a real answer."""
    reply.text = redact(reply.text, short_too=False)
    reply.refusal = reply.refusal and redact(reply.refusal)
    reply.served_model = reply.served_model and redact(reply.served_model, short_too=False)
    return reply
