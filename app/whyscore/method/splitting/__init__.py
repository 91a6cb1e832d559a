"""Split an explanation into claims. No word is lost: what is in no claim is listed as left out.

A claim's text is part of the cache key of its calls, so a change to it makes users pay again.
"""

import re
from functools import partial

from whyscore.method.calls import Failed
from whyscore.method.replies.text import separate_thinking
from whyscore.method.splitting import grouping
from whyscore.method.splitting.claims import Claim, LeftOut, Passage, Reason, Split
from whyscore.method.splitting.literals import find_literal
from whyscore.method.splitting.markdown import tidy
from whyscore.method.splitting.markup import tagged_fields, without_html, without_latex_lists
from whyscore.method.splitting.structured import Structured

__all__ = [
    "MOST_CHARACTERS",
    "MOST_CLAIMS",
    "Claim",
    "LeftOut",
    "Passage",
    "Split",
    "split_explanation",
]

MOST_CLAIMS = 100
MOST_CHARACTERS = 100_000
_MOST_LAYERS = 4  # of text inside structured output inside text

# "### Reason 1.", and near misses such as "**Reason 2:**" or "3. Reason #3 -".
_REASON = re.compile(
    r"^ {0,3}(?:(?P<hashes>#{1,6}) *|[-*+] +|\d{1,3}[.)] +)?(?P<bold>\*\*|__)?"
    r"\[?Reason *#?\d{1,3}\]?(?: *[.:)](?!\d)| +[-–—]|(?= *(?:\*\*|__|\[|$))) *",
    re.IGNORECASE | re.MULTILINE,
)
_HEADING = re.compile(r"\n(#{1,6}) ")


def split_explanation(explanation: str) -> Split:
    """Split an explanation. Raise `Failed` past a limit, or if its structure is unclear."""
    if len(explanation) > MOST_CHARACTERS:
        raise Failed("too long", f"An explanation may have {MOST_CHARACTERS:,} characters.")
    answer, thinking, start = separate_thinking(explanation)
    if start is None:
        raise Failed("unfinished thinking", "Its thinking never ends, so it gives no answer.")
    split = Split([])
    # The left-out parts keep the order of the text: thinking before the answer is listed first.
    position = 0
    for part in thinking:
        position = explanation.index(part, position) + len(part)
        if position <= start:
            split.leave_out("thinking", part)
    before = len(split.left_out)
    _add_text(split, answer)
    for part in thinking[before:]:
        split.leave_out("thinking", part)
    if (count := len(split.claims)) > MOST_CLAIMS:
        raise Failed("too many claims", f"It has {count:,}, and the limit is {MOST_CLAIMS}.")
    return split


def _add_text(split: Split, text: str, layer: int = 0) -> None:
    """Add a text in any form: Markdown, JSON, a Python literal, HTML, LaTeX or tags."""
    if layer > _MOST_LAYERS:
        raise Failed("unclear structure", "It has structured output in too many layers.")
    if not _REASON.match(text.lstrip()):
        structured = Structured(split, partial(_add_text, split, layer=layer + 1))
        for _ in range(MOST_CLAIMS + 1):
            literal = find_literal(text)
            if not literal or _REASON.search(literal[0]):
                break
            before, value, text = literal
            _add_markdown(split, before)
            structured.add(value)
        else:
            raise Failed("too many claims", f"It has over {MOST_CLAIMS} pieces of JSON.")
        text = without_latex_lists(without_html(text))
        if fields := tagged_fields(text):
            return structured.add(fields)
    return _add_markdown(split, text)


def _add_markdown(split: Split, source: str) -> None:
    text = tidy(source)
    markers = list(_REASON.finditer(text))
    if not markers:
        # Quoted sentences with commas between them, in no list that could be read.
        if re.search(r"""\.['"], ?['"][A-Z\d]""", text) and re.search(r"""[\[({=]['"]""", text):
            raise Failed(
                "unclear structure", "It holds a list of strings that is not JSON or Python."
            )
        return grouping.add_text(split, tidy(source, keep_code=True))

    # Text in the format that the explain prompt asks for is simply cut at its markers.
    if preamble := text[: markers[0].start()].strip():
        grouping.add_text(split, preamble)
    ends = [marker.start() for marker in markers[1:]] + [len(text)]
    bodies: list[str] = []
    for marker, end in zip(markers, ends, strict=True):
        reason = _reason(marker, text[marker.end() : end])
        if end == len(text):
            is_alone = "\n" not in reason.body.rstrip()  # as nearly all are, which saves parsing
            most = max(map(grouping.paragraphs_in, () if is_alone else bodies), default=1)
            grouping.add_last(split, reason, most)
            continue
        bodies.append(reason.body)
        cut = _section_end(reason.body, len(marker["hashes"] or ""))
        split.add(reason._replace(body=reason.body[:cut]).claim())
        if rest := reason.body[cut:].strip():
            grouping.add_text(split, rest)
    return None


def _reason(marker: re.Match[str], text: str) -> Reason:
    head, _, body = text.partition("\n")
    if bold := marker["bold"]:  # closed at once, or after the keyword
        closed = re.match(r"(?:\*\*|__) *[.:–—-]? *", head)
        head = head[closed.end() :] if closed else bold + head
    if not head.strip():
        head, _, body = body.strip().partition("\n")
    return Reason(head, body, titled=True)


def _section_end(body: str, level: int) -> int:
    """Give where a higher heading than the reason's own ends it, such as "## Against"."""
    start = len(body) - len(body.lstrip())
    headings = () if "```" in body else _HEADING.finditer(body, start)
    return next((found.start() for found in headings if len(found[1]) < level), len(body))
