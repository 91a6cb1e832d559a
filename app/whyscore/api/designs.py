"""From settings to a run's design."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from whyscore.api.settings import Settings
from whyscore.errors import UsageError
from whyscore.method.design import METHOD_SETTINGS, MODELS, Design, Endpoint, Role
from whyscore.method.recipe import DEFAULT_RECIPE, EMBEDDED_RECIPE, Recipe, load_recipe
from whyscore.method.steps import Method
from whyscore.providers import embedded
from whyscore.providers.profiles import DEFAULT_MODEL, OPENAI_URL, profile
from whyscore.providers.wire import RESERVED_FIELDS
from whyscore.secrets import public_url
from whyscore.wording import flag_name

_URLS = ("base_url", "judge_base_url")
_BODIES = ("extra_body", "judge_extra_body")
_GIVEN = (*MODELS, *_URLS, "provider", "judge_provider", "reasoning_effort", *_BODIES)


def design_for(settings: Settings, base: Design | None) -> Design:
    """On top of a stored design only flags count, so that today's defaults change no result."""
    given = _models_given(settings, base)
    endpoints = _endpoints(given, base)
    if base and not settings.is_flag("recipe"):
        recipe_name, recipe = base.recipe_name, base.method.recipe
    else:
        default = DEFAULT_RECIPE if endpoints["model"].base_url else EMBEDDED_RECIPE
        recipe_name, recipe = Path(name := settings.recipe or default).name, load_recipe(name)
    method = _method(settings, base, recipe)
    if method.decisions and not endpoints["judge_model"].base_url:
        raise UsageError("--judge decisions needs a server with OpenAI's Decisions API.")
    if method.recipe.negate.keep_condition and endpoints["model"].base_url:
        raise UsageError(
            f"The recipe {recipe_name} starts the model's reply, so it needs --model local."
        )
    return Design(method, recipe_name, endpoints, given)


def _chosen(settings: Settings, base: Design | None, *names: str) -> dict[str, Any]:
    values = {n: getattr(settings, n) for n in names if not base or settings.is_flag(n)}
    return {name: value for name, value in values.items() if value is not None}


def _method(settings: Settings, base: Design | None, recipe: Recipe) -> Method:
    method = replace(base.method, recipe=recipe) if base else Method(recipe=recipe)
    chosen = _chosen(settings, base, "judge", "samples")
    judge, samples = chosen.get("judge", method.judge), None
    if judge == "sample":
        samples = chosen.get("samples") or method.samples or settings.samples
    elif settings.is_flag("samples"):
        raise UsageError("--samples needs --judge sample.")
    others = _chosen(settings, base, *METHOD_SETTINGS)
    return replace(method, samples=samples, decisions=judge == "decisions", **others)


def _models_given(settings: Settings, base: Design | None) -> dict[str, str]:
    """The settings that name models and servers, in the form in which they are stored."""
    given = (base.given if base else {}) | _chosen(settings, base, *_GIVEN)
    if "model" not in given:
        given["model"] = _default_model(settings)
    for name in _BODIES:
        if reserved := sorted(json.loads(given.get(name, "{}")).keys() & RESERVED_FIELDS):
            raise UsageError(f"{flag_name(name)} cannot set {reserved[0]}, which whyscore sets.")
    given |= {role: embedded.full_name(given[role]) for role in MODELS if role in given}
    served = [role for role in MODELS if not embedded.is_embedded(given.get(role, given["model"]))]
    if served and (served != ["judge_model"] or "judge_base_url" not in given):
        given.setdefault("base_url", settings.base_url or OPENAI_URL)
    elif not settings.is_flag("base_url"):
        given.pop("base_url", None)
    return given | {name: public_url(given[name]) for name in _URLS if name in given}


def _endpoints(given: dict[str, str], base: Design | None) -> dict[Role, Endpoint]:
    known = list(base.endpoints.values()) if base else []
    endpoints: dict[Role, Endpoint] = {}
    for role in MODELS:
        if base and _inputs(role, given) == _inputs(role, base.given):
            endpoints[role] = base.endpoints[role]
        else:
            endpoints[role] = _endpoint(role, given, known)
        known.append(endpoints[role])
    return endpoints


def _default_model(settings: Settings) -> str:
    if settings.base_url and public_url(settings.base_url) != OPENAI_URL:
        raise UsageError(f"A base URL ({public_url(settings.base_url)}) needs --model.")
    if settings.judge_base_url and not settings.judge_model:
        raise UsageError("--judge-base-url needs --judge-model or --model.")
    return DEFAULT_MODEL if settings.api_key else "local"


def _inputs(
    role: Role, given: dict[str, str]
) -> tuple[str, str | None, str | None, str | None, str | None]:
    """What is meant for the main server does not go to a judge's own."""
    url, provider, body = given.get("base_url"), given.get("provider"), given.get("extra_body")
    if role == "judge_model":
        if given.get("judge_base_url", url) != url:
            url, provider, body = given["judge_base_url"], None, None
        provider = given.get("judge_provider", provider)
        body = given.get("judge_extra_body", body)
    return given.get(role, given["model"]), url, provider, given.get("reasoning_effort"), body


def _endpoint(role: Role, given: dict[str, str], known: list[Endpoint]) -> Endpoint:
    model, url, provider, effort, body = _inputs(role, given)
    if embedded.is_embedded(model):
        same = (endpoint for endpoint in known if endpoint.model == model)
        return next(same, None) or Endpoint(model, embedded.provider_name(model))
    assert url
    host = urlsplit(url).netloc.lower()
    effort = effort or profile(model).reasoning_effort
    return Endpoint(model, provider or host, url, effort, None if body == "{}" else body)
