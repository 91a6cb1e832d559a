"""The HTTP client that the OpenAI SDK is given: aiohttp, with as little as possible around it."""

import asyncio
import os
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2

from whyscore.errors import StoppedError
from whyscore.secrets import public_url

_GRACE = 0.25  # seconds


class Client(httpx2.AsyncClient):
    """Skips httpx2's cookies, redirects, auth flow and streamed body, which an API call to one
    server has no use for. The SDK's own aiohttp client goes through them all, and
    benchmarks/bench_peers.py measures the difference.
    """

    def __init__(self, base_url: str) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        url = httpx2.URL(base_url)
        self._proxy = _proxy_for(url)
        # For messages. It is empty if there is no proxy.
        self.route = f" through the proxy {public_url(self._proxy)}" if self._proxy else ""
        self._tls = _tls_context() if url.scheme == "https" else True
        self._session: aiohttp.ClientSession | None = None

    def build_request(self, method: str, url: Any, **parts: Any) -> httpx2.Request:
        headers, params = parts["headers"], parts["params"]
        if files := parts.get("files"):
            form = parts.get("data")
            return httpx2.Request(
                method, url, headers=headers, params=params, data=form, files=files
            )
        # Given a stream, httpx2 leaves Host and Content-Length to aiohttp.
        body = httpx2.ByteStream(parts.get("content") or b"")
        return httpx2.Request(method, url, headers=headers, params=params, stream=body)

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        """Raise aiohttp's errors. The caller sets the time limit."""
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
            data=b"".join(cast(httpx2.SyncByteStream, request.stream)) or None,
            allow_redirects=False,
        ) as answer:
            return _WholeResponse(request, answer, await answer.read())

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


class _WholeResponse(httpx2.Response):
    """A response whose body aiohttp has already read and unpacked."""

    def __init__(
        self, request: httpx2.Request, answer: aiohttp.ClientResponse, body: bytes
    ) -> None:
        stream = httpx2.ByteStream(body)
        super().__init__(answer.status, headers=answer.raw_headers, stream=stream, request=request)
        self.headers.encoding = "latin-1"  # Unless told, httpx2 tries several on every header.
        self._body = body
        self.is_closed = self.is_stream_consumed = True

    @property
    def content(self) -> bytes:
        return self._body


def _tls_context() -> ssl.SSLContext:
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise StoppedError(
            f"The certificates in {_trusted()} cannot be read: {error.strerror}. "
            "Correct that variable, or unset it to use the system's."
        ) from None


def _trusted() -> str:
    """Give where the certificates that are trusted come from, in httpx2's order."""
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        if path := os.environ.get(name):
            return f"{name}={path}{'' if Path(path).exists() else ' (which does not exist)'}"
    return "the system's store"


def untrusted(error: aiohttp.ClientConnectorCertificateError) -> StoppedError:
    cause = getattr(error.certificate_error, "verify_message", error.certificate_error)
    return StoppedError(
        f"The certificate of {error.host}:{error.port} is not trusted: {str(cause).rstrip('.')}. "
        f"It was checked against {_trusted()}. If the server or a proxy has an authority of its "
        "own, set SSL_CERT_FILE to that authority's certificate."
    )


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
