"""The claims in structured output: lists and objects, from JSON, Python or tags."""

import re
from collections import Counter
from collections.abc import Callable

from whyscore.method.calls import Failed
from whyscore.method.splitting import shapes
from whyscore.method.splitting.claims import Claim, Reason, Split, has_words
from whyscore.method.splitting.literals import Fields, Value

_KEYWORD_NAME = re.compile(
    r"key ?words?|key|title|name|heading|header|factor|topic|category|aspect|criterion|feature|"
    r"property|principle|type"
)
# Fields that say something about the reasons, and give none.
_OTHER_NAME = re.compile(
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


def _plain_name(name: str) -> str:
    """`keyReasons`, `key_reasons` and `**Key reasons**` are one name."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _is_prose(text: str) -> bool:
    words = len(re.findall(r"(?<![^\W\d_])[^\W\d_]{2,}", text))
    return words >= 3 or (words == 2 and text.endswith(".")) or text.endswith("。")


def add_record(split: Split, fields: list[tuple[str, str]], keyword: str | None = None) -> None:
    """Add one claim. A short value goes into it with its name, as in "Radius: 1.02"."""
    fields = [(name, value.strip()) for name, value in fields if has_words(value)]
    kept = []
    for name, value in fields:
        plain = _plain_name(name)
        numbered = value.rstrip(".").isdigit() and (name, value) == fields[0]
        rating = _RATING.fullmatch(value) and not any(map(str.isdigit, value))
        if numbered or rating or (plain and _OTHER_NAME.fullmatch(plain) and not _argues(value)):
            split.leave_out("remark", f"{name}: {value}" if name else value)
        else:
            kept.append((name, value))
    titles = [field for field in kept if _KEYWORD_NAME.fullmatch(_plain_name(field[0]))] or kept[:1]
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
    """Give an item's fields as YAML writes them: `keyword: Size`, and below it `text: ...`."""
    lines = [re.fullmatch(r"([a-z_]{1,30}): (.*)", line.strip()) for line in text.split("\n")]
    fields = [(line[1], line[2].strip("\"'")) for line in lines if line]
    named = any(_KEYWORD_NAME.fullmatch(name) for name, _ in fields)
    return fields if named and len(fields) == len(lines) > 1 else []


def has_reasons(table: str) -> bool:
    """Tell whether its rows are reasons. A table of figures is part of the claim that cites it."""
    rows = _rows(table)[1:]
    return 2 * sum(any(map(_is_prose, row)) for row in rows) > len(rows)


def add_table(split: Split, table: str) -> None:
    if not has_reasons(table):
        raise Failed("unclear structure", "It starts with a table that states no reason.")
    names, *rows = _rows(table)
    split.leave_out("heading", " | ".join(names))
    for row in rows:
        if len(row) > len(names):
            raise Failed("unclear structure", f"A row has too many cells: {' | '.join(row)[:200]}")
        if shapes.may_frame(row[0]):
            split.add(Claim(None, text := " | ".join(row)), text)
        elif all(map(shapes.is_sentence, filter(None, row))):  # "For | Against"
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
    headed = rows and (divided or not any(map(_is_prose, rows[0])))
    return rows if headed else [[""] * max(map(len, rows), default=0), *rows]


def _is_text(value: str) -> bool:
    return _is_prose(value) or bool(re.search(r"[a-z]{2} [a-z]{2}", value))


def _argues(value: str) -> bool:
    return _is_prose(value) and value.endswith(".")


_REASONS_NAME = re.compile(
    r"(?:\w+ )?(?:reason(?:s|ing)?|explanations?|rationales?|justifications?|analysis|arguments?|"
    r"claims?|factors|points?|steps?|evidence|why|because|text|content|details?|description|"
    r"response|output|answer|message|completion|item)(?: ?\d{1,3})?|\d{1,3}|"
)
_THINKING_NAME = re.compile(r"think(?:ing)?|thoughts?|reasoning content|scratchpad")
_MARKED_LINE = re.compile(r"\s*+(?:#|[-*•] |\(?\d{1,3}[.)] |\**+(?:Reason|Step) \d|$)")


class Structured:
    """Walks a parsed value, and adds each part to a `Split` as a claim or as left out."""

    def __init__(self, split: Split, add_text: Callable[[str], None]) -> None:
        self.split = split
        self.add_text = add_text  # for a string that may hold several reasons

    def add(self, value: Value, keyword: str | None = None) -> None:
        if isinstance(value, Fields) and _is_record(value, nested=keyword is not None):
            return self._add_record(value, keyword)
        self.split.leave_out("heading", keyword or "")
        if isinstance(value, str):
            return self.add_text(value)
        return self._add_fields(value) if isinstance(value, Fields) else self._add_list(value)

    def _add_list(self, values: list[Value]) -> None:
        lines = [value for value in values if isinstance(value, str)]
        if len(lines) == len(values) and (len(lines) == 1 or any(map(_MARKED_LINE.match, lines))):
            return self.add_text("\n".join(line.removesuffix("\n") for line in lines))
        for value in values:
            if isinstance(value, str):
                self._add_reason(value)
            elif isinstance(value, Fields):
                self.add(value, "")
            elif len(value) == 2 and isinstance(value[0], str) and _is_title(value[0]):
                self._add_fields(Fields([(value[0], value[1])]))
            else:
                self._add_list(value)
        return None

    def _add_fields(self, fields: Fields) -> None:
        names = Counter(_plain_name(name) for name, _ in fields.pairs)
        explained = any(n and n != "description" and _REASONS_NAME.fullmatch(n) for n in names)
        asked = any(pair in (("role", "user"), ("role", "system")) for pair in fields.pairs)
        for name, value in fields.pairs:
            plain, text = _plain_name(name), _flat(value)
            holds_reasons = _REASONS_NAME.fullmatch(plain)
            beside = plain == "description" and explained
            # `"prediction": {"reasons": [...]}` is opened. `"references": [...]` is not.
            other = _OTHER_NAME.fullmatch(plain) and (isinstance(value, str) or plain.endswith("s"))
            if _THINKING_NAME.fullmatch(plain):
                self.split.leave_out("thinking", f"{name}: {text}")
            elif not plain:
                self.add(value, name or None)
            elif asked or beside or other or not (holds_reasons or _has_prose(value)):
                self.split.leave_out("remark", f"{name}: {text}")
            elif not isinstance(value, str):
                self.add(value, name)
            elif holds_reasons and (names[plain] > 1 or plain[-1].isdigit()):
                self.split.leave_out("heading", name)
                self._add_reason(value)
            elif holds_reasons:
                self.add(value, name)
            else:
                is_loose = explained or shapes.may_frame(plain)
                self.split.add(Claim(name, value.strip()), f"{name}: {value}" if is_loose else None)

    def _add_record(self, record: Fields, name: str | None) -> None:
        names = [key for key, _ in record.pairs]
        if not name or _REASONS_NAME.fullmatch(_plain_name(name)):
            names, name = [name or "", *names], None
        self.split.leave_out("heading", ", ".join(filter(None, names)))
        add_record(self.split, [(key, _flat(value)) for key, value in record.pairs], name)

    def _add_reason(self, text: str) -> None:
        head, _, body = text.strip().partition("\n")
        is_loose = shapes.introduces(text.strip()) or shapes.may_frame(head)
        self.split.add(Reason(head, body, titled=False).claim(), text if is_loose else None)


def _is_record(fields: Fields, *, nested: bool) -> bool:
    """Tell whether an object is one reason, as `{"keyword": ..., "text": ...}` is."""
    names = [_plain_name(name) for name, _ in fields.pairs]
    if "role" in names or ("type", "text") in fields.pairs or len(set(names)) < len(names):
        return False
    for name, (_, value) in zip(names, fields.pairs, strict=True):
        several = name.endswith("s") and name != "details" and _REASONS_NAME.fullmatch(name)
        if name[-1:].isdigit() or (several and name != "analysis"):
            return False
        if not isinstance(value, str) and not all(isinstance(part, str) for part in value):
            return False
    named = any(map(_KEYWORD_NAME.fullmatch, names))
    texts = [
        value for name, (_, value) in zip(names, fields.pairs, strict=True)
        if _REASONS_NAME.fullmatch(name)
    ]  # fmt: skip
    if any(isinstance(text, str) and "\n" in text.strip() for text in texts) and not named:
        return False
    return (nested and (named or bool(texts))) or (named and "name" not in names and bool(texts))


def _is_title(text: str) -> bool:
    return len(text.split()) <= 4 and not text.endswith(".")


def _has_prose(value: Value) -> bool:
    if isinstance(value, str):
        return _is_prose(value)
    parts = [part for _, part in value.pairs] if isinstance(value, Fields) else value
    return any(map(_has_prose, parts))


def _flat(value: Value) -> str:
    if isinstance(value, Fields):
        return "\n".join(f"{name}: {_flat(part)}" for name, part in value.pairs)
    return value if isinstance(value, str) else "\n".join(map(_flat, value))
