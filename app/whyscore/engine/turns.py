"""Runs that would make the same calls take turns, so that the later one finds them in the cache.

A run at work holds a lock, which is freed if its process dies. A run takes its own before it looks
at the others', so two that start together see each other. The newer one then lets go.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from time import monotonic

import anyio
from anyio.to_thread import run_sync

from whyscore.engine.context import Context
from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.store import overlaps, runs
from whyscore.store.locks import FileLocks, Locks

_LONGEST_PAUSE = 5.0  # seconds between looks


@asynccontextmanager
async def turn(context: Context, locks: Locks | None = None) -> AsyncIterator[None]:
    """The block begins once no other run is at work on the same calls, or the run is stopped."""
    database, stack = context.session.database, ExitStack()
    if not locks:
        locks = FileLocks(database.path, "turn") if database.path else database.server_locks()
        stack.enter_context(locks.kept())
    stack.callback(locks.release, _lock(context.run))
    try:
        await _wait(context, locks)
        yield
    finally:
        with anyio.CancelScope(shield=True):
            await run_sync(stack.close)


async def _wait(context: Context, locks: Locks) -> None:
    run, progress, started = context.run, context.progress, monotonic()
    read, database = context.session.read, context.session.database

    async def ask(question: Callable[[str], bool], about: runs.RunRecord) -> bool:
        try:
            with database.explained(StoppedError):
                return await run_sync(question, _lock(about))
        except OSError as error:
            raise StoppedError(f"Cannot write beside {database.label}: {error.strerror}.") from None

    async def oldest_rival() -> runs.RunRecord | None:
        for other in await read(runs.unfinished_runs):
            at_work = other.id != run.id and await ask(locks.is_held, other)
            if at_work and await read(overlaps.share_work, run, other):
                return other
        return None

    holding = False
    while not context.stop_signal.is_set:
        if holding := holding or await ask(partial(locks.take, shared=True), run):
            if not (rival := await oldest_rival()):
                break
            told, progress.waiting = progress.waiting, f"waiting for the run {rival.name!r}"
            if told != progress.waiting:
                why = "which is making the same calls, so that they are paid for once"
                log.info("overlap", message=f"{run.name} is {progress.waiting}, {why}.")
            if rival.id < run.id:
                holding = False
                await run_sync(locks.release, _lock(run))
        await context.stop_signal.sleep(min(0.1 + (monotonic() - started) / 10, _LONGEST_PAUSE))
    progress.waiting = None


def _lock(run: runs.RunRecord) -> str:
    return f"\0turn {run.id}"
