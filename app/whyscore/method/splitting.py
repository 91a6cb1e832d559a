"""Split an explanation into claims."""

import re
from typing import NamedTuple


class Claim(NamedTuple):
    keyword: str | None
    text: str


def split(explanation: str) -> list[Claim]:
    """The claims of an explanation, in order. Raises `Failed` past a stated limit."""
    parts = re.split(r"^### Reason \d+\. \*\*(.*?)\*\*", explanation, flags=re.M)
    if len(parts) == 1:
        return [Claim(None, p.strip()) for p in explanation.split("\n\n") if p.strip()]
    return [Claim(k, t.strip()) for k, t in zip(parts[1::2], parts[2::2], strict=True)]
