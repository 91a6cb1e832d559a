"""Where a run stands, in words, with the next command to type."""

import shlex
from typing import TYPE_CHECKING, Any

from whyscore import wording
from whyscore.cli.output import command, paragraph, say
from whyscore.errors import StoppedError
from whyscore.runs.results import Results
from whyscore.store.status import RunStatus
from whyscore.wording import between, count, dollars

if TYPE_CHECKING:
    from whyscore.engine.estimate import Estimate


def _counts(status: Any) -> list[str]:
    names = ("scored", "failed", "pending")
    return [f"{getattr(status, name):,} {name}" for name in names if getattr(status, name)]


def print_status(status: RunStatus) -> None:
    noun = {"calibrate": "statement", "map": "rule", "intervene": "edit"}.get(status.task, "item")
    items = f" {count(status.items, noun)}: {', '.join(_counts(status))}." if status.items else ""
    say(f"{status.run}: {status.state}.{items}", bold=True)
    for reason, n in status.failures.items():
        say(f"  {n:,} failed: {reason}")
    spent = f"  {count(status.calls, 'call')} paid for, {dollars(status.cost_usd)}"
    if status.max_cost is not None:
        spent += f" of at most {dollars(status.max_cost)}"
    if status.set_aside_usd:
        spent += f". {dollars(status.set_aside_usd)} more is set aside for calls that may be billed"
    if status.cached_calls:
        spent += f". {status.cached_calls:,} more came from other runs"
    say(f"{spent}.")
    for batch in status.batches:
        done = f"{batch.completed:,} of {batch.requests:,} requests done"
        say(f"  {batch.id or 'A batch'}: {batch.status}, {done}{', collected' * batch.collected}")
    for task in status.tasks:
        is_apart = task.name != status.run
        figures = [task.state, *_counts(task), *[dollars(task.cost_usd)] * is_apart]
        say(f"  {task.name if is_apart else task.task}: {', '.join(figures)}.")
        if is_apart and task.stop_message:
            paragraph(task.stop_message, "    ")
    for warning in status.warnings:
        paragraph(warning, "  ", fg="yellow")


def print_next(
    results: Results, status: RunStatus, stop: StoppedError | None, again: list[str]
) -> None:
    name = status.run
    named = ["--run", name] if name.startswith("-") else [name]
    if status.state == "queued":
        say(f"Start workers with: {command(results, 'worker')}")
        say(f"Watch with: {command(results, 'status', *named)}")
    elif status.state != "finished":
        say(f"Resume with: {command(results, 'resume', *named, *again)}")
        if stop and stop.change and status.task == "score":
            new = results.free_name(name)
            like = ["score", "--like", name, "--run", new, *shlex.split(stop.change), *again]
            say(f"Or change the setting, and keep what is paid for: {command(results, *like)}")
    else:
        if status.failed:
            retry = command(results, "resume", *named, "--retry-failed")
            say(f"Try the failed steps again with: {retry}")
        if status.task != "score":
            say(f"The report has the result. The same `whyscore {status.task}` prints it for free.")
        elif status.scored:
            item = results.first_scored(name)
            words = shlex.join(["--", item] if item.startswith("-") else [item])
            say(f"Read one with: {command(results, 'show', '--run', name)} {words}")
    for task in status.tasks:
        if task.name != name and task.pending and task.state in ("stopped", "paused"):
            say(f"Finish {task.name} with: {command(results, 'resume', task.name)}")


def print_estimate(estimate: "Estimate", ceiling: float | None) -> None:
    def cost(span: Any) -> str:
        return between(span, dollars) if span else "unknown: give the model's price with --price"

    time = wording.hours(estimate.hours) + (f", at {estimate.assumes}" if estimate.assumes else "")
    for name, value in (
        ("Items to score", f"{estimate.items:,}"),
        ("Cached calls", f"{estimate.cached_calls:,}"),
        ("New calls", between(estimate.calls)),
        ("Input tokens", between(estimate.input_tokens)),
        ("Output tokens", between(estimate.output_tokens)),
        ("Cost, live", cost(estimate.cost_usd)),
        ("Cost, batch", cost(estimate.batch_cost_usd)),
        ("Time, live", time),
        ("Time, batch", "up to 24 hours for each of 3 to 5 rounds"),
    ):
        say(f"{name:<16}{value}")
    if ceiling is not None and estimate.cost_usd and ceiling < estimate.cost_usd.high:
        say(f"The ceiling of {dollars(ceiling)} may stop a live run before its end.")
    for warning in estimate.warnings:
        paragraph(warning, fg="yellow")
