"""Measuring each structure once. Results are kept by content, and as they come."""

import hashlib
from collections.abc import Collection
from typing import Literal

from more_itertools import chunked
from msgspec import json

from whyscore.inputs.workers import Lost, Workers
from whyscore.log import Reminder, log
from whyscore.store import bulk
from whyscore.store.database import Database
from whyscore.wording import count

Stage = Literal["symmetry", "neighbours"]
_VERSION = 1  # Raise it when a measurement changes.


def measured(
    database: Database, stage: Stage, texts: Collection[str], seconds: float
) -> dict[str, str]:
    """Give the JSON of each structure, by its text. That of a broken one has an `error`."""
    if not texts:
        return {}
    keys = {hashlib.sha256(f"{stage} {_VERSION} {t}".encode()).hexdigest()[:32]: t for t in texts}
    with database.read() as connection:
        found = dict(bulk.among(connection, "SELECT * FROM properties WHERE key IN {}", keys))
    if new := [key for key in keys if key not in found]:
        from whyscore.properties import structures

        log.info("measuring", message=f"Finding the {stage} of {count(len(new), 'structure')}.")
        measure = structures.symmetry_of if stage == "symmetry" else structures.neighbours_of
        progress, done = Reminder(10), 0
        with Workers(structures.prepare, seconds, gigabytes=2) as workers:
            results = zip(new, workers.map(measure, map(keys.__getitem__, new), 10), strict=True)
            for some in chunked(results, 100):
                # A faster machine, or more time, may yet measure one that was lost.
                kept = [(key, value) for key, value in some if not isinstance(value, Lost)]
                with database.write() as connection:
                    bulk.insert_new(connection, "properties (key, value)", kept)
                found |= {key: _as_json(value) for key, value in some}
                if (done := done + len(some)) < len(new) and progress.due():
                    log.info("measuring", message=f"Measured {done:,} of {len(new):,}.")
    return {text: found[key] for key, text in keys.items()}


def _as_json(value: str | Lost) -> str:
    if isinstance(value, Lost):
        return json.encode({"error": f"Measuring it {value.cause}."}).decode()
    return value
