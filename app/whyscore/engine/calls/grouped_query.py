"""Combining many callers' queries into one. A commit costs the same for one reply as for fifty."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

import anyio
from anyio.abc import TaskGroup

from whyscore.errors import StoppedError

T = TypeVar("T")
R = TypeVar("R")


class GroupedQuery(Generic[T, R]):
    """Gathers the requests that come while a query runs, and serves them in the next one.

    `serve` gives a result for each request, in order, or None. `linger` is how long to gather.
    """

    def __init__(
        self,
        tasks: TaskGroup,
        serve: Callable[[list[T]], Awaitable[Sequence[R] | None]],
        linger: Callable[[], float] = lambda: 0,
    ) -> None:
        self._tasks, self._serve, self._linger = tasks, serve, linger
        self._requests: list[T] = []
        self._answers: list[asyncio.Future[R]] = []
        self._serving = False

    def __call__(self, request: T) -> Awaitable[R]:
        answer: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._requests.append(request)
        self._answers.append(answer)
        if not self._serving:
            self._serving = True
            self._tasks.start_soon(self._drain)
        return answer

    async def _drain(self) -> None:
        # Even a second Ctrl-C does not drop a reply that has arrived.
        with anyio.CancelScope(shield=True):
            while self._requests:
                await anyio.sleep(self._linger())
                requests, self._requests = self._requests, []
                answers, self._answers = self._answers, []
                try:
                    results = await self._serve(requests)
                except StoppedError as error:
                    for answer in answers:
                        if not answer.done():
                            answer.set_exception(error)
                    continue
                for index, answer in enumerate(answers):
                    if not answer.done():
                        answer.set_result(results[index] if results else None)  # type: ignore[arg-type]
            self._serving = False
