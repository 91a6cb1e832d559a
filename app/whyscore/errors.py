"""The errors that reach a user. Each message says what happened and what to do.

Code decides by an error's `code` and `facts`, never by its message. A message that names a
setting is a `Phrase`, which each face words for its own reader.
"""

from importlib.util import find_spec
from typing import Any

from whyscore.phrases import say

_EXTRAS = {
    "local": ("The embedded model", ("loky", "torch", "transformers")),
    "cif": ("Reading CIF structures", ("loky", "pymatgen", "robocrys")),
    "chemistry": ("Testing rules about compounds", ("ase", "pymatgen", "spglib")),
    "analysis": ("Analysis", ("duckdb", "loky", "matplotlib", "onnxruntime", "sklearn")),
    "server": ("The server", ("fastapi", "prometheus_client", "python_multipart", "uvicorn")),
    "cluster": ("PostgreSQL", ("pgqueuer", "psycopg", "pyrate_limiter", "redis")),
}


class WhyscoreError(Exception):
    """Base of every error that whyscore raises on purpose."""

    exit_code = 1
    code = "error"

    def __init__(self, message: str, *, code: str | None = None, **facts: Any) -> None:
        super().__init__(message)
        self.code, self.facts = code or self.code, facts


class UsageError(WhyscoreError):
    """A bad setting, name or database. Nothing was sent."""

    exit_code = 2
    code = "usage"


class InputError(UsageError):
    """An input that is unreadable or ambiguous. Nothing was imported or sent."""

    code = "bad_input"


class NotFoundError(UsageError):
    """No run or item has that name."""

    code = "not_found"


class ApprovalError(UsageError):
    """Something that needs the user's consent was not agreed to. Nothing was changed."""

    code = "needs_approval"


class BusyError(UsageError):
    """Another process is working on the run."""

    code = "busy"


class StoppedError(WhyscoreError):
    """The run stopped early. What was paid for is kept, and the rest stays pending."""

    code = "stopped"

    def __init__(
        self, message: str, *, change: str | None = None, reason: str | None = None, **facts: Any
    ) -> None:
        super().__init__(message, **facts)
        # Flags that would mend it. They alter a frozen setting, so they need `--like`.
        self.change = change
        # Rows that failed for this reason were victims of the same fault, and stay pending.
        self.reason = reason


def require(extra: str) -> None:
    feature, modules = _EXTRAS[extra]
    if not all(map(find_spec, modules)):
        raise UsageError(
            say(
                "{feature} needs the `{extra}` extra. In a clone of whyscore, run: "
                '{$pip install} ".[{extra}]"',
                feature=feature,
                extra=extra,
            ),
            code="missing_extra",
            extra=extra,
        )


def no_room(cause: object) -> StoppedError:
    return StoppedError(
        say(
            "Could not keep the input in the folder for temporary files: {cause}. Nothing was "
            "imported or sent. Free some space there, or name another folder in {$TMPDIR}.",
            cause=cause,
        )
    )
