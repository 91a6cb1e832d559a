"""A command's settings against a stored run's: what may change, and what is refused."""

import json
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from whyscore.errors import UsageError
from whyscore.log import log
from whyscore.method.design import METHOD_SETTINGS, MODELS, Design, Endpoint, described, differences
from whyscore.method.recipe import DEFAULT_RECIPE, EMBEDDED_RECIPE, Recipe, load_recipe, name_of
from whyscore.method.steps import Method, Role
from whyscore.phrases import say, sentences, setting
from whyscore.providers import embedded
from whyscore.providers.openai.profiles import DEFAULT_MODEL, OPENAI_URL, profile, shutdown_warning
from whyscore.providers.openai.wire import RESERVED_FIELDS
from whyscore.providers.prices import price_needed, price_of
from whyscore.secrets import public_url
from whyscore.settings.fields import Settings
from whyscore.store import batches, spending
from whyscore.store.database import Database
from whyscore.store.runs import RunRecord
from whyscore.store.spec import RunSpec

_URLS = ("base_url", "judge_base_url")
_BODIES = ("extra_body", "judge_extra_body")
_GIVEN = (*MODELS, *_URLS, "provider", "judge_provider", "reasoning_effort", *_BODIES)


def server_design(settings: Settings) -> Design:
    """Give the design of a server's new runs, to check and to show, but not to store.

    With no key and no model named, the server may only be meant for reading results. So the
    embedded model is not looked up, which would need its extra and the network.
    """
    if settings.model or settings.api_key:
        return design_for(settings, None)
    return design_for(settings, None, Endpoint(embedded.full_name("local"), provider=""))


def design_for(settings: Settings, base: Design | None, *known: Endpoint) -> Design:
    """With a stored design, only explicit flags change it. The environment and defaults do not."""
    given = _models_given(settings, base)
    endpoints = _endpoints(given, base, list(known))
    if base and not settings.is_flag("recipe"):
        recipe_name, recipe = base.recipe_name, base.method.recipe
    else:
        default = DEFAULT_RECIPE if endpoints["model"].base_url else EMBEDDED_RECIPE
        recipe_name, recipe = name_of(source := settings.recipe or default), load_recipe(source)
    method = _method(settings, base, recipe, endpoints)
    if method.decisions and not endpoints["judge_model"].base_url:
        raise UsageError(say("{--judge:decisions} needs a server with OpenAI's Decisions API."))
    for check in ("check_contradicts", "check_applies"):
        # A stored run that has the embedded judge's answers goes on as it began.
        had = base and getattr(base.method, check) and not base.endpoints["judge_model"].base_url
        if getattr(method, check) and not endpoints["judge_model"].base_url and not had:
            raise UsageError(
                say(
                    "{flag} needs a judge on a server, since the embedded model has not been "
                    "shown to answer it better than chance. Name one with {--judge-model}.",
                    flag=setting(check),
                )
            )
    if method.recipe.negate.keep_condition and endpoints["model"].base_url:
        raise UsageError(
            say(
                "The recipe {recipe_name} starts the model's reply, so it needs {--model:local}.",
                recipe_name=recipe_name,
            )
        )
    return Design(method, recipe_name, endpoints, given)


def with_recipe(design: Design, other: Design) -> Design:
    method = replace(design.method, recipe=other.method.recipe)
    return replace(design, method=method, recipe_name=other.recipe_name)


def _chosen(settings: Settings, base: Design | None, *names: str) -> dict[str, Any]:
    values = {n: getattr(settings, n) for n in names if not base or settings.is_flag(n)}
    return {name: value for name, value in values.items() if value is not None}


def _method(
    settings: Settings, base: Design | None, recipe: Recipe, endpoints: dict[Role, Endpoint]
) -> Method:
    method = replace(base.method, recipe=recipe) if base else Method(recipe=recipe)
    steered = tuple(role for role in MODELS if not endpoints[role].base_url)
    # A stored run's own models and recipe are asked as they were, so that it replays.
    if base and base.method.recipe == recipe:
        steered = tuple(
            role
            for role in steered
            if role in method.steered or endpoints[role] != base.endpoints[role]
        )
    method = replace(method, steered=steered)
    chosen = _chosen(settings, base, "judge", "samples")
    judge, samples = chosen.get("judge", method.judge), None
    if judge == "sample":
        samples = chosen.get("samples") or method.samples or settings.samples
    elif settings.is_flag("samples"):
        raise UsageError(say("{--samples} needs {--judge:sample}."))
    others = _chosen(settings, base, *METHOD_SETTINGS)
    if not base and "temperature" not in settings.model_fields_set:
        others["temperature"] = recipe.temperature
    return replace(method, samples=samples, decisions=judge == "decisions", **others)


def _models_given(settings: Settings, base: Design | None) -> dict[str, str]:
    """Give the settings that name models and servers, in the form in which they are stored."""
    given = (base.given if base else {}) | _chosen(settings, base, *_GIVEN)
    if "model" not in given:
        given["model"] = _default_model(settings)
    for name in _BODIES:
        if reserved := sorted(json.loads(given.get(name, "{}")).keys() & RESERVED_FIELDS):
            raise UsageError(
                say(
                    "{flag} cannot set {reserved}, which whyscore sets.",
                    flag=setting(name),
                    reserved=reserved[0],
                )
            )
    given |= {role: embedded.full_name(given[role]) for role in MODELS if role in given}
    served = [role for role in MODELS if not embedded.is_embedded(given.get(role, given["model"]))]
    if served and (served != ["judge_model"] or "judge_base_url" not in given):
        given.setdefault("base_url", settings.base_url or OPENAI_URL)
    elif not settings.is_flag("base_url"):
        given.pop("base_url", None)
    return given | {name: public_url(given[name]) for name in _URLS if name in given}


def _endpoints(
    given: dict[str, str], base: Design | None, known: list[Endpoint]
) -> dict[Role, Endpoint]:
    known = known + list(base.endpoints.values() if base else ())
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
        raise UsageError(
            say("A base URL ({base_url}) needs {--model}.", base_url=public_url(settings.base_url))
        )
    if settings.judge_base_url and not settings.judge_model:
        raise UsageError(say("{--judge-base-url} needs {--judge-model} or {--model}."))
    return DEFAULT_MODEL if settings.api_key else "local"


def _inputs(
    role: Role, given: dict[str, str]
) -> tuple[str, str | None, str | None, str | None, str | None]:
    """Give the settings that decide a role's endpoint. A judge on its own server has its own."""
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


def refuse_conflicts(settings: Settings, database: Database) -> None:
    if sum((settings.offline, settings.batch, settings.queue)) > 1:
        raise UsageError(say("Choose one of {--offline:True}, {--batch:True} and {--queue:True}."))
    if settings.offline and settings.retry_failed:
        raise UsageError(
            say("{--retry-failed:True} sends calls, so it cannot be {--offline:True}.")
        )
    if settings.queue and database.is_sqlite:
        raise UsageError(
            say("{--queue:True} needs PostgreSQL. Give {--db:postgresql://HOST/NAME}.")
        )


def design_of(
    database: Database, settings: Settings, existing: RunRecord | None, like: RunRecord | None
) -> Design:
    """Give the planned run's design. Once it has a reply, that must be the stored one."""
    base = like or existing
    design = design_for(settings, base.design if base else None)
    if not existing:
        return design
    if not (differing := differences(existing.design, design)):
        return design_for(settings, existing.design) if like else design
    with database.read() as connection:
        if not spending.has_replies(connection, existing.id):
            return design
    advice = say("Start another run with {--run:NAME}.")
    if any(existing.design.endpoints[r].provider != design.endpoints[r].provider for r in MODELS):
        moved = say("If only the server's address changed, pin its name with {--provider}.")
        advice = sentences([advice, moved])
    raise UsageError(
        f"The run {existing.name!r} has replies, so its settings are fixed: "
        + sentences([described(differing) + ".", advice]),
        code="settings_fixed",
        run=existing.name,
    )


def other_names(design: Design, stored: Iterable[Design]) -> Iterator[tuple[str, str, str]]:
    """Give each provider that has served one of the design's models, with the name that the
    design's own has for want of a setting, and that setting.
    """
    found: dict[tuple[str, str, str], None] = {}
    for old, (role, new) in product(stored, design.endpoints.items()):
        is_apart = role == "judge_model" and "judge_base_url" in design.given
        if (setting := "judge_provider" if is_apart else "provider") in design.given:
            continue
        for each in old.endpoints.values():
            is_served = each.base_url and new.base_url
            if is_served and each.model == new.model and each.provider != new.provider:
                found[each.provider, new.provider, setting] = None
    return iter(found)


def renamed(design: Design, provider: str, name: str) -> Design:
    endpoints = {
        role: replace(each, provider=name) if each.provider == provider else each
        for role, each in design.endpoints.items()
    }
    return replace(design, endpoints=endpoints)


def check_batches(
    database: Database, settings: Settings, design: Design, existing: RunRecord | None
) -> None:
    if settings.batch and design.method.judge == "decisions":
        raise UsageError(
            say(
                "{--batch:True} cannot be used with {--judge:decisions}, since OpenAI's Batch "
                "API does not take calls to the Decisions API. Run without {--batch:True}."
            )
        )
    known = []
    if existing:
        with database.read() as connection:
            known = batches.batches_of(connection, existing.id)
    waiting = [batch.name for batch in known if not batch.closed]
    if unknown := set(settings.give_up_batch) - {batch.name for batch in known}:
        raise UsageError(
            say(
                "{--give-up-batch}: the run has no batch {unknown!r}. Its open batches are: "
                "{names}.",
                unknown=min(unknown),
                names=", ".join(waiting) or "none",
            )
        )
    if settings.queue and (left := [n for n in waiting if n not in settings.give_up_batch]):
        raise UsageError(
            say(
                "The run has open batches ({names}), whose replies workers would buy again. "
                "Resume without {--queue:True} to collect them, or use {--give-up-batch:ID}.",
                names=", ".join(left),
            )
        )


def spec_for(
    settings: Settings, design: Design, existing: RunRecord | None, like: RunRecord | None
) -> RunSpec:
    """Give the run's spec with this command's design, ceiling and prices."""
    spec = replace(existing.spec, design=design) if existing else RunSpec(design)
    if like and not existing:
        spec.max_cost, spec.prices = like.spec.max_cost, like.spec.prices
    if settings.is_flag("max_cost") or spec.max_cost is None:
        spec.max_cost = settings.max_cost
    named = {model: rates for model, rates in settings.price.items() if model}
    spec.prices = spec.prices | named
    for endpoint in set(design.endpoints.values()):
        if "" in settings.price and endpoint.base_url and endpoint.model not in named:
            # A price without a name is for the only model, or for those that have none.
            alone = len({e.model for e in design.endpoints.values() if e.base_url}) == 1
            if alone or not price_of(endpoint, {}):
                spec.prices[endpoint.model] = settings.price[""]
        if spec.max_cost is not None and not price_of(endpoint, spec.prices):
            raise UsageError(price_needed(endpoint.model))
    return spec


def introduce(settings: Settings, design: Design, *, is_new: bool) -> None:
    """Tell the user which models will be asked, and warn of what may surprise them."""
    writer, judge = design.endpoint("extract"), design.endpoint("check")
    said = f"Model: {writer.model}" + (f" at {writer.base_url}" if writer.base_url else "")
    if is_new and not settings.model:
        said += ", OpenAI's default" if writer.base_url else ", embedded, since no key is set"
    if judge != writer:
        said += f". Judge: {judge.model}" + (f" at {judge.base_url}" if judge.base_url else "")
    log.info("models", message=f"{said}.")
    urls = {endpoint.base_url for endpoint in design.endpoints.values()} - {None}
    if urls and settings.base_url and public_url(settings.base_url) not in urls and not is_new:
        message = say(
            "A run keeps its base URL, whatever the environment says. {--base-url} changes it."
        )
        log.warning("stored_url", message=message)
    for model in dict.fromkeys(endpoint.model for endpoint in design.endpoints.values()):
        if warning := shutdown_warning(model):
            log.warning("shutdown_date", message=warning)
