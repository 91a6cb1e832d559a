"""The kinds of value that settings take, each read from text and checked."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_settings import NoDecode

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


def _several(value: Any) -> Any:
    return [value] if isinstance(value, str | Path) else value


def _pairs(value: Any) -> Any:
    """From ROLE=NAME, or a list of those."""
    if isinstance(value, Mapping):
        return value
    pairs = [str(each).partition("=") for each in _several(value)]
    if not all(role and name for role, _, name in pairs):
        raise ValueError("must be ROLE=NAME")
    return {role.strip().lower(): name for role, _, name in pairs}


def _prices(value: Any) -> Any:
    if isinstance(value, Mapping):
        return value
    pairs = [str(each).rpartition("=") for each in _several(value)]
    if any(rates.count(",") != 1 for *_, rates in pairs):
        raise ValueError("must be INPUT,OUTPUT or MODEL=INPUT,OUTPUT, such as 0.10,0.50")
    return {model: rates.split(",") for model, _, rates in pairs}


def _json_object(value: Any) -> str:
    """In one spelling, since it is part of a cache key."""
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
JsonObject = Annotated[str, BeforeValidator(_json_object)]
Rate = Annotated[float, Field(ge=0)]
Text = Annotated[str, BeforeValidator(str)]  # also from a Path
# A name or a path, or else what the file would hold.
RecipeSource = Annotated[
    str | dict[str, Any],
    BeforeValidator(lambda value: value if isinstance(value, Mapping) else str(value)),
]
Paths = Annotated[list[Path], NoDecode, BeforeValidator(_several)]
Names = Annotated[list[Name], NoDecode, BeforeValidator(_several)]
Pairs = Annotated[dict[str, str], NoDecode, BeforeValidator(_pairs)]
Prices = Annotated[dict[str, tuple[Rate, Rate]], NoDecode, BeforeValidator(_prices)]
