"""Upgrade a full-size database of the release, kill that half-way, and look for anything lost.

    PYTHONPATH=tests python benchmarks/bench_migration.py SOURCE FOLDER

SOURCE is a SQLite file in format 0001, which is only read. Or it is ../shared/data/predictions:
then the release's own code scores a fortieth of that set, and SQL multiplies those rows by 40.
FOLDER needs room for two copies. It runs on Linux, in a git clone.
"""

import argparse
import hashlib
import math
import shutil
import sqlite3
import subprocess
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from msgspec import msgpack

import whyscore
from fake_openai import spawn
from measure import WHYSCORE, Usage, run, score
from whyscore.store.schema import CLAIMS_PER_ITEM, VERSION_TABLE

RELEASE = "66eb202"
REPLAYED = 300  # items
# The migration gives these another form.
RESHAPED = {("runs", "terms"), ("runs", "design"), ("costs", "served_model")}
# The migration clears these where a negation is invalid, so they are compared row by row.
CORRECTED = {("negations", "consistency"), ("negations", "incoherence")}

Columns = dict[str, list[str]]


def connect(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(path, isolation_level=None))


def value(path: Path, query: str) -> object:
    with connect(path) as db:
        return db.execute(query).fetchone()[0]


def format_of(path: Path) -> object:
    return value(path, f"SELECT version_num FROM {VERSION_TABLE}")


def columns_of(path: Path) -> Columns:
    query = """SELECT t.name, c.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c
        WHERE t.type = 'table' AND t.name != ? ORDER BY t.name, c.pk = 0, c.pk, c.cid"""
    found: Columns = {}
    with connect(path) as db:
        for table, column in db.execute(query, [VERSION_TABLE]):
            found.setdefault(table, []).append(column)
    return found


def checksums(path: Path, old: Columns) -> dict[str, str]:
    """Of each table's rows, in the columns that format 0001 has."""
    found = {}
    with connect(path) as db:
        for table, columns in old.items():
            kept = [c for c in columns if (table, c) not in CORRECTED | RESHAPED]
            names = ", ".join(f"[{name}]" for name in kept)
            rows = db.execute(f"SELECT {names} FROM [{table}] ORDER BY {names}")
            digest = hashlib.sha256()
            while some := rows.fetchmany(5000):
                digest.update(msgpack.encode(some))
            found[table] = digest.hexdigest()
    return found


def changed_tables(path: Path, old: Columns, before: dict[str, str]) -> list[str]:
    return [table for table, digest in checksums(path, old).items() if digest != before[table]]


def changed_negations(path: Path, original: Path) -> tuple[int, int]:
    """Those that lost their consistency for being invalid, and those changed in any other way."""
    query = """SELECT count(*), total(new.consistency IS NULL AND new.incoherence IS NULL
            AND (new.form IS NOT 'same_condition' OR checks.p < 0.5))
        FROM negations AS new JOIN original.negations AS old USING (claim_id)
        LEFT JOIN checks ON checks.claim_id = new.claim_id AND subject = 'contradicts'
        WHERE (new.consistency, new.incoherence) IS NOT (old.consistency, old.incoherence)"""
    with connect(path) as db:
        db.execute("ATTACH ? AS original", [str(original)])
        changed, invalid = db.execute(query).fetchone()
    return int(invalid), changed - int(invalid)


def multiply(path: Path, times: int) -> None:
    """Repeat every item and call under new ids, and with made-up cache keys.

    In every fourth repeat the negations say what their rules say, so that some are invalid.
    """
    items, calls = (value(path, f"SELECT max(id) FROM {table}") for table in ("items", "calls"))
    claims = items * CLAIMS_PER_ITEM
    steps = {"item_id": items, "explanation_id": items, "claim_id": claims, "call_id": calls}
    own_steps = {"items": items, "claims": claims, "calls": calls}
    altered = {
        ("items", "item_id"): "item_id || '-' || :n",
        ("calls", "key"): "randomblob(16)",
        ("negations", "text"): "iif(:n % 4, text, replace(text, 'it is false that ', ''))",
    }
    tables = (*own_steps, "token_logprobs", "explanations", "rules", "negations", "checks")
    columns = columns_of(path)
    with connect(path) as db:
        db.execute("PRAGMA cache_size = -200000")
        for table in tables:
            step = steps | {"id": own_steps.get(table)}
            names = columns[table]
            cells = [
                altered.get((table, c)) or (f"{c} + :n * {step[c]}" if c in step else c)
                for c in names
            ]
            last = db.execute(f"SELECT max({names[0]}) FROM {table}").fetchone()[0]
            repeat = f"""INSERT INTO {table} ({", ".join(names)})
                SELECT {", ".join(cells)} FROM {table} WHERE {names[0]} <= {last}"""
            db.executemany(repeat, [{"n": n} for n in range(1, times)])
        assert not db.execute("PRAGMA foreign_key_check").fetchone()


def upgrade(path: Path, kill_when: Callable[[int], bool] = lambda _: False) -> tuple[Usage, int]:
    """Open it with `whyscore status`. Also gives the most bytes that this added to the disk."""
    size, most = path.stat().st_size, 0

    def watch(pid: int) -> bool:
        nonlocal most
        with suppress(OSError):  # Open files are counted, since SQLite unlinks its temporary ones.
            names = {link.readlink(): link for link in Path(f"/proc/{pid}/fd").iterdir()}
            used = sum(
                link.stat().st_size for at, link in names.items() if at.parent == path.parent
            )
            most = max(most, used - size)
        return kill_when(most)

    command = [*WHYSCORE, "status", "--db", path]
    return run(command, watch, {"SQLITE_TMPDIR": str(path.parent)}), most


def replay(path: Path) -> str:
    """Score the first items of the first run again, from the cache alone."""
    name = value(path, "SELECT name FROM runs JOIN items ON run_id = runs.id ORDER BY items.id")
    options = {"limit": REPLAYED, "offline": True, "quiet": True}
    status = whyscore.score(like=name, run="replay", db=path, **options).status()
    scores = """SELECT item_id, position, claim, rule, negation, p_true, p_negation_true,
        negation_form, consistency FROM claim_scores WHERE run = ?"""
    with connect(path) as db:
        differ = len(db.execute(f"{scores} EXCEPT {scores}", ["replay", name]).fetchall())
    return (
        f"{status['scored']} of {status['items']} items scored from {status['cached_calls']:,} "
        f"cached calls, {status['pending']} left waiting for a call; {differ} claims differ"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--items", type=int, default=78_612, help="at least, from predictions")
    options = parser.parse_args()
    (folder := options.folder.resolve()).mkdir()
    archive = ["git", "-C", Path(__file__).parents[1], "archive", RELEASE, "app", "migrations"]
    subprocess.run(["tar", "-x", "-C", folder], input=subprocess.check_output(archive), check=True)
    release = {"PYTHONPATH": str(folder / "app")}

    original, copy = options.source, folder / "copy.db"
    if original.is_dir():
        original, part = folder / "original.db", math.ceil(options.items / 40)
        with spawn(latency=0.2) as server:
            run(
                score(options.source, original, server.url, "--quiet", "--limit", part), env=release
            )
        multiply(original, 40)
    if format_of(original) != "0001":
        raise SystemExit(f"{original} is not in format 0001.")
    items, calls = (value(original, f"SELECT count(*) FROM {t}") for t in ("items", "calls"))
    size = original.stat().st_size
    print(f"{items:,} items and {calls:,} calls, in {size / 1e6:,.0f} MB", flush=True)
    before = checksums(original, old := columns_of(original))

    def report(step: str) -> None:
        invalid, others = changed_negations(copy, original) if format_of(copy) != "0001" else (0, 0)
        print(
            f"{step}: format {format_of(copy)}; of {len(old)} tables, changed: "
            f"{', '.join(changed_tables(copy, old, before)) or 'none'}; consistency cleared for "
            f"{invalid:,} invalid negations, and changed for {others:,} others",
            flush=True,
        )

    shutil.copyfile(original, copy)
    usage, room = upgrade(copy)
    print(
        f"Upgrade: {usage.seconds:.0f} s, {usage.cpu:.0f} s of CPU, {usage.megabytes:.0f} MB of "
        f"memory. It took {room / 1e6:,.0f} MB more of the disk at most, and "
        f"{(copy.stat().st_size - size) / 1e6:,.0f} MB for good"
    )
    report("Upgraded")

    shutil.copyfile(original, copy)
    usage, written = upgrade(copy, lambda written: written >= room / 2)
    print(f"Killed after {usage.cpu:.0f} s of CPU, with {written / 1e6:,.0f} MB written")
    run([*WHYSCORE, "status", "--db", copy], env=release)  # It refuses a later format.
    report("Then opened by the release")
    upgrade(copy)
    report("Then upgraded")
    print(f"SQLite's integrity_check: {value(copy, 'PRAGMA integrity_check')}")
    print(f"Offline replay: {replay(copy)}")


if __name__ == "__main__":
    main()
