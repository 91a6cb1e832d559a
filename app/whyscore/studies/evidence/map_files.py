"""A user's map of rules to conditions, and their file of conditions."""

import tomllib
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import Any

from whyscore.errors import InputError
from whyscore.inputs import values
from whyscore.inputs.columns import ColumnError, Columns
from whyscore.inputs.files import expand, read_file, warn
from whyscore.inputs.records import bad
from whyscore.inputs.text import codec_named
from whyscore.method.placeholders import bare
from whyscore.phrases import say
from whyscore.studies.evidence.conditions import Mapped

COLUMNS = ("rule", "condition", "holds", "direction")
_HOLDS = dict.fromkeys(("1", "1.0", "1,0", "true", "yes"), True)
_HOLDS |= dict.fromkeys(("0", "0.0", "0,0", "false", "no"), False)
_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")


def rule_key(rule: str) -> str:
    """The same after a spreadsheet has changed its quotes, spaces, case or leading apostrophe."""
    text = unicodedata.normalize("NFKC", rule).translate(_PUNCTUATION).casefold()
    return " ".join(text.split()).lstrip("' ")


def read_map(
    given: Path, conditions: Collection[str], encoding: str | None
) -> dict[str, Mapped | None]:
    """By `rule_key`. None is a rule that the user maps to no condition."""
    columns = Columns({}, {name: name for name in COLUMNS})
    names = {bare(name): name for name in conditions}
    found: dict[str, Mapped | None] = {}
    headers: set[str] = set()

    for path in expand([given], warn):
        for line, cells in read_file(path, columns.known, warn, codec_named(encoding)):
            try:
                roles = columns.roles(tuple(cells))
                headers.update(roles)
                row = {
                    role: values.text_of(cells[name], role) or "" for role, name in roles.items()
                }
                if not any(row.values()):
                    continue
                if not (key := rule_key(row.get("rule", ""))):
                    raise ColumnError("it has no rule.")
                mapped = _mapped(row, names)
                if found.setdefault(key, mapped) != mapped:
                    raise ColumnError("an earlier row maps the same rule differently.")
            except ColumnError as error:
                raise bad(path, line, str(error)) from error
    if not found or "condition" not in headers:
        raise bad(given, None, f"a map needs rows with the columns {', '.join(COLUMNS)}.")
    return found


def _mapped(row: dict[str, str], names: dict[str, str]) -> Mapped | None:
    if not (condition := row.get("condition")):
        return None
    if bare(condition) not in names:
        raise ColumnError(
            say(
                "{condition!r} is not a condition. Leave the cell empty, add it with "
                "{--conditions}, or write one of: {names}.",
                condition=condition[:60],
                names=", ".join(names.values()),
            )
        )
    holds, direction = row.get("holds", "").casefold(), row.get("direction", "").casefold()
    if holds not in _HOLDS:
        raise ColumnError(f"holds is 1 or 0, not {holds[:40]!r}.")
    if direction not in ("easier", "harder"):
        raise ColumnError(f"direction is easier or harder, not {direction[:40]!r}.")
    return Mapped(
        names[bare(condition)], _HOLDS[holds], "easier" if direction == "easier" else "harder"
    )


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: a file of conditions must be saved as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from error
