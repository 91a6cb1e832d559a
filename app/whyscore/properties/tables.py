"""Building the tables of properties, as Parquet files with a folder for each set of compounds."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa
from msgspec import json

from whyscore.errors import require
from whyscore.inputs.crystals import disagreement
from whyscore.method.formulas import read_formula
from whyscore.properties.cache import Stage, measured
from whyscore.properties.conditions import Catalog
from whyscore.properties.named import literal, quoted
from whyscore.properties.own_columns import Compound, cells_of, value_of
from whyscore.properties.schema import TABLES
from whyscore.store.database import Database

REFERENCE = "reference"  # the set that says what is usual
_TYPES = {bool: pa.bool_(), float: pa.float64(), str: pa.string()}
_GIVEN = pa.schema(dict.fromkeys(("chemistry", "symmetry", "neighbours"), pa.string()))


class Part(NamedTuple):
    """A set of compounds, and what must be computed for it."""

    compounds: Sequence[Compound]
    needs: Collection[str]
    # Whether a description overrules its structure, where the two are counted differently.
    as_described: bool = False


class Problem(NamedTuple):
    """What could not be read, and why."""

    text: str
    reason: str


def build(
    parts: Mapping[str, Part], catalog: Catalog, folder: Path, database: Database, seconds: float
) -> list[Problem]:
    """Write each part's tables. A column whose group is not among its needs may be NULL."""
    problems: list[Problem] = []
    limits = {"temp_directory": str(folder / "spill"), "memory_limit": _memory(parts)}
    with duckdb.connect(config=dict(limits)) as duck:
        duck.execute("SET enable_progress_bar = false").fetchall()
        given = [
            _given(name, part, database, seconds, problems, catalog.chemistry)
            for name, part in parts.items()
        ]
        rows = pa.concat_tables(given)
        duck.register("given", rows.append_column("n", pa.array(range(len(rows)), pa.int64())))
        if catalog.chemistry:
            _compute(duck)
        for name, part in parts.items():
            (folder / name).mkdir(exist_ok=True)
            duck.register("own", _own(part.compounds, catalog, problems))
            for table in catalog.tables:
                target = literal(str(folder / name / f"{table}.parquet"))
                duck.execute(f"COPY ({_select(table, name, catalog)}) TO {target}").fetchall()
    return list(dict.fromkeys(problems))


def _memory(parts: Mapping[str, Part]) -> str:
    """Beyond this, DuckDB works on disk. Left to itself it would take most of the memory."""
    size = sum(len(part.compounds) for part in parts.values())
    return f"{300 + 60 * (os.cpu_count() or 1) + size // 200} MB"


def _compute(duck: Any) -> None:
    require("chemistry")
    from whyscore.properties.descriptions import space_groups
    from whyscore.properties.elements import facts, radius_rows

    known = {"facts": [*facts().values()], "radii": radius_rows(), "space_groups": space_groups()}
    for name, rows in known.items():
        duck.register(name, pa.Table.from_pylist(rows))
    duck.execute(Path(__file__).with_name("tables.sql").read_text("utf-8")).fetchall()


def _select(table: str, part: str, catalog: Catalog) -> str:
    names = [name for name in TABLES[table] if name != "id" and catalog.chemistry]
    rows = f'(SELECT n, id, "#" FROM given WHERE part = {literal(part)}) AS g'
    if table != "compounds":
        columns = ", ".join(f"t.{name}" for name in names)
        return (
            f"SELECT g.id, {columns} FROM {rows} JOIN {table} AS t USING (n) ORDER BY n, {columns}"
        )
    columns = "".join(f", t.{name} AS {catalog.computed(name)}" for name in names)
    columns += "".join(f", own.{quoted(name)}" for name in catalog.own)
    computed = "JOIN compounds AS t USING (n)" * catalog.chemistry
    return f'SELECT g.id{columns}, g."#" FROM {rows} {computed} JOIN own USING ("#") ORDER BY n'


def _own(compounds: Sequence[Compound], catalog: Catalog, problems: list[Problem]) -> Any:
    columns: dict[str, list[Any]] = {name: [] for name in catalog.own}
    for cells in map(cells_of, compounds if columns else ()):
        for name, own in catalog.own.items():
            columns[name].append(value := own.read(cell := cells.get(own.header)))
            if value is None and value_of(cell) is not None:
                problems.append(Problem(str(cell)[:80], f"{own.header} must be {own.column.about}"))
    typed = {name: pa.array(columns[name], _TYPES[own.kind]) for name, own in catalog.own.items()}
    return pa.table({"#": pa.array(range(len(compounds)), pa.int64())} | typed)


def _given(
    name: str,
    part: Part,
    database: Database,
    seconds: float,
    problems: list[Problem],
    chemistry: bool,
) -> Any:
    compounds, size = part.compounds, len(part.compounds)
    rows = _measure(part, database, seconds, problems) if chemistry else ({} for _ in compounds)
    table = pa.Table.from_pylist(list(rows), _GIVEN)
    for column, values in {
        "id": pa.array([each.id for each in compounds], pa.string()),
        "#": pa.array(range(size), pa.int64()),
        "part": pa.array([name] * size, pa.string()),
        "is_reference": pa.array([name == REFERENCE] * size, pa.bool_()),
    }.items():
        table = table.append_column(column, values)
    return table


def _measure(
    part: Part, database: Database, seconds: float, problems: list[Problem]
) -> Iterator[dict[str, Any]]:
    """Give each compound's JSON. A description stands in for a structure that it lacks."""
    require("chemistry")
    from whyscore.properties.descriptions import overruled, read_description

    def stage(name: Stage, *, for_formula: bool = False) -> dict[str, str]:
        wanted = (
            c for c in part.compounds if name in part.needs or (for_formula and not c.formula)
        )
        return measured(
            database, name, dict.fromkeys(c.structure for c in wanted if c.structure), seconds
        )

    symmetries, neighbours = stage("symmetry", for_formula=True), stage("neighbours")
    for each in part.compounds:
        formula, row = each.formula, dict[str, Any]()
        if symmetry := symmetries.get(each.structure or ""):
            found, around = json.decode(symmetry), neighbours.get(each.structure or "")
            error = found.get("error")
            if not error and formula != found["formula"]:
                error = disagreement("", found["formula"], formula)
            if not error:
                formula, row = (
                    formula or found["formula"],
                    {"symmetry": symmetry, "neighbours": around},
                )
                error = around and around.startswith('{"error"') and json.decode(around)["error"]
            if error:
                problems.append(Problem(each.id, error))
            elif part.as_described and (said := read_description(each.description or "")):
                both = overruled(found, json.decode(around or "{}"), *said)
                row = dict(zip(row, map(json.encode, both), strict=True))
        elif (
            each.description and not each.structure and (said := read_description(each.description))
        ):
            formula = formula or said[0]["formula"]
            row = {"symmetry": json.encode(said[0]), "neighbours": json.encode(said[1])}
        if formula:
            row["chemistry"], reason = _chemistry(formula, "charges" in part.needs)
            problems += [Problem(formula[:80], reason)] if reason else []
        yield row


@lru_cache(maxsize=50_000)
def _chemistry(text: str, with_charges: bool) -> tuple[Any, str | None]:
    from whyscore.properties.charges import Charges, charges_of, is_common

    formula, reason = read_formula(text)
    if not formula:
        return json.encode(
            {"formula": text, "working": f"Its formula cannot be read: {reason}"}
        ), reason
    charges, counts = charges_of(formula) if with_charges else Charges(None, ""), formula.counts
    elements = [{"element": symbol, "amount": n} for symbol, n in counts.items()]
    for row, (symbol, n) in zip(elements, counts.items(), strict=True):
        if choice := charges.choices.get(symbol):
            row |= {"state": choice.total / n, "is_common": is_common(symbol, choice)}
            row["is_mixed"] = len(choice.taken) > 1
    atoms = sum(counts.values())
    found = {
        "formula": text,
        "system": formula.system,
        "ratio": formula.ratio,
        "elements": elements,
    }
    found["composition"] = "".join(f"{symbol}{n}" for symbol, n in sorted(counts.items()))
    sums = {"n_atoms": min(formula.fractional_atoms or atoms, atoms), "excess": charges.excess}
    return json.encode(
        found | sums | {"balance": charges.balance, "working": charges.working}
    ), None
