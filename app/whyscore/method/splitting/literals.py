"""Find and read the JSON or Python literal in an explanation."""

import json
import re
from typing import NamedTuple, TypeAlias

from whyscore.method.calls import Failed

DEEPEST = 20  # levels of brackets, tags or lists


class Fields(NamedTuple):
    """An object. Names may repeat, and none is dropped."""

    pairs: list[tuple[str, "Value"]]


Value: TypeAlias = str | list["Value"] | Fields

_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_TOKEN = re.compile(rf"""{_STRING}|[][(){{}},:]|[\w.+-]++|\S""", re.DOTALL)
_START = re.compile(
    r"(?:^ {0,3}(?:```\w*+\s{1,9}|\w{1,30} ?= ?)?|(?<=: ))"
    r"(?=(?:\[\s{0,40}){0,3}(?:\{\s{0,40}(?:[\"'“][^\n]{0,80}?[\"'”]|\w{1,30}) ?:|"
    r"[\[(]\s{0,40}[\"'“](?![^\n\"']{0,30}[\"'”][\])] \w)))",
    re.MULTILINE,
)
_REPR = re.compile(r"""b['"]|(?:\[?[\w.]{1,60}\()?\w{1,30}=\[?(?:['"]|\w{1,60}\(\w{1,30}=)""")
_ESCAPE = re.compile(r"""\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[ntr\\'"/])""")


def find_literal(text: str) -> tuple[str, Value, str] | None:
    """Give the text before a literal, its value, and the text after. Or raise `Failed`."""
    whole = text.strip()
    if re.fullmatch(_STRING, whole, re.DOTALL) and re.search(r'\\[n"]|\n', whole):
        return "", _unquoted(whole), ""
    if _REPR.match(whole):
        raise Failed("unclear structure", "It is a Python object as printed. Give its text.")
    start = _START.search(text)
    # In running text, only an object that ends the text is taken for structured output.
    if not start or (text[start.start() - 1 : start.start()] == " " and whole[-1] not in "]}"):
        return None
    tokens: list[str] = []
    depth = 0
    for token in _TOKEN.finditer(text, start.end()):
        if token[0] in "\"'":
            break
        _append(tokens, token[0])
        depth += (token[0] in "[({") - (token[0] in "])}")
        if depth > DEEPEST:
            break
        if not depth:
            after = text[token.end() :].strip().removeprefix("```")
            return text[: start.start()], _parsed("".join(tokens)), after
    raise _broken()


def _append(tokens: list[str], token: str) -> None:
    """Add a token as JSON. Numbers become strings, and so keep their spelling."""
    if token in "])}" and tokens[-1] == ",":
        tokens.pop()
    if token in "[](){},:":
        tokens.append({"(": "[", ")": "]"}.get(token, token))
        return
    # NumPy prints a list with no commas.
    if token[0] == "'" and tokens[-1].startswith('"') and tokens[0] == "[":
        tokens.append(",")
    tokens.append(json.dumps(_unquoted(token) if token[0] in "\"'" else token))


def _parsed(source: str) -> Value:
    try:
        value: Value = json.loads(source, object_pairs_hook=Fields)
    except ValueError:
        raise _broken() from None
    return value


def _unquoted(string: str) -> str:
    """Escapes that JSON lacks, as in LaTeX, stay as they were written."""

    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        if len(code) > 1:
            return chr(int(code[1:], 16))
        return {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)

    text = _ESCAPE.sub(character, string[1:-1]).replace("\0", " ")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _broken() -> Failed:
    return Failed("unclear structure", "It looks like JSON or a Python list, but is not whole.")
