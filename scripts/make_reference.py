"""Write the reference pages of docs/ from the code. A test fails when they are stale."""

import tempfile
from pathlib import Path

import click
from sqlalchemy import inspect

from whyscore.cli import whyscore
from whyscore.properties.named import ready
from whyscore.properties.schema import ABOUT, TABLES
from whyscore.store.database import Database
from whyscore.store.schema import metadata

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "<!-- Written by scripts/make_reference.py. -->"


def commands() -> str:
    root = click.Context(
        whyscore, None, "whyscore", terminal_width=100, **whyscore.context_settings
    )
    parts = [
        f"{NOTICE}\n# Commands",
        "This page lists every command and flag, as `whyscore COMMAND --help` prints them. The "
        "other pages say\nwhen to use them, and [the method](method.md#words) defines their words.",
        "A setting comes from its flag, then `WHYSCORE_*` (`--max-cost` is `WHYSCORE_MAX_COST`), "
        "then `whyscore.toml`\nin the working folder (`max-cost = 5`). In Python it is an argument "
        "(`max_cost=5`).",
    ]
    for name, command in whyscore.commands.items():
        context = click.Context(command, root, name)
        inner = getattr(command, "commands", {}).items()
        texts = [each.get_help(click.Context(each, context, word)) for word, each in inner]
        text = "\n\n".join(texts or [command.get_help(context)])
        parts.append(f"## {name}\n\n```text\n{text}\n```")
    return "\n\n".join(parts) + "\n"


def schema() -> str:
    with (
        tempfile.TemporaryDirectory() as folder,
        Database(Path(folder) / "a.db").open(create=True).read() as connection,
    ):
        found = inspect(connection)
        views = {
            name: [column["name"] for column in found.get_columns(name)]
            for name in found.get_view_names()
        }
    tables = {
        table.name: [
            c.name + "".join(f" → {key.column.table.name}" for key in c.foreign_keys)
            for c in table.columns
        ]
        for table in metadata.tables.values()
    }
    parts = [
        f"{NOTICE}\n# Schema",
        "This page lists the columns of whyscore's database. Query the **views**: later versions "
        "keep their\ncolumns, and [Results](results.md) explains them. The **tables** hold the "
        "data behind them, and\nan upgrade may change those. An arrow names the table that a "
        "column refers to.",
    ]
    for title, listed in (("Views", views), ("Tables", tables)):
        rows = (f"| `{name}` | {', '.join(columns)} |" for name, columns in listed.items())
        parts.append("\n".join([f"## {title}\n", "| Name | Columns |", "|---|---|", *rows]))
    return "\n\n".join(parts) + "\n"


def properties() -> str:
    parts = [
        f"{NOTICE}\n# Properties",
        "A [condition](evidence.md) reads these tables, and so does the model that writes it. What "
        "cannot be\ncomputed is NULL. `whyscore properties INPUT --output FOLDER` writes them as "
        "files.",
        "Symmetry is spglib's, at 0.1 Å. Neighbours are those of pymatgen's CrystalNN. Each is "
        "computed when a\ncondition first needs it, and is kept in the database. An item that has "
        "only a Robocrystallographer\ndescription gets what that states. A formula that could mean "
        "two things, such as `SO42-`, is left out.\nIf a column of yours has one of these names, "
        "the computed one is `computed_NAME`.",
    ]
    for table, columns in TABLES.items():
        rows = (f"| `{name}` | {c.group} | {c.described()} |" for name, c in columns.items())
        head = [f"## {table}\n\n{ABOUT[table]}\n", "| Column | Needs | Holds |", "|---|---|---|"]
        parts.append("\n".join([*head, *rows]))
    named = (f"| `{name}` | `{' '.join(c.sql.split())}` |" for name, c in ready()[0].items())
    parts.append("\n".join(["## Named conditions\n", "| Name | Is |", "|---|---|", *named]))
    return "\n\n".join(parts) + "\n"


PAGES = {"commands.md": commands, "schema.md": schema, "properties.md": properties}

if __name__ == "__main__":
    for page, write in PAGES.items():
        (DOCS / page).write_text(write(), "utf-8")
