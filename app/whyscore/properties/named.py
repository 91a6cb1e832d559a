"""Conditions with names, from a TOML file: the ready ones, or the user's. See docs/evidence.md."""

import math
import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from whyscore.errors import UsageError
from whyscore.method.placeholders import bare
from whyscore.properties.own_columns import OwnColumn, value_of

_COMPARISONS = {"over": ">", "at_least": ">=", "under": "<", "at_most": "<="}
_Text = Annotated[str, Meta(pattern=r"\S", max_length=500)]


class Named(Struct, forbid_unknown_fields=True):
    """A condition, with a sentence for an item that meets it and one for an item that does not."""

    holds: _Text
    fails: _Text
    sql: str = ""
    # Other definitions, under which a finding must point the same way. Once read, all are SQL.
    also_try: Annotated[list[float | str], Meta(max_length=20)] = []
    title: str = ""
    # Sentences that sound alike and mean something else. A small model needs them to say so.
    unlike: list[_Text] = []
    # In place of `sql`.
    column: _Text | None = None
    over: float | None = None
    at_least: float | None = None
    under: float | None = None
    at_most: float | None = None
    one_of: Annotated[list[str | bool | float], Meta(min_length=1)] | None = None


class Outcome(Struct, frozen=True, forbid_unknown_fields=True):
    """What is predicted. `easier` is the outcome of label P, and `harder` is its opposite."""

    easier: _Text
    harder: _Text


class _File(Struct, forbid_unknown_fields=True):
    conditions: dict[str, Any] = {}
    outcome: Outcome | None = None


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


@cache
def ready() -> tuple[dict[str, Named], Outcome | None]:
    return read_named(
        tomllib.loads(Path(__file__).with_name("ready.toml").read_text("utf-8")), "", {}
    )


def read_named(
    parsed: Mapping[str, Any], source: str, own: Mapping[str, OwnColumn], *, strict: bool = True
) -> tuple[dict[str, Named], Outcome | None]:
    """Unless `strict`, a condition on a column that the items lack is left out."""
    try:
        file = msgspec.convert(parsed, _File)
    except msgspec.ValidationError as error:
        raise UsageError(
            f"{source}: {error}. Give a table [conditions.NAME] for each condition, and "
            "[outcome] with `easier` and `harder` for a field other than synthesis."
        ) from error
    found = {}
    for name, entry in file.conditions.items():
        try:
            if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name) or name == "id":
                raise ValueError("A name is made of small letters, digits and underscores")
            found[name] = _in_sql(msgspec.convert(entry, Named), own)
            found[name].title = found[name].title or name.replace("_", " ")
        except LookupError as error:
            if strict:
                raise UsageError(f"{source}, [conditions.{name}]: {error}") from error
        except (ValueError, msgspec.ValidationError) as error:
            raise UsageError(
                f"{source}, [conditions.{name}]: {error}. A condition has the sentences `holds` "
                f"and `fails`, and `sql`, or else `column` and one of {', '.join(_COMPARISONS)} or "
                "one_of. It may have a list `also_try`."
            ) from error
    return found, file.outcome


def _in_sql(entry: Named, own: Mapping[str, OwnColumn]) -> Named:
    given = [
        key for key in ("sql", *_COMPARISONS, "one_of") if getattr(entry, key) not in (None, "")
    ]
    if len(given) != 1 or bool(entry.column) == bool(entry.sql):
        raise ValueError(
            f"It has {' and '.join(['column'] * bool(entry.column) + given) or 'no test'}"
        )
    if entry.holds.split() == entry.fails.split():
        raise ValueError("`holds` and `fails` are the same sentence")
    limits = [each for each in entry.also_try if not isinstance(each, str)]
    if limits and given[0] not in _COMPARISONS:
        raise ValueError(f"`also_try` lists thresholds, and `{given[0]}` has none")
    if not entry.column:
        return entry
    column = quoted(name := _find_column(entry.column, own))
    if entry.one_of and own[name].kind is str:
        texts = (literal(str(value).strip().lower().removesuffix(".0")) for value in entry.one_of)
        entry.sql = f"lower({column}) IN ({', '.join(texts)})"
    elif entry.one_of:
        values = (value_of(value) for value in entry.one_of)
        numbers = [repr(float(value)) for value in values if isinstance(value, float | bool)]
        entry.sql = f"{column}::DOUBLE IN ({', '.join(numbers) or 'NULL'})"
    else:
        if not all(map(math.isfinite, limits := [getattr(entry, given[0]), *limits])):
            raise ValueError("A threshold must be a finite number")
        if own[name].kind is str:
            raise ValueError(f"The column {name!r} holds text, and no numbers")
        entry.sql, *others = (f"{column} {_COMPARISONS[given[0]]} {n!r}" for n in limits)
        entry.also_try = [*others, *(each for each in entry.also_try if isinstance(each, str))]
    return entry


def _find_column(wanted: str, own: Mapping[str, OwnColumn]) -> str:
    """Give the column that a header means, whatever its case and spacing."""
    found = [name for name, column in own.items() if column.header == wanted]
    found = found or [name for name in own if bare(name) == bare(wanted)]
    if len(found) == 1:
        return found[0]
    close = found or get_close_matches(wanted, own, 3) or sorted(own)[:20]
    raise LookupError(
        f"It needs the column {wanted!r}, which "
        + ("could be any of several. " if found else "the items do not have. ")
        + (f"Name one of: {', '.join(close)}." if close else "They have no extra columns.")
    )
