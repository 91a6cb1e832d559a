"""Each rule's condition: by the user's map where it has the rule, and otherwise by the judge."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from whyscore.engine.estimate import Estimate
from whyscore.errors import StoppedError
from whyscore.exports.sheets import save_sheet
from whyscore.log import log
from whyscore.phrases import say
from whyscore.runs.tasks import run_task
from whyscore.settings.fields import Settings
from whyscore.store import units
from whyscore.store.database import Database
from whyscore.studies.evidence.conditions import Mapped
from whyscore.studies.evidence.map_files import COLUMNS, rule_key
from whyscore.studies.evidence.measuring import Conditions
from whyscore.studies.evidence.task import MAPPING, Answer, Rule
from whyscore.wording import count


class Entry(NamedTuple):
    """What one rule is mapped to and by whom, or the reason why it is not mapped."""

    mapped: Mapped | None
    mapped_by: str | None  # user or model; None if the model gave no usable reply
    reason: str | None = None


def map_rules(
    database: Database,
    run_id: int,
    rules: Counter[str],
    users: Mapping[str, Mapped | None],
    conditions: Conditions,
    settings: Settings,
) -> dict[str, Entry] | Estimate | None:
    """Gives the estimate for --dry-run, and None while queue workers have the rules."""
    found = {
        rule: Entry(users[key], "user", None if users[key] else "none in the user's map")
        for rule in rules
        if (key := rule_key(rule)) in users
    }
    own = tuple(each.condition for each in conditions.own.values())
    asked = {
        hashlib.sha256(rule.encode()).hexdigest()[:32]: Rule(
            rule, conditions.version, own, conditions.field
        )
        for rule in rules
        if rule not in found
    }
    if not (asked or settings.dry_run):  # No server or key is needed then.
        with database.write() as connection:
            units.replace(connection, run_id, MAPPING.name, {})
        return found
    if isinstance(status := run_task(MAPPING, asked, settings, locked=database), Estimate):
        return status
    with database.read() as connection:
        rows = units.results(connection, run_id, MAPPING.name, Rule, Answer).values()
    if any(row.status == "pending" for row in rows):
        return None
    if rows and all(row.status == "failed" for row in rows):
        cause = next(iter(rows)).reason
        raise StoppedError(
            say(
                "No rule could be mapped: {cause}.<< To ask again, add {--retry-failed:True}.|>>",
                cause=cause,
            )
        )
    for row in rows:
        answer = row.result or Answer(reason=f"failed: {row.reason}")
        found[row.input.text] = Entry(answer.mapped, "model" if row.result else None, answer.reason)
    return found


def export_map(
    path: Path, rules: Counter[str], entries: Mapping[str, Entry], overwrite: bool
) -> None:
    """The commonest rules come first. Rules that a spreadsheet could confuse share a row."""
    rows: dict[str, list[object]] = {}
    for rule, claims in rules.most_common():
        mapped, by, reason = entries[rule]
        cells = (mapped.condition, int(mapped.holds), mapped.direction) if mapped else [None] * 3
        rows.setdefault(rule_key(rule), [rule, *cells, claims, by, reason])
    save_sheet(path, [*COLUMNS, "claims", "mapped_by", "reason"], rows.values(), overwrite)
    message = say(
        "Wrote {rules} to {path}. Correct it, and give it to {--map}.",
        rules=count(len(rows), "rule"),
        path=path,
    )
    log.info("wrote", message=message)
