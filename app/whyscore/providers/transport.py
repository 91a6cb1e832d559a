"""The HTTP client that the OpenAI SDK is given: aiohttp, with as little as possible around it."""

from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2


class Client(httpx2.AsyncClient):
    """Skips httpx2's cookies, redirects, auth flow and streamed body, which an API call to one
    server has no use for. The SDK's own aiohttp client goes through them all.
    """

    def __init__(self, base_url: str) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        url = httpx2.URL(base_url)
        self._proxy = None if proxy_bypass(url.host) else getproxies().get(url.scheme)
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
