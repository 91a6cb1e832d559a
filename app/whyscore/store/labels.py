"""What raters said of a run's rules. A rater is whoever, or whatever, gave a label."""

import hashlib
from collections.abc import Iterable

from sqlalchemy import Connection, func, select

from whyscore.method.labels import Label, same_rater, same_rule
from whyscore.store import bulk
from whyscore.store.schema import labels

_REPLACE = """ON CONFLICT (run_id, key) DO UPDATE
    SET label = excluded.label, labelled_at = excluded.labelled_at"""


def load_labels(connection: Connection, run_id: int) -> list[Label]:
    query = select(labels.c.rule, labels.c.rater, labels.c.label).filter_by(run_id=run_id)
    rows = connection.execute(query)
    # Sorted here, since the two databases order text differently.
    found = [Label(rule, rater, None if n is None else bool(n)) for rule, rater, n in rows]
    return sorted(found, key=lambda label: label[:2])


def last_labelled(connection: Connection, run_id: int) -> str:
    return connection.scalar(select(func.max(labels.c.labelled_at)).filter_by(run_id=run_id)) or ""


def save_labels(connection: Connection, run_id: int, given: Iterable[Label]) -> int:
    """Store one label or many. Each replaces its rater's earlier one. Gives how many that changed.

    Each statement is one of the run's rules, as the run spells it.
    """
    stored = load_labels(connection, run_id)
    earlier = {_key(label): label.label for label in stored}
    spelling = {same_rater(label.rater): label.rater for label in stored}
    newest = {_key(label): label for label in given}
    rows = [
        (
            *(run_id, key, rule, spelling.setdefault(same_rater(rater), rater), bulk.now()),
            None if label is None else int(label),
        )
        for key, (rule, rater, label) in newest.items()
        if key not in earlier or earlier[key] != label
    ]
    bulk.insert(connection, "labels (run_id, key, rule, rater, labelled_at, label)", rows, _REPLACE)
    return sum(row[1] in earlier for row in rows)


def _key(label: Label) -> str:
    """PostgreSQL cannot index a long text."""
    both = f"{same_rater(label.rater)}\n{same_rule(label.statement)}"
    return hashlib.sha256(both.encode()).hexdigest()[:32]
