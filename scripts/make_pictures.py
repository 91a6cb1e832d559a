"""Make the manual's pictures from the recorded study.

PYTHONPATH=tests python scripts/make_pictures.py
"""

import gzip
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import whyscore
from browser import open_page

ROOT = Path(__file__).parents[1]


def take_picture(url: str) -> None:
    with open_page() as (page, _):
        page.goto(f"{url}/#/runs/study")
        page.get_by_text("Working out the findings").wait_for()
        page.get_by_text("Working out the findings").wait_for(state="detached")
        page.locator(".first").screenshot(path=ROOT / "docs/findings.png")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "study.db")
        db.write_bytes(gzip.decompress((ROOT / "examples/study/study.db.gz").read_bytes()))
        whyscore.load("study", db=db).intervene().save_figures(folder)
        shutil.copy(Path(folder, "intervention.svg"), ROOT / "docs")
        command = [sys.executable, "-m", "whyscore", "serve", "--db", str(db), "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                said = (re.match(r"Serving at (\S+)", line) for line in server.stderr or ())
                take_picture(next(filter(None, said))[1])
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
