"""Which key goes to which server. None goes to a server that only a database or a folder names."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from whyscore.consent import Ledger, question
from whyscore.engine.limits.dispatcher import Access
from whyscore.errors import ApprovalError, StoppedError
from whyscore.method.design import Design, Endpoint
from whyscore.providers.openai.profiles import OPENAI_URL
from whyscore.secrets import public_url
from whyscore.settings.fields import Settings
from whyscore.wording import flag_name

_NAMED = Ledger("servers")
_URLS = ("base_url", "judge_base_url")


def access_for(settings: Settings) -> Access:
    def access(design: Design, endpoint: Endpoint) -> tuple[str, str | None]:
        assert endpoint.base_url
        if refusal := _question(settings, design, endpoint):
            raise StoppedError(str(refusal), code=refusal.code, **refusal.facts)
        key = _key_setting(settings, design, endpoint)
        return _with_login(settings, endpoint.base_url), key and getattr(settings, key)

    return access


def about_servers(settings: Settings, design: Design) -> Iterator[ApprovalError]:
    """Give a question for each server that would get a key, and that the user has never named."""
    found = (_question(settings, design, endpoint) for endpoint in design.endpoints.values())
    return iter({each.facts["url"]: each for each in found if each}.values())


def remember_servers(settings: Settings, *agreed: str) -> None:
    for url in (*_named_now(settings), *agreed):
        _NAMED.add(_server(url))


def _question(settings: Settings, design: Design, endpoint: Endpoint) -> ApprovalError | None:
    if not (url := endpoint.base_url) or not (key := _key_setting(settings, design, endpoint)):
        return None
    # A key that whyscore.toml gives is meant for the servers that the same file gives.
    named = [getattr(settings, n) for n in _URLS if settings.is_filed(n) and settings.is_filed(key)]
    if _server(url) in map(_server, [OPENAI_URL, *named, *_named_now(settings)]):
        return None
    if _server(url) in _NAMED:
        return None
    setting = "judge_base_url" if _is_apart(design, endpoint) else "base_url"
    return question(
        "unknown_server",
        setting,
        f"Your key would be sent to {url}, a server that you have never named.",
        f"If you trust it, name it once with {flag_name(setting)} URL.",
        url=url,
    )


def _named_now(settings: Settings) -> list[str]:
    """Give the URLs from flags and variables. Anyone may have written a folder's whyscore.toml."""
    return [
        url for name in _URLS if (url := getattr(settings, name)) and not settings.is_filed(name)
    ]


def _server(url: str) -> str:
    """Name a server with its path, since a gateway may have one for each customer."""
    parts = urlsplit(public_url(url))
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path}"


def _is_apart(design: Design, endpoint: Endpoint) -> bool:
    is_judges = endpoint.base_url == design.given.get("judge_base_url")
    return is_judges and endpoint == design.endpoint("check")


def _key_setting(settings: Settings, design: Design, endpoint: Endpoint) -> str | None:
    """Name the setting whose key the endpoint gets. A judge's own server has its own key."""
    if _is_apart(design, endpoint):
        if settings.judge_api_key:
            return "judge_api_key"
        meant_for = (OPENAI_URL, design.given.get("base_url", OPENAI_URL))
        is_meant = urlsplit(endpoint.base_url)[:2] in [urlsplit(url)[:2] for url in meant_for]
        if not (is_meant or settings.share_key):
            return None
    return "api_key" if settings.api_key else None


def _with_login(settings: Settings, stored: str) -> str:
    """A stored URL has no password, so take the full URL from the current settings."""
    today = filter(None, (settings.base_url, settings.judge_base_url))
    return next((url for url in today if public_url(url) == stored), stored)
