"""Text that no writer of a Western language types, such as `900 ¡æ` for `900 ℃`.

Any bytes read as Windows-1252, so English with a few Chinese or Korean characters does too.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from whyscore.inputs.records import Record, bad
from whyscore.inputs.text import NAME_IT

# Two or more characters in a row that are neither ASCII nor quotes, dashes and the like. Or one
# rare sign and then ASCII, since Big5's second byte may be that.
_RUN = re.compile(r"[¡-ª¬\xad¯-º¼-ÿ€‚ƒ†‡ˆ‰ŠŒŽ˜šœžŸ]{2,}|Ã[…–—]|[¤¥¦¨][@-~]|£[\\-`]")
_SYMBOLS = re.compile(r"[°±¹²³µ·×÷¼½¾Åº€]+")


def without_garbled(path: Path, records: Iterable[Record]) -> Iterator[Record]:
    for record in records:
        text = " ".join(["", *map(str, record.cells.values()), ""])
        for run in _RUN.finditer(text):
            start, end = run.span()
            in_a_word = text[start - 1].isalpha() or text[end].isalpha()
            # As in Größe and ação.
            is_spelling = in_a_word and run[0].isalpha() and len(run[0]) <= 3
            if not (is_spelling or _SYMBOLS.fullmatch(run[0])):
                cause = f"{run[0][:20]!r} looks like text in another encoding. {NAME_IT}"
                raise bad(path, record.line, cause)
        yield record
