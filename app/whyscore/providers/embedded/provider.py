"""The embedded model as a provider: requests cross to one thread, which owns the model."""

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


class EmbeddedProvider:
    """`name` comes from `provider_name`. The model loads at the first request."""

    def __init__(self, model: str, name: str, say: Callable[[str], None]) -> None:
        self._model, self._name, self._say = model, name, say
        self._inbox: SimpleQueue[tuple[Request, bytes, Future[Reply]] | None] = SimpleQueue()
        self._unanswered: set[Future[Reply]] = set()
        self._thread: threading.Thread | None = None
        self._ended: Exception | None = None  # why no more requests are answered

    async def send(self, request: Request, attempt: int) -> tuple[Reply, Mapping[str, str]]:
        result: Future[Reply] = Future()
        # Listed before `_ended` is read, so that `_end` on the other thread cannot miss it.
        self._unanswered.add(result)
        try:
            if self._ended:
                raise self._ended.with_traceback(None)
            self._inbox.put((request, _seed(request, attempt), result))
            if self._thread is None:
                loop = asyncio.get_running_loop()
                self._thread = threading.Thread(target=self._serve, args=[loop], daemon=True)
                self._thread.start()
            return await asyncio.wrap_future(result), {}
        finally:
            self._unanswered.discard(result)

    def halt(self) -> None:
        self._end(Deferred())

    async def aclose(self) -> None:
        self.halt()
        if self._thread:
            # Python aborts if it exits while another thread is inside torch.
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(self._thread.join, _CLOSE_SECONDS)

    def _end(self, reason: Exception) -> None:
        self._ended = self._ended or reason
        self._inbox.put(None)
        for result in self._unanswered.copy():
            with suppress(InvalidStateError):
                result.set_exception(self._ended)

    def _check(self) -> None:
        if self._ended:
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
                while not self._ended:
                    if batcher.busy and self._inbox.empty():
                        batcher.step()
                    elif job := self._inbox.get():
                        batcher.add(*job)
        except Deferred:
            pass
        except StoppedError as error:
            self._end(error)
        except Exception as error:
            known = isinstance(error, WhyscoreError)
            cause = f"{type(error).__name__}: {error}".partition("\n")[0]
            stop = StoppedError(str(error) if known else f"The embedded model failed. {cause}")
            stop.__cause__ = error
            self._end(stop)


def _seed(request: Request, attempt: int) -> bytes:
    """The same in every run, whatever else is in the batch, but new for each attempt."""
    return hashlib.sha256(ascii((*msgspec.structs.astuple(request), attempt)).encode()).digest()
