"""An experiment, and asking the predictor about its compounds."""

from msgspec import Struct
from sqlalchemy import Connection

from whyscore.method.items import Item
from whyscore.method.steps import Steps
from whyscore.runs.unit_task import UnitTask
from whyscore.store import findings, units
from whyscore.store.runs import RunRecord

# Kinds of finding. An experiment waits under one of the first two until it has its scores.
ASKED, EXPORTED, SCORED = "edits asked", "edits exported", "intervention"
MOST_CITED, FEWEST = 40, 10  # conditions that are tried, and compounds for a verdict


class Condition(Struct):
    sql: str
    words: str
    # Others that read the same columns, and that agree with it on every edit.
    same: list[str] = []


class Edit(Struct):
    """An edited compound, or with no `kind` the original."""

    original: str  # an item's id
    kind: str
    words: str
    formula: str
    size: float = 0  # from 0 to about 1
    key: str = ""
    # For each condition: 1, 0, or ? where it is unknown.
    values: str = ""


class Experiment(Struct):
    sample: int
    seed: int
    # A hash of all that decides the edits.
    fingerprint: str
    conditions: list[Condition]
    edits: list[Edit]
    # Items of the run that have neither a plain formula nor a structure.
    left_out: int
    predictor: str = ""
    is_from_file: bool = False
    scores: dict[str, float] = {}  # by key


async def _predict(item: Item, steps: Steps) -> float:
    return (await steps.predict(item)).p


def _conclude(connection: Connection, account: RunRecord) -> None:
    run_id = account.parent_id or account.id
    asked = findings.load_finding(connection, run_id, ASKED, Experiment)
    answers = units.results(connection, account.id, ASKING.name, object, float)
    scores = {key: row.result for key, row in answers.items() if row.result is not None}
    if asked and scores and answers.keys() == {edit.key for edit in asked.edits}:
        asked.scores, asked.predictor = scores, account.design.endpoint("predict").model
        findings.save_finding(connection, run_id, SCORED, asked)


ASKING = UnitTask("intervene", Item, _predict, _conclude, nouns="edited compounds")
