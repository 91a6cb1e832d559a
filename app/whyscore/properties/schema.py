"""The computed columns, as columns.toml lists them."""

import tomllib
from pathlib import Path
from typing import NamedTuple

from whyscore.method.formulas import SYMBOLS

# What must be computed for each group of columns. "usual" is the reference's structures.
NEEDS = {
    "formula": {"formula"},
    "charges": {"formula", "charges"},
    "symmetry": {"formula", "symmetry"},
    "neighbours": {"formula", "charges", "symmetry", "neighbours"},
    "usual": {"formula", "charges", "symmetry", "neighbours", "usual"},
}
# By their symbols in pymatgen's ChemEnv.
GEOMETRIES = {
    "linear": "L:2",
    "bent": "A:2",
    "trigonal planar": "TL:3",
    "trigonal pyramidal": "TY:3",
    "T-shaped": "TS:3",
    "tetrahedral": "T:4",
    "square planar": "S:4",
    "see-saw": "SS:4",
    "square non-coplanar": "SY:4",
    "square pyramidal": "S:5",
    "trigonal bipyramidal": "T:5",
    "octahedral": "O:6",
    "trigonal prismatic": "T:6",
    "pentagonal bipyramidal": "PB:7",
    "capped trigonal prismatic": "ST:7",
    "cubic": "C:8",
    "square antiprismatic": "SA:8",
    "dodecahedral": "DD:8",
    "hexagonal bipyramidal": "HB:8",
    "tricapped trigonal prismatic": "TT_1:9",
    "cuboctahedral": "C:12",
    "anticuboctahedral": "AC:12",
    "icosahedral": "I:12",
    "hexagonal prismatic": "HP:12",
}


class Column(NamedTuple):
    about: str
    group: str = "own"  # a key of NEEDS, unless it is the user's
    values: tuple[str, ...] = ()  # its only ones, if they are few

    @property
    def is_partial(self) -> bool:
        return "where it applies" in self.about.lower()

    def described(self) -> str:
        return self.about + f". One of {', '.join(map(repr, self.values))}" * bool(self.values)


_FILE = tomllib.loads(Path(__file__).with_name("columns.toml").read_text("utf-8"))
ABOUT: dict[str, str] = {table: groups.pop("about") for table, groups in _FILE.items()}
TABLES: dict[str, dict[str, Column]] = {
    table: {
        name: Column(said, group) if type(said) is str else Column(said[0], group, (*said[1:],))
        for group, columns in groups.items()
        for name, said in columns.items()
    }
    for table, groups in _FILE.items()
}
# A misspelt value would match nothing, and raise no error.
VALUES = {name: c.values for table in TABLES.values() for name, c in table.items() if c.values}
VALUES |= dict.fromkeys(("element", "element_1", "element_2"), (*sorted(SYMBOLS),))


def described() -> str:
    """Give the tables in words, for a model."""
    return "\n\n".join(
        f"Table {table}. {ABOUT[table]}"
        + "".join(f"\n- {name}: {column.described()}" for name, column in columns.items())
        for table, columns in TABLES.items()
    )
