"""Cutting an explanation into blocks: paragraphs, headings, list items and tables.

Every line that has a word is in exactly one block.
"""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from whyscore.method.splitting import shapes
from whyscore.method.splitting.claims import has_words
from whyscore.method.splitting.markdown import PLAIN_FENCE, fences

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MARKER = re.compile(r" *+(?:[-*+]|(\d{1,9})[.)]) *+")
_LABEL = r"(?i:step|point|factor|argument|claim|evidence|observation|consideration|item|rationale)"
_AFTER_LABEL = r"(?: ?[.:)](?!\d)| [-–—] |$| (?=[A-Z]))"
# List markers that Markdown lacks. The group captures the number, and is empty for a bullet.
_OTHER_MARKERS = {
    style: re.compile(rf" *+(?:{pattern}) *+")
    for style, pattern in {
        "Step 1": rf"{_LABEL} ?#?(\d{{1,3}}|[A-Z]\b){_AFTER_LABEL}",
        "Reason A": r"Reason (one|two|three|four|five|[A-Z]|[IVX]{2,4})[.:)]",
        "i": r"\(?([ivx]{1,5})[.)] ",
        "I": r"\(?([IVX]{1,5})[.)] ",
        "a": r"\(?([a-z])[.)] ",
        "A": r"\(?([A-Z])[.)] ",
        "1:": r"[#\[\uff08R]?(\d{1,2})(?:[:\]/] |\.\) | [-–—] |[、\uff0e\uff09]|\ufe0f?\u20e3)",
        "1.1": r"[1-9]\.(\d)\.? (?=\*\*|[A-Z][a-z]*+ [a-z])",
        "#1": r"(?:#|No\. ?)(\d{1,2})[.)]? ",
        "①": r"([①-⑳❶-❿➀-➓])[.)]?",
        "-": r"()(?:[•●▪■□◆◇►▶➤➢➔✓✔✗✘✅❌⚠⭐\U0001f300-\U0001faff]\ufe0f?|-(?=[A-Z][a-z]++ [a-z]))",
    }.items()
}
# A list needs both a first and a second item, so that "A. West" or "V. " does not start one.
_FIRST_TWO = {("", ""), ("i", "ii"), ("I", "II"), ("one", "two")}
_FIRST_TWO |= {(first, chr(ord(first) + 1)) for first in "1aA①❶➀➊"}
_OPENS = re.compile(r"\$\$|(?<!\\)\\\[|\\begin\{\w{1,30}\*?\}")
_MATH = re.compile(rf"{_OPENS.pattern}|\\\]|\\end\{{\w{{1,30}}\*?\}}")
_DIVIDER = re.compile(r" *+\|? *+:?-++:? *+(?:\| *+:?-++:? *+)++\|? *+| *+\| *+:?-++:? *+\| *+")
_ROW = re.compile(r" *+\| [^|]++\|.*\|")
_UNDERLINE = re.compile(r"===++ *+|---++ *+")


class Marker(NamedTuple):
    """The number or bullet that starts a list item. `width` is its length in characters."""

    style: str
    first: bool
    width: int


class Lines:
    """Prepares a text's lines for the Markdown parser, which only has to find where blocks start.

    In `plain`, code, equations and tables are masked with "x", and list markers that Markdown lacks
    are replaced by ones that it has.
    """

    def __init__(self, written: list[str]) -> None:
        self.plain = written.copy()
        self.displays: set[int] = set()  # the lines that begin with code or an equation
        self.markers: dict[int, Marker] = {}
        for first, last in fences(written):
            self._hide(first, last, whole=True)
        for first, last in _equations(self.plain):
            self._hide(first, last, whole=bool(_OPENS.match(written[first].lstrip())))
        self.tables = dict(_tables(self.plain))  # from first line to last
        for first, last in self.tables.items():
            self._hide(first, last, whole=True)
        self._read_markdown_markers()
        self._read_other_markers()
        self._read_underlines()

    def _hide(self, first: int, last: int, *, whole: bool) -> None:
        self.plain[first + 1 : last + 1] = "x" * (last - first)
        if whole:
            self.displays.add(first)
            self._replace(first, "x")

    def _replace(self, number: int, text: str) -> None:
        line = self.plain[number]
        self.plain[number] = " " * (len(line) - len(line.lstrip(" "))) + text

    def _read_markdown_markers(self) -> None:
        previous = 0
        for number, line in enumerate(self.plain):
            if not (found := _MARKER.match(line)):
                continue
            value = int(found[1] or 0)
            self.markers[number] = Marker("1" if found[1] else "-", value == 1, found.end())
            if found[1] and found[0].endswith(" "):
                # In Markdown, only an item numbered 1 can interrupt a paragraph.
                if value == previous + 1:
                    self.plain[number] = line.replace(found[1], "1".zfill(len(found[1])), 1)
                previous = value

    def _read_other_markers(self) -> None:
        styles = defaultdict(list)
        for number, line in enumerate(self.plain):
            for style, pattern in _OTHER_MARKERS.items() if line else ():
                if found := pattern.match(line):
                    styles[style].append((number, found))
        taken = set()
        for style in _OTHER_MARKERS:
            items = [(number, found) for number, found in styles[style] if number not in taken]
            counts = tuple(found[1] for _, found in items[:2])
            if counts not in _FIRST_TWO and (style, counts) != ("Step 1", ("1",)):
                continue
            for number, found in items:
                taken.add(number)
                first = bool(found[1]) and found[1] == counts[0]
                self.markers[number] = Marker(style, first, found.end())
                self._replace(number, "1. x." if found[1] else "- x.")

    def _read_underlines(self) -> None:
        for number, (line, below) in enumerate(pairwise(self.plain)):
            if _UNDERLINE.fullmatch(below) and shapes.is_label(line.strip()):
                self.plain[number : number + 2] = "# x" if "=" in below else "## x", "***"


def _equations(lines: list[str]) -> Iterator[tuple[int, int]]:
    """Give the first and last line of each. A `$$` in the middle of another line ends none."""
    start, closer = 0, ""
    for number, line in enumerate(lines):
        bare = line.strip(" .,")
        for mark in _MATH.findall(line):
            at_edge = start == number or bare.startswith(mark) or bare.endswith(mark)
            if mark == closer and (at_edge or mark != "$$"):
                yield start, number
                closer = ""
            elif closer in ("", mark) and _OPENS.match(mark):
                start, closer = number, mark.replace("[", "]").replace("begin", "end")


def _tables(lines: list[str]) -> Iterator[tuple[int, int]]:
    last = -1
    for first, (line, below) in enumerate(pairwise(lines)):
        if first <= last or "|" not in line:
            continue
        if _DIVIDER.fullmatch(below) or (_ROW.match(line) and _ROW.match(below)):
            last = first + 1
            while last + 1 < len(lines) and "|" in lines[last + 1]:
                last += 1
            yield first, last


BOLD_LEVEL = 7  # below every real heading
_LEAD_IN = re.compile(r"(\*\*|__)\S.{0,200}?(?:[:.]\1|\1 *+(?:[:–—-]|$))")
_ORDINAL = re.compile(r"(?:(?:First|Second|Third|Fourth|Fifth|Sixth)(?:ly)?|Finally|Lastly)[,:] ")


class Block(NamedTuple):
    """One top-level paragraph, heading, list item or table."""

    source: str
    text: str  # without its list marker or hashes
    spaced: bool  # whether a blank line comes before it
    marker: str | None = None  # "1" for a numbered item, "-" for a bullet, or another style
    first: bool = False  # whether its marker is the first of its style: 1, a or i
    level: int = 0  # of a heading or a bold lead-in
    display: bool = False  # whether it starts with an equation, code or a table
    table: bool = False


def blocks(text: str) -> list[Block]:
    """Give the text's blocks, in order. Those with no word in them are dropped."""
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
    """Give the line on which each block starts, with its marker and its level."""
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
    """Give each line after an item's full stop that is neither indented nor set apart."""
    for number in range(start + 1, end):
        if plain[number - 1].rstrip().endswith(".") and plain[number][:1] not in " x":
            yield number
