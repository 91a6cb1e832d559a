"""Reasons that are given as named fields: a table's rows, or the objects of structured output."""

import re

from whyscore.method import remarks
from whyscore.method.calls import Failed
from whyscore.method.claims import Claim, Split, has_words

KEYWORD_NAME = re.compile(
    r"key ?words?|key|title|name|heading|header|factor|topic|category|aspect|criterion|feature|"
    r"property|principle|type"
)
# Fields that say something about the reasons, and give none.
OTHER_NAME = re.compile(
    r"(?:\w+ )?(?:id|index|number|no|n|rank|order|confidence|probability|score|weight|importance|"
    r"prediction|label|verdict|synthesi[sz]able|formula|compound|model|role|references?|sources?|"
    r"citations?|prompt|question|input|supports?|direction)|"
)
_RATING = re.compile(
    r"[\W\d]*+(?:high|medium|moderate|low|strong|weak|yes|no|true|false|positive|negative|"
    r"neutral|(?:un)?favou?rable|for|against|pass|fail|good|poor)?\W*+",
    re.IGNORECASE,
)
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def plain_name(name: str) -> str:
    """`keyReasons`, `key_reasons` and `**Key reasons**` are one name."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def is_prose(text: str) -> bool:
    words = len(re.findall(r"(?<![^\W\d_])[^\W\d_]{2,}", text))
    return words >= 3 or (words == 2 and text.endswith(".")) or text.endswith("。")


def add_record(split: Split, fields: list[tuple[str, str]], keyword: str | None = None) -> None:
    """One claim. A short value goes into it with its name, as in "Radius: 1.02"."""
    fields = [(name, value.strip()) for name, value in fields if has_words(value)]
    kept = []
    for name, value in fields:
        plain = plain_name(name)
        numbered = value.rstrip(".").isdigit() and (name, value) == fields[0]
        rating = _RATING.fullmatch(value) and not any(map(str.isdigit, value))
        if numbered or rating or (plain and OTHER_NAME.fullmatch(plain) and not _argues(value)):
            split.leave_out("remark", f"{name}: {value}" if name else value)
        else:
            kept.append((name, value))
    titles = [field for field in kept if KEYWORD_NAME.fullmatch(plain_name(field[0]))] or kept[:1]
    if len(kept) > 1 and len(titles[0][1].split()) <= 8 and not titles[0][1].endswith("."):
        kept.remove(titles[0])
        split.leave_out("heading", keyword or "")
        keyword = titles[0][1].strip("*_: ")
    if not any(_is_text(value) for _, value in kept):
        shown = "; ".join(f"{name}: {value}" for name, value in fields)
        raise Failed("unclear structure", f"No field holds a reason in: {shown[:200]}")
    lines = (value if _is_text(value) or not name else f"{name}: {value}" for name, value in kept)
    split.add(Claim(keyword, "\n".join(lines)))


def fields_in_lines(text: str) -> list[tuple[str, str]]:
    """An item's fields as YAML writes them: `keyword: Size`, then `text: ...` on a new line."""
    lines = [re.fullmatch(r"([a-z_]{1,30}): (.*)", line.strip()) for line in text.split("\n")]
    fields = [(line[1], line[2].strip("\"'")) for line in lines if line]
    named = any(KEYWORD_NAME.fullmatch(name) for name, _ in fields)
    return fields if named and len(fields) == len(lines) > 1 else []


def has_reasons(table: str) -> bool:
    """Whether its rows are reasons. A table of figures is part of the claim that cites it."""
    rows = _rows(table)[1:]
    return 2 * sum(any(map(is_prose, row)) for row in rows) > len(rows)


def add_table(split: Split, table: str) -> None:
    if not has_reasons(table):
        raise Failed("unclear structure", "It starts with a table that states no reason.")
    names, *rows = _rows(table)
    split.leave_out("heading", " | ".join(names))
    for row in rows:
        if len(row) > len(names):
            raise Failed("unclear structure", f"A row has too many cells: {' | '.join(row)[:200]}")
        if remarks.is_summary_title(row[0]) or remarks.is_remark(": ".join(row)):
            split.leave_out("remark", " | ".join(row))
        elif all(map(remarks.is_group_title, names)):  # "For | Against"
            for cell in row:
                split.add(Claim(None, cell))
        elif any(map(has_words, row)):
            add_record(split, list(zip(names, row, strict=False)))


def _rows(table: str) -> list[list[str]]:
    """The header comes first. It is blank where the table has none."""
    lines = [line.strip().strip("|") for line in table.split("\n")]
    rows = [
        [re.sub(r"<br ?/?>", "\n", cell).replace("\\|", "|").strip() for cell in cells]
        for cells in map(_CELL_BORDER.split, filter(has_words, lines))
    ]
    divided = len(lines) > 1 and not has_words(lines[1]) and has_words(lines[0])
    headed = rows and (divided or not any(map(is_prose, rows[0])))
    return rows if headed else [[""] * max(map(len, rows), default=0), *rows]


def _is_text(value: str) -> bool:
    return is_prose(value) or bool(re.search(r"[a-z]{2} [a-z]{2}", value))


def _argues(value: str) -> bool:
    return is_prose(value) and value.endswith(".") and not remarks.is_remark(value)
