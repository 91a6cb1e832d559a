"""The claims that a stored explanation was split into, where splitting it anew would differ."""

import hashlib

from msgspec import Struct, json

from whyscore.method.splitting.claims import Claim, LeftOut, Split


class _Kept(Struct):
    digest: str  # of the explanation, which a run made like this one may write anew
    claims: list[Claim]
    left_out: list[LeftOut]


def keep(explanation: str, claims: list[Claim], left_out: list[LeftOut]) -> str:
    return json.encode(_Kept(_digest(explanation), claims, left_out)).decode()


def kept_split(stored: str | None, explanation: str) -> Split | None:
    if not stored or (kept := json.decode(stored, type=_Kept)).digest != _digest(explanation):
        return None
    return Split([*kept.claims, *kept.left_out])


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
