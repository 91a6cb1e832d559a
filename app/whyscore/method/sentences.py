"""A reply cut into sentences, without their markup."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from whyscore.method.clauses import CONDITION_WORD, clauses_of

_FENCE = re.compile(r"^ *(?:```|~~~)[`~]*\w*|(?:```|~~~)$", re.MULTILINE)
_MARKER = re.compile(r"(?:(?:[-*+•]|\(?(?:\d{1,2}|[a-e])[.)]|#{1,6}) +|> *)+")
_EMPHASIS = re.compile(r"\*\*|__|`|(?<![\w*])[*_](?=[^\s*_])([^*_\n]{1,600})(?<=\S)[*_](?![\w*])")
_END = re.compile(r"[.!?。][\"”'’)\]]*$")
_BREAK = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bapprox)(?<!\bca)(?<!\bcf)(?<!\bwt)(?<!\bat)"
    r"[.!?][\"”'’)\]]* +(?=[A-Z(\[\"“])(?!(?i:then)\b)"
)


class Sentence(NamedTuple):
    text: str
    # The heading or lead-in on the line above, such as "Original:".
    above: str


def sentences_of(reply: str) -> list[Sentence]:
    found, above = [], ""
    for line in _joined(_lines(_FENCE.sub("", reply))):
        start = 0
        for gap in _BREAK.finditer(line):
            found.append(Sentence(line[start : gap.end()].rstrip(), above))
            start, above = gap.end(), ""
        found.append(Sentence(line[start:], above))
        above = "" if _END.search(line[-4:]) else line[start:]
    return found


def _lines(text: str) -> Iterator[str]:
    """Structured output gives a line for each of its texts."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            text = "\n\n".join(_texts(json.loads(text), ""))
    for line in text.splitlines():
        yield _EMPHASIS.sub(r"\1", line).strip()


def _texts(value: Any, key: str) -> Iterator[str]:
    if isinstance(value, str):
        yield f"{key.replace('_', ' ')}:\n{value}" if key else value
    elif isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else ((key, v) for v in value):
            yield from _texts(inner, name)


def _joined(lines: Iterator[str]) -> Iterator[str]:
    """A sentence that is wrapped over lines, or has "then" on a line of its own, is one line."""
    held, is_apart = "", False
    for line in lines:
        marker = _MARKER.match(line)
        text = line[marker.end() :] if marker else line
        if not any(map(str.isalnum, text)):
            is_apart = True
            continue
        if held and _continues(held, text, is_apart=is_apart or bool(marker)):
            held += f" {text}"
        else:
            if held:
                yield held
            held = text
        is_apart = False
    if held:
        yield held


def _continues(held: str, line: str, *, is_apart: bool) -> bool:
    if line[:4].lower() == "then" and CONDITION_WORD.match(held):
        return True
    if is_apart or held.endswith(":") or _END.search(held[-4:]):
        return False
    if line[0].islower():
        return True
    is_open = held.endswith((",", " then", " and", " or", " of", " the", " a", " in", " with"))
    return is_open or (bool(CONDITION_WORD.match(held)) and not clauses_of(held))
