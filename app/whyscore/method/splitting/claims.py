"""What splitting gives: claims, and the parts of an explanation that are in no claim."""

import re
import textwrap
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


class Split(NamedTuple):
    """Every word of an explanation, markup aside, is in one of the two lists."""

    claims: list[Claim]
    left_out: list[LeftOut]

    @property
    def left_out_share(self) -> float:
        """Words in remarks, over words outside thinking and headings."""
        remarks = sum(len(part.text.split()) for part in self.left_out if part.kind == "remark")
        if not remarks:
            return 0.0
        return remarks / (remarks + sum(len(claim.text.split()) for claim in self.claims))

    def add(self, claim: Claim) -> None:
        if has_words(claim.text) and claim.text not in _PLACEHOLDERS:
            self.claims.append(claim)
        else:
            self.leave_out("heading", claim.keyword or "")
            self.leave_out("remark", claim.text)

    def leave_out(self, kind: Kind, text: str) -> None:
        if has_words(text):
            self.left_out.append(LeftOut(kind, text.strip()))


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
