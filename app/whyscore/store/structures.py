"""A cache of each structure's formula and robocrys description, by a hash of its text."""

import hashlib

from sqlalchemy import Connection, select

from whyscore.store import bulk
from whyscore.store.schema import structures


def structure_key(cif: str) -> str:
    return hashlib.sha256(cif.encode()).hexdigest()[:32]


def known_structure(connection: Connection, key: str) -> tuple[str, str] | None:
    """Give a structure's formula and description."""
    row = connection.execute(select(structures).filter_by(key=key)).first()
    return (row.formula, row.description) if row else None


def save_structure(connection: Connection, key: str, formula: str, description: str) -> None:
    target = "structures (key, formula, description)"
    bulk.insert(connection, target, [(key, formula, description)], "ON CONFLICT DO NOTHING")
