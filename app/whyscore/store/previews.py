"""A dry run's view of a database in an earlier format, which it must not upgrade."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from whyscore.errors import UsageError, no_room
from whyscore.phrases import say
from whyscore.store.copying import copy_to_file
from whyscore.store.database import Database


@contextmanager
def previewed(database: Database) -> Iterator[Database]:
    """Give the database itself if it is in today's format, and otherwise an upgraded copy."""
    if not database.is_outdated():
        yield database
        return
    if not database.is_sqlite:
        raise UsageError(
            say(
                "{label} is in an earlier format, and a dry run does not upgrade it. Any other "
                "command does, such as {$`whyscore status`}.",
                label=database.label,
            )
        )
    with tempfile.TemporaryDirectory(prefix="whyscore-") as folder:
        try:
            copy_to_file(database, path := Path(folder, "preview.db"))
        except OSError as error:
            raise no_room(error.strerror) from error
        copy = Database(path)
        copy.label = f"a temporary copy of {database.label}"
        yield copy.open()
