"""One pass over a run, as the target of a process that a test may kill."""

from contextlib import suppress

import whyscore
from whyscore.engine.batch import rounds


def one_pass(source, settings):
    rounds._PAUSE = 0
    with suppress(whyscore.StoppedError):
        whyscore.score(source, **settings)
