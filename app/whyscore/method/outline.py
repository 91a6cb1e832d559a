"""An explanation's top-level blocks. Every line that has a word is in exactly one."""

import re
import textwrap
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from whyscore.method import remarks
from whyscore.method.claims import has_words
from whyscore.method.lines import Lines, Marker
from whyscore.method.mending import PLAIN_FENCE, fences

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

BOLD_LEVEL = 7  # below every real heading
_LEAD_IN = re.compile(r"(\*\*|__)\S.{0,200}?(?:[:.]\1|\1 *+(?:[:–—-]|$))")
_ORDINAL = re.compile(r"(?:(?:First|Second|Third|Fourth|Fifth|Sixth)(?:ly)?|Finally|Lastly)[,:] ")


class Block(NamedTuple):
    source: str
    text: str  # without its list marker or hashes
    spaced: bool  # whether a blank line comes before it
    marker: str | None = None  # "1" for a numbered item, "-" for a bullet, or another style
    first: bool = False  # whether its marker is the first of its style: 1, a or i
    level: int = 0  # of a heading or a bold lead-in
    display: bool = False  # whether it starts with an equation, code or a table
    table: bool = False


def blocks(text: str) -> list[Block]:
    written = text.split("\n")
    lines = Lines(written)
    # A fence that names no language is markup. One that does is kept with its code.
    if all(PLAIN_FENCE.match(written[first]) for first, _ in fences(written)):
        written = [PLAIN_FENCE.sub("", line) for line in written]
    starts = _starts(lines)
    found = []
    for start, end in pairwise(sorted({*starts, len(written)})):
        marker, level = starts[start]
        source = "\n".join(written[start:end]).rstrip()
        if not has_words(source):
            continue
        spaced = not written[start - 1].strip() or source.startswith("\n")
        source = source.lstrip("\n")
        inner = source.strip().lstrip("#").strip() if level else source.strip()
        if marker:
            head, _, rest = source[marker.width :].partition("\n")
            inner = f"{head}\n{textwrap.dedent(rest)}".strip()
        style, first, _ = marker or (None, False, 0)
        display, table = start in lines.displays, start in lines.tables
        found.append(Block(source, inner, spaced, style, first, level, display or table, table))
    return found


def _starts(lines: Lines) -> dict[int, tuple[Marker | None, int]]:
    """The line on which each block starts, with its marker and its level."""
    starts: dict[int, tuple[Marker | None, int]] = {0: (None, 0)}
    for token in _parser().parse("\n".join(lines.plain)):
        if not token.map or token.type.endswith("list_open"):
            continue
        start, end = token.map
        if token.type == "list_item_open" and token.level == 1:
            starts[start] = lines.markers.get(start), 0
            starts |= dict.fromkeys(_after_item(lines.plain, start, end), (None, 0))
        elif token.level == 0 and token.type == "paragraph_open":
            for number in range(start, end):
                line = lines.plain[number].strip()
                if _LEAD_IN.match(line):
                    starts[number] = None, BOLD_LEVEL
                elif number == start or number in lines.tables or _ORDINAL.match(line):
                    starts[number] = None, 0
                if number in lines.tables:
                    starts[lines.tables[number] + 1] = None, 0
        elif token.level == 0:
            starts[start] = None, len(token.markup) if token.type == "heading_open" else 0
    return starts


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Only blocks matter. Text in brackets or angle brackets, and indented text, is just text.
    # Quotations can take the parser quadratic time.
    off = ["inline", "reference", "html_block", "code", "lheading", "fence", "blockquote"]
    return MarkdownIt().disable(off)


def _after_item(plain: list[str], start: int, end: int) -> Iterator[int]:
    """Where a label or a closing remark follows an item with no blank line between."""
    for number in range(start + 1, end):
        line, ended = plain[number], plain[number - 1].rstrip().endswith(".")
        title = line.strip("*") if line.endswith((":", "**")) else ""
        if (
            ended
            and line[:1] != " "
            and (remarks.is_closing(line) or remarks.is_group_title(title))
        ):
            yield number
