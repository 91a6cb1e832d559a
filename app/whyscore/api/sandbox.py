"""A client's query, in a process of its own: it can be killed, and cannot starve the scoring."""

import json
import os
import sys
from contextlib import suppress

from msgspec import Raw

from whyscore.errors import WhyscoreError
from whyscore.exports.formats import as_json
from whyscore.store.database import Database
from whyscore.store.user_queries import user_query

MOST_ROWS, MOST_BYTES, MOST_MEMORY = 10_000, 20_000_000, 1_000_000_000


def answer(db: str, query: str) -> str:
    rows: list[str] = []
    size, truncated = 0, False
    with user_query(Database(db), query, MOST_ROWS + 1) as table:
        for row in table.rows:
            size += len(text := as_json(row))
            if truncated := len(rows) == MOST_ROWS or size > MOST_BYTES:
                break
            rows.append(text)
    listed = [Raw(row.encode()) for row in rows]
    return as_json({"columns": table.columns, "rows": listed, "truncated": truncated})


def main() -> None:
    asked = json.load(sys.stdin)
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limits
        import resource

        os.nice(10)
        # The CPU limit ends a runaway query even if the server has died.
        for limit, value in (
            ("CPU", int(asked["seconds"]) + 5),
            ("FSIZE", 4 * MOST_MEMORY),
            ("AS", MOST_MEMORY),
        ):
            resource.setrlimit(getattr(resource, f"RLIMIT_{limit}"), (value, value))
    try:
        sys.stdout.buffer.write(answer(asked["db"], asked["query"]).encode())
    except WhyscoreError as error:
        sys.stderr.buffer.write(str(error).encode(errors="replace"))
        sys.exit(2)


if __name__ == "__main__":
    main()
