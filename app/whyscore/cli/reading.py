"""Commands that read a database: `status`, `show`, `sql`, `export` and `copy`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whyscore.cli import options, output
from whyscore.log import log, printable
from whyscore.settings.fields import load_settings

if TYPE_CHECKING:
    from whyscore.runs.results import Results


def open_run(run: str | None, flags: dict[str, Any]) -> tuple["Results", str | None]:
    """Without --run, the name may come from the environment or the file, like any setting."""
    from whyscore.runs.results import Results

    settings = load_settings(**flags)
    return Results(settings.db), run or settings.run


@click.command()
@click.argument("name", required=False, metavar="[RUN]")
@click.option("--run", hidden=True)
@options.as_json
@options.settings()
def status(name: str | None, run: str | None, as_json: bool, **flags: Any) -> None:
    """Where a run stands. Without a name, every run."""
    from whyscore.cli.summary import print_status

    results, name = open_run(name or run, flags)
    found = results.statuses(name)
    if as_json:
        output.print_json(found[0] if name else found)
        return
    for each in found:
        print_status(each)
        if each.stop_message:
            output.paragraph(each.stop_message, "  ")
    if not found:
        output.say("There are no runs yet.")


@click.command()
@click.argument("item", metavar="ITEM_ID|FORMULA")
@click.option("--run", metavar="NAME", help="Default: every run that has the item.")
@options.as_json
@options.settings()
def show(item: str, run: str | None, as_json: bool, **flags: Any) -> None:
    """One explanation: each claim, its rule and negation, and the belief in both."""
    from whyscore.cli.explanation import print_explanations

    results, run = open_run(run, flags)
    (output.print_json if as_json else print_explanations)(results.explanations(item, run))


# A query may begin with a comment, which looks like a flag.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("query")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json", "jsonl"]),
    default="table",
    help="Default: table.",
)
@options.settings()
def sql(query: str, form: str, **flags: Any) -> None:
    """Run one read-only query. The views are claim_scores, explanation_scores, token_scores,
    left_out, claim_themes, claim_evidence, rule_evidence, condition_evidence,
    condition_comparisons, rule_labels, call_log and run_costs.
    """
    from whyscore.exports import formats

    with open_run(None, flags)[0].query(query) as result:
        if form == "table":
            output.table(*result)
        elif form == "csv":
            formats.write_csv(sys.stdout, result, printable if sys.stdout.isatty() else str)
        else:
            (formats.write_json if form == "json" else formats.write_jsonl)(sys.stdout, result)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--run", metavar="NAME", help="Default: every run.")
@click.option(
    "--level",
    type=click.Choice(["claims", "explanations"]),
    default="claims",
    help="Default: claims.",
)
@options.settings("overwrite")
def export(file: Path, run: str | None, level: str, **flags: Any) -> None:
    """Write rows to .csv, .jsonl, .parquet or .xlsx, or a copy of the database to one .db file.

    With --run, the copy holds that run alone, with its controls, calls and findings.
    """
    results, usual = open_run(run, flags)
    rows = results.export(file, run, level, usual, load_settings(**flags).overwrite)
    what = f"{rows:,} rows" if rows is not None else f"the run {run}" if run else "the database"
    log.info("exported", message=f"Wrote {what} to {file}.")


@click.command()
@click.argument("target", metavar="URL")
@options.settings()
def copy(target: str, **flags: Any) -> None:
    """Copy the database, cache included, into an empty PostgreSQL database."""
    label, rows = open_run(None, flags)[0].copy_to(target)
    output.say(f"Copied {rows['runs']:,} runs and {rows['calls']:,} calls to {label}.")


COMMANDS = [status, show, sql, export, copy]
