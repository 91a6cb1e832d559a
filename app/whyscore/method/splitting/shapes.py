"""What the form of a line shows, whatever its language. Its meaning is for the judge."""

import re

_LABEL = re.compile(r"[^\W\d][\w/&()'’-]*+(?: [\w/&()'’-]++){0,2}:?")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s++(?=[A-Z*])|(?<=[.!?:])\n")
# This decides nothing. A section with such a title is shown to the judge, and others need no call.
_FRAME = re.compile(
    r"[\W_\d]*+(?:\w+ )?(?:conclu|summar|verdict|overall|final|answer|predict|introduc|overview|"
    r"analysis|note|referenc|source|disclaim|takeaway|tl;?dr|bottom line|compound\W*(?::|$))",
    re.IGNORECASE,
)


def is_label(text: str) -> bool:
    """Tell whether a few words with no markup could be a heading, as "Charge balance:" could."""
    return bool(_LABEL.fullmatch(text)) and text[0].isupper()


def is_sentence(text: str) -> bool:
    return text.rstrip('*_"”)').endswith((".", "!", "?", "。"))


def introduces(text: str) -> bool:
    return text.rstrip("*_").endswith((":", "："))


def may_frame(title: str) -> bool:
    """Tell whether a title is of the kind that opens or closes an answer."""
    return bool(_FRAME.match(title))


def last_sentence(text: str) -> tuple[str, str]:
    """Give what comes before the last sentence, and that sentence."""
    start = max((end.end() for end in _SENTENCE_END.finditer(text)), default=0)
    return text[:start].rstrip(), text[start:]
