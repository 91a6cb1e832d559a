"""Columns without a role that hold prose, and so may be the user's explanations."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import msgspec

from whyscore.inputs.columns import means_explanation
from whyscore.method.items import Item
from whyscore.method.placeholders import header_for

_WORD = re.compile(r"\W*[^\W\d_]{2,}(?:['’-][^\W\d_]+)*\W*")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")  # Thai, Japanese, Chinese
_ENOUGH = 100  # values to look at in each column
_cells = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def prose_columns(items: Iterable[Item]) -> list[str]:
    """Look only at items with no explanation, for which a model would be paid to write one."""
    seen, prose, has_explanations = Counter[str](), Counter[str](), False
    for item in items:
        has_explanations |= bool(item.explanation)
        if item.extra and not item.explanation and not item.problem:
            prompted = _cells(item.prompt_cells) if item.prompt_cells else None
            for name, value in _cells(item.extra).items():
                if seen[name] < _ENOUGH and not (prompted and header_for(name, prompted)):
                    seen[name] += 1
                    prose[name] += _is_prose(json.loads(bytes(value), parse_int=float))
    found = [name for name, count in prose.most_common() if 10 * count >= seen[name]]
    # Where a column is the explanation, a column of notes beside it is no surprise.
    return [name for name in found if not has_explanations or means_explanation(name)]


def _is_prose(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_is_prose, value.values() if isinstance(value, dict) else value))
    if not isinstance(value, str):
        return False
    pieces = value[:2000].split()
    words = sum(len(piece) < 40 and bool(_WORD.fullmatch(piece)) for piece in pieces)
    is_sentence = words >= 5 or (words >= 3 and value.endswith((".", "!")))
    return (is_sentence and 3 * words > len(pieces)) or len(_UNSPACED.findall(value[:2000])) >= 8
