"""An explanation's top-level Markdown blocks, after mending what models write instead of it."""

import re
import textwrap
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

BOLD = re.compile(r"(\*\*|__)(\S.{0,200}?)\1")
_BOLD_LEVEL = 7  # below every real heading
_LEAD_IN = re.compile(r"(\*\*|__)\S.{0,200}?(?:[:.]\1|\1 *(?:[:–—-]|$))")
_MARKER = re.compile(r" *(?:[-*+]|\d+[.)]) *")
_MENDS = [
    (re.compile(pattern, re.MULTILINE), instead)
    for pattern, instead in (
        (r"\r\n?", "\n"),
        (r"[\u00a0\u202f]", " "),  # as in text that was copied from a web page
        (r"\\n(?![a-z])", "\n"),  # the prompt's line break, copied as two characters
        (r"(?<=[^\s#]) +(?=#{2,6} *\**Reason \d)", "\n"),
        (r"^ *(?:```+|~~~+) *(?:markdown|md|text|plaintext)? *$", ""),
        (r"^ +(?=#{1,6} *\**Reason \d)", ""),
        (r"^( *)[•●▪‣·–—] +", r"\1- "),
        (r"^( *)[◦○] +", r"\1  - "),
        (r"^\((\d{1,2})\) +", r"\1. "),
        # In Markdown, only a list that starts at 1 can interrupt a paragraph.
        (r"(?<=[.:!?])\n(?=\d{1,2}[.)] +[A-Z*])", "\n\n"),
        (r"^(\d{1,2}\.)(?=\*\*|[A-Z][a-z])", r"\1 "),
    )
]


class Block(NamedTuple):
    source: str
    text: str  # without its list marker or hashes
    marker: str | None  # "1" for an item of a numbered list, "-" for a bullet
    level: int  # of a heading or a bold lead-in, else 0
    spaced: bool  # whether a blank line comes before it


def tidy(explanation: str) -> str:
    text = explanation.expandtabs(4)
    for pattern, instead in _MENDS:
        text = pattern.sub(instead, text)
    text = textwrap.dedent(text).strip()
    if text.startswith("1. ") and "\n" not in text:  # a whole list on one line
        number = 2
        while found := re.search(rf"(?<=[.!?]) +(?={number}\. +[A-Z*])", text):
            text, number = f"{text[: found.start()]}\n{text[found.end() :]}", number + 1
    return text


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Only blocks matter. Text in brackets or angle brackets, and indented text, is just text.
    return MarkdownIt().disable(["inline", "reference", "html_block", "code", "lheading"])


def blocks(text: str) -> list[Block]:
    lines = text.split("\n")
    found = []

    def add(start: int, end: int, marker: str | None = None, level: int = 0) -> None:
        source = "\n".join(lines[start:end]).rstrip()
        inner = source.strip().lstrip("#").strip() if level else source.strip()
        if marker and (prefix := _MARKER.match(source)):
            first, _, rest = source[prefix.end() :].partition("\n")
            inner = f"{first}\n{textwrap.dedent(rest)}".strip()
        found.append(Block(source, inner, marker, level, not lines[start - 1].strip()))

    for token in _parser().parse(text):
        if not token.map or token.type in ("hr", "bullet_list_open", "ordered_list_open"):
            continue
        start, end = token.map
        if token.type == "list_item_open" and token.level == 1:
            add(start, end, marker="1" if token.markup in ".)" else "-")
        elif token.level == 0 and token.type == "heading_open":
            add(start, end, level=len(token.markup))
        elif token.level == 0:
            leads = [n for n in range(start, end) if _LEAD_IN.match(lines[n].strip())]
            cuts = sorted({start, *leads, end})
            for first, last in pairwise(cuts):
                add(first, last, level=_BOLD_LEVEL if first in leads else 0)
    return found
