"""Turn what models write in place of Markdown into Markdown. No word is changed."""

import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise

# A fence that may hold the explanation itself.
PLAIN_FENCE = re.compile(
    r"^ *+(?:```++|~~~++) *+(?:markdown|md|text|plaintext)? *+$", flags=re.MULTILINE
)
_FENCE = re.compile(r" *+(```++|~~~++)([^`]*+)$")
_PROSE = re.compile(r"[a-z]{2} [^\n]{0,200}\.[*_ ]*+$|^#++ *+\**Reason|^1[.)] ", re.MULTILINE)
_INLINE_NUMBER = re.compile(
    r"(?:^|(?<=[.!?:]) ++)(?=(?:\(|(?:\*\*)?(?:Reason|Step|Point) )?(\d{1,3})[.:)]\**+ ++[A-Z*])"
)
_INLINE_LETTER = re.compile(r"(?:^|(?<=[.!?:]) ++)(?=\(?([a-z])\) [A-Z*])")
_INLINE_BULLET = re.compile(r"(?<=[.!?:]) ++• ")
_AFTER_LABEL = re.compile(r"^([*\w ]{1,30}:\**+) (?=1[.)] [A-Z*])", re.MULTILINE)


def _compiled(*rows: tuple[str, str, str]) -> list[tuple[re.Pattern[str], re.Pattern[str], str]]:
    return [(re.compile(sign), re.compile(old, re.MULTILINE), new) for sign, old, new in rows]


# Each row: a quick test for whether it applies, the pattern to find, and its replacement.
_CHARACTERS = _compiled(
    (r"\r", r"\r\n?", "\n"),
    (r"[\u00a0\u202f]", r"[\u00a0\u202f]", " "),  # as in text that was copied from a web page
    (r"\\n", r"\\n(?![a-z])", "\n"),  # the prompt's line break, copied as two characters
    (r" ##", r"(?<=[^\s#]) ++(?=#{2,6} *+\**+Reason \d)", "\n"),
)
_LINES = _compiled(
    (r" #", r"^ ++(?=#{1,6} *+\**+Reason \d)", ""),
    (r"[•●▪‣·–—] ", r"^( *+)[•●▪‣·–—] +", r"\1- "),
    (r"[◦○] ", r"^( *+)[◦○] +", r"\1  - "),
    (r"\(\d", r"^\((\d{1,2})\) +", r"\1. "),
    (r"[-*] \[", r"^( *+[-*] )\[[ xX]\] ", r"\1"),
    # A field on the last line, as in YAML, would otherwise go on with the item above it.
    (": ", r"(?<=\.)\n(?=(?i:prediction|answer|label|verdict|confidence): \S+$)", "\n\n"),
    # In Markdown, only a list that starts at 1 can interrupt a paragraph.
    (r"\n\d", r"(?<=[.:!?])\n(?=\d{1,2}[.)] ++[A-Z*])", "\n\n"),
    (r"\.[*A-Z]", r"^(\d{1,2}\.)(?=\*\*|[A-Z][a-z])", r"\1 "),
)


def tidy(explanation: str, *, keep_code: bool = False) -> str:
    """With `keep_code`, the fences around code stay, so that its lines are not read as a list."""
    text = _replaced(explanation.expandtabs(4).lstrip("\ufeff"), _CHARACTERS)
    if "```" in text or "~~~" in text:
        text = _unwrapped(text) if keep_code else PLAIN_FENCE.sub("", text)
    if text.startswith(">") and all(line[:1] in ">" for line in text.split("\n")):
        text = re.sub(r"(?m)^> ?", "", text)
    text = textwrap.dedent(_replaced(text, _LINES)).strip()
    if "\n" not in text:
        return _unfolded(text)
    return _AFTER_LABEL.sub(r"\1\n", text) if keep_code else text


def fences(lines: list[str]) -> Iterator[tuple[int, int]]:
    """Give the first and last line of each code fence. One that is never closed is no fence."""
    start, mark = 0, ""
    for number, line in enumerate(lines):
        if not (fence := _FENCE.match(line)):
            continue
        if not mark:
            start, mark = number, fence[1]
        elif fence[1].startswith(mark) and not fence[2].strip():
            yield start, number
            mark = ""


def _replaced(text: str, replacements: list[tuple[re.Pattern[str], re.Pattern[str], str]]) -> str:
    for sign, pattern, instead in replacements:
        if sign.search(text):
            text = pattern.sub(instead, text)
    return text


def _unwrapped(text: str) -> str:
    lines = text.split("\n")
    # Models put code fences inside a Markdown fence, which then ends at the last one.
    marks = [number for number, line in enumerate(lines) if _FENCE.match(line)]
    if len(marks) > 2 and lines[marks[0]].strip(" `~") in ("markdown", "md"):
        lines[marks[0]] = ""
        lines[marks[-1]] = lines[marks[-1]] if len(marks) % 2 else ""
    kept: set[int] = set()
    for first, last in fences(lines):
        whole = first < 3 and last - first == text.strip().count("\n")
        wraps = whole or "m" in lines[first] or _PROSE.search("\n".join(lines[first:last]))
        if not (PLAIN_FENCE.match(lines[first]) and wraps):
            kept.update((first, last))
    return "\n".join(
        line if number in kept else PLAIN_FENCE.sub("", line) for number, line in enumerate(lines)
    )


def _unfolded(line: str) -> str:
    """Unfold a whole list that is on one line."""
    if line.startswith("#"):
        return line
    cuts: list[int] = []
    if line.startswith("1. "):
        cuts.append(0)
    for found in _INLINE_NUMBER.finditer(line):
        if int(found[1]) == len(cuts) + 1:
            cuts.append(found.end())
    if len(cuts) < 2:
        cuts = []
        for found in _INLINE_LETTER.finditer(line):
            if ord(found[1]) - ord("a") == len(cuts):
                cuts.append(found.end())
    if len(cuts) < 2:
        return _INLINE_BULLET.sub("\n- ", line)
    pieces = (line[start:end].strip() for start, end in pairwise([0, *cuts, len(line)]))
    return _replaced("\n".join(filter(None, pieces)), _LINES)
