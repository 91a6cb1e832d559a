"""Which runs are controls: `--opposite` makes one, and a run never becomes or stops being one."""

from whyscore.errors import UsageError
from whyscore.phrases import say
from whyscore.settings.fields import Settings
from whyscore.store.database import Database
from whyscore.store.opposites import can_be_opposed
from whyscore.store.runs import RunRecord


def control_of(
    database: Database,
    settings: Settings,
    existing: RunRecord | None,
    like: RunRecord | None,
    *,
    has_input: bool,
) -> str | None:
    """Give the run that the planned one is a control of. Real and reversed items cannot mix."""
    base = like or existing
    name = base.spec.control_of if base else None
    if settings.opposite and like:
        _check_opposable(database, like)
        name = like.name
    elif settings.opposite and (has_input or settings.is_flag("opposite")):
        raise UsageError(
            say("{--opposite:True} needs {--like:RUN}, the run whose predictions it reverses.")
        )
    if name and has_input:
        raise UsageError(f"A control takes no input. Its items are those of the run {name!r}.")
    if name and settings.is_flag("matched"):
        raise UsageError(say("{--matched:True} needs prediction scores, and a control has none."))
    if existing and (stored := existing.spec.control_of) != name:
        what = f"a control of {stored!r}" if stored else "no control"
        raise UsageError(
            say(
                "The run {name!r} is {what}. Name another with {--run}.",
                name=existing.name,
                what=what,
            )
        )
    return name


def _check_opposable(database: Database, run: RunRecord) -> None:
    if first := run.spec.control_of:
        raise UsageError(
            say(
                "{name!r} is the opposite of {first!r}. Leave out {--opposite:True}.",
                name=run.name,
                first=first,
            )
        )
    with database.read() as connection:
        if not can_be_opposed(connection, run.id):
            raise UsageError(
                say(
                    "{--opposite:True} needs items with a prediction, and a formula or "
                    "description to explain it from. The run {name!r} has none.",
                    name=run.name,
                )
            )
