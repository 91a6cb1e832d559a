"""Recipes: the method's prompts, output caps and labels, as TOML."""

import re
import tomllib
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from whyscore.errors import UsageError
from whyscore.method.placeholders import header_for
from whyscore.method.replies.beliefs import normalize
from whyscore.method.replies.statements import StatementForm
from whyscore.method.terms import Terms
from whyscore.phrases import say

DEFAULT_RECIPE = "post"
EMBEDDED_RECIPE = "general"
# Not the braces of a JSON example, such as {"rule": "..."}.
_PLACEHOLDER = re.compile(r"\{\{? *[\w .:!-]* *\}\}?")
_COLUMN = re.compile(r"\{((?!\d+\})\w(?:[\w .-]*\w)?)\}")
_SHIPPED = files(__package__) / "recipes"


class _Step(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What every step of a recipe has."""

    max_tokens: Annotated[int, Meta(ge=1, le=100_000)]
    system: str | None = None


class Writing(_Step, frozen=True, kw_only=True):
    """A step with one prompt."""

    prompt: str


class Extract(Writing, frozen=True, kw_only=True):
    """The step that turns a claim into a rule."""

    form: StatementForm | None = None

    @property
    def expected_form(self) -> StatementForm:
        """As the recipe states it, or else as its prompt asks."""
        asked = f"{self.system} {self.prompt}".lower()
        if self.form:
            return self.form
        if re.search(r"true(?:/| or )false question", asked):
            return "question"
        return "if-then" if re.search(r"\bif\W{1,5}then\b", asked) else "sentence"


class Negate(Writing, frozen=True, kw_only=True):
    """The step that turns a rule into its negation."""

    enabled: bool
    keep_condition: bool


class Explain(_Step, frozen=True, kw_only=True):
    """The step that explains a prediction, with a prompt for P and one for U."""

    prompt_p: str
    prompt_u: str


class Question(Writing, frozen=True, kw_only=True):
    """A step answered by one of two labels. Its score is the probability of the first."""

    labels: tuple[str, str]
    # What the Decisions API is asked of the prompt, in place of `system`.
    predicate: str | None = None

    def __post_init__(self) -> None:
        if len({normalize(label) for label in self.labels} - {""}) != 2:
            raise ValueError("labels must be two different words")


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    """The wording of every step of the method."""

    hedges: tuple[str, ...]
    formula_wording: dict[str, str]
    predict: Question
    explain: Explain
    extract: Extract
    negate: Negate
    check: Question
    applies: Question
    contradicts: Question
    # None stands for the usual one, which follows from the terms.
    screen: Question | None = None
    # Asked of a rule's outcome alone. A rule whose outcome cannot be told goes to `negate`.
    negate_outcome: Writing | None = None
    # Of a new run, unless the user sets one.
    temperature: Annotated[float, Meta(ge=0, le=2)] = 1.0
    # Begin every answer of an embedded model, and not only those that it fails to give by itself.
    begin_answers: bool = False
    terms: Terms = Terms()
    # The user's columns that its prompts name. They are found when it is loaded, so any braces in a
    # recipe that was stored without them stay as they are.
    columns: tuple[str, ...] = ()


@lru_cache
def usual_screen(terms: Terms) -> Question:
    both = tomllib.loads((files(__package__) / "screen.toml").read_text("utf-8"))
    own = both["synthesis" if terms.is_default else "other"]
    system = Template(own["system"]).substitute(
        p=terms.name("P"), u=terms.name("U"), noun=terms.noun
    )
    return Question(system=system, prompt=own["prompt"], labels=("True", "False"), max_tokens=16)


def _checked_columns(recipe: Recipe) -> tuple[str, ...]:
    """Check a recipe that is being loaded. One that a run has stored must always open."""
    item = "{item}" if "{item}" in recipe.applies.prompt else "{compound}"
    named = {"applies": [item, "{rule}"], "contradicts": ["{rule}", "{negation}"]}
    columns: list[str] = []
    for name, step in msgspec.structs.asdict(recipe).items():
        for part in ("system", "predicate", "prompt", "prompt_p", "prompt_u"):
            if (text := getattr(step, part, None)) is None:
                continue
            slots = named.get(name, ["{}"]) if part.startswith("prompt") else []
            takes_columns = bool(slots) and name in ("predict", "explain")
            own = _COLUMN.findall(text) if takes_columns else []
            allowed = [*slots, *(f"{{{column}}}" for column in own)]
            if unknown := [found for found in _PLACEHOLDER.findall(text) if found not in allowed]:
                raise msgspec.ValidationError(
                    f"{name}.{part} holds {unknown[0]}, which would be sent as it stands. "
                    f"It takes {' and '.join(slots) or 'no placeholder'}"
                    + ", or a column's name in single braces"
                    * takes_columns
                )
            if label := header_for("label", own):
                raise msgspec.ValidationError(
                    f"{name}.{part} holds {{{label}}}, but the label never enters a prompt"
                )
            counts = (0, 1) if own else (1,)
            if missing := [slot for slot in slots if text.count(slot) not in counts]:
                raise msgspec.ValidationError(
                    f"{name}.{part} must hold {missing[0]} once, where the text goes"
                )
            columns += own
    return tuple(dict.fromkeys(columns))


def _in_own_terms(given: Any) -> dict[str, Any]:
    """Give the prompts that stand in for those about chemistry."""
    try:
        terms = msgspec.convert(given, Terms)
    except msgspec.ValidationError as error:
        raise msgspec.ValidationError(f"terms: {error}") from error
    if not {"classes", "noun"} <= given.keys():
        raise msgspec.ValidationError(
            'terms needs classes and a noun, as in classes = ["spam", "ham"] and noun = "email"'
        )
    if terms.is_default:
        return {}
    words = {"p": terms.classes[0], "u": terms.classes[1], "noun": terms.noun}
    steps = tomllib.loads((files(__package__) / "other_terms.toml").read_text("utf-8"))
    return {
        name: {part: Template(text).substitute(words) for part, text in step.items()}
        for name, step in steps.items()
    }


def recipe_names() -> list[str]:
    return sorted(entry.name.removesuffix(".toml") for entry in _SHIPPED.iterdir())


def name_of(given: str | dict[str, Any]) -> str:
    return Path(given).name if isinstance(given, str) else "custom"


def load_recipe(given: str | dict[str, Any]) -> Recipe:
    """Load a shipped recipe, a user's file or a dict. What it leaves out comes from the default."""
    name = given if isinstance(given, str) else "--recipe"
    source = _SHIPPED / f"{name}.toml" if name in recipe_names() else Path(name)
    merged: dict[str, Any] = tomllib.loads((_SHIPPED / f"{DEFAULT_RECIPE}.toml").read_text("utf-8"))
    try:
        table = given if isinstance(given, dict) else tomllib.loads(source.read_text("utf-8-sig"))
        instead = _in_own_terms(table["terms"]) if "terms" in table else {}
        if instead:
            merged["formula_wording"] = {}
        if "screen" in table:
            terms = msgspec.convert(table.get("terms", {}), Terms)
            merged["screen"] = msgspec.to_builtins(usual_screen(terms))
        for key, value in (*instead.items(), *table.items()):
            both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merged[key] | value if both_tables else value
        recipe = msgspec.convert(merged, Recipe)
        return msgspec.structs.replace(recipe, columns=_checked_columns(recipe))
    except OSError as error:
        raise UsageError(
            say(
                "{--recipe:{name}}: {strerror}. Give a TOML file, or one of: {names}.",
                name=name,
                strerror=error.strerror,
                names=", ".join(recipe_names()),
            )
        ) from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{name}: a recipe must be saved as UTF-8.") from error
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise UsageError(f"{name}: not a valid recipe: {error}") from error
