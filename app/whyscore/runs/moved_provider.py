"""A stored run follows its provider to the address that the server has for it today."""

from urllib.parse import urlsplit

from whyscore.method.design import Design, differences
from whyscore.settings.designs import design_for
from whyscore.settings.fields import Settings

_SERVERS = (("base_url", "provider"), ("judge_base_url", "judge_provider"))


def new_address(settings: Settings, today: Design, stored: Design) -> dict[str, str]:
    """Give the settings that move `stored`, if its provider's name, and so its cache, stays."""
    moved: dict[str, str] = {}
    for url, provider in _SERVERS:
        old, new = stored.given.get(url), today.given.get(url)
        if old and new and old != new:
            name = today.given.get(provider) or urlsplit(new).netloc.lower()
            if name == (stored.given.get(provider) or urlsplit(old).netloc.lower()):
                moved |= {url: new, provider: name}
    if moved and differences(stored, design_for(settings.but(**moved), stored)):
        return {}
    return moved
