"""Running conditions, in worker processes that hold the tables and can reach nothing else."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
from numpy.typing import NDArray

from whyscore.inputs.workers import Lost, Workers

SECONDS, GIGABYTES = 20, 1.5  # for one condition
_MOST_WORKERS = 4  # each holds the tables


class Selection(NamedTuple):
    """A condition's value on each compound, as the bits of two integers."""

    true: int
    known: int
    size: int

    def mask(self, bits: int) -> NDArray[np.bool_]:
        packed = np.frombuffer(bits.to_bytes(self.size // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=self.size, bitorder="little").view(bool)

    def as_numbers(self) -> NDArray[np.float32]:
        """Give 1, 0, or NaN where it is unknown."""
        return np.where(self.mask(self.known), self.mask(self.true), np.nan).astype(np.float32)

    def at(self, n: int) -> bool | None:
        return bool(self.true >> n & 1) if self.known >> n & 1 else None

    def negated(self) -> "Selection":
        return self._replace(true=self.known & ~self.true)

    def kappa(self, other: "Selection") -> float:
        """Give Cohen's kappa, over the compounds that both know. It is 1 if they never differ."""
        n = (both := self.known & other.known).bit_count()
        if not (differing := ((self.true ^ other.true) & both).bit_count()):
            return 1
        mine, theirs = ((each.true & both).bit_count() for each in (self, other))
        return 1 - differing * n / (mine * (n - theirs) + theirs * (n - mine))


class Job(NamedTuple):
    """A query of `Catalog`, a folder of tables, and the numbers of some rows, if not of all."""

    query: str
    folder: Path
    rows: Sequence[int] | None = None


def workers() -> Workers:
    return Workers(_prepare, SECONDS, GIGABYTES, _MOST_WORKERS)


def evaluate(pool: Workers, jobs: Iterable[Job]) -> Iterator[Selection | str]:
    """Give each job's values, in the order of the rows, or else why it failed."""
    for found in pool.map(_run, jobs):
        yield f"It {found.cause}." if isinstance(found, Lost) else found


def _prepare() -> None:
    duckdb.connect().close()


@lru_cache(maxsize=2)
def _open(folder: Path) -> Any:
    duck = duckdb.connect(config={"threads": 1, "temp_directory": ""})
    for path in folder.glob("*.parquet"):
        duck.execute(f"CREATE TABLE {path.stem} AS FROM read_parquet(?)", [str(path)]).fetchall()
    with suppress(duckdb.Error):  # Models write `x -> x`, which DuckDB is phasing out.
        duck.execute("SET GLOBAL lambda_syntax = 'ENABLE_SINGLE_ARROW'").fetchall()
    duck.execute("""
        SET GLOBAL ieee_floating_point_ops = false;  -- or 0 / 0 is greater than any number
        SET GLOBAL error_on_division_by_zero = false;
        SET GLOBAL python_enable_replacements = false;
        SET enable_external_access = false;
        SET lock_configuration = true""").fetchall()
    return duck


def _run(job: Job) -> Selection | str:
    some = f'WHERE c."#" IN ({", ".join(map(str, job.rows))})' if job.rows else ""
    duck = _open(job.folder).cursor()
    try:
        (values,) = duck.execute(f'{job.query} {some} ORDER BY c."#"').fetchnumpy().values()
        ((size,),) = duck.execute("SELECT count(*) FROM compounds").fetchall()
    except duckdb.Error as error:
        said = " ".join(str(error).partition("\nLINE ")[0].partition(": ")[2].split())
        return said[:300].rstrip(".") + "."
    rows = np.unique(job.rows) if job.rows else np.arange(size)
    known, data = ~np.ma.getmaskarray(values), np.ma.getdata(values)
    if (
        len(data) != len(rows)
        or data.dtype.kind not in "biuf"
        or not np.isin(data[known], (0, 1)).all()
    ):
        return "It must be true or false for each compound. Compare it with a value."
    bits = np.zeros((2, size), bool)
    bits[:, rows] = known & (data != 0), known
    packed = np.packbits(bits, axis=1, bitorder="little")
    return Selection(int.from_bytes(packed[0], "little"), int.from_bytes(packed[1], "little"), size)
