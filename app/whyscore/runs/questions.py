"""What a user must agree to before a plan is applied."""

import shlex
from collections.abc import Iterator

from whyscore.consent import question
from whyscore.engine.estimate import Estimate
from whyscore.errors import ApprovalError, UsageError
from whyscore.inputs.prose import prose_columns
from whyscore.runs.importing import Import
from whyscore.wording import between, count, dollars, hours

_MOST_NAMED = 5


def estimate_line(estimate: Estimate, *, batch: bool = False) -> str:
    cost = estimate.batch_cost_usd if batch else estimate.cost_usd
    time = "up to a day for each round" if batch else hours(estimate.hours)
    return (
        f"This takes {between(estimate.calls)} new calls for {count(estimate.items, 'item')}: "
        f"{between(cost, dollars) if cost else dollars(None)}, and {time}."
    )


def about_cost(estimate: Estimate, *, batch: bool = False) -> ApprovalError:
    advice = "To go ahead, add --yes, or a ceiling with --max-cost USD."
    line = estimate_line(estimate, batch=batch)
    return question("needs_approval", "yes", line, advice, estimate=estimate.as_dict())


def about_paying_again(calls: int, old: str, new: str, flag: str) -> ApprovalError:
    return question(
        "stored_elsewhere",
        "yes",
        f"The database has {count(calls, 'call')} of this run as answered by {old}, and would pay "
        f"{new} for them again.",
        f"If that is the same server at a new address, add {flag} {shlex.quote(old)}. If it is "
        "another, add --yes.",
    )


def about_items(imports: Import, run: str) -> Iterator[ApprovalError]:
    """Give a question for each thing that the import would take from the user."""
    settings, changes = imports.settings, imports.changes
    lost = changes.lost_roles - {role for role, name in settings.column.items() if not name}
    if roles := sorted(lost - {"explanation"}):
        raise UsageError(
            f"The run {run!r} has a {roles[0]} from this input, and no row has one now. Name its "
            f"column with --column {roles[0]}=NAME or its file with --join, or do without it "
            f"with --column {roles[0]}=.",
            code="lost_column",
        )
    if changes.shrinks and not settings.prune:
        yield question(
            "removes_rows",
            "prune",
            f"This would remove {count(len(changes.gone), 'row')} from the run {run!r}, with "
            "their scores.",
            "If the input is meant to have lost them, add --prune.",
            removed=len(changes.gone),
        )
    if changes.doubtful:
        raise UsageError(
            f"{count(changes.doubtful, 'row')} with no id may be new, or may be edits of rows in "
            f"the run {run!r}. To add them, give each an id. To replace the run's rows by those "
            "given, add --prune.",
            code="edited_or_new",
        )
    advice = "To have a model write them, add --write-explanations."
    if lost and not settings.write_explanations:
        yield question(
            "replaces_explanations",
            "write_explanations",
            f"A model's explanations would replace your own in the run {run!r}.",
            f"To keep yours, name their column with --column explanation=NAME. {advice}",
        )
    elif columns := _unused_prose(imports):
        yield question(
            "unused_prose",
            "write_explanations",
            "".join(f"The column {name!r} holds prose. " for name in columns)
            + "That would not be scored: a model would write the explanations.",
            f"If they are yours, add --column {shlex.quote(f'explanation={columns[0]}')}. {advice}",
        )


def _unused_prose(imports: Import) -> list[str]:
    if imports.options.write_explanations or imports.options.column.get("explanation") == "":
        return []
    found = (name[:100] for n in imports.own for name in prose_columns(imports.stage.items(n)))
    return list(dict.fromkeys(found))[:_MOST_NAMED]
