"""Where a list ends, and which blocks belong to each of its items."""

import re

from whyscore.method.splitting import shapes
from whyscore.method.splitting.claims import BOLD, Reason
from whyscore.method.splitting.outline import BOLD_LEVEL, Block

_NUMBER = re.compile(r"(\*\*|__)?\d{1,3}[.)] +")
_RUNS_ON = re.compile(r"[a-z]++[ ,]|=")  # "where t is", but not "sp3 bonds" or "pH"
_PLAIN_KEYWORD = re.compile(r"[^.:\n]{4,70}: [A-Z]\w*+ \w++ \w")
_EXPLAINS_DISPLAY = re.compile(r"(?:Here|Where|This|That|These|So|Thus|Hence)\b")


def list_at(outline: list[Block], start: int) -> tuple[list[list[Block]], int]:
    """Give the items of the list that starts here, and its end.

    Bullets after a numbered item belong to it, however they are indented.
    """
    style = outline[start].marker
    items = [[outline[start]]]
    position, longest = start + 1, 0
    while True:
        stop = position
        while stop < len(outline) and outline[stop].marker != style:
            stop += 1
        between = outline[position:stop]
        spread = sum(not block.marker and not block.display for block in between)
        if stop == len(outline) or _interrupts(between, outline[stop]):
            break
        # Several paragraphs after bare bullets stand between two lists.
        if spread > 1 and not longest and style == "-" and len(items) > 1:
            break
        items[-1] += between
        longest = max(longest, len(items[-1])) if spread else longest
        items.append([outline[stop]])
        position = stop + 1

    # The last item gets no more paragraphs than the others have, or one if it is only a title.
    last = items[-1]
    longest = max(longest, 1 + bool(BOLD.fullmatch(last[0].text.rstrip(":"))))
    for index, block in enumerate(between, start=position):
        after = outline[index + 1] if index + 1 < len(outline) else None
        if _starts_anew(block, after, style):
            break
        details = shapes.introduces(block.text) and after and after.marker not in (None, style)
        if not (block.marker or details or len(last) < longest or continues(last[-1], block)):
            break
        last.append(block)
    return items, position + len(last) - 1


def continues(previous: Block, block: Block) -> bool:
    """Tell whether a block cannot stand without the one before it."""
    if 0 < block.level < BOLD_LEVEL:
        return False
    if block.display or _is_equation(block.text):
        return True
    if shapes.introduces(previous.text):
        return not _is_title(block)
    if previous.display:
        return bool(_RUNS_ON.match(block.text) or _EXPLAINS_DISPLAY.match(block.text))
    if block.text.startswith(">"):
        return not previous.text.startswith(">")
    unfinished = not previous.text.endswith((".", "!", "?")) and not previous.text[:1].islower()
    return unfinished and bool(_RUNS_ON.match(block.text))


def reason_of(group: list[Block], *, titled: bool) -> Reason:
    """Give the blocks as one reason. With `titled`, the first is its heading."""
    first = group[0]
    head, _, body = first.text.partition("\n")
    if titled and (number := _NUMBER.match(head)):
        head = (number[1] or "") + head[number.end() :]
    body += "".join(("\n\n" if block.spaced else "\n") + block.source for block in group[1:])
    hashed = first.source.lstrip("0123456789.)-*+ ").startswith("#")
    named = first.marker not in (None, "1", "-") and shapes.is_label(head)
    return Reason(head, body, titled or hashed or named)


def has_keyword(item: Block) -> bool:
    return bool(BOLD.match(item.text) or _PLAIN_KEYWORD.match(item.text))


def is_bare_title(block: Block) -> bool:
    """Tell whether a heading has no text of its own after the title."""
    if bold := BOLD.match(block.text):
        return not block.text[bold.end() :].strip(": ")
    return 0 < block.level < BOLD_LEVEL


def _is_equation(text: str) -> bool:
    """Tell whether a text is an equation or a reaction with no markup around it."""
    return bool(re.search("[=→⇌≈]|->", text)) and not re.search(
        r"(?:^|\s)[a-z]{2}|[A-Z][a-z]{2}", text
    )


def _is_title(block: Block) -> bool:
    return bool(block.level) or shapes.is_label(block.text)


def _interrupts(between: list[Block], item: Block) -> bool:
    """Tell whether `item` starts another list."""
    followed = zip(between, [*between[1:], item], strict=False)
    if any(_starts_anew(block, after, item.marker) for block, after in followed):
        return True
    return item.first and any(not block.marker for block in between)


def _starts_anew(block: Block, after: Block | None, style: str | None) -> bool:
    """Tell whether a block is a heading, or the lead-in of another list."""
    if block.marker or block.display:
        return False
    if 0 < block.level < BOLD_LEVEL or (block.level and shapes.may_frame(block.text)):
        return True
    if not (after and after.marker):
        return False
    if not (shapes.introduces(block.text) or is_bare_title(block)):
        return False
    return after.marker in (style, "1") or shapes.may_frame(block.text)
