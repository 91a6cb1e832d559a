"""Which runs are controls: `--opposite` makes one, and a run never becomes or stops being one."""

from whyscore.errors import UsageError
from whyscore.settings.fields import Settings
from whyscore.store.controls import can_be_opposed
from whyscore.store.database import Database
from whyscore.store.runs import RunRecord


def control_of(
    database: Database,
    settings: Settings,
    existing: RunRecord | None,
    like: RunRecord | None,
    *,
    has_input: bool,
) -> str | None:
    """The run of which the planned one is a control. Refuses to mix real and reversed items."""
    base = like or existing
    name = base.spec.control_of if base else None
    if settings.opposite and like:
        _check_opposable(database, like)
        name = like.name
    elif settings.opposite and (has_input or settings.is_flag("opposite")):
        raise UsageError("--opposite needs --like RUN, the run whose predictions it reverses.")
    if name and has_input:
        raise UsageError(f"A control takes no input. Its items are those of the run {name!r}.")
    if name and settings.is_flag("matched"):
        raise UsageError("--matched needs prediction scores, and a control has none.")
    if existing and (stored := existing.spec.control_of) != name:
        what = f"a control of {stored!r}" if stored else "no control"
        raise UsageError(f"The run {existing.name!r} is {what}. Name another with --run.")
    return name


def _check_opposable(database: Database, run: RunRecord) -> None:
    if first := run.spec.control_of:
        raise UsageError(f"{run.name!r} is the opposite of {first!r}. Leave out --opposite.")
    with database.read() as connection:
        if not can_be_opposed(connection, run.id):
            raise UsageError(
                f"--opposite needs items with a prediction, and a formula or description to "
                f"explain it from. The run {run.name!r} has none."
            )
