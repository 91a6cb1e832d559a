"""Reading the views: one item, or a whole run in order."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, inspect, text

from whyscore.errors import NotFoundError, UsageError
from whyscore.method.steps import optional_checks
from whyscore.method.verdicts import evidence_caveat, verdict_words
from whyscore.store.findings import EVIDENCE
from whyscore.store.id_lists import Only
from whyscore.store.runs import get_run
from whyscore.store.schema import CLAIMS_PER_ITEM

Level = Literal["claims", "explanations"]
VIEWS: dict[str, str] = {"claims": "claim_scores", "explanations": "explanation_scores"}

# What an export of claims adds, by the column of `premises`.
EVIDENCE_COLUMNS: dict[str, type] = {"condition": str, "holds": int} | dict.fromkeys(
    ("direction", "mapped_by", "premise", "verdict", "working", "applies"), str
)

_MOST_SHOWN = 20
# A view's rows are sorted by those of these columns that it has.
_ORDER = ("item_id", "position", "statement", "rank", "call_id", "model", "condition", "rule")


class Table(NamedTuple):
    """Rows that are read as they are used, and the names of their columns."""

    columns: list[str]
    rows: Iterator[Sequence[Any]]


def run_rows(
    connection: Connection,
    level: str,
    run: str,
    *,
    with_extra: bool = False,
    with_evidence: bool = False,
    only: Only | None = None,
) -> Table:
    """Give a view's rows in the input's order. `with_extra` appends the item's `extra`."""
    if level not in VIEWS:
        raise UsageError(f"The level is claims or explanations, not {level!r}.")
    evidence = "".join(f", tested.{name}" for name in EVIDENCE_COLUMNS)
    claim_id = f"items.id * {CLAIMS_PER_ITEM} + scores.position"
    joined = f"""LEFT JOIN findings ON findings.run_id = runs.id AND findings.kind = '{EVIDENCE}'
        LEFT JOIN premises AS tested ON claim_id = {claim_id} AND findings.version = runs.version"""
    chosen = only.where(connection, level, claim_id) if only else "1 = 1"
    query = f"""
        SELECT scores.*{"".join(_more_checks(connection)) if level == "claims" else ""}
            {evidence * with_evidence}{", items.extra AS item_extra" if with_extra else ""}
        FROM items JOIN runs ON runs.id = items.run_id
        JOIN {VIEWS[level]} AS scores ON scores.run = runs.name AND scores.item_id = items.item_id
        {joined * with_evidence} WHERE runs.name = :run AND {chosen}
        ORDER BY items.id{", scores.position" if level == "claims" else ""}"""
    result = connection.execute(text(query).execution_options(yield_per=1000), {"run": run})
    return Table(list(result.keys()), iter(result))


def view_rows(connection: Connection, view: str, run: str) -> Table:
    """Give one run's rows of any view. A level stands for its view."""
    if (level := {name: level for level, name in VIEWS.items()}.get(view, view)) in VIEWS:
        return run_rows(connection, level, run)
    if view not in (views := inspect(connection).get_view_names()):
        raise UsageError(f"There is no view {view!r}. There are {', '.join(sorted(views))}.")
    columns = list(connection.execute(text(f"SELECT * FROM {view} LIMIT 0")).keys())
    order = ", ".join(f'"{name}"' for name in _ORDER if name in columns) or "1"
    query = text(f"SELECT * FROM {view} WHERE run = :run ORDER BY {order}")
    return Table(columns, iter(connection.execute(query, {"run": run})))


def _more_checks(connection: Connection) -> Iterator[str]:
    """Give a column for each optional check that the view does not have."""
    known = connection.execute(text("SELECT * FROM claim_scores LIMIT 0")).keys()
    for subject in optional_checks():
        if f"p_{subject}" not in known:
            yield f""", (SELECT p FROM checks WHERE subject = '{subject}'
                AND claim_id = items.id * {CLAIMS_PER_ITEM} + scores.position) AS p_{subject}"""


def dicts(connection: Connection, query: str, **values: Any) -> list[dict[str, Any]]:
    return [dict(row) for row in connection.execute(text(query), values).mappings()]


def find_explanations(connection: Connection, name: str, run: str | None) -> list[dict[str, Any]]:
    """Find explanations by id, or else by formula. Each has `left_out`, and `claims` with `tokens`
    and `checks`.
    """
    for column in ("item_id", "formula"):
        where = f"{column} = :name" + (" AND run = :run" if run else "")
        query = f"SELECT * FROM explanation_scores WHERE {where} ORDER BY run, item_id"
        if found := dicts(connection, f"{query} LIMIT {_MOST_SHOWN}", name=name, run=run):
            return [_with_claims(connection, explanation) for explanation in found]
    if run:
        get_run(connection, run)  # It may be the run that is unknown.
    raise NotFoundError(f"No item has the id or formula {name!r}{f' in {run}' if run else ''}.")


def structure_of(connection: Connection, run: str, item_id: str) -> str | None:
    query = """SELECT structure FROM items JOIN runs ON runs.id = run_id
        WHERE name = :run AND item_id = :item_id"""
    return next(
        (row["structure"] for row in dicts(connection, query, run=run, item_id=item_id)), None
    )


def _with_claims(connection: Connection, explanation: dict[str, Any]) -> dict[str, Any]:
    same = {"run": explanation["run"], "item_id": explanation["item_id"]}
    where = "WHERE run = :run AND item_id = :item_id ORDER BY position"
    claims = dicts(connection, f"SELECT * FROM claim_scores {where}", **same)
    columns = "position, statement, rank, token, verdict, logprob"
    tokens = dicts(
        connection, f"SELECT {columns} FROM token_scores {where}, statement, rank", **same
    )
    checks = dicts(
        connection,
        """SELECT position, subject, p, one_sided FROM checks
        JOIN claims ON claims.id = claim_id JOIN items ON items.id = explanation_id
        JOIN runs ON runs.id = run_id WHERE name = :run AND item_id = :item_id ORDER BY subject""",
        **same,
    )
    run = get_run(connection, explanation["run"])
    terms = run.design.method.recipe.terms
    titles = {subject: terms.reword(title) for subject, title in optional_checks().items()}
    tested = dicts(connection, f"SELECT * FROM claim_evidence {where}", **same)
    evidence = {row["position"]: _worded(row) for row in tested if row["mapped_by"]}
    for claim in claims:
        claim["evidence"] = evidence.get(claim["position"])
        claim["checks"] = [
            check | {"title": titles[check["subject"]]}
            for check in checks
            if check["position"] == claim["position"] and check["subject"] in titles
        ]
        claim["tokens"] = [token for token in tokens if token["position"] == claim["position"]]
    left_out = dicts(connection, f"SELECT kind, text FROM left_out {where}", **same)
    return explanation | {
        "claims": claims,
        "left_out": left_out,
        "terms": terms.as_dict(),
        "evidence_caveat": evidence_caveat(ordinary=terms.ordinary) if evidence else None,
    }


def tested_rule(connection: Connection, run: str, rule: str) -> dict[str, Any]:
    query = "SELECT * FROM rule_evidence WHERE run = :run AND rule = :rule"
    if not (rows := dicts(connection, query, run=run, rule=rule)):
        raise NotFoundError("That rule has not been tested.", code="not_run")
    return _worded(rows[0])


def _worded(row: dict[str, Any]) -> dict[str, Any]:
    """Give a row of claim_evidence, with what its rule says and its verdict in words."""
    said = None
    if row["condition"]:
        side = "with" if row["holds"] else "without"
        words = (row["words"] or row["condition"]).removeprefix("having ")
        said = f"{(row['direction'] or 'tested').capitalize()} {side} {words}"
    verdict = f"not tested: {row['reason']}" if row["reason"] else verdict_words(row["verdict"])
    return row | {"principle": said, "verdict_words": verdict}
