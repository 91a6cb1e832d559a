"""A condition is untrusted text. This checks it, tells what it reads, and makes its query."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import duckdb
from msgspec.structs import replace

from whyscore.errors import UsageError
from whyscore.properties.named import Named, quoted, read_named, ready
from whyscore.properties.own_columns import Compound, cells_of, own_columns
from whyscore.properties.schema import NEEDS, TABLES, VALUES, Column

_LONGEST = 2000  # bytes, since PostgreSQL must index it
_ORDERING = re.compile(r"COMPARE_(?:LESS|GREATER|BETWEEN)")
_EQUALITY = re.compile(r"COMPARE_(?:EQUAL|NOTEQUAL|IN|NOT_IN)$")


class ConditionError(ValueError):
    """Its message says why a condition cannot be used."""


class Reads(NamedTuple):
    """The columns that an expression names, by table, and the named conditions among them."""

    columns: dict[str, list[str]]
    named: list[str]


class Catalog:
    """Every name that conditions may use on some compounds. The user's own names come first.

    A computed column whose name the user's has taken gets `computed_` in front.
    """

    def __init__(
        self, compounds: Sequence[Compound], chemistry: bool, parsed: Any = None, source: str = ""
    ) -> None:
        """`parsed` is a user's file of conditions. It has a `source` unless it was kept before."""
        self.chemistry, (self.own, self.withheld) = chemistry, own_columns(compounds)
        self._taken = {name.casefold() for name in self.own}
        self.tables = dict(TABLES) if chemistry else {"compounds": {"id": Column("", "formula")}}
        computed = {self.computed(name): each for name, each in self.tables["compounds"].items()}
        self.tables["compounds"] = computed | {name: c.column for name, c in self.own.items()}
        usual, self.outcome = ready() if chemistry else ({}, None)
        users, outcome = read_named(parsed or {}, source, self.own, strict=bool(source))
        self.named = {
            name: replace(each, sql=self._own(each.sql), also_try=[*map(self._own, each.also_try)])
            for name, each in usual.items()
            if name not in self._taken | {*users}
        }
        self.named, self.users = self.named | users, users
        self.outcome = outcome or self.outcome
        self._reads: dict[tuple[str, str | None], Reads] = {}

    def computed(self, name: str) -> str:
        return f"computed_{name}" if name in self._taken else name

    def _own(self, ready: object) -> str:
        names = "|".join(TABLES["compounds"])
        return re.sub(rf"\b(?:{names})\b", lambda found: self.computed(found[0]), str(ready))

    def definitions(self, sql: str) -> list[str]:
        """Give a condition, and then the other definitions of a named one."""
        return [sql, *map(str, self.named[sql].also_try)] if sql in self.named else [sql]

    def describe(self, compounds: Sequence[Compound]) -> str:
        """Give a model the user's own names that these have. `schema.described` has the rest."""
        headers = {header for each in compounds for header in cells_of(each)}
        own = {name: each for name, each in self.own.items() if each.header in headers}
        lines = [f"- {quoted(name)}: {each.column.described()}" for name, each in own.items()]
        lines += [
            f"- computed_{name}: what is called {name} above"
            for name in TABLES["compounds"]
            if self.chemistry and name in self._taken
        ]
        lines += [f"- {n}: true or false. {c.holds}" for n, c in self.users.items()]
        return "\n".join(lines)

    def reads(self, sql: str, inside: str | None = None) -> Reads:
        """Check an expression. That of the named condition `inside` sees only earlier names."""
        if (sql, inside) not in self._reads:
            named = list(self.named)
            self._reads[sql, inside] = self._check(
                sql, named[: named.index(inside) if inside else None]
            )
        return self._reads[sql, inside]

    def _check(self, sql: str, named: list[str]) -> Reads:
        nodes = list(_nodes(_parse(sql)))
        names = {_column(node) for node in nodes}
        tables = {node["table_name"].lower() for node in nodes if node.get("type") == "BASE_TABLE"}
        tables -= {
            each["key"].lower() for n in nodes for each in n.get("cte_map", {}).get("map", ())
        }
        if unknown := tables - self.tables.keys():
            raise ConditionError(f"{min(unknown)!r} is not one of: {', '.join(self.tables)}.")
        if tables - {"compounds"} and "id" not in names:
            raise ConditionError("A subquery must keep to its compound, with `WHERE id = c.id`.")
        if hidden := [header for header in self.withheld if header.casefold() in names]:
            raise ConditionError(f"{hidden[0]!r} gives away the label or the prediction.")
        for node in nodes:
            _check_node(node, {name: self.named[name] for name in named}, self._taken)
        used = [name for name in named if name in names]
        columns = {
            table: [name for name in each if name.casefold() in names - {"id", *used}]
            for table, each in self.tables.items()
            if table in (*tables, "compounds")
        }
        return Reads(columns, used)

    def columns(self, sql: str, inside: str | None = None) -> set[tuple[str, str]]:
        """Give each table and column that a condition rests on, through any named ones."""
        reads = self.reads(sql, inside)
        found = {(table, name) for table, names in reads.columns.items() for name in names}
        found |= {(table, "id") for table in reads.columns if table != "compounds"}
        return found.union(*(self.columns(self.named[name].sql, name) for name in reads.named))

    def needs(self, sql: str) -> set[str]:
        groups = (self.tables[table][name].group for table, name in self.columns(sql))
        return {need for group in groups for need in NEEDS.get(group, ())}

    def query(self, sql: str) -> str:
        """Give the query for a condition's value on each compound, under the name `c`."""
        value, source = self._parts(sql, None)
        return f"SELECT {value} FROM {source} AS c"

    def _parts(self, sql: str, inside: str | None) -> tuple[str, str]:
        """A subquery over rows that lack a value would say false, where the answer is unknown."""
        reads, known, source = self.reads(sql, inside), ["true"], "compounds"
        for table, names in reads.columns.items():
            if table != "compounds":
                partial = {name: self.tables[table][name].is_partial for name in ("id", *names)}
                whole = (f"count({n}) {'> 0' if p else '= count(*)'}" for n, p in partial.items())
                known.append(
                    f"c.id IN (SELECT id FROM {table} GROUP BY id HAVING {' AND '.join(whole)})"
                )
        for name in reads.named:
            value, inner = self._parts(self.named[name].sql, name)
            others = f"COLUMNS(lambda name: lower(name) <> '{name}')"
            source = f"""(SELECT * FROM (SELECT {others} FROM {source})
                JOIN (SELECT c."#", ({value})::BOOL AS "{name}" FROM {inner} AS c) USING ("#"))"""
        return f"CASE WHEN {' AND '.join(known)} THEN (\n{sql}\n) END", source

    def column(self, wanted: str, flag: str) -> str:
        """Give the column of `compounds` that a user means."""
        for name in reversed(columns := self.tables["compounds"]):
            if name.casefold() == wanted.strip().casefold():
                return name
        raise UsageError(
            flag
            + f": there is no column {wanted!r}. There are: {', '.join([*reversed(columns)][:40])}."
        )


def tidy(sql: str) -> str:
    """Undo what a spreadsheet does to quotes and spaces."""
    return sql.translate(str.maketrans("‘’“”\xa0", "''\"\" ")).strip().rstrip(";").strip()


@cache
def _parser() -> Any:
    return duckdb.connect(config={"enable_external_access": False, "threads": 1})


@cache
def _changing() -> set[str]:
    """Give the functions that may answer otherwise the next time."""
    query = """SELECT function_name FROM duckdb_functions() GROUP BY ALL
        HAVING bool_and(stability <> 'CONSISTENT')"""
    return {name for (name,) in _parser().cursor().execute(query).fetchall()}


def _parse(sql: str) -> Any:
    def statements(text: str) -> Any:
        cursor = _parser().cursor()
        ((tree,),) = cursor.execute("SELECT json_serialize_sql(?)", [f"SELECT {text}"]).fetchall()
        if (found := json.loads(tree))["error"]:
            raise ConditionError(f"It is not one SQL expression: {found['error_message']}.")
        return found["statements"]

    if len(sql.encode()) > _LONGEST:
        raise ConditionError(f"A condition may have {_LONGEST:,} characters.")
    try:
        # Only one whole expression is valid both by itself and in brackets.
        statements(sql)
        (select,) = statements(f"(\n{sql}\n)")
    except RecursionError:
        raise ConditionError("It nests too deeply.") from None
    return select["node"]["select_list"]


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    for each in waiting:
        if isinstance(each, dict):
            yield each
        if isinstance(each, dict | list):
            waiting += each.values() if isinstance(each, dict) else each


def _column(node: Mapping[str, Any]) -> str | None:
    names = node.get("column_names") or node.get("using_columns")
    return names[-1].casefold() if names else None


def _check_node(node: dict[str, Any], named: Mapping[str, Named], own: set[str]) -> None:
    kind, function = str(node.get("type")), node.get("function_name", "").lower()
    if kind == "TABLE_FUNCTION" and node["function"]["function_name"].lower() != "unnest":
        raise ConditionError("It may read the tables of properties, and nothing else.")
    if node.get("sample") or function in _changing():
        raise ConditionError("It must give the same answer every time.")
    sides = [node[side] for side in ("left", "right", "input") if isinstance(node.get(side), dict)]
    sides += node.get("children", ()) if kind.startswith("COMPARE") else ()
    for name in filter(None, map(_column, sides)):
        if name in named and _ORDERING.match(kind):
            raise ConditionError(
                f"{name} is true or false, and no number. It is: {named[name].sql}"
            )
        if name in VALUES and name not in own and _EQUALITY.match(kind):
            texts = [s["literal"]["text"] for s in sides if s.get("class") == "CONSTANT"]
            if wrong := [text for text in texts if text not in VALUES[name]]:
                known = "a symbol" if "H" in VALUES[name] else ", ".join(map(repr, VALUES[name]))
                raise ConditionError(f"{name} is never {wrong[0]!r}. It is {known}.")
