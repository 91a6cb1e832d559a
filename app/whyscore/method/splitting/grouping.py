"""Assigning every block of an explanation to a claim, a heading or a passage, by its form alone."""

import re
from collections import Counter
from itertools import islice, pairwise

from more_itertools import split_before

from whyscore.method.splitting import shapes
from whyscore.method.splitting.claims import BOLD, Reason, Split
from whyscore.method.splitting.lists import (
    continues,
    has_keyword,
    is_bare_title,
    list_at,
    reason_of,
)
from whyscore.method.splitting.outline import BOLD_LEVEL, Block, blocks
from whyscore.method.splitting.structured import add_record, add_table, fields_in_lines, has_reasons

_PARAGRAPH_BREAK = re.compile(r"\n[ \t]*+\n|\n(?=#|---)")
_WHOLE_LINE = re.compile(r"[^a-z\s](?:.*[.!?:。][*_\"”)]*|.{,30}) *")
_MOST_PARAGRAPHS = 20  # of the last reason, after which its end is no longer looked for
_KEY = re.compile(r"[A-Za-z_]{1,30}:")  # such as "reasons:" in YAML
_NUMBERED = re.compile(r"[*_]*+\d{1,3}[.)] ")


def add_text(split: Split, text: str) -> None:
    outline = blocks(text)
    if not any(block.marker or block.level or block.display for block in outline):
        outline = _by_line(outline)
    _add_sections(split, outline)


def paragraphs_in(body: str) -> int:
    return sum(not (block.marker or block.display) for block in blocks(body))


def add_last(split: Split, reason: Reason, most: int) -> None:
    """Add the last reason of a list. Paragraphs beyond the `most` that others have are passages."""
    for gap in islice(_PARAGRAPH_BREAK.finditer(body := "\n" + reason.body), _MOST_PARAGRAPHS):
        has_text = shapes.is_sentence(reason._replace(body="").claim().text)
        own, rest = blocks(body[: gap.start()]), blocks(body[gap.end() :])
        if not (rest and (own or has_text)) or rest[0].marker:
            continue
        is_full = paragraphs_in(body[: gap.start()]) >= most
        if rest[0].level or (is_full and not (own and continues(own[-1], rest[0]))):
            split.add(reason._replace(body=body[1 : gap.start()]).claim())
            return _add_flow(split, rest)
    return split.add(reason.claim())


def _add_sections(split: Split, outline: list[Block]) -> None:
    """Where headings mark the reasons, each such section is one claim."""
    if not (level := _reason_level(outline)):
        return _add_flow(split, outline)
    sections = list(split_before(outline, lambda block: 0 < block.level <= level))
    titles = Counter(block.text for block in outline if block.level)
    reasons = [
        reason_of(section, titled=True) if _is_reason(section, level, titles) else None
        for section in sections
    ]
    last = max((index for index, reason in enumerate(reasons) if reason), default=-1)
    for index, (reason, (head, *body)) in enumerate(zip(reasons, sections, strict=True)):
        if reason and index == len(sections) - 1:
            others = (paragraphs_in(each.body) for each in reasons[:last] if each)
            add_last(split, reason, max(others, default=1))
        elif reason:  # A word or two, as in "**Formula:** NaCl", is a field and may be no reason.
            is_field = len(reason.claim().text.split()) < 3 and not shapes.is_sentence(
                reason.claim().text
            )
            split.add(
                reason.claim(), "\n".join(b.source for b in (head, *body)) if is_field else None
            )
        elif head.level and is_bare_title(head) and body and not shapes.may_frame(head.text):
            split.leave_out("heading", head.text)
            _add_sections(split, body)
        else:
            _add_flow(split, [head, *body])
    return None


def _add_flow(split: Split, outline: list[Block]) -> None:
    """Add paragraphs, lists and tables, none of which is under a reason's heading."""
    prose = sum(not (b.marker or b.level or shapes.introduces(b.text)) for b in outline)
    position, is_framed = 0, False
    while position < len(outline):
        block = outline[position]
        if block.level or shapes.is_label(block.text):  # such as a summary, in bullets
            is_framed = bool(split.claims) and shapes.may_frame(block.text)
        if block.marker:
            items, position = list_at(outline, position)
            _add_items(split, items, is_framed)
        elif block.table and (has_reasons(block.source) or not split.claims):
            add_table(split, block.source)
            position += 1
        else:
            position = _add_paragraph(split, outline, position, among_prose=prose > 1)


def _add_items(split: Split, items: list[list[Block]], is_framed: bool) -> None:
    for item in items:
        head, source = item[0], "\n".join(block.source for block in item)
        if len(item) == 1 and (fields := fields_in_lines(head.text)):
            add_record(split, fields)
            continue
        claim = reason_of(item, titled=False).claim()
        is_loose = is_framed or (claim.keyword and shapes.may_frame(claim.keyword))
        split.add(claim, source if is_loose else None)


def _add_paragraph(split: Split, outline: list[Block], start: int, *, among_prose: bool) -> int:
    """Add the paragraph or heading that starts here, with what belongs to it. Give its end."""
    block, end = outline[start], start + 1
    is_last = end == len(outline)
    is_title = block.level and is_bare_title(block) and not shapes.is_sentence(block.text)
    # A bold heading and one paragraph are a single reason.
    is_pair = (
        len(outline) == 2 and not is_last and BOLD.search(block.text) and _is_plain(outline[1])
    )
    # The judge is shown a title such as "Conclusion" with its paragraph.
    is_pair = is_pair or (not is_last and shapes.may_frame(block.text) and _is_plain(outline[end]))
    is_key = not is_last and outline[end].marker and _KEY.fullmatch(block.text)
    if is_key or (is_title and not (is_pair or is_last)):
        split.leave_out("heading", block.text)
        return end
    titled = bool(is_title) or (not is_last and shapes.is_label(block.text))
    while end < len(outline):
        previous, following = outline[end - 1], outline[end]
        if following.marker:
            items, stop = list_at(outline, end)
            if not _owns(previous, items, among_prose and not titled):
                break
            end = stop
        elif following.table and has_reasons(following.source):
            break
        elif continues(previous, following) or (
            titled and end == start + 1 and _is_plain(following)
        ):
            end += 1
        else:
            break
    group, lead_in = outline[start:end], ""
    if len(group) == 1 and shapes.introduces(block.text):
        text, lead_in = shapes.last_sentence(block.text)
        group = [block._replace(text=text, source=text)]
    source = "\n".join(each.source for each in group)
    split.add(reason_of(group, titled=titled).claim(), source)
    split.add(Reason(lead_in, "", titled=False).claim(), lead_in)
    return end


def _by_line(outline: list[Block]) -> list[Block]:
    """Where the only paragraph has a whole sentence on each line, each line is a paragraph."""
    several = [n for n, block in enumerate(outline) if "\n" in block.text]
    lines = outline[several[0]].text.split("\n") if len(several) == 1 else []
    if len(lines) < len(outline) or not all(map(_WHOLE_LINE.fullmatch, lines)) or not lines:
        return outline
    at = several[0]
    return [*outline[:at], *(Block(x, x.strip(), False) for x in lines), *outline[at + 1 :]]


def _reason_level(outline: list[Block]) -> int:
    """Give the highest level with two headings that may be reasons. One alone is a title."""
    counts = Counter(b.level for b in outline if b.level and not shapes.may_frame(b.text))
    # Bold lead-ins between the items of one numbered list belong to those items.
    if any(
        block.level == BOLD_LEVEL and not is_bare_title(block) and not after.first
        for block, after in pairwise(outline)
        if after.marker == "1" and outline[0].marker == "1"
    ):
        del counts[BOLD_LEVEL]
    return min((level for level, count in counts.items() if count > 1), default=0)


def _is_reason(section: list[Block], level: int, titles: Counter[str]) -> bool:
    """Tell whether a section is one reason, and neither a frame nor a group of several."""
    head, *body = section
    if head.level != level or shapes.may_frame(head.text):
        return False
    if not body:
        return (
            not is_bare_title(head)
            or shapes.is_sentence(head.text)
            or bool(_NUMBERED.match(head.text))
        )
    if "\n" in head.text or _NUMBERED.match(head.text) or not is_bare_title(head):
        return True
    # A subheading that recurs, such as "Evidence", is a part of each reason.
    if 0 < body[0].level < BOLD_LEVEL and titles[body[0].text] == 1:
        return False
    first = next((block for block in body if not shapes.introduces(block.text)), body[0])
    items = [block for block in body if block.marker and block.marker == first.marker]
    is_list = items and all(
        item.marker != "-" or has_keyword(item) or shapes.is_sentence(item.text) for item in items
    )
    return not (is_list or (first.table and has_reasons(first.source)))


def _owns(paragraph: Block, items: list[list[Block]], among_prose: bool) -> bool:
    """Tell whether a list gives the details of the paragraph before it, and not reasons."""
    heads = [item[0] for item in items]
    if not shapes.introduces(paragraph.text) or any(map(has_keyword, heads)):
        return False
    return among_prose and not any(shapes.is_sentence(head.text) for head in heads[:-1] or heads)


def _is_plain(block: Block) -> bool:
    return not (block.marker or block.level or block.table)
