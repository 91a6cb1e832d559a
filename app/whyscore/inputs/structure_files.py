"""Files that hold structures and no table: CIF, POSCAR and extended XYZ."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from more_itertools import spy

from whyscore.inputs.records import MOST_CELL_CHARACTERS, Record, bad

STRUCTURES = ("cif", "vasp", "poscar", "xyz", "extxyz")
PLAIN_NAMES = ("POSCAR", "CONTCAR")
VASP_NAME = re.compile(r"(?:.*[_.-])?(?:poscar|contcar)(?:[_-][^.]*|\.?[^.]*\d)?", re.IGNORECASE)


def read_structures(path: Path, kind: str, name: str, file: TextIO) -> Iterator[Record]:
    """A structure's id is its file's `name`, numbered if the file holds several."""
    if kind.endswith("xyz"):
        first, frames = spy(_frames(path, file), 2)
        for n, (line, text) in enumerate(frames, 1):
            yield Record(line, {"id": f"{name}-{n}" if first[1:] else name, "cif": text})
        return
    text = file.read(MOST_CELL_CHARACTERS + 1)
    if kind != "cif":  # Its first line is a comment, which may be blank or look like anything.
        text = "POSCAR\n" + text.partition("\n")[2]
    # Every folder of a VASP study has a file of the same name.
    is_plain = name.upper() in PLAIN_NAMES
    known_by = {"folder": path.resolve().parent.name} if is_plain else {"id": name}
    yield Record(1, known_by | {"cif": text})


def _frames(path: Path, file: TextIO) -> Iterator[tuple[int, str]]:
    lines = enumerate(iter(lambda: file.readline(MOST_CELL_CHARACTERS + 1), ""), 1)
    for start, count in lines:
        if not count.strip():
            continue
        if not re.fullmatch(r"\s*[0-9]{1,6}\s*", count):
            raise bad(path, start, "a frame of an XYZ file starts with its number of atoms.")
        rest = [line for _, line in islice(lines, int(count) + 1)]
        if len(rest) <= int(count):
            raise bad(path, start, f"the file is cut off in a frame of {int(count)} atoms.")
        yield start, "".join([count, *rest])
