"""Score how far a language model believes the rules behind its explanations."""

from typing import TYPE_CHECKING, Any

from whyscore.errors import StoppedError, UsageError, WhyscoreError

if TYPE_CHECKING:
    from whyscore.api import Run, ascore, estimate, evidence, load, score, sql, write_properties

__all__ = [
    "Run",
    "StoppedError",
    "UsageError",
    "WhyscoreError",
    "ascore",
    "estimate",
    "evidence",
    "load",
    "score",
    "sql",
    "write_properties",
]


def __getattr__(name: str) -> Any:
    # On first use, so that `whyscore --help` loads no database driver.
    if name not in __all__:
        raise AttributeError(f"module 'whyscore' has no attribute {name!r}")
    from whyscore import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
