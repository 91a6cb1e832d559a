"""A client's query can only read, and cannot hold up the scoring."""

import http.client
import json
from pathlib import Path

import psutil
import pytest

from harness import explained, until
from serving import Site
from whyscore.errors import UsageError
from whyscore.store.database import Database
from whyscore.store.user_queries import reader_url, user_query

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


def test_sql_is_confined_by_the_database(study, server, db):
    study.db = db
    # No query here may be refused for its time alone.
    site, here = Site(study, "--sql-seconds", 600), Path.cwd()
    site.upload(explained(2))
    site.ended()
    if db.startswith("postgresql"):
        forbidden = [
            "SELECT pg_read_file('PG_VERSION')",
            "SELECT pg_ls_dir('.')",
            "SELECT lo_import('PG_VERSION')",
            "SELECT pg_reload_conf()",
            "SELECT * FROM pg_authid",
            f"COPY runs TO '{here}/x.db'",
            "SELECT set_config('role', 'postgres', true)",
            "SELECT nextval('calls_id_seq')",
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'postgres'",
            "WITH gone AS (DELETE FROM items RETURNING 1) SELECT * FROM gone",
        ]
    else:
        forbidden = [
            f"ATTACH '{here}/x.db' AS x",
            f"VACUUM INTO '{here}/x.db'",
            "SELECT load_extension('x')",
            "SELECT length(randomblob(900000000) || randomblob(900000000))",
        ]
    # Each request starts a process, so most go straight to the login that such a process has.
    *direct, last = ["COMMIT; DELETE FROM items", *forbidden]
    for query in ("DELETE FROM items", direct[1], last):
        assert site.sql(query).status_code == 400, query
    reader = Database(db) if Database(db).is_sqlite else Database(reader_url(Database(db)))
    for query in direct:
        with pytest.raises(UsageError), user_query(reader, query) as table:
            list(table.rows)
    assert (study.value("SELECT count(*) FROM items"), Path("x.db").exists()) == (2, False)

    result = site.sql(ENDLESS.format("i")).json()
    assert (len(result["rows"]), result["truncated"]) == (10_000, True)


def test_a_runaway_query_is_ended_and_scoring_goes_on_beside_it(study, server, db):
    study.db, server.latency = db, 0.25
    site = Site(study, "--sql-seconds", 1, "--concurrency", 4)
    site.upload(explained(250))

    def calls_during_a_runaway():
        before = len(server.paid)
        assert site.sql(ENDLESS.format("count(*)")).status_code == 400
        return len(server.paid) - before

    until(lambda: calls_during_a_runaway() > 4)  # more than were already in flight


def test_a_query_ends_when_its_client_leaves(study, db):
    study.db = db
    study.score(explained(1))
    site = Site(study, "--sql-seconds", 3600)
    workers, body = (
        psutil.Process(site.process.pid).children,
        json.dumps({"query": ENDLESS.format("count(*)")}),
    )
    active = "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'FETCH%'"
    client = http.client.HTTPConnection(site.base_url.host, site.base_url.port)
    client.request("POST", "/api/sql", body, {"Content-Type": "application/json"})
    until(lambda: study.value(active) if db.startswith("postgresql") else workers())
    client.close()
    until(lambda: not workers())
    until(lambda: not (db.startswith("postgresql") and study.value(active)))
    assert site.sql("SELECT 1").json()["rows"] == [[1]]
