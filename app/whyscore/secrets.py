"""Keys and passwords, kept out of everything that is shown or stored."""

import re
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

_SECRET_NAME = re.compile(r"key|token|secret|sig|pass|code|auth", re.IGNORECASE)
_known: set[str] = set()


def remember(secret: str | None) -> None:
    if secret:
        _known.add(secret)


def redact(text: str, shortest: int = 4) -> str:
    """A dummy key can be an ordinary word, so the shortest ones are left alone."""
    for secret in sorted(_known, key=len, reverse=True):
        if len(secret) >= shortest and secret in text:
            text = text.replace(secret, "[redacted]")
    return text


def public_url(url: str) -> str:
    """The URL without its credentials, which are remembered as secrets."""
    parts = urlsplit(url)
    credential = parts.password or parts.username or ""
    query = parse_qsl(parts.query)
    hidden = [pair for pair in query if _SECRET_NAME.search(pair[0])]
    for secret in (credential, unquote(credential), *(value for _, value in hidden)):
        remember(secret)
    return parts._replace(
        netloc=parts.netloc.rpartition("@")[2],
        path=parts.path.rstrip("/"),
        query=urlencode([pair for pair in query if pair not in hidden]),
    ).geturl()
