"""A study gives the same rows in PostgreSQL as in SQLite, and can move there."""

from harness import explained, write


def test_a_copy_to_postgresql_pays_for_nothing_again(study, server, postgres):
    server.vary = True
    study.score(write([*explained(3), {"id": "k", "formula": "KF", "note": "Å"}]))
    rows, paid, url = study.rows("set"), len(server.paid), postgres.new_database()
    assert study.cli("copy", url).code == 0
    assert "already holds runs" in study.cli("copy", url).err

    study.db = url
    study.score("set.jsonl")
    study.score("set.jsonl", run="again")
    assert (study.rows("set"), study.rows("again"), len(server.paid)) == (rows, rows, paid)
    assert study.score(explained(1, start=9)).status()["calls"] == 8


def test_both_databases_give_the_same_rows(study, postgres):
    write([*explained(3), {"formula": "KF"}, {"note": "nothing"}])
    study.score("set.jsonl")
    rows, study.db = study.rows("set"), postgres.new_database()
    study.score("set.jsonl")
    assert study.rows("set") == rows
