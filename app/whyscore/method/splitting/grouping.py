"""Assigning every block of an explanation to a claim, a heading or a remark.

A remark is text that gives no reason, such as a greeting or a summary. A block counts as one only
if `remarks` recognises it, so text of an unforeseen form ends up in a claim and is not lost.
"""

import re
from collections import Counter
from itertools import pairwise

from more_itertools import split_before

from whyscore.method.splitting import remarks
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

_PARAGRAPH_BREAK = re.compile(r"\n[ \t]*+\n")
_WHOLE_LINE = re.compile(r"[^a-z\s].*[.!?:。][*_\"”)]* *")


class Grouping:
    """Adds the blocks of a text to a `Split`. No method may drop a block that it is given."""

    def __init__(self, split: Split, *, before_reasons: bool = False) -> None:
        self.split = split
        self.before_reasons = before_reasons  # whether reasons follow the last block
        self.after_reasons = False  # whether the blocks come after the last reason

    def add_text(self, text: str) -> None:
        outline = blocks(text)
        if not any(block.marker or block.level or block.display for block in outline):
            outline = _by_line(outline)
        self._add_sections(outline)

    def add_last(self, reason: Reason) -> None:
        """Add the last reason of a list, and separate it from any closing remarks after it."""
        if self.after_reasons:
            return self.split.add(reason.claim())
        paragraphs = _PARAGRAPH_BREAK.split(re.sub(r"\n(?=#|---)", "\n\n", "\n" + reason.body))
        # The first words after a bare heading are its reason, whatever they sound like.
        has_text = reason._replace(body="").claim().text.endswith((".", "!", "?"))
        for index, paragraph in enumerate(paragraphs):
            if has_text and index and remarks.ends_reasons(paragraph.strip()):
                self.split.add(reason._replace(body="\n\n".join(paragraphs[:index])[1:]).claim())
                rest = Grouping(self.split)
                rest.after_reasons = True
                return rest._add_sections(blocks("\n\n".join(paragraphs[index:])))
            has_text = has_text or bool(paragraph.strip())
        return self.split.add(reason.claim())

    def _add_sections(self, outline: list[Block]) -> None:
        """Where headings mark the reasons, each such section is one claim."""
        level = _reason_level(outline)
        if not level:
            return self._add_flow(outline)
        sections = list(split_before(outline, lambda block: 0 < block.level <= level))
        titles = Counter(block.text for block in outline if block.level)
        is_reason = [
            head.level == level and _may_be_reason(head) and not _is_group(head, body, titles)
            for head, *body in sections
        ]
        last = max((index for index, reason in enumerate(is_reason) if reason), default=-1)
        for index, section in enumerate(sections):
            head, *body = section
            if index == last:
                self.add_last(reason_of(section, titled=True))
            elif is_reason[index]:
                self.split.add(reason_of(section, titled=True).claim())
            elif head.level and is_bare_title(head) and not self._is_summary(section):
                self.split.leave_out("heading", head.text)
                self._add_sections(body)
            else:
                self._add_flow(section, leading=index < len(sections) - 1)
        return None

    def _add_flow(self, outline: list[Block], *, leading: bool = False) -> None:
        """Paragraphs, lists and tables, none of which is under a reason's heading."""
        prose = [block for block in outline if _is_prose(block)]
        # Only the last paragraphs can be a summary. An "Overall," in the middle is still a claim.
        end = len(outline)
        while end and (
            remarks.is_closing(text := outline[end - 1].text) or remarks.is_remark(text)
        ):
            end -= 1
        position, after_list = 0, self.after_reasons
        while position < len(outline):
            block = outline[position]
            if block.marker:
                items, position = list_at(outline, position)
                self._add_items(items)
                after_list = True
            elif block.table and (has_reasons(block.source) or not self.split.claims):
                add_table(self.split, block.source)
                position, after_list = position + 1, True
            elif (stop := self._summary_end(outline, position, after_list, end)) > position:
                for part in outline[position:stop]:
                    titled = part.level and is_bare_title(part)
                    self.split.leave_out("heading" if titled else "remark", part.source)
                position = stop
            else:
                position = self._add_paragraph(outline, position, len(prose) > 1, leading)

    def _is_summary(self, section: list[Block]) -> bool:
        """A summary comes after claims, and has no more items than there are claims."""
        items = sum(bool(block.marker) for block in section)
        return remarks.is_closing(section[0].text) and len(self.split.claims) >= max(items, 1)

    def _summary_end(self, outline: list[Block], start: int, after_list: bool, end: int) -> int:
        """Where the closing remark that starts here ends, if one does."""
        block, stop = outline[start], start + 1
        titled = remarks.is_summary_title(block.text)
        opens = remarks.introduces(block.text) or (titled and len(block.text.split()) < 4)
        if not (titled or opens or after_list or start >= end) or not self._is_summary([block]):
            return start
        while opens and stop < min(len(outline), start + 200) and not outline[stop].level:
            stop += 1
        return stop if self._is_summary(outline[start:stop]) else start

    def _add_items(self, items: list[list[Block]]) -> None:
        for item in items:
            reason, text = reason_of(item, titled=False), item[0].text
            summary = item is items[-1] and self.split.claims and remarks.is_summary_title(text)
            if summary or (len(item) == 1 and remarks.is_remark(text)):
                self.split.leave_out("remark", f"{reason.head}\n{reason.body}")
            elif len(item) == 1 and (fields := fields_in_lines(text)):
                add_record(self.split, fields)
            elif item is items[-1]:
                self.add_last(reason)
            else:
                self.split.add(reason.claim())

    def _add_paragraph(self, outline: list[Block], start: int, prose: bool, leading: bool) -> int:
        """The paragraph or heading that starts here, with what belongs to it. Gives its end."""
        block, end = outline[start], start + 1
        after = outline[end] if end < len(outline) else None
        leading = leading or self.before_reasons or bool(after)
        rows = bool(after and after.table and has_reasons(after.source))
        shown = bool(after and after.display and not rows)
        before_list = rows or not after or bool(after.marker or after.level)
        # Between paragraphs, "The reason is this:" is part of the next.
        opens = leading and not shown and (before_list or not self.split.claims)
        label = leading and len(outline) > 1 and remarks.is_label(block.text)
        bold = block.level and BOLD.search(block.text)
        # A bold heading and one paragraph are a single reason.
        if bold and len(outline) == 2 and not before_list and _may_be_reason(block):
            self.add_last(reason_of(outline, titled=True))
            return len(outline)
        title = block.level and is_bare_title(block) and not _is_sentence(block)
        if title and (leading or self.split.claims or not bold):
            self.split.leave_out("heading", block.text)
            return end
        if remarks.is_remark(block.text, leading=opens):
            self.split.leave_out("remark", block.text)
            return end
        if label and (remarks.is_group_title(block.text) or remarks.is_frame_title(block.text)):
            self.split.leave_out("heading", block.text)
            return end

        while end < len(outline):
            previous, following = outline[end - 1], outline[end]
            if following.marker:
                items, stop = list_at(outline, end)
                if not _owns(previous, items, prose and not label):
                    break
                end = stop
            elif following.table and has_reasons(following.source):
                break
            elif continues(previous, following) or (label and end == start + 1 and not before_list):
                end += 1
            else:
                break
        if label and end == start + 1 and (remarks.introduces(block.text) or rows):
            self.split.leave_out("heading", block.text)
            return end
        self._add_prose(outline[start:end], label, leading and _is_before_list(outline, end))
        return end

    def _add_prose(self, group: list[Block], titled: bool, before_list: bool) -> None:
        """Add a claim, without a greeting at its start or a lead-in to a list at its end."""
        courtesy, text = remarks.without_courtesy(group[0].text)
        self.split.leave_out("remark", courtesy)
        lead_in = ""
        if before_list and len(group) == 1:
            rest, last = remarks.last_sentence(text)
            if remarks.announces_list(last):
                text, lead_in = rest, last
        claim = reason_of([group[0]._replace(text=text), *group[1:]], titled=titled).claim()
        if remarks.is_remark(text, leading=bool(lead_in)) and len(group) == 1:
            self.split.leave_out("remark", text)
        else:
            self.split.add(claim)
        self.split.leave_out("remark", lead_in)


def _by_line(outline: list[Block]) -> list[Block]:
    """Where the only paragraph has a whole sentence on each line, each line is a paragraph."""
    prose = [block for block in outline if _is_prose(block) and not remarks.is_closing(block.text)]
    lines = prose[0].text.split("\n") if len(prose) == 1 else []
    if len(lines) < 2 or not all(_WHOLE_LINE.fullmatch(x) or remarks.is_remark(x) for x in lines):
        return outline
    at = outline.index(prose[0])
    return [*outline[:at], *(Block(x, x.strip(), False) for x in lines), *outline[at + 1 :]]


def _reason_level(outline: list[Block]) -> int:
    """The highest level with two headings that may be reasons. One heading alone is a title."""
    counts = Counter(block.level for block in outline if block.level and _may_be_reason(block))
    # Bold lead-ins between the items of one numbered list belong to those items.
    if any(
        block.level == BOLD_LEVEL and not is_bare_title(block) and not after.first
        for block, after in pairwise(outline)
        if after.marker == "1" and outline[0].marker == "1"
    ):
        del counts[BOLD_LEVEL]
    return min((level for level, count in counts.items() if count > 1), default=0)


def _may_be_reason(head: Block) -> bool:
    if remarks.is_frame_title(head.text):
        return False
    return (is_bare_title(head) and ":" not in head.text[:-3]) or not remarks.is_remark(head.text)


def _is_group(head: Block, body: list[Block], titles: Counter[str]) -> bool:
    """Whether a heading stands over several reasons, and is none itself."""
    if not body or "\n" in head.text or re.match(r"[*_]*+\d{1,3}[.)] ", head.text):
        return False
    if remarks.is_group_title(head.text) and any(b.marker or b.level or b.table for b in body):
        return True
    # A subheading that recurs, such as "Evidence", is a part of each reason.
    if 0 < body[0].level < BOLD_LEVEL and titles[body[0].text] == 1:
        return True
    items = [block for block in body if block.marker == "1"]
    keyed = all(map(has_keyword, items))
    return bool(items) and all(
        block.marker == "1"
        or remarks.is_closing(block.text)
        or (keyed and remarks.is_remark(block.text, leading=True))
        for block in body
    )


def _owns(paragraph: Block, items: list[list[Block]], among_prose: bool) -> bool:
    """Whether a list gives the details of the paragraph before it, and not reasons of its own."""
    last = remarks.last_sentence(paragraph.text)[1]
    heads = [item[0] for item in items]
    if not remarks.introduces(last) or remarks.names_reasons(last) or any(map(has_keyword, heads)):
        return False
    phrases = all(
        head.text[:1].islower() or (len(head.text.split()) < 9 and not _is_sentence(head))
        for head in heads
    )
    details = among_prose and heads[0].marker == "-" and not remarks.announces_list(last)
    return phrases or details or len(items) == 1


def _is_sentence(block: Block) -> bool:
    return block.text.rstrip("*_").endswith((".", "!", "。"))


def _is_prose(block: Block) -> bool:
    return not (block.marker or block.level or remarks.is_remark(block.text, leading=True))


def _is_before_list(outline: list[Block], position: int) -> bool:
    if position == len(outline):
        return True
    return bool(outline[position].marker or outline[position].level or outline[position].table)
