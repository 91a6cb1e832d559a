"""Write tests/store/formats/REVISION.sql, a small database in today's format.

    PYTHONPATH=tests python scripts/freeze_format.py

Run it once for each new format. A test opens every such file with today's code, so one that is
released must never be written again.
"""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import whyscore
from fake_openai import Answer, FakeOpenAI
from whyscore.store.schema import REVISION

ROWS = [
    {"id": "007", "label": "P", "note": "Å", "explanation": "1. **Charge**: Nil.\n2. It fits."},
    {"formula": "KF"},
    {"explanation": "The model will not answer this."},
    {"note": "nothing to score"},
]


def main() -> None:
    target = Path(__file__).parents[1] / f"tests/store/formats/{REVISION}.sql"
    with tempfile.TemporaryDirectory() as folder, FakeOpenAI() as server:
        server.script = lambda call: Answer("") if "will not answer" in call.prompt else None
        settings = {"db": f"{folder}/old.db", "model": "gpt-6-luna", "provider": "fake"}
        whyscore.score(
            ROWS, run="old", write_explanations=True, base_url=server.url, max_cost=1, **settings
        )
        with closing(sqlite3.connect(settings["db"])) as db:
            statements = list(db.iterdump())
    with target.open("x", encoding="utf-8") as file:
        print(*statements, sep="\n", file=file)


if __name__ == "__main__":
    main()
