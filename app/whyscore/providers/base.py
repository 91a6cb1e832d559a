"""What the engine needs from a model back end."""

import hashlib
import re
from collections.abc import Mapping
from typing import Literal, Protocol

from whyscore.errors import StoppedError
from whyscore.method.calls import Failed, Reply, Request
from whyscore.method.replies.text import separate_thinking

TAG_OR_SPACE = re.compile(r"<[^<>]*>|\[[^][]*\]|◁[^◁▷]*▷|\s")

# "overloaded": the server cannot hold this many calls at once.
# "slow down": OpenAI's 429 for traffic that grew too fast.
# "adapted": the server refused a field, which will be spelled another way.
Kind = Literal[
    "unreachable", "timeout", "server error", "overloaded", "rate limit", "slow down", "adapted"
]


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
        """Whether the server is healthy and only wants fewer calls."""
        return self.kind in ("rate limit", "slow down")


class BilledFailure(Failed):
    """A failure of the row that the provider may bill all the same."""


class CutThought(Reply, gc=False):
    """A paid reply that is no answer: the model thought, and perhaps until its output cap.

    It is stored and counted, under `thought_key`. Then `stop` is raised if it is set, and otherwise
    the request is sent again, since the provider has another way to turn thinking off.
    """

    stop: StoppedError | None = None


def thought_key(key: bytes) -> bytes:
    """Give a key that no request has, so that the cache never answers with a `CutThought`."""
    return hashlib.sha256(b"cut thought" + key).digest()[:16]


def shows_thinking(text: str) -> bool:
    parts = separate_thinking(text)
    # With thinking off, some models still write the two tags, with nothing between them.
    return parts.start is None or any(TAG_OR_SPACE.sub("", part) for part in parts.thinking)


class Provider(Protocol):
    """One model, at one server or in this process."""

    async def send(self, request: Request, attempt: int) -> tuple[Reply, Mapping[str, str]]:
        """Give the reply and its response headers. `attempt` counts the replies already stored. The
        reply may be a `CutThought`.

        Raises `Transient` (retry), `Failed` (fail the row), `StoppedError` (stop the run) or,
        after `halt`, `Deferred`.
        """

    def halt(self) -> None:
        """Give up requests that have cost nothing yet, so that the run can end soon."""

    async def aclose(self) -> None: ...
