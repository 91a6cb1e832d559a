"""Recipes: the method's prompts, output caps and labels, as TOML."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from whyscore.errors import UsageError
from whyscore.method.tokens import normalize

DEFAULT_RECIPE = "post"
_SHIPPED = files(__package__) / "recipes"


class _Step(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    max_tokens: Annotated[int, Meta(ge=1, le=100_000)]
    system: str | None = None


class Writing(_Step, frozen=True, kw_only=True):
    prompt: str


class Negate(Writing, frozen=True, kw_only=True):
    enabled: bool
    keep_condition: bool


class Explain(_Step, frozen=True, kw_only=True):
    prompt_p: str
    prompt_u: str


class Question(Writing, frozen=True, kw_only=True):
    """A step answered by one of two labels. Its score is the probability of the first."""

    labels: tuple[str, str]

    def __post_init__(self) -> None:
        if len({normalize(label) for label in self.labels} - {""}) != 2:
            raise ValueError("labels must be two different words")


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    hedges: tuple[str, ...]
    formula_wording: dict[str, str]
    predict: Question
    explain: Explain
    extract: Writing
    negate: Negate
    check: Question
    applies: Question
    contradicts: Question

    def __post_init__(self) -> None:
        for where, prompt, slots in (
            ("predict.prompt", self.predict.prompt, ["{}"]),
            ("explain.prompt_p", self.explain.prompt_p, ["{}"]),
            ("explain.prompt_u", self.explain.prompt_u, ["{}"]),
            ("extract.prompt", self.extract.prompt, ["{}"]),
            ("negate.prompt", self.negate.prompt, ["{}"]),
            ("check.prompt", self.check.prompt, ["{}"]),
            ("applies.prompt", self.applies.prompt, ["{compound}", "{rule}"]),
            ("contradicts.prompt", self.contradicts.prompt, ["{rule}", "{negation}"]),
        ):
            for slot in slots:
                if prompt.count(slot) != 1:
                    raise ValueError(f"{where} must hold {slot} once, where the text goes")


def recipe_names() -> list[str]:
    return sorted(entry.name.removesuffix(".toml") for entry in _SHIPPED.iterdir())


def load_recipe(name: str) -> Recipe:
    """A shipped recipe or a user's file. What it leaves out comes from the default."""
    source = _SHIPPED / f"{name}.toml" if name in recipe_names() else Path(name)
    merged: dict[str, Any] = tomllib.loads((_SHIPPED / f"{DEFAULT_RECIPE}.toml").read_text("utf-8"))
    try:
        for key, value in tomllib.loads(source.read_text("utf-8-sig")).items():
            both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merged[key] | value if both_tables else value
        return msgspec.convert(merged, Recipe)
    except OSError as error:
        raise UsageError(
            f"--recipe {name}: {error.strerror}. Give a TOML file, "
            f"or one of: {', '.join(recipe_names())}."
        ) from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{name}: a recipe must be saved as UTF-8.") from error
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise UsageError(f"{name}: not a valid recipe: {error}") from error
