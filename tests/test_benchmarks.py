"""The benchmarks still run, and their check of the rows can fail. No figure is judged here."""

import os
import subprocess
import sys
from collections import Counter

import pytest

from bench_full import wrong_items
from shared_data import ROOT
from whyscore.store.database import Database

ROWS = [{"formula": f"K{n}F", "prediction": "P", "label": "U"} for n in (1, 2, 2)]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE checks SET p = p / 2 WHERE claim_id = 1001 AND subject = 'negation'",
        "UPDATE rules SET text = text || '!' WHERE claim_id = 1002",
        "UPDATE explanations SET mean_p = 0.5 WHERE item_id = 2",
        "DELETE FROM claims WHERE id = 2003",
        "DELETE FROM items WHERE id = 3",
    ],
)
def test_the_full_sets_check_finds_one_wrong_item(study, damage):
    study.score(ROWS)
    inputs = Counter(tuple(row.values()) for row in ROWS)
    assert wrong_items(study.db, inputs) == 0
    with Database(study.db).write() as connection:
        connection.exec_driver_sql(damage)
    assert wrong_items(study.db, inputs) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_side_by_side_benchmark_runs():
    words = ["whyscore", "aiohttp", "--calls=300", "--repeats=1"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    out = subprocess.check_output(
        [sys.executable, ROOT / "benchmarks/bench_peers.py", *words], env=env
    )
    assert b"whyscore against aiohttp" in out
