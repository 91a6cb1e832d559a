"""Worker processes for inputs that may hang, crash or fill the memory. Each costs only itself."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from itertools import chain
from typing import Any, NamedTuple, Self, TypeVar

import psutil
from more_itertools import chunked

from whyscore.errors import UsageError

_In = TypeVar("_In")
_Out = TypeVar("_Out")
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class Lost(NamedTuple):
    """Why an input has no result, as in "took over 60 s"."""

    cause: str


class Workers:
    """Up to `most` processes, one to a core. With loky, a caller's script needs no main guard.

    Each first calls `prepare`, whose time and memory do not count against an input.
    """

    def __init__(
        self, prepare: Callable[[], object], seconds: float, gigabytes: float, most: int = 1024
    ) -> None:
        from loky import cpu_count

        self._prepare, self._seconds, self._gigabytes = prepare, seconds, gigabytes
        self._threads = ThreadPoolExecutor(min(cpu_count(), most))
        # A pool of one for each thread, so that ending one process ends no other.
        self._pools: dict[int, Any] = {}
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for pool in list(self._pools.values()):
            pool.shutdown(kill_workers=True)

    def map(
        self, function: Callable[[_In], _Out], inputs: Iterable[_In], batch: int = 1
    ) -> Iterator[_Out | Lost]:
        """Give the results in order. Quick inputs are best sent in a `batch`."""
        done = self._threads.map(lambda some: self._run(function, some), chunked(inputs, batch))
        return chain.from_iterable(done)

    def _run(self, function: Callable[[_In], _Out], some: Sequence[_In]) -> list[_Out | Lost]:
        from loky import ProcessPoolExecutor

        if self._closed:
            return []
        if (thread := threading.get_ident()) not in self._pools:
            self._pools[thread] = pool = ProcessPoolExecutor(1, env=_ONE_THREAD)
            started = pool.submit(_start, os.getpid(), self._prepare, self._gigabytes)
            if error := started.exception():
                raise UsageError(f"A worker process did not start: {error!r}")
        try:
            return list(self._pools[thread].submit(_each, function, some).result(self._seconds))
        except TimeoutError:
            cause = f"took over {self._seconds:g} s"
        except BrokenExecutor:
            cause = f"crashed its worker, or took over {self._gigabytes:g} GB of memory"
        self._pools.pop(thread).shutdown(kill_workers=True)
        if len(some) == 1:
            return [Lost(cause)]
        return [result for one in some for result in self._run(function, [one])]


def _each(function: Callable[[_In], _Out], some: Sequence[_In]) -> list[_Out]:
    return [function(one) for one in some]


def _start(parent: int, prepare: Callable[[], object], gigabytes: float) -> None:
    """Set up a new worker: it prints nothing, ignores Ctrl-C, and exits when its parent does."""

    def watch() -> None:
        while os.getppid() == parent and process.memory_info().rss < most:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    prepare()
    most = (process := psutil.Process()).memory_info().rss + gigabytes * 1e9
    threading.Thread(target=watch, daemon=True).start()
