"""One rate limit for all workers, kept in Redis."""

import math
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import anyio
from pyrate_limiter import GCRA, Rate, RedisStateStore
from redis import RedisError
from redis.asyncio import Redis

from whyscore.engine.limits.meter import BURST_SECONDS, Acquire
from whyscore.errors import UsageError
from whyscore.log import Reminder, log
from whyscore.method.design import Endpoint
from whyscore.phrases import say
from whyscore.secrets import public_url

T = TypeVar("T")

# The unit is a microsecond of the allowance, so that one bucket serves any rate.
_RATES = [Rate(1_000_000, 1000, burst=round(BURST_SECONDS * 1e6))]
# Share of the limit to use. It is lower than one process's, since each worker may be a call ahead.
_SHARE = 0.965


class SharedLimit:
    """Makes rate limiters whose state is in Redis, so that all workers draw on one allowance."""

    def __init__(self, url: str) -> None:
        try:
            self._shown = public_url(url)
            self._redis = Redis.from_url(url, socket_timeout=2, socket_connect_timeout=2)
        except ValueError as error:
            raise UsageError(
                say("{--redis-url} must be a URL such as redis://HOST:6379.")
            ) from error
        self._algorithm = GCRA()
        self._offset = self._synced_at = -math.inf
        self._warning = Reminder(30)

    async def ready(self) -> None:
        """Machines' clocks differ by more than a burst, so all go by the clock of Redis."""
        seconds, microseconds = await self._patiently(self._redis.time)
        self._synced_at = time.monotonic()
        self._offset = seconds + microseconds / 1e6 - self._synced_at

    def bucket(self, endpoint: Endpoint, name: str, rate: float) -> Acquire:
        key = f"whyscore:{endpoint.provider}:{endpoint.model}:{name}"
        store: Any = RedisStateStore(self._redis, key, ttl_ms=60_000)

        async def acquire(amount: float) -> None:
            weight = math.ceil(amount / rate / _SHARE * 1e6)

            def check() -> Awaitable[Any]:
                now = round((time.monotonic() + self._offset) * 1000)
                return store.check(self._algorithm, _RATES, now, weight)  # type: ignore[no-any-return]

            if time.monotonic() - self._synced_at > 60:
                await self.ready()
            while (decision := await self._patiently(check)).failing_rate:
                await anyio.sleep((decision.retry_after_ms or 1) / 1000)

        return acquire

    async def aclose(self) -> None:
        await self._redis.aclose()

    async def _patiently(self, attempt: Callable[[], Awaitable[T]]) -> T:
        while True:
            try:
                return await attempt()
            except (RedisError, OSError) as error:
                if self._warning.due():
                    waiting = f"Waiting for Redis at {self._shown}, which holds the shared limit"
                    log.warning("redis_away", message=f"{waiting}: {error}")
                await anyio.sleep(0.5)
