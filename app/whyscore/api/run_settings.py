"""A command's settings against a stored run's: what may change, and what is refused."""

from msgspec.structs import replace

from whyscore.api import designs
from whyscore.api.settings import Settings
from whyscore.errors import UsageError
from whyscore.log import log
from whyscore.method.design import Design, differences
from whyscore.providers.prices import price_needed, price_of
from whyscore.providers.profiles import shutdown_warning
from whyscore.secrets import public_url
from whyscore.store import batches, spending
from whyscore.store.database import Database
from whyscore.store.runs import RunRecord, Terms


def refuse_conflicts(settings: Settings, database: Database) -> None:
    if sum((settings.offline, settings.batch, settings.queue)) > 1:
        raise UsageError("Choose one of --offline, --batch and --queue.")
    if settings.offline and settings.retry_failed:
        raise UsageError("--retry-failed sends calls, so it cannot be --offline.")
    if settings.queue and database.is_sqlite:
        raise UsageError("--queue needs PostgreSQL. Give --db postgresql://HOST/NAME.")


def design_of(
    database: Database, settings: Settings, existing: RunRecord | None, like: RunRecord | None
) -> Design:
    base = like or existing
    design = designs.design_for(settings, base.design if base else None)
    if not existing:
        return design
    if not (differing := differences(existing.design, design)):
        return designs.design_for(settings, existing.design) if like else design
    with database.read() as connection:
        if not spending.has_replies(connection, existing.id):
            return design
    advice = "Start another run with --run NAME."
    if any("provider" in difference for difference in differing):
        advice += " If only the server's address changed, pin its name with --provider."
    raise UsageError(
        f"The run {existing.name!r} has replies, so its settings are fixed: "
        f"{'; '.join(differing)}. {advice}"
    )


def check_batches(
    database: Database, settings: Settings, design: Design, existing: RunRecord | None
) -> None:
    if settings.batch and design.method.judge == "decisions":
        raise UsageError(
            "--batch cannot be used with --judge decisions, since OpenAI's Batch API does not "
            "take calls to the Decisions API. Run without --batch."
        )
    known = []
    if existing:
        with database.read() as connection:
            known = batches.batches_of(connection, existing.id)
    waiting = [batch.name for batch in known if not batch.closed]
    if unknown := set(settings.give_up_batch) - {batch.name for batch in known}:
        raise UsageError(
            f"--give-up-batch: the run has no batch {min(unknown)!r}. "
            f"Its open batches are: {', '.join(waiting) or 'none'}."
        )
    if settings.queue and (left := [n for n in waiting if n not in settings.give_up_batch]):
        raise UsageError(
            f"The run has open batches ({', '.join(left)}), whose replies workers would buy "
            "again. Resume without --queue to collect them, or use --give-up-batch ID."
        )


def terms_for(
    settings: Settings, design: Design, existing: RunRecord | None, like: RunRecord | None
) -> Terms:
    terms = replace(existing.terms) if existing else Terms(prices=like.terms.prices if like else {})
    if settings.is_flag("max_cost") or terms.max_cost is None:
        terms.max_cost = settings.max_cost
    named = {model: rates for model, rates in settings.price.items() if model}
    terms.prices = terms.prices | named
    for endpoint in set(design.endpoints.values()):
        if "" in settings.price and endpoint.base_url and endpoint.model not in named:
            # A price without a name is for the only model, or for those that have none.
            alone = len({e.model for e in design.endpoints.values() if e.base_url}) == 1
            if alone or not price_of(endpoint, {}):
                terms.prices[endpoint.model] = settings.price[""]
        if terms.max_cost is not None and not price_of(endpoint, terms.prices):
            raise UsageError(price_needed(endpoint.model))
    return terms


def introduce(settings: Settings, design: Design, *, is_new: bool) -> None:
    writer, judge = design.endpoint("extract"), design.endpoint("check")
    said = f"Model: {writer.model}" + (f" at {writer.base_url}" if writer.base_url else "")
    if is_new and not settings.model:
        said += ", OpenAI's default" if writer.base_url else ", embedded, since no key is set"
    if judge != writer:
        said += f". Judge: {judge.model}" + (f" at {judge.base_url}" if judge.base_url else "")
    log.info("models", message=f"{said}.")
    urls = {endpoint.base_url for endpoint in design.endpoints.values()} - {None}
    if urls and settings.base_url and public_url(settings.base_url) not in urls and not is_new:
        message = "A run keeps its base URL, whatever the environment says. --base-url changes it."
        log.warning("stored_url", message=message)
    for model in dict.fromkeys(endpoint.model for endpoint in design.endpoints.values()):
        if warning := shutdown_warning(model):
            log.warning("shutdown_date", message=warning)
