"""Filling a prompt about an item: `{}` is its text, and `{subject}` one of its cells."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

import msgspec

from whyscore.method.calls import Failed
from whyscore.method.items import Item

_SLOT = re.compile(r"\{([^{}]*)\}")
_raw_cells = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


@lru_cache(maxsize=1024)
def bare(name: str) -> str:
    """Give a header without case, spaces, hyphens or underscores, for comparing."""
    return re.sub(r"[\s_\-\ufeff\u200b]", "", name).casefold()


def header_for(name: str, headers: Iterable[str]) -> str | None:
    """Give the header that is `name`, or else the only one that is but for case and spacing."""
    alike = {header for header in headers if bare(header) == bare(name)}
    return name if name in alike else alike.pop() if len(alike) == 1 else None


def texts_in(cells: str | None) -> dict[str, str]:
    """Give a JSON object's values as text. A number stays as it was written."""
    raw = {name: bytes(value) for name, value in _raw_cells(cells or "{}").items()}
    return {
        name: msgspec.json.decode(value) if value.startswith(b'"') else value.decode()
        for name, value in raw.items()
    }


def cells_of(item: Item) -> dict[str, str]:
    """Give all that a prompt can use of a stored item. Its label is not among them."""
    own = {"id": item.id, "formula": item.formula, "description": item.description}
    given = {name: text for name, text in own.items() if text}
    return given | texts_in(item.extra) | texts_in(item.prompt_cells)


def chosen(cells: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    """Give the cell for each of the names that has one."""
    return {name: cells[header] for name in names if (header := header_for(name, cells))}


def fill(prompt: str, item: Item, columns: tuple[str, ...]) -> str:
    """Fill a prompt in one pass, so that braces in a cell are never taken for a placeholder."""
    texts = chosen(cells_of(item), columns) if columns else {}
    texts[""] = item.description or item.formula or ""

    def text(slot: re.Match[str]) -> str:
        if (name := slot[1]) and name not in columns:
            return slot[0]
        if not texts.get(name):
            wanted = f"the column {name!r}" if name else "a description or a formula"
            raise Failed("empty cell", f"The prompt needs {wanted}, and this row has none.")
        return texts[name]

    return _SLOT.sub(text, prompt)


def whole_text(item: Item, columns: tuple[str, ...]) -> str:
    """Give what the prompts say of an item, without their own words."""
    cells = chosen(cells_of(item), columns) if columns else {}
    own = item.description or item.formula
    lines = [f"{name}: {text}" for name, text in cells.items() if text != own]
    return "\n".join([own, *lines] if own else lines)
