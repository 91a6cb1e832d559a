"""One pass over a run, as the target of a process that a test may kill."""

from contextlib import suppress

import whyscore
from whyscore.engine import collecting


def one_pass(source, settings):
    collecting._PAUSE = 0
    with suppress(whyscore.StoppedError):
        whyscore.score(source, **settings)
