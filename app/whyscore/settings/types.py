"""The kinds of value that settings take, each read from text and checked."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError

from whyscore import secrets


def _url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be a URL such as http://localhost:8000/v1")
    if not (url.isascii() and url.isprintable()) or " " in url:
        raise ValueError("must not hold spaces or special characters")
    return url


def _name(name: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > 200:
        raise ValueError("must be 1 to 200 printable characters")
    return name


def _run_name(name: str) -> str:
    if "/" in name or name in (".", ".."):
        raise ValueError("must not hold a slash, since it is part of a URL")
    return name


def _key(key: str) -> str:
    secrets.remember(key := key.strip())
    if not (key.isascii() and key.isprintable()):
        raise ValueError("holds a line break or a character that no key has")
    return key


def _text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _several(value: Any) -> Any:
    """One value stands for a list of it, and an empty text for none."""
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return value if isinstance(value, Mapping) else [each for each in values if each != ""]


def _pairs(value: Any) -> Any:
    """Read ROLE=NAME, or a list of those."""
    if isinstance(value, Mapping):
        return value
    pairs = [str(each).partition("=") for each in _several(value)]
    if not all(role and sign for role, sign, _ in pairs):
        raise ValueError("must be ROLE=NAME")
    return {role.strip().lower(): name for role, _, name in pairs}


def _prices(value: Any) -> Any:
    if isinstance(value, Mapping):
        return value
    pairs = [str(each).rpartition("=") for each in _several(value)]
    if any(rates.count(",") != 1 for *_, rates in pairs):
        raise ValueError("must be INPUT,OUTPUT or MODEL=INPUT,OUTPUT, such as 0.10,0.50")
    return {model: rates.split(",") for model, _, rates in pairs}


def _sizes(value: Any) -> int | dict[str, int]:
    """Read N, or a size for each prediction/label cell."""
    if not isinstance(value, Mapping):
        if "=" not in str(value):
            return _size(value)
        pairs = [part.partition("=")[::2] for part in re.split("[,;]", str(value)) if part.strip()]
    else:
        pairs = list(value.items())
    sizes = {"".join(str(cell).upper().split()): _size(n, least=0) for cell, n in pairs}
    if len(sizes) < max(len(pairs), 1) or not all(re.fullmatch("[PU]?/[PU]?", c) for c in sizes):
        raise ValueError("must name each cell once, as prediction/label: U/P=396,U/U=800")
    return dict(sorted(sizes.items()))


def _size(value: Any, least: int = 1) -> int:
    try:
        return int(TypeAdapter(Annotated[int, Field(ge=least, le=10**12)]).validate_python(value))
    except ValidationError:
        raise ValueError(f"must be a whole number from {least}, or as in U/P=396,U/U=800") from None


def _json_object(value: Any) -> str:
    """Give a JSON object in one spelling, since it is part of a cache key."""
    try:
        fields = json.loads(value) if isinstance(value, str) else value
        if isinstance(fields, Mapping):
            return json.dumps(dict(fields), sort_keys=True, separators=(",", ":"), allow_nan=False)
    except (ValueError, TypeError, RecursionError):
        pass
    raise ValueError('must be a JSON object, such as {"top_k": 20}')


Url = Annotated[str, AfterValidator(_url)]
Name = Annotated[str, AfterValidator(_name)]
RunName = Annotated[Name, AfterValidator(_run_name)]
Key = Annotated[str, AfterValidator(_key)]
Sizes = Annotated[int | dict[str, int], BeforeValidator(_sizes)]
JsonObject = Annotated[str, BeforeValidator(_json_object)]
Rate = Annotated[float, Field(ge=0)]
Text = Annotated[str, BeforeValidator(_text)]
# A name or a path, or else what the file would hold.
RecipeSource = Annotated[str | dict[str, Any], BeforeValidator(_text)]
Paths = Annotated[list[Path], BeforeValidator(_several)]
Names = Annotated[list[Name], BeforeValidator(_several)]
Pairs = Annotated[dict[str, str], BeforeValidator(_pairs)]
Prices = Annotated[dict[str, tuple[Rate, Rate]], BeforeValidator(_prices)]
