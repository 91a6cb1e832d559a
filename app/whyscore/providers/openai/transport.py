"""The HTTP client that the OpenAI SDK is given: aiohttp, with as little as possible around it."""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2

from whyscore.errors import StoppedError
from whyscore.secrets import public_url

_GRACE = 0.25  # seconds


class Client(httpx2.AsyncClient):
    """Skips httpx2's cookies, redirects, auth flow and streamed body, which an API call to one
    server has no use for. The SDK's own aiohttp client goes through them all.
    """

    def __init__(self, base_url: str) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        url = httpx2.URL(base_url)
        self._proxy = _proxy_for(url)
        # For messages. It is empty if there is no proxy.
        self.route = f" through the proxy {public_url(self._proxy)}" if self._proxy else ""
        self._tls = httpx2.create_ssl_context() if url.scheme == "https" else True
        self._session: aiohttp.ClientSession | None = None

    def build_request(self, method: str, url: Any, **parts: Any) -> httpx2.Request:
        wanted = ("headers", "params", "content", "data", "files")
        return httpx2.Request(method, url, **{name: parts.get(name) for name in wanted})

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        """Raises aiohttp's errors. The caller sets the time limit."""
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, ssl=self._tls),
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(sock_connect=10),
                proxy=self._proxy,
            )
        async with self._session.request(
            request.method,
            str(request.url),
            headers=request.headers.multi_items(),
            data=await request.aread() or None,
            allow_redirects=False,
        ) as answer:
            content = await answer.read()
        # aiohttp has unpacked the body.
        headers = [pair for pair in answer.raw_headers if pair[0].lower() != b"content-encoding"]
        return httpx2.Response(answer.status, headers=headers, content=content, request=request)

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


def _proxy_for(url: httpx2.URL) -> str | None:
    proxy = getproxies().get(url.scheme, "").strip()
    if not proxy or proxy_bypass(url.host) or proxy_bypass(url.netloc.decode()):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"  # as curl reads it
    with suppress(ValueError):
        parts = urlsplit(proxy)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return proxy
    scheme, _, rest = proxy.partition("://")
    raise StoppedError(
        f"The proxy {scheme}://{rest.rpartition('@')[2]} in {url.scheme}_proxy cannot be used. "
        "Give an HTTP proxy as http://HOST:PORT, with any password percent-encoded, "
        f"or add {url.host} to no_proxy."
    )


class Deadline:
    """A timeout that does not expire merely because this process was suspended.

    When a process wakes, its timers fire before its sockets are read. So a timer that fires late
    gives the call more time, and one that is on time still gives it a brief moment.
    """

    def __init__(self, timeout: asyncio.Timeout, seconds: float) -> None:
        self._timeout, self._seconds = timeout, seconds
        self._loop = asyncio.get_running_loop()
        self._timer = self._loop.call_later(seconds, self._due, False)

    def close(self) -> None:
        self._timer.cancel()

    def _due(self, last: bool) -> None:
        late = self._loop.time() - self._timer.when()
        if late > _GRACE:
            self._timer = self._loop.call_later(min(late, self._seconds), self._due, False)
        elif last:
            self._timeout.reschedule(0)
        else:
            self._timer = self._loop.call_later(_GRACE, self._due, True)
