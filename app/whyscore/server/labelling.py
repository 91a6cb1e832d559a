"""Labelling rules one at a time. Nothing here gives a score, which would lead the rater."""

from typing import Any

from whyscore.errors import NotFoundError
from whyscore.method.labels import WORDS, Label, same_rater, same_rule
from whyscore.store import labels
from whyscore.store.database import Database
from whyscore.store.rule_sample import rule_of, sampled_rules
from whyscore.store.runs import get_run


def sample(database: Database, run: str, rater: str, size: int, seed: int) -> list[dict[str, Any]]:
    """Give the same rules for every rater, each with this rater's own label if there is one."""
    with database.read() as connection:
        run_id = get_run(connection, run).id
        given = {
            same_rule(each.statement): WORDS[each.label]
            for each in labels.load_labels(connection, run_id)
            if same_rater(each.rater) == same_rater(rater)
        }
        return [
            {"id": claim_id, "rule": rule, "label": given.get(same_rule(rule))}
            for claim_id, rule in sampled_rules(connection, run_id, size, seed)
        ]


def save(database: Database, run: str, rater: str, claim_id: int, rule: str, label: str) -> None:
    """`rule` is what the rater read, since the claim may have been scored again meanwhile."""
    value = next(value for value, word in WORDS.items() if word == label)
    with database.write() as connection:
        run_id = get_run(connection, run).id
        if rule_of(connection, run_id, claim_id) != rule:
            message = f"That rule is not in {run!r}, which may have changed. Load the sample again."
            raise NotFoundError(message)
        labels.save_labels(connection, run_id, [Label(rule, " ".join(rater.split()), value)])
