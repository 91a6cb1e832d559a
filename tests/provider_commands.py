"""The commands of docs/providers.md, each under the name that its comment gives it."""

import csv
import re
import shlex
from pathlib import Path

from shared_data import ROOT

_PAGE = (ROOT / "docs/providers.md").read_text("utf-8").replace("\\\n", "")
COMMANDS = dict(re.findall(r"^# (.*)\nwhyscore (.*)", _PAGE, re.MULTILINE))
assert len(COMMANDS) == len(re.findall(r"^whyscore score", _PAGE, re.MULTILINE)), "name each one"


def documented(name, url, rows):
    """The command's arguments with another address. Writes the file that it reads."""
    with Path("set.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return [url if word.startswith("http") else word for word in shlex.split(COMMANDS[name])]
