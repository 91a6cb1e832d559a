"""HTML and LaTeX lists as Markdown, and tags such as `<reason>` as named fields."""

import html
import re

from whyscore.method.calls import Failed
from whyscore.method.splitting.literals import DEEPEST, Fields, Value

_HTML_BLOCK = re.compile(r"<(?:li|p|tr|h[1-6]|div|dt|summary)(?: [^<>]{0,200})?>", re.IGNORECASE)
_HTML = re.compile(
    r"<(/?)(html|body|div|section|p|br|hr|[uod]l|li|d[td]|h[1-6]|table|thead|tbody|t[rdh]|b|strong|"
    r"em|span|details|summary)(?: [^<>]{0,200}|/)?>",
    re.IGNORECASE,
)
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_TAG = re.compile(
    r"<(/?)(?!(?:su[bp]|em|strong|code|span|br|math)\b)([A-Za-z][\w-]{1,40}+)"
    r"((?: ++[\w-]{1,40}+=(?:\"[^\"<>]*+\"|'[^'<>]*+'|\w++))*+| \d{1,3}) *+>"
)
_ATTRIBUTE = re.compile(r"""([\w-]{1,40}+)=["']?((?<=")[^"]*+|(?<=')[^']*+|\w++)""")
_LATEX_LIST = re.compile(
    r"(?:\n {0,16})?\\(?:(?P<edge>begin|end)\{(?:itemize|enumerate|description)\}|"
    r"item\b(?:\[(?P<label>[^\]\n]{1,80})\]| *+(?:\\textbf\{(?P<bold>[^{}\n]{1,80})\})?))"
)
_WRAPPING = re.compile(r"^ *+```(?:xml|html)? *+$|<\?xml[^<>]{0,80}>|<!\[CDATA\[|\]\]>", re.M)


def without_html(text: str) -> str:
    """Text with no block of HTML stays as it is: `<b>` and `<sub>` are part of a claim."""
    if not (_HTML_BLOCK.search(text) and ("</" in text or "<li" in text)):
        return text if "\n" in text.strip() else _BREAK.sub("\n", text)
    pieces = _HTML.split(_WRAPPING.sub("", text))
    written = [pieces[0]]
    counts: list[int | None] = []  # of each open list's items, or None for bullets
    cells, rows, in_row = 0, 0, False
    for closing, tag, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        tag, mark = tag.lower(), ""
        if tag in ("ul", "ol"):
            counts = counts[:-1] if closing else [*counts[:DEEPEST], 0 if tag == "ol" else None]
            mark = "\n\n" if len(counts) == (not closing) else ""
        elif tag == "li" and not closing:
            number = counts[-1] if counts else None
            counts[-1:] = [None if number is None else number + 1]
            mark = "\n" + "    " * (len(counts) - 1) + (f"{counts[-1]}. " if counts[-1] else "- ")
        elif tag == "tr":
            in_row, rows = not closing, rows + (not closing)
            mark = ("\n" + "|---" * cells + "|") * (rows == 1) if closing else "\n|"
            cells = 0
        elif tag in ("td", "th"):
            mark, cells = " |" * bool(closing), cells + (not closing)
        elif tag in ("b", "strong"):
            mark = "**"
        elif tag in ("dt", "summary") or re.fullmatch(r"h\d", tag):
            mark = "\n" if closing else f"\n\n{'#' * int(tag[1] if tag[0] == 'h' else 4)} "
        elif tag not in ("li", "em", "span", "thead", "tbody"):
            rows = 0 if tag == "table" else rows
            inside = "" if written[-1].endswith((". ", "- ")) else " "
            mark = inside if counts or in_row else "\n" if tag == "br" else "\n\n"
        # Line breaks mean nothing in HTML.
        words = re.sub(r"\s+", " ", after) if counts or in_row or not after.strip() else after
        if tag not in ("b", "strong", "em", "span"):
            words = words.lstrip()
        written += filter(None, [mark, words.replace("|", "\\|") if in_row else words])
    return "\n".join(line.rstrip() for line in html.unescape("".join(written)).split("\n"))


def without_latex_lists(text: str) -> str:
    if "\\item" not in text:
        return text
    depth = 0

    def mark(command: re.Match[str]) -> str:
        nonlocal depth
        if command["edge"]:
            depth = max(0, min(depth + (1 if command["edge"] == "begin" else -1), DEEPEST))
            return "" if depth else "\n\n"
        title = command["label"] or command["bold"]
        return "\n" + "  " * (depth - 1) + (f"- **{title}**" if title else "- ")

    return _LATEX_LIST.sub(mark, text)


def tagged_fields(text: str) -> Fields | None:
    """Text outside the tags is a field with no name. Tags that do not pair raise `Failed`."""
    first = _TAG.search(text)
    if not first or (f"</{first[2]}" not in text and text[: first.start()].strip()):
        return None
    if "</" not in text and not re.match("reason|explanation", first[2], re.IGNORECASE):
        return None
    if re.search(
        r"[^\s.:!?`][ \t]*\Z", text[max(first.start() - 80, 0) : first.start()].replace("?>", "")
    ):
        return None  # Inside a sentence, a tag is part of what the sentence says.
    pieces = _TAG.split(_WRAPPING.sub("", text))
    names: list[str] = []
    levels: list[list[tuple[str, Value]]] = [[("", pieces[0])]]
    for closing, name, attributes, after in zip(*(pieces[n::4] for n in range(1, 5)), strict=True):
        if not closing and len(names) < DEEPEST:
            names.append(name)
            levels.append(_ATTRIBUTE.findall(attributes))
        elif closing and names and names.pop() == name:
            pairs = _without_blanks(levels.pop())
            plain = len(pairs) == 1 and not pairs[0][0]
            levels[-1].append((name, pairs[0][1] if plain else Fields(pairs)))
        else:
            raise Failed("unclear structure", f"Its tag <{closing}{name}> is out of place.")
        levels[-1].append(("", html.unescape(after)))
    if names:
        raise Failed("unclear structure", f"Its tag <{names[-1]}> is never closed.")
    return Fields(_without_blanks(levels[0]))


def _without_blanks(pairs: list[tuple[str, Value]]) -> list[tuple[str, Value]]:
    return [(name, value) for name, value in pairs if not isinstance(value, str) or value.strip()]
