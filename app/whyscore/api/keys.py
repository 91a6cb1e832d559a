"""Which key goes to which server."""

from urllib.parse import urlsplit

from whyscore.engine.limits.dispatcher import Access
from whyscore.method.design import Design, Endpoint
from whyscore.providers.openai.profiles import OPENAI_URL
from whyscore.secrets import public_url
from whyscore.settings.fields import Settings


def access_for(settings: Settings) -> Access:
    def access(design: Design, endpoint: Endpoint) -> tuple[str, str | None]:
        assert endpoint.base_url
        url = _with_login(settings, endpoint.base_url)
        is_apart = endpoint.base_url == design.given.get("judge_base_url")
        if is_apart and endpoint == design.endpoint("check"):
            return url, _judge_key(settings, design, endpoint.base_url)
        return url, settings.api_key

    return access


def _with_login(settings: Settings, stored: str) -> str:
    """A stored URL has no password, so take the full URL from the current settings."""
    today = filter(None, (settings.base_url, settings.judge_base_url))
    return next((url for url in today if public_url(url) == stored), stored)


def _judge_key(settings: Settings, design: Design, url: str) -> str | None:
    """The main key goes only to a server that it is meant for, unless the user says otherwise."""
    meant_for = (OPENAI_URL, design.given.get("base_url", OPENAI_URL))
    is_meant = any(urlsplit(url)[:2] == urlsplit(server)[:2] for server in meant_for)
    return settings.judge_api_key or (settings.api_key if is_meant or settings.share_key else None)
