"""A database in any released format opens whole, and its cached calls still hit."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from whyscore.store.schema import REVISION

FORMATS = sorted(Path(__file__).with_name("formats").glob("*.sql"))


def test_todays_format_is_among_them():
    assert FORMATS[-1].stem == REVISION, "run scripts/freeze_format.py"


@pytest.mark.parametrize("dump", FORMATS, ids=lambda path: path.stem)
def test_it_opens_whole_and_is_not_paid_for_again(study, server, dump):
    with closing(sqlite3.connect(study.db)) as old:
        old.executescript(dump.read_text("utf-8"))
        old.row_factory = sqlite3.Row
        views = old.execute("SELECT name FROM sqlite_master WHERE type = 'view'").fetchall()
        before = {v: list(map(dict, old.execute(f"SELECT * FROM {v}"))) for (v,) in views}

    status = study.cli("status", "old", "--json").json
    assert (status["scored"], status["failed"], status["max_cost"]) == (2, 2, 1)
    for view, rows in before.items():
        now = study.sql(f"SELECT * FROM {view}")
        assert len(now) == len(rows)
        assert all(any(row.items() <= each.items() for each in now) for row in rows)

    study.score(like="old", run="new", base_url=server.url)
    old, new = study.rows("old"), study.rows("new")
    if dump.stem == "0001":  # It did not keep what splitting left out.
        new["explanation_scores"] = [
            r | {"left_out_share": None} for r in new["explanation_scores"]
        ]
    assert (new, server.requests) == (old, [])


def test_a_stored_run_keeps_claims_that_would_now_be_split_otherwise(study, server):
    dump = FORMATS[1].read_text("utf-8").replace("1. **Charge**: Nil.", "Charge is nil, so:")
    with closing(sqlite3.connect(study.db)) as old:
        old.executescript(dump)
    study.score(like="old", run="new", base_url=server.url)
    claims = [row["claim"] for row in study.rows("new")["claim_scores"]]
    assert ({"Nil.", "It fits."} <= set(claims), server.requests) == (True, [])
