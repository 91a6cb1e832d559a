"""Record the study in examples/study. With nothing cached, it takes three hours on two cores.

    python scripts/record_study.py ../shared/data work.db

It can be stopped and run again, since work.db keeps every call and measurement.
"""

import gzip
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from whyscore.store.one_run import LEFT_OUT

ROOT = Path(__file__).parents[1]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "benchmarks")]

from fake_openai import FakeOpenAI  # noqa: E402
from translations import run_cases  # noqa: E402

FOLDER = ROOT / "examples/study"


def record(data: Path, db: str) -> None:
    def whyscore(command: str, *words: object, run: str = "study") -> None:
        line = [sys.executable, "-m", "whyscore", command, "--db", db, "--run", run, *words]
        if subprocess.run(list(map(str, line)), check=False).returncode not in (0, 3):
            raise SystemExit(f"whyscore {command} failed.")

    sample = "--sample", 30, "--matched", "--recipe", FOLDER / "recipe.toml", "--temperature", 0
    whyscore("score", data / "predictions", *sample, "--model", "local", "--yes")
    whyscore("evidence", "--reference", data / "predictions", "--yes")
    whyscore("intervene", "--predict-model", "local", "--sample", 120, "--yes")
    whyscore("controls", "--sample", 100, "--yes")
    whyscore("themes")

    # The rules, negations and conditions are replayed from files. The judge is real.
    models = {"model": "model-written", "provider": "replay", "judge_model": "local"}
    with FakeOpenAI() as server:
        run_cases(data, server, data / "structures", run="structures", db=db, yes=True, **models)
    whyscore("themes", run="structures")


def pack(db: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "study.db")
        subprocess.run([sys.executable, "-m", "whyscore", "export", copy, "--db", db], check=True)
        with closing(sqlite3.connect(copy)) as connection:
            connection.executescript("".join(f"DELETE FROM {t};" for t in LEFT_OUT) + "VACUUM")
        (FOLDER / "study.db.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))


if __name__ == "__main__":
    record(Path(sys.argv[1]), sys.argv[2])
    pack(sys.argv[2])
