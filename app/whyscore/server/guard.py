"""Who may talk to the server. It spends its owner's money."""

import hmac
import ipaddress
import re
import socket
from contextlib import suppress
from urllib.parse import quote, urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from whyscore.phrases import say
from whyscore.settings.fields import Settings

COOKIE = "whyscore"
_REPORT = re.compile(r"/api/runs/([^/]+)/report")
_MOST_JSON_BYTES = 1_000_000
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-cache"),
]


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def cookie_for(token: str) -> str:
    """Cookies are shared among a host's ports, so this one is not the token itself."""
    return hmac.new(token.encode(), b"whyscore session", "sha256").hexdigest()


class Guard:
    """Middleware that checks each request's host, origin, token and size."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._open = not is_loopback(settings.host)
        self._allowed = {name.lower() for name in settings.allow_host}
        self._names = self._allowed | (
            {settings.host.lower(), socket.gethostname().lower()} if self._open else set()
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope)
        is_upload = request.headers.get("content-type", "").startswith("multipart/form-data")
        most = self._settings.max_upload_mb * 10**6 if is_upload else _MOST_JSON_BYTES
        too_large = HTTPException(413, f"The limit for this request is {most / 1e6:g} MB.")
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > most:
                raise too_large
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        refusal = self._refusal(request)
        if not refusal and int(request.headers.get("content-length", 0)) > most:
            refusal = too_large
        app = self._app
        if refusal and (page := self._page_for_report(request)):
            app = RedirectResponse(page, 303)
        elif refusal:
            app = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        await app(scope, counted, with_headers)

    def _refusal(self, request: Request) -> HTTPException | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self._is_ours(host):
            return HTTPException(
                403, say("This Host is not the server's. Its owner can add it with {--allow-host}.")
            )
        # Behind a proxy, the Host may be the inner one while the Origin is the public name.
        if origin and origin.lower().partition("://")[2] not in (host, *self._allowed):
            return HTTPException(403, "Requests from another site are refused.")
        path = request.scope["path"]
        if not path.startswith(("/api/", "/metrics")):
            return None
        if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            return HTTPException(403, "Requests from another site are refused.")
        if not self._has_token(request):
            return HTTPException(
                401, "This server needs its token.", {"WWW-Authenticate": "Bearer"}
            )
        return None

    def _page_for_report(self, request: Request) -> str | None:
        """A link in a mail comes from another site, and without the cookie.

        It gets the page, which has its reader sign in and then asks for the report itself.
        """
        report = _REPORT.fullmatch(request.scope["path"])
        is_link = request.method == "GET" and "text/html" in request.headers.get("accept", "")
        if not (report and is_link and self._is_ours(request.headers.get("host", "").lower())):
            return None
        return f"/#/runs/{quote(report[1], safe='')}?report=open"

    def _has_token(self, request: Request) -> bool:
        if not (token := self._settings.token):
            return True
        offers = (
            (request.headers.get("authorization", ""), f"Bearer {token}"),
            (request.cookies.get(COOKIE, ""), cookie_for(token)),
        )
        return any(hmac.compare_digest(given.encode(), right.encode()) for given, right in offers)

    def _is_ours(self, host: str) -> bool:
        """Refuse DNS rebinding: another site can point its own name here, but not an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return (
                is_loopback(name)
                or name in self._names
                or (self._open and bool(ipaddress.ip_address(name)))
            )
        except ValueError:
            return False
