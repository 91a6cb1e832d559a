"""SQLite would read a misspelt "name" as text, and so give a wrong answer with no error."""

import pytest

import whyscore
from harness import explained
from whyscore.errors import UsageError

MISSPELT = (
    'SELECT * FROM explanation_scores WHERE "mean_belief" > 0.5',
    'SELECT avg("mean_belief") FROM explanation_scores',
    "/* it's */ SELECT 1 FROM explanation_scores -- don't\nORDER BY\"mean_belief\"",
    'WITH a AS (SELECT "mean_belief" AS b FROM explanation_scores) SELECT \'"\', b FROM a;',
    'EXPLAIN SELECT "mean_belief" FROM explanation_scores',
)
RIGHT = {
    'SELECT count("mean_p") FROM "explanation_scores"': {'count("mean_p")': 1},
    'SELECT "a""`b" FROM (SELECT 2 AS "a""`b")': {'a"`b': 2},
    'SELECT \'it\'\'s "so"\' AS ["x"] /* "y" */': {'"x"': 'it\'s "so"'},
    'SELECT e."n_claims" AS "n" FROM explanation_scores AS "e" ORDER BY "n"': {"n": 2},
}


def test_a_misspelt_name_is_an_error_and_a_right_one_is_not(study):
    study.score(explained(1))
    for query in MISSPELT:
        with pytest.raises(UsageError, match=r"no such column: mean_belief.*single quotes"):
            whyscore.sql(query, db=study.db)
    result = study.cli("sql", MISSPELT[0])
    assert (result.code, "mean_belief" in result.err, "rule_labels" in result.err) == (
        2,
        True,
        True,
    )
    for query, row in RIGHT.items():
        assert study.cli("sql", query, "--format", "json").json == [row]
