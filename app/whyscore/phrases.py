"""Sentences that name settings, which the command line, Python and the page each word their way.

A template is one for `str.format`, with three more kinds of field:

    {--judge:sample}       a setting, with a value if it has one. `True` turns a switch on.
    {$`whyscore status`}   text that is of use only at a terminal
    <<--yes|tick the box>> one wording for a terminal or Python, and another for the page

Users' and models' text comes in as facts, so it is never taken for any of these.
"""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from string import Formatter
from typing import Literal, Self

from more_itertools import split_at
from msgspec import Struct, json

Face = Literal["command", "python", "page", "report"]

# The page's name for each setting that it has a control for.
_CONTROLS = {
    "max_cost": "“Spend at most”",
    "run": "“Run name”",
    "encoding": "“Encoding”",
    "sample": "“Pilot”",
    "matched": "“matched to label P on score”",
    "seed": "“Seed”",
    "retry_failed": "“Retry failed”",
    "keep_going": "“Retry failed”",
    "column": "the columns' menus",
    "scores": "“Scored edits”",
    "map": "“Map of rules to conditions”",
    "conditions": "“Named conditions”",
    "rules": "“Rules”",
    "rank": "“Candidates”",
    "codebook": "“Codebook”",
    "count": "“Number of themes”",
    "other": "“Other run”",
    "reference": "“Labelled data”",
    "within": "“Also compare within”",
    "cluster_by": "“Not independent if they share”",
}
_ELSEWHERE = "Ask whoever runs this server."
_SENTENCE_GAP = re.compile(r"(?<=\.) ")
_CHOICE = re.compile(r"<<(.*?)\|(.*?)>>")
_BARE = re.compile(r"[\d.e+-]+|[A-Z]+|True")  # a number, or a stand-in like NAME


class _Setting(Struct, tag=True):
    name: str
    value: str | None


class _Terminal(Struct, tag=True):
    text: str


class _Gap(Struct, tag=True):
    """The space between two sentences."""


class _Choice(Struct, tag=True):
    usual: "list[_Part]"
    page: "list[_Part]"


_Part = str | _Setting | _Terminal | _Gap | _Choice


class Phrase(str):
    """Text in the command line's words, which keeps the parts that other faces word it from."""

    parts: list[_Part]

    def __new__(cls, parts: list[_Part]) -> Self:
        self = super().__new__(cls, _spell(parts, "command"))
        self.parts = parts
        return self

    def __getnewargs__(self) -> tuple[list[_Part]]:  # type: ignore[override]
        return (self.parts,)

    def __str__(self) -> Self:  # so that str(error) keeps the parts
        return self

    def __add__(self, other: str) -> "Phrase":
        return Phrase(self.parts + _parts_of(other))

    def __radd__(self, other: str) -> "Phrase":
        return Phrase(_parts_of(other) + self.parts)


def say(template: str, /, **facts: object) -> Phrase:
    parts: list[_Part] = []
    pieces = _CHOICE.split(template)
    for n in range(0, len(pieces), 3):
        parts += _filled(pieces[n], facts)
        if choice := pieces[n + 1 : n + 3]:
            parts.append(_Choice(*(list(_filled(each, facts)) for each in choice)))
    return Phrase(parts)


def setting(name: str, value: object = None) -> Phrase:
    return Phrase([_Setting(name, None if value is None else str(value))])


def joined(separator: str, texts: Iterable[str]) -> Phrase:
    return Phrase([part for text in texts for part in (separator, *_parts_of(text))][1:])


def sentences(said: Iterable[str | None]) -> Phrase:
    """Join sentences with spaces, and skip those that are empty."""
    return Phrase([part for text in said if text for part in (_Gap(), *_parts_of(text))][1:])


def worded(text: str, face: Face) -> str:
    """Word a text for a face. The page and the report leave out advice that cannot be followed."""
    if not isinstance(text, Phrase) or face in ("command", "python"):
        return _spell(_parts_of(text), face)
    first, *rest = split_at(text.parts, lambda part: isinstance(part, _Gap))
    is_advice = _needs_terminal if face == "page" else lambda part: not isinstance(part, str)
    kept = [each for each in rest if not any(map(is_advice, each))]
    said = [_spell(each, "page").strip() for each in (first, *kept)]
    return " ".join(filter(None, [*said, _ELSEWHERE * (face == "page" and len(kept) < len(rest))]))


def edited(text: str, edit: Callable[[str], str]) -> Phrase:
    """Apply a function, such as one that hides a key, to all the plain text in a phrase."""

    def each(part: _Part) -> _Part:
        if isinstance(part, _Choice):
            return _Choice([*map(each, part.usual)], [*map(each, part.page)])
        if isinstance(part, _Setting):
            return _Setting(part.name, part.value and edit(part.value))
        return edit(part) if isinstance(part, str) else part

    return Phrase([*map(each, _parts_of(text))])


def plain(text: str) -> str:
    """Give a text in the command line's words, as the exact `str` that an encoder needs."""
    return str.__str__(text)


def stored(text: str) -> str:
    return json.encode(_parts_of(text)).decode()


def restored(parts: str) -> Phrase:
    return Phrase(json.decode(parts, type=list[_Part]))


def _parts_of(text: str) -> list[_Part]:
    return text.parts if isinstance(text, Phrase) else [text]


def _filled(template: str, facts: dict[str, object]) -> Iterator[_Part]:
    formatter = Formatter()
    for literal, name, form, conversion in formatter.parse(template):
        first, *others = _SENTENCE_GAP.split(literal)
        yield from (first, *(part for text in others for part in (_Gap(), text)))
        if name is None:
            continue
        if name.startswith("--"):
            yield _Setting(name[2:].replace("-", "_"), form.format_map(facts) if form else None)
        elif name.startswith("$"):
            yield _Terminal(name[1:])
        elif isinstance(fact := formatter.get_field(name, (), facts)[0], Phrase) and not conversion:
            yield from fact.parts
        else:
            yield plain(format(formatter.convert_field(fact, conversion), form or ""))


def _needs_terminal(part: _Part) -> bool:
    if isinstance(part, _Choice):
        return any(map(_needs_terminal, part.page))
    return isinstance(part, _Terminal) or (
        isinstance(part, _Setting) and part.name not in _CONTROLS
    )


def _spell(parts: list[_Part], face: Face) -> str:
    def each(part: _Part) -> str:
        match part:
            case _Setting(name, value):
                return _SPELLERS[face](name, value)
            case _Terminal(text):
                return text
            case _Choice(usual, page):
                return _spell(page if face == "page" else usual, face)
        return part if isinstance(part, str) else " "

    return "".join(map(each, parts))


def _as_flag(name: str, value: str | None) -> str:
    flag = "--" + name.replace("_", "-")
    return flag if value in (None, "True") else f"{flag} {shlex.quote(value or '')}"


def _as_argument(name: str, value: str | None) -> str:
    return name if value is None else f"{name}={value if _BARE.fullmatch(value) else repr(value)}"


def _as_control(name: str, value: str | None) -> str:
    if name != "column" or not value:
        return _CONTROLS.get(name, f"“{name.replace('_', ' ')}”")
    role, _, header = value.partition("=")
    role = f"“{role.replace('_', ' ')}”"
    if not header:
        return f"no column as {role}"
    return f"{role} in " + ("its column's menu" if header == "NAME" else f"the menu of “{header}”")


_SPELLERS = {
    "command": _as_flag,
    "python": _as_argument,
    "page": _as_control,
    "report": _as_control,
}
