"""What the engine needs from a model back end."""

from collections.abc import Mapping
from typing import Literal, Protocol

from whyscore.method.calls import Reply, Request

Kind = Literal["unreachable", "timeout", "server error", "rate limit", "slow down", "adapted"]


class Transient(Exception):
    """The same request may work if it is sent again."""

    def __init__(
        self, kind: Kind, message: str, *, wait: float | None = None, maybe_billed: bool = False
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.wait = wait  # seconds, where the provider named them
        self.maybe_billed = maybe_billed
        self.headers: Mapping[str, str] = {}

    @property
    def is_limit(self) -> bool:
        """The server is well, and wants fewer calls."""
        return self.kind in ("rate limit", "slow down")


class Provider(Protocol):
    """One model at one place."""

    async def send(self, request: Request, attempt: int) -> tuple[Reply, Mapping[str, str]]:
        """The reply and its response headers. `attempt` counts the replies already stored.

        Raises `Transient` (retry), `Failed` (fail the row), `StoppedError` (stop the run) or,
        after `halt`, `Deferred`.
        """

    def halt(self) -> None:
        """Give up requests that have cost nothing yet, so that the run can end soon."""

    async def aclose(self) -> None: ...
