"""Keys and passwords, kept out of everything that is shown or stored."""

import re
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

_SECRET_NAME = re.compile(r"key|token|secret|sig|pass|code|auth", re.IGNORECASE)
_LONG = 12
_known: set[str] = set()


def remember(secret: str | None) -> None:
    if secret:
        _known.add(secret)


def redact(text: str, *, short_too: bool = True) -> str:
    """Replace every remembered secret in the text.

    A dummy key can be an ordinary word, so a short secret is replaced only where it stands alone.
    With `short_too` off, as for a model's answer, it is left in.
    """
    for secret in sorted(_known, key=len, reverse=True):
        if secret in text and len(secret) >= _LONG:
            text = text.replace(secret, "[redacted]")
        elif secret in text and short_too and len(secret) > 3:
            text = re.sub(rf"(?<![\w/.-]){re.escape(secret)}(?![\w/-]|\.\w)", "[redacted]", text)
    return text


def public_url(url: str) -> str:
    """Give the URL without its credentials, which are remembered as secrets."""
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
