"""A worker process of the server. It does one call, and loads only what that call needs."""

import pickle
import sys
from base64 import b64encode
from collections.abc import Generator

from whyscore.errors import WhyscoreError
from whyscore.store.database import Database


def work() -> None:
    """Take a call from standard input. Send back its error, its value, or each that it yields."""
    function, address, *given = pickle.load(sys.stdin.buffer)
    try:
        found = function(Database(address), *given)
        for part in found if isinstance(found, Generator) else [found]:
            _send(part)
    except WhyscoreError as error:
        _send(error)


def _send(value: object) -> None:
    sys.stdout.buffer.write(b64encode(pickle.dumps(value)) + b"\n")
    sys.stdout.buffer.flush()
