"""Split an explanation into claims. No reason may be lost, and no chatter may become one."""

import re
import textwrap
from itertools import zip_longest
from typing import Literal, NamedTuple

from whyscore.method.calls import Failed
from whyscore.method.outline import BOLD, Block, blocks, tidy
from whyscore.method.thinking import separate_thinking

MOST_CLAIMS = 100
MOST_CHARACTERS = 100_000

# "### Reason 1.", and near misses such as "**Reason 2:**" or "3. Reason #3 -".
_REASON = re.compile(
    r"^ {0,3}(?:#{1,6} *|[-*+] +|\d{1,3}[.)] +)?(?P<bold>\*\*|__)?\[?Reason *#?\d{1,3}\]?"
    r"(?: *[.:)](?!\d)| +[-–—]|(?= *(?:\*\*|__|\[|$))) *",
    re.IGNORECASE | re.MULTILINE,
)
_NUMBER = re.compile(r"(\*\*|__)?\d{1,3}[.)] +")
_PARAGRAPH_BREAK = re.compile(r"\n[ \t]*\n")
_FRAME_TITLE = re.compile(
    r"[#*_\d. ]*(?:(?:in |overall |final )?(?:conclusions?|summary|verdict)|overall|introduction|"
    r"overview|notes?|references|final thoughts|answer|compound|prediction|analysis)[*_ ]*(?::|$)",
    re.IGNORECASE | re.MULTILINE,
)
_CLOSING = re.compile(
    r"[*_(]*(?:---|in (?:summary|conclusion|short|sum)\b|to (?:summari[sz]e|sum up|conclude)\b|"
    r"overall,|all in all|(?:taken )?together,|collectively,|(?:i )?hope (?:this|that)|"
    r"(?:please )?let me know|feel free|would you like|if you (?:have|need|want|would|'d)|"
    r"(?:all (?:of )?|given |for |considering |based on |due to |each of )?these (?:\w+ )?"
    r"(?:factors|reasons|points|considerations)\b)",
    re.IGNORECASE,
)
_OPENING = re.compile(
    r"(?:(?:sure|certainly|of course|absolutely|okay|great question)[!.,]|"
    r"(?:here|below) (?:is|are)\b|here['’]s\b)[^.]*\.?$|[^.]*:[*_]*$",
    re.IGNORECASE,
)


class Claim(NamedTuple):
    keyword: str | None
    text: str


class LeftOut(NamedTuple):
    kind: Literal["thinking", "heading", "remark"]
    text: str


class Split(NamedTuple):
    claims: list[Claim]
    left_out: list[LeftOut]

    @property
    def left_out_share(self) -> float:
        """Words in remarks, over words outside thinking and headings."""
        remarks = sum(len(part.text.split()) for part in self.left_out if part.kind == "remark")
        return remarks and remarks / (remarks + sum(len(c.text.split()) for c in self.claims))


def split_explanation(explanation: str) -> Split:
    parts = separate_thinking(explanation[: MOST_CHARACTERS + 1])
    if parts.start is None:
        raise Failed("unfinished thinking", "The thinking never ends, so there is no answer.")
    claims = split(parts.answer if len(explanation) <= MOST_CHARACTERS else explanation)
    return Split(claims, [LeftOut("thinking", text) for text in parts.thinking])


class _Reason(NamedTuple):
    head: str  # its first line, without marker or number
    body: str
    titled: bool  # whether the first line is set as a heading


def split(explanation: str) -> list[Claim]:
    """The claims of an explanation, in order. Raises `Failed` past a stated limit."""
    if len(explanation) > MOST_CHARACTERS:
        raise Failed("too long", f"An explanation may have {MOST_CHARACTERS:,} characters.")
    text = tidy(explanation)
    reasons = _by_marker(text)
    # The requested format, with nothing before it, needs no parser.
    outline = [] if _REASON.match(text) else blocks(text)
    reasons = reasons or _by_heading(outline) or _by_item(outline) or _by_paragraph(outline)
    claims = [claim for claim in map(_claim, reasons) if any(map(str.isalnum, claim.text))]
    if len(claims) <= MOST_CLAIMS and (strays := _strays(outline, claims)):
        claims = sorted(claims + strays, key=lambda claim: text.find(claim.text.split("\n")[0]))
    if len(claims) > MOST_CLAIMS:
        raise Failed("too many claims", f"It has {len(claims):,}, and the limit is {MOST_CLAIMS}.")
    return claims


def _strays(outline: list[Block], claims: list[Claim]) -> list[Claim]:
    """Sentences set as reasons in another format than the rest, and so in no claim yet."""
    kept, found = " ".join(f"{claim.keyword} {claim.text}" for claim in claims), []
    framing = False
    for block, after in zip_longest(outline, outline[1:]):
        framing = bool(_FRAME_TITLE.match(block.text)) if block.level else framing
        titled = block.level and (BOLD.match(block.text) or _NUMBER.match(block.text))
        if framing or _REASON.match(block.source) or not (block.marker or titled):
            continue
        body = [after] if titled and after and not (after.level or after.marker) else []
        claim = _claim(_reason([block, *body], titled=bool(titled)))
        first = claim.text.split("\n")[0]
        if first.endswith(".") and first not in kept:
            found.append(Claim(claim.keyword, _REASON.split(claim.text)[0].strip()))
    return found


def _by_marker(text: str) -> list[_Reason]:
    """The format that the explain prompt asks for."""
    markers = list(_REASON.finditer(text))
    ends = [marker.start() for marker in markers[1:]] + [len(text)]
    reasons = []
    for marker, end in zip(markers, ends, strict=False):
        head, _, body = text[marker.end() : end].partition("\n")
        if bold := marker["bold"]:  # closed at once, or after the keyword
            closed = re.match(r"(?:\*\*|__) *[.:–—-]? *", head)
            head = head[closed.end() :] if closed else bold + head
        if not head.strip():
            head, _, body = body.strip().partition("\n")
        reasons.append(_Reason(head, body, titled=True))
    return _without_closing(reasons)


def _by_heading(outline: list[Block]) -> list[_Reason]:
    """Under headings or bold lead-ins. One heading alone is a title."""
    heads = [b for b in outline if b.level and not _FRAME_TITLE.match(b.text)]
    levels = sorted(head.level for head in heads)
    level = next((level for level in levels if levels.count(level) > 1), None)
    if level is None:
        alone = len(heads) == 1 and heads[0] is outline[0] and BOLD.search(heads[0].text)
        if not alone or len(outline) > 2 or any(block.marker for block in outline):
            return []
        level = levels[0]
    sections: list[list[Block]] = [[]]
    for block in outline:
        if block.level == level and not _FRAME_TITLE.match(block.text):
            sections.append([block])
        elif 0 < block.level <= level:
            sections.append([])
        elif sections[-1] or block.marker == "1":
            sections[-1].append(block)
    reasons = []
    for section in filter(None, sections):
        head, *body = section
        grouping = body and not _NUMBER.match(head.text) and "\n" not in head.text
        if not head.level or (grouping and all(block.marker == "1" for block in body)):
            reasons += _by_item(section, least=1)
        else:
            reasons.append(_reason(section, titled=True))
    return _without_closing(reasons)


def _by_item(outline: list[Block], least: int = 2) -> list[_Reason]:
    """A list. Bullets after a numbered item belong to it, however they are indented."""
    markers = [block.marker for block in outline if block.marker]
    if len(markers) < least and not (markers and outline[-1].marker and len(outline) <= 2):
        return []
    items: list[list[Block]] = []
    marker = None
    for block in outline:
        announced = block.marker == "1" and items and not items[-1][-1].marker
        if block.marker and (marker in (None, block.marker) or announced):
            marker = block.marker
            items.append([block])
        elif items:
            items[-1].append(block)
    spread = any(
        not block.marker for item in items[:-1] for block in item[1:] if not _introduces(block)
    )
    for item in items:
        while len(item) > 1 and not item[-1].marker and _introduces(item[-1]):
            item.pop()
    # The last item gets no more paragraphs than the others have. The rest are closing remarks.
    last = items[-1]
    longest = (
        max(map(len, items[:-1])) if spread else 1 + bool(BOLD.fullmatch(last[0].text.rstrip(":")))
    )
    while len(last) > longest and not last[-1].marker:
        last.pop()
    return _without_closing([_reason(item, titled=False) for item in items])


def _by_paragraph(outline: list[Block]) -> list[_Reason]:
    prose = [block for block in outline if not block.source.startswith("#")] or outline
    if len(prose) > 1 and _OPENING.match(prose[0].text):
        del prose[0]
    while len(prose) > 1 and _is_closing(prose[-1].text):
        prose.pop()
    groups: list[list[Block]] = []
    for block in prose:
        if groups and (block.marker or _introduces(groups[-1][-1])):
            groups[-1].append(block)
        else:
            groups.append([block])
    return [_reason(group, titled=False) for group in groups]


def _introduces(block: Block) -> bool:
    return block.source.startswith("#") or block.text.rstrip("*_").endswith(":")


def _is_closing(paragraph: str) -> bool:
    return bool(_CLOSING.match(paragraph) or _FRAME_TITLE.match(paragraph))


def _reason(group: list[Block], *, titled: bool) -> _Reason:
    head, _, body = group[0].text.partition("\n")
    if titled and (number := _NUMBER.match(head)):
        head = (number[1] or "") + head[number.end() :]
    for block in group[1:]:
        body += ("\n\n" if block.spaced else "\n") + block.source
    return _Reason(head, body, titled or group[0].source.lstrip("0123456789.)-*+ ").startswith("#"))


def _without_closing(reasons: list[_Reason]) -> list[_Reason]:
    if not reasons:
        return []
    last = reasons[-1]
    paragraphs = _PARAGRAPH_BREAK.split(re.sub(r"\n(?=#|---)", "\n\n", "\n" + last.body))
    # The first words after a bare heading are its reason, whatever they sound like.
    has_text = _claim(last._replace(body="")).text.endswith((".", "!", "?"))
    for index, paragraph in enumerate(paragraphs):
        if has_text and index and _is_closing(paragraph.strip()):
            return [*reasons[:-1], last._replace(body="\n\n".join(paragraphs[:index])[1:])]
        has_text = has_text or bool(paragraph.strip())
    return reasons


def _claim(reason: _Reason) -> Claim:
    head, keyword = reason.head.strip().lstrip("#").lstrip(), None
    body = re.sub(r"\n\s*(?:---+|\*\*\*+|___+)\s*$", "", reason.body.rstrip())
    body = textwrap.dedent(body).strip("\n").rstrip()
    if bold := BOLD.match(head):
        rest = head[bold.end() :]
        # In "**NaCl** is ionic", the bold word is the sentence's subject.
        if bold[2].rstrip().endswith((":", ".")) or not re.match(r" *[a-z,'’]", rest):
            keyword, head = bold[2], re.sub(r"^ *(?:[:.]|[-–—](?!\d))? *", "", rest)
    elif reason.titled and body and len(head.split()) <= 10 and not head.endswith("."):
        keyword, head = head, ""
    if keyword:
        keyword = _unbracketed(keyword.strip().rstrip(": ")).rstrip(": ")
    text = _unbracketed(f"{head}\n{body}".strip())
    return Claim(keyword or None, text or keyword or "")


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
