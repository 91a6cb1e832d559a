"""From settings to a run's design, and from its endpoints back to keys."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from whyscore.api.settings import Settings
from whyscore.engine.hub import Access, Limits
from whyscore.errors import UsageError
from whyscore.method.design import METHOD_SETTINGS, MODELS, Design, Endpoint, Role
from whyscore.method.recipe import load_recipe
from whyscore.method.steps import Method
from whyscore.providers import embedded
from whyscore.providers.profiles import DEFAULT_MODEL, OPENAI_URL, profile
from whyscore.secrets import public_url

_URLS = ("base_url", "judge_base_url")
_GIVEN = (*MODELS, *_URLS, "provider", "judge_provider", "reasoning_effort")


def design_for(settings: Settings, base: Design | None) -> Design:
    """On top of a stored design only flags count, so that today's defaults change no result."""

    def chosen(names: tuple[str, ...]) -> dict[str, Any]:
        values = {n: getattr(settings, n) for n in names if not base or settings.is_flag(n)}
        return {name: value for name, value in values.items() if value is not None}

    given = (base.given if base else {}) | chosen(_GIVEN)
    if "model" not in given:
        given["model"] = _default_model(settings)
    given |= {role: embedded.full_name(given[role]) for role in MODELS if role in given}
    served = [role for role in MODELS if not embedded.is_embedded(given.get(role, given["model"]))]
    if served and (served != ["judge_model"] or "judge_base_url" not in given):
        given.setdefault("base_url", settings.base_url or OPENAI_URL)
    elif not settings.is_flag("base_url"):
        given.pop("base_url", None)
    given |= {name: public_url(given[name]) for name in _URLS if name in given}

    known = list(base.endpoints.values()) if base else []
    endpoints: dict[Role, Endpoint] = {}
    for role in MODELS:
        unchanged = base and _inputs(role, given) == _inputs(role, base.given)
        endpoints[role] = (
            base.endpoints[role] if base and unchanged else _endpoint(role, given, known)
        )
        known.append(endpoints[role])

    recipe_name, method = (base.recipe_name, base.method) if base else ("", None)
    if not method or settings.is_flag("recipe"):
        recipe, recipe_name = load_recipe(settings.recipe), Path(settings.recipe).name
        method = replace(method, recipe=recipe) if method else Method(recipe=recipe)
    method = replace(method, **chosen(METHOD_SETTINGS))
    sampling = chosen(("judge",)).get("judge", "sample" if method.samples else None) == "sample"
    if settings.is_flag("samples") and not sampling:
        raise UsageError("--samples needs --judge sample.")
    samples = chosen(("samples",)).get("samples") or method.samples or settings.samples
    method = replace(method, samples=samples if sampling else None)
    if method.recipe.negate.keep_condition and endpoints["model"].base_url:
        raise UsageError(
            f"The recipe {recipe_name} starts the model's reply, so it needs --model local."
        )
    return Design(method, recipe_name, endpoints, given)


def _default_model(settings: Settings) -> str:
    if settings.base_url and public_url(settings.base_url) != OPENAI_URL:
        raise UsageError(f"A base URL ({public_url(settings.base_url)}) needs --model.")
    if settings.judge_base_url and not settings.judge_model:
        raise UsageError("--judge-base-url needs --judge-model or --model.")
    return DEFAULT_MODEL if settings.api_key else "local"


def _inputs(role: Role, given: dict[str, str]) -> tuple[str, str | None, str | None, str | None]:
    url, provider = given.get("base_url"), given.get("provider")
    if role == "judge_model":
        if given.get("judge_base_url", url) != url:
            url, provider = given["judge_base_url"], None
        provider = given.get("judge_provider", provider)
    return given.get(role, given["model"]), url, provider, given.get("reasoning_effort")


def _endpoint(role: Role, given: dict[str, str], known: list[Endpoint]) -> Endpoint:
    model, url, provider, effort = _inputs(role, given)
    if embedded.is_embedded(model):
        same = (endpoint for endpoint in known if endpoint.model == model)
        return next(same, None) or Endpoint(model, embedded.provider_name(model))
    assert url
    host = urlsplit(url).netloc.lower()
    return Endpoint(model, provider or host, url, effort or profile(model).reasoning_effort)


def access_for(settings: Settings) -> Access:
    def access(design: Design, endpoint: Endpoint) -> tuple[str, str | None]:
        assert endpoint.base_url
        # A stored URL has no password. Today's settings may have it.
        today = filter(None, (settings.base_url, settings.judge_base_url))
        url = next(
            (url for url in today if public_url(url) == endpoint.base_url), endpoint.base_url
        )
        if endpoint.base_url != design.given.get("judge_base_url") or endpoint != design.endpoint(
            "check"
        ):
            return url, settings.api_key
        servers = (OPENAI_URL, design.given.get("base_url", OPENAI_URL))
        trusted = settings.share_key or urlsplit(endpoint.base_url)[:2] in [
            urlsplit(s)[:2] for s in servers
        ]
        return url, settings.judge_api_key or (settings.api_key if trusted else None)

    return access


def limits_of(settings: Settings) -> Limits:
    return Limits(
        settings.concurrency, settings.rpm, settings.tpm, settings.timeout, settings.patience
    )
