"""What the engine needs from a model back end."""

from collections.abc import Mapping
from typing import Protocol

from whyscore.method.calls import Reply, Request


class Provider(Protocol):
    """One model at one place."""

    async def send(self, request: Request) -> tuple[Reply, Mapping[str, str]]:
        """One attempt: the reply and its response headers.

        Raises `Transient` (retry), `Failed` (fail the row), `StoppedError` (stop the run) or,
        after `halt`, `Deferred`.
        """

    def halt(self) -> None:
        """Give up requests that have cost nothing yet, so that the run can end soon."""

    async def aclose(self) -> None: ...
