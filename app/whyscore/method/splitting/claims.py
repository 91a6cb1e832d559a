"""What splitting gives: claims, and the parts of an explanation that are in no claim."""

import re
import textwrap
from collections.abc import Collection
from typing import Literal, NamedTuple

BOLD = re.compile(r"(\*\*|__)(\S.{0,200}?)\1")
_RULER = re.compile(r"---+|\*\*\*+|___+")
_PLACEHOLDERS = ("Detailed description", "Keyword of reason")  # from the explain prompt

Kind = Literal["thinking", "heading", "remark"]


class Claim(NamedTuple):
    """One reason in an explanation, with the short title that it was given, if any."""

    keyword: str | None
    text: str


class LeftOut(NamedTuple):
    """A part of an explanation that is in no claim, and so is not scored."""

    kind: Kind
    text: str


class Reason(NamedTuple):
    """A claim as it was written, before its keyword and markup are taken off."""

    head: str  # its first line, without marker or number
    body: str
    titled: bool  # whether the first line is set as a heading

    def claim(self) -> Claim:
        head, keyword = self.head.strip().lstrip("#").lstrip(), None
        body = self.body.rstrip()
        if "\n" in body:
            above, _, last = body.rpartition("\n")
            body = textwrap.dedent(above if _RULER.fullmatch(last.strip()) else body)
            body = body.strip("\n").rstrip()
        else:
            body = body.lstrip(" ")
        if bold := BOLD.match(head):
            rest = head[bold.end() :]
            # In "**NaCl** is ionic", the bold word is the sentence's subject.
            if bold[2].rstrip().endswith((":", ".")) or not re.match(r" *[a-z,'’]", rest):
                keyword, head = bold[2], re.sub(r"^ *(?:[:.]|[-–—](?!\d))? *", "", rest)
        elif self.titled and body and len(head.split()) <= 10 and not head.endswith("."):
            # "Its energy is low:" before an equation is the claim, and no title.
            states = head.endswith(":") and body.startswith(("$$", "\\[", "\\begin"))
            keyword, head = (None, head) if states else (head, "")
        if keyword:
            keyword = _unbracketed(keyword.strip().rstrip(": ")).rstrip(": ")
        text = _unbracketed(f"{head}\n{body}".strip())
        return Claim(keyword or None, text or keyword or "")


class Passage(NamedTuple):
    """Loose prose, which is a claim if the judge finds that it gives a reason."""

    claim: Claim
    text: str  # as it was written


class Split(NamedTuple):
    """An explanation's parts in order. Every word of it, markup aside, is in one of them."""

    parts: list[Claim | Passage | LeftOut]

    @property
    def claims(self) -> list[Claim]:
        """Give the claims, with each passage that is not yet screened."""
        kept = (part for part in self.parts if not isinstance(part, LeftOut))
        return [part.claim if isinstance(part, Passage) else part for part in kept]

    @property
    def passages(self) -> list[Passage]:
        return [part for part in self.parts if isinstance(part, Passage)]

    @property
    def left_out(self) -> list[LeftOut]:
        return [part for part in self.parts if isinstance(part, LeftOut)]

    @property
    def left_out_share(self) -> float:
        """Give the words in remarks, over the words outside thinking and headings."""
        remarks = sum(len(part.text.split()) for part in self.left_out if part.kind == "remark")
        if not remarks:
            return 0.0
        return remarks / (remarks + sum(len(claim.text.split()) for claim in self.claims))

    def screened(self, remarks: Collection[Passage]) -> "Split":
        """Leave out these passages, and make claims of the others."""

        def settled(part: Passage) -> Claim | LeftOut:
            return LeftOut("remark", part.text) if part in remarks else part.claim

        return Split([settled(p) if isinstance(p, Passage) else p for p in self.parts])

    def add(self, claim: Claim, loose: str | None = None) -> None:
        """Add a claim, or with `loose`, its text as written, a passage."""
        if not has_words(claim.text) or claim.text in _PLACEHOLDERS:
            self.leave_out("heading", claim.keyword or "")
            self.leave_out("remark", claim.text)
        else:
            self.parts.append(Passage(claim, loose.strip()) if loose else claim)

    def leave_out(self, kind: Kind, text: str) -> None:
        if has_words(text):
            self.parts.append(LeftOut(kind, text.strip()))


def has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def _unbracketed(text: str) -> str:
    """Models copy the brackets of the requested format. Those of "[100] and [010]" stay."""
    if not (text.startswith("[") and text.endswith("]")):
        return text
    depth = 0
    for character in text[:-1]:
        depth += (character == "[") - (character == "]")
        if not depth:
            return text
    return text[1:-1].strip()
