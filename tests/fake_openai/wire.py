"""Put replies and faults on the wire."""

import asyncio
import time
from collections.abc import Mapping

import msgspec
from aiohttp import web

from fake_openai.calls import Fault


def respond(
    body: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> web.Response:
    data = body.encode() if isinstance(body, str) else msgspec.json.encode(body)
    headers = {"Content-Type": "application/json", **(headers or {})}
    return web.Response(body=data, status=status, headers=headers)


async def fail(
    request: web.Request, fault: Fault, headers: Mapping[str, str] | None = None
) -> web.Response:
    until = time.monotonic() + fault.delay
    while request.transport is not None and (left := until - time.monotonic()) > 0:
        await asyncio.sleep(min(left, 0.05))
    if fault.status:
        return respond(fault.body, fault.status, {**(headers or {}), **fault.headers})
    if request.transport is not None:
        request.transport.abort()
    return web.Response()
