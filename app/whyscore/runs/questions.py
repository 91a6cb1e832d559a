"""What a user must agree to before a plan is applied."""

from collections.abc import Iterator
from dataclasses import asdict

from whyscore.consent import question
from whyscore.engine.estimate import Estimate
from whyscore.errors import ApprovalError, UsageError
from whyscore.inputs.prose import prose_columns
from whyscore.phrases import say, setting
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
    advice = say("<<To go ahead, add {--yes:True}, or a ceiling with {--max-cost:USD}.|>>")
    line = estimate_line(estimate, batch=batch)
    return question("needs_approval", "yes", line, advice, estimate=asdict(estimate))


def about_paying_again(calls: int, old: str, new: str, provider: str) -> ApprovalError:
    return question(
        "stored_elsewhere",
        "yes",
        f"The database has {count(calls, 'call')} of this run as answered by {old}, and would pay "
        f"{new} for them again.",
        say(
            "If that is the same server at a new address, add {name}. "
            "If it is another, add {--yes:True}.",
            name=setting(provider, old),
        ),
    )


def about_items(imports: Import, run: str) -> Iterator[ApprovalError]:
    """Give a question for each thing that the import would take from the user."""
    settings, changes = imports.settings, imports.changes
    lost = changes.lost_roles - {role for role, name in settings.column.items() if not name}
    if roles := sorted(lost - {"explanation"}):
        raise UsageError(
            say(
                "The run {run!r} has a {role} from this input, and no row has one now. Name "
                "its column with {--column:{role}=NAME} or its file with {--join}, or do "
                "without it with {--column:{role}=}.",
                run=run,
                role=roles[0],
            ),
            code="lost_column",
        )
    if changes.shrinks and not settings.prune:
        yield question(
            "removes_rows",
            "prune",
            f"This would remove {count(len(changes.gone), 'row')} from the run {run!r}, with "
            "their scores.",
            say("<<If the input is meant to have lost them, add {--prune:True}.|>>"),
            removed=len(changes.gone),
        )
    if changes.doubtful:
        raise UsageError(
            say(
                "{rows} with no id may be new, or may be edits of rows in the run {run!r}. To "
                "add them, give each an id. To replace the run's rows by those given, add "
                "{--prune:True}.",
                rows=count(changes.doubtful, "row"),
                run=run,
            ),
            code="edited_or_new",
        )
    advice = say("<<To have a model write them, add {--write-explanations:True}.|>>")
    if lost and not settings.write_explanations:
        yield question(
            "replaces_explanations",
            "write_explanations",
            f"A model's explanations would replace your own in the run {run!r}.",
            say("To keep yours, name their column with {--column:explanation=NAME}. ") + advice,
        )
    elif columns := _unused_prose(imports):
        yield question(
            "unused_prose",
            "write_explanations",
            "".join(f"The column {name!r} holds prose. " for name in columns)
            + "That would not be scored: a model would write the explanations.",
            say(
                "If they are yours, <<add|choose>> {--column:explanation={name}}. ", name=columns[0]
            )
            + advice,
        )


def _unused_prose(imports: Import) -> list[str]:
    if imports.options.write_explanations or imports.options.column.get("explanation") == "":
        return []
    found = (name[:100] for n in imports.own for name in prose_columns(imports.stage.items(n)))
    return list(dict.fromkeys(found))[:_MOST_NAMED]
