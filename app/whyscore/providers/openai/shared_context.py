"""Telling a request that is too long from one that was in flight with too many others.

The calls to a llama.cpp server share one context. When it fills, all of them get the same error.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import TypeVar

from whyscore.method.calls import Failed, Request
from whyscore.providers.base import Transient

T = TypeVar("T")

# After this many overflows a request is sent with no other in flight.
_ALONE_AFTER = 2
# It gets more than one such try, since another program may be using the server.
_FAIL_AFTER = 5


class SharedContext:
    """Sends a request alone once it has overflowed the context twice, and fails it after five."""

    def __init__(self) -> None:
        self._overflows: Counter[Request] = Counter()
        self._in_flight = 0
        self._idle = asyncio.Event()
        self._alone = asyncio.Lock()

    async def send(self, request: Request, call: Callable[[Request], Awaitable[T]]) -> T:
        overflows = self._overflows.pop(request, 0)
        try:
            if overflows >= _ALONE_AFTER:
                async with self._alone:
                    while self._in_flight:
                        self._idle.clear()
                        await self._idle.wait()
                    return await call(request)
            async with self._alone:
                self._in_flight += 1
            try:
                return await call(request)
            finally:
                self._in_flight -= 1
                self._idle.set()
        except Transient as error:
            overflows += error.kind == "overloaded"
            if overflows >= _FAIL_AFTER:
                raise Failed("context too long", str(error)) from None
            if overflows:
                self._overflows[request] = overflows
            raise
