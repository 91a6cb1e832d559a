"""The user's columns that a recipe's prompts name, such as `{subject}`."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import msgspec

from whyscore.errors import InputError
from whyscore.inputs import values
from whyscore.inputs.columns import ColumnError
from whyscore.method.items import Item
from whyscore.method.placeholders import cells_of, chosen, header_for, texts_in

# The roles that describe an item. The others hold its answer, or a model's.
DESCRIBING = ("id", "formula", "description")
_MOST_LISTED = 40


def prompt_cells(
    names: tuple[str, ...], headers: Mapping[str, str], roles: Mapping[str, Any], extra: Any
) -> str:
    """Give a row's cells for these names, as JSON. `headers` has the columns' roles."""
    cells = {role: roles[role] for role in DESCRIBING if role in roles}
    for name in names:
        if (header := header_for(name, headers)) and headers[header] not in DESCRIBING:
            role = headers[header].replace("_", " ")
            raise ColumnError(
                f"a prompt holds {{{name}}}, but that column is the {role}, which never enters a "
                "prompt. Take it out of the recipe."
            )
    cells |= {header: roles[role] for header, role in headers.items() if role in cells}
    used = chosen(cells | texts_in(values.extra_of(extra)), names)
    for name, text in used.items():
        values.refuse_error(text, name)
    return _encode(used)


def unknown_column(names: tuple[str, ...], headers: Collection[str]) -> str | None:
    """Give the error message, if a name is none of the headers."""
    for name in names:
        if not header_for(name, headers):
            listed = ", ".join(header[:40] for header in list(headers)[:_MOST_LISTED])
            return (
                f"a prompt of the recipe holds {{{name}}}, and no column has that name. "
                f"The columns are: {listed}."
            )
    return None


def for_recipe(items: Iterable[Item], names: tuple[str, ...], source: str) -> Iterator[Item]:
    """Give another run's items, whose recipe may have named other columns."""
    headers: dict[str, None] = {}
    for item in items:
        cells = cells_of(item) if names else {}
        headers |= dict.fromkeys(cells)
        item.prompt_cells = _encode(chosen(cells, names)) if names else None
        yield item
    if headers and (cause := unknown_column(names, headers)):
        raise InputError(f"{source}: {cause}")


def _encode(cells: dict[str, str]) -> str:
    return msgspec.json.encode(cells, order="sorted").decode()
