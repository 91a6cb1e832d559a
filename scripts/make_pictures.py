"""Take the README's pictures from the recorded study, as the page shows it.

PYTHONPATH=tests python scripts/make_pictures.py
"""

import gzip
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import whyscore
from browser import open_page

ROOT = Path(__file__).parents[1]
FORMULA = "Li1Fe5O8"


def take_pictures(url: str, item: str) -> None:
    with open_page() as (page, _):
        page.goto(f"{url}/#/runs/study")
        page.locator("#finding-evidence figure img").first.screenshot(
            path=ROOT / "docs/evidence.png"
        )
        page.set_viewport_size({"width": 1200, "height": 2000})
        page.goto(f"{url}/#/runs/study?item={item}")
        page.locator("dialog[open] [id^=claim-]", has_text="balance").last.screenshot(
            path=ROOT / "docs/claim.png"
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "study.db")
        db.write_bytes(gzip.decompress((ROOT / "examples/study/study.db.gz").read_bytes()))
        items = whyscore.sql(f"SELECT item_id FROM items WHERE formula = '{FORMULA}'", db=db)
        command = [sys.executable, "-m", "whyscore", "serve", "--db", str(db), "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                said = (re.match(r"Serving at (\S+)", line) for line in server.stderr or ())
                take_pictures(next(filter(None, said))[1], items.item_id[0])
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
