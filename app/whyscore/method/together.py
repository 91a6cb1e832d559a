"""Several calls at once, none of which is cancelled when another fails."""

import asyncio
from collections.abc import Awaitable
from typing import Any

from whyscore.method.calls import Deferred, Failed


async def together(*calls: Awaitable[Any]) -> list[Any]:
    """Run steps at once, so that they share a batch. Use it in place of a task group, which
    cancels the other calls when one raises, and so loses replies that are paid for.
    """
    found = await asyncio.gather(*calls, return_exceptions=True)
    if errors := [each for each in found if isinstance(each, BaseException)]:
        # A bug is raised ahead of `Deferred`, and that ahead of `Failed`.
        raise min(errors, key=lambda e: (isinstance(e, Failed), isinstance(e, Deferred)))
    return found
