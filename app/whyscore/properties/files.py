"""`whyscore properties`: the tables that conditions read, as files."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from whyscore.errors import UsageError
from whyscore.exports.formats import as_json, save_csv
from whyscore.exports.replacing import check_free, replacing
from whyscore.inputs.files import warn
from whyscore.log import log
from whyscore.properties.conditions import Catalog
from whyscore.properties.evaluation import Selection
from whyscore.properties.reading import has_chemistry, read_compounds
from whyscore.properties.schema import NEEDS
from whyscore.properties.tables import REFERENCE, Part
from whyscore.properties.workbench import Workbench
from whyscore.settings.fields import Settings
from whyscore.store.database import Database
from whyscore.store.queries import Table
from whyscore.wording import count


def write_properties(inputs: Sequence[Path], folder: Path, format: str, settings: Settings) -> int:
    """Give the number of compounds of which something could not be read."""
    if format not in ("csv", "parquet"):
        raise UsageError(f"The format is csv or parquet, not {format!r}.")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file, and the tables need a folder.")
    compounds = read_compounds(inputs, settings, None)
    catalog, database = Catalog(compounds, has_chemistry(compounds)), Database(settings.db)
    paths = {table: folder / f"{table}.{format}" for table in catalog.tables}
    for path in paths.values():
        check_free(path, settings.overwrite)
    if settings.dry_run:
        structures = count(sum(bool(each.structure) for each in compounds), "structure")
        log.info(
            "estimate", message=f"It has {count(len(compounds), 'compound')} and {structures}."
        )
        return 0
    folder.mkdir(parents=True, exist_ok=True)
    if any(each.structure for each in compounds):
        database.open(create=True)
    with Workbench(catalog, database, settings.cif_timeout) as bench:
        problems = bench.build({REFERENCE: Part(compounds, NEEDS["usual"])})
        for name, path in paths.items():
            table = parquet.read_table(bench.folder / REFERENCE / f"{name}.parquet")
            if name == "compounds":
                table = table.drop_columns("#")
                for named, values in bench.values(REFERENCE, catalog.named).items():
                    if isinstance(values, Selection):
                        column = pa.array(values.mask(values.true), mask=~values.mask(values.known))
                        table = table.append_column(named, column)
            with replacing(path, settings.overwrite) as draft:
                (parquet.write_table if format == "parquet" else _write_csv)(table, draft)
    for text, reason in problems[:20]:
        warn(f"{text}: {reason}")
    told = f" {len(problems):,} could not be read in full." * bool(problems)
    log.info(
        "wrote",
        message=f"Wrote the tables of {count(len(compounds), 'compound')} to {folder}.{told}",
    )
    return len(problems)


def _write_csv(table: pa.Table, path: Path) -> None:
    rows = (row.values() for batch in table.to_batches(5000) for row in batch.to_pylist())
    flat = ([as_json(cell) if isinstance(cell, list) else cell for cell in row] for row in rows)
    save_csv(path, Table(table.column_names, flat))
