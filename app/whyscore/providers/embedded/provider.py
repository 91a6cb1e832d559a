"""The embedded model as a provider. One thread owns the model, and requests are queued for it."""

import asyncio
import hashlib
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from queue import SimpleQueue

import anyio.to_thread
import msgspec

from whyscore.errors import StoppedError, WhyscoreError, require
from whyscore.method.calls import Deferred, Reply, Request

# The thread stops within one layer's work. Only a stalled download outlasts this.
_CLOSE_SECONDS = 5

# A request with its seed and its answer to come, or None to wake the thread.
_Inbox = SimpleQueue[tuple[Request, bytes, Future[Reply]] | None]


class EmbeddedProvider:
    """Runs a model in this process, loaded at the first request. See `provider_name` for `name`."""

    def __init__(self, model: str, name: str, say: Callable[[str], None]) -> None:
        self._model, self._name, self._say = model, name, say
        self._inbox: _Inbox = SimpleQueue()
        self._unanswered: set[Future[Reply]] = set()
        self._thread: threading.Thread | None = None
        self._halted = False
        # Read or written so far. It grows long before a slow model's first reply.
        self.tokens = 0

    async def send(self, request: Request, attempt: int) -> tuple[Reply, Mapping[str, str]]:
        self._check()
        result: Future[Reply] = Future()
        self._unanswered.add(result)
        self._inbox.put((request, _seed(request, attempt), result))
        if self._thread is None:
            loop = asyncio.get_running_loop()
            self._thread = threading.Thread(target=self._serve, args=[loop], daemon=True)
            self._thread.start()
        try:
            return await asyncio.wrap_future(result), {}
        finally:
            self._unanswered.discard(result)

    def halt(self) -> None:
        self._halted = True
        self._inbox.put(None)
        self._give_up(Deferred())

    async def aclose(self) -> None:
        self.halt()
        if self._thread:
            # Python aborts if it exits while another thread is inside torch.
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(self._thread.join, _CLOSE_SECONDS)

    def _give_up(self, reason: Exception) -> None:
        for result in self._unanswered:
            with suppress(InvalidStateError):
                result.set_exception(reason)

    def _failed(self, error: Exception) -> None:
        """Fail the waiting requests. The next one loads the model again, as the cause may pass."""
        self._thread, self._inbox = None, SimpleQueue()
        if not isinstance(error, WhyscoreError):
            cause = f"{type(error).__name__}: {error}".partition("\n")[0]
            error = StoppedError(f"The embedded model failed. {cause}")
        self._give_up(error if isinstance(error, StoppedError) else StoppedError(str(error)))

    def _check(self) -> None:
        if self._halted:
            raise Deferred

    def _serve(self, loop: asyncio.AbstractEventLoop) -> None:
        def say(message: str) -> None:
            loop.call_soon_threadsafe(self._say, message)

        try:
            require("local")
            import torch

            self._check()
            from whyscore.providers.embedded.loading import load

            self._check()
            with torch.inference_mode():
                batcher = load(self._model, self._name, say, self._check)
                while not self._halted:
                    if batcher.busy and self._inbox.empty():
                        self.tokens += batcher.step()
                    elif queued := self._inbox.get():
                        batcher.add(*queued)
        except Exception as error:
            if not self._halted:
                loop.call_soon_threadsafe(self._failed, error)


def _seed(request: Request, attempt: int) -> bytes:
    """Give a seed that is the same in every run and batch, but new for each attempt."""
    return hashlib.sha256(ascii((*msgspec.structs.astuple(request), attempt)).encode()).digest()
