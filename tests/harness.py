"""One database and one fake server, driven through the Python API or as a real process."""

import contextlib
import io
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import whyscore
from fake_openai import belief_for, negation_for, rule_for
from forking import ForkedCommand
from whyscore import cli
from whyscore.store.database import Database
from whyscore.store.queries import dicts

MODEL = "gpt-6-luna"
WHYSCORE = [sys.executable, "-m", "whyscore"]
_ORDER = {
    "explanation_scores": "item_id",
    "claim_scores": "item_id, position",
    "token_scores": "item_id, position, statement, rank",
}


def explanation(name, claims=2):
    return "\n".join(
        f"### Reason {n}. **Point {n}**\nThe lattice of {name} has property {n}."
        for n in range(1, claims + 1)
    )


def explained(count, claims=2, start=0):
    return [
        {"id": f"i{n}", "formula": f"Na{n}Cl", "explanation": explanation(f"Na{n}Cl", claims)}
        for n in range(start, start + count)
    ]


def write(rows, name="set.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def until(condition, every=0.01):
    """Wait for a true value, and give it. Ask less often where asking is costly."""
    deadline = time.monotonic() + 600
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(every)
    return result


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def suggested(self, word):
        """The arguments of the printed command that holds a word."""
        line = next(line for line in self.out.splitlines() if word in line)
        return shlex.split(line.partition(": whyscore ")[2])


def run_cli(*args):
    """The command line, in this process. A traceback fails the test."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["whyscore", *map(str, args)]),
        mock.patch("signal.signal"),
        mock.patch("whyscore.cli.scoring.pause_garbage_collection"),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            cli.main()
        except SystemExit as exit:
            return Result(exit.code or 0, out.getvalue(), err.getvalue())


class Study:
    def __init__(self, server, db):
        self.server, self.db = server, str(db)
        self._processes = []

    @property
    def flags(self):
        return ["--model", MODEL, "--base-url", self.server.url]

    def score(self, source=None, **settings):
        defaults = {} if source is None else {"model": MODEL, "base_url": self.server.url}
        return whyscore.score(source, **{"db": self.db, "quiet": True, **defaults, **settings})

    def cli(self, command, *args):
        return run_cli(command, "--db", self.db, *args)

    def start(self, command, *args, **options):
        """In a new interpreter, for a test of how a process begins, ends or uses its streams."""
        process = subprocess.Popen(
            [*WHYSCORE, command, "--db", self.db, *map(str, args)],
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            | options,
            text=True,
            env=os.environ | {"PYTHONUTF8": "1"},
        )
        self._processes.append(process)
        return process

    def fork(self, command, *args):
        """In a process that starts at once, for any other test that needs one."""
        self._processes.append(ForkedCommand([command, "--db", self.db, *map(str, args)]))
        return self._processes[-1]

    def kill_all(self):
        for process in self._processes:
            with process:
                process.kill()

    def status(self, *run):
        return self.cli("status", *run, "--json").json

    def sql(self, query, **values):
        with Database(self.db).read() as connection:
            return dicts(connection, query, **values)

    def value(self, query):
        (row,) = self.sql(query)
        (value,) = row.values()
        return value

    def rows(self, run):
        """The three score views, apart from the run's name and call ids."""
        return {
            view: [
                {k: v for k, v in row.items() if k != "run" and not k.endswith("call_id")}
                for row in self.sql(
                    f"SELECT * FROM {view} WHERE run = :run ORDER BY {order}", run=run
                )
            ]
            for view, order in _ORDER.items()
        }

    def assert_right(self, run, claims):
        """Every claim has the rule, negation and beliefs that the fake model holds."""
        rows = self.rows(run)["claim_scores"]
        assert len(rows) == claims
        for row in rows:
            assert row["status"] == "scored"
            assert row["rule"] == rule_for(MODEL, row["claim"])
            assert row["negation"] == negation_for(MODEL, row["rule"])
            assert abs(row["p_true"] - belief_for(MODEL, row["rule"])) < 1e-9
            assert abs(row["p_negation_true"] - belief_for(MODEL, row["negation"])) < 1e-9
