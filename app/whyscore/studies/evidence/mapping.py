"""Each rule's condition: by the user where they gave one, and otherwise by the run's model."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import json
from msgspec.structs import replace

from whyscore.engine.estimate import Estimate
from whyscore.errors import StoppedError
from whyscore.exports.sheets import save_sheet
from whyscore.log import log
from whyscore.method.design import Design
from whyscore.phrases import say
from whyscore.properties import schema
from whyscore.properties.conditions import tidy
from whyscore.properties.named import Outcome, ready
from whyscore.runs.tasks import Account, run_task
from whyscore.settings.fields import Settings
from whyscore.store import runs, units
from whyscore.store.database import Database
from whyscore.studies.evidence import Evidence
from whyscore.studies.evidence.case import Case
from whyscore.studies.evidence.entries import Entry, Statement
from whyscore.studies.evidence.queries import Claim
from whyscore.studies.evidence.rule_files import COLUMNS, rule_key
from whyscore.studies.evidence.task import MAPPING, choices_of
from whyscore.studies.evidence.translating import PROMPTS
from whyscore.wording import count

NOT_SAMPLED = "not in the sample"


class Mapped(NamedTuple):
    """The entry of every rule, and that of each claim that a model was asked about."""

    rules: dict[str, Entry]
    claims: dict[Claim, Entry]


def _hash(value: object) -> str:
    return hashlib.sha256(json.encode(value)).hexdigest()[:32]


def open_rules(case: Case) -> list[str]:
    """Give the rules that the user has not mapped."""
    own = (case.users.get(rule_key(rule), Entry()) for rule in case.rules)
    return [rule for rule, to in zip(case.rules, own, strict=True) if to and not to.condition]


def _statements(case: Case, design: Design) -> dict[str | Claim, Statement]:
    catalog, terms = case.catalog, case.terms
    said = [f"The {terms.noun} is {name}." for name in terms.classes]
    if terms.classes == ("P", "U"):
        said = [
            "It has the property that is being predicted: its label is 1, or yes.",
            "It lacks the property that is being predicted: its label is 0, or no.",
        ]
    outcome = catalog.outcome or Outcome(*said)
    if design.endpoint("translate").base_url:
        usual = Statement("", outcome, catalog.chemistry, _hash([PROMPTS, schema.described()])[:8])
        of_item = replace(usual, columns=catalog.describe(case.items))
        usual.columns = catalog.describe(case.tested)
    else:
        usual = of_item = Statement("", outcome, catalog.chemistry, _hash(ready())[:8])
        usual.choices = choices_of(catalog.users)
    found: dict[str | Claim, Statement] = {}
    for rule in case.rules:
        told = case.users.get(rule_key(rule))
        side = told and not told.condition and told.direction
        found[rule] = replace(
            usual, text=f"{rule} (Then: {getattr(outcome, side)})" if side else rule
        )
    names = {item.id: item.formula or f"a {terms.noun}" for item in case.items}
    return found | {
        c: replace(of_item, text=c.text, rule=c.rule, item=names[c.item]) for c in case.claims
    }


def map_rules(
    case: Case, database: Database, settings: Settings, design: Design, study: Evidence
) -> Mapped | Estimate | None:
    """Give the estimate for --dry-run, and None while queue workers have the rules.

    What the model said of a rule before the user mapped it is kept, and so are its claims.
    """
    # In the order of a hash, so that a larger sample contains a smaller one.
    own = {rule for rule, claims in case.rules.items() if case.items and not claims}
    drawn = sorted(case.rules.keys() - own, key=lambda rule: _hash([study.seed, rule]))
    chosen = {*own, *drawn[: study.sample]} & {*open_rules(case)}
    account = None if case.items else Account(settings.run or "", design, None, None, None)
    statements = _statements(case, design)
    keys = {subject: _hash(statement) for subject, statement in statements.items()}
    answers = _answers(database, settings.run)
    unasked = {*open_rules(case)} - chosen
    wanted = {
        keys[subject]: statement
        for subject, statement in statements.items()
        if (rule := statement.rule or subject) in chosen
        or (rule not in unasked and (old := answers.get(keys[subject])) and old.result)
    }
    if chosen or settings.dry_run:
        if isinstance(status := run_task(MAPPING, wanted, settings, account, database), Estimate):
            return status
    else:  # No server or key is needed then.
        with database.write() as connection:
            texts = {key: json.encode(statement).decode() for key, statement in wanted.items()}
            units.replace(
                connection, runs.get_run(connection, settings.run).id, MAPPING.name, texts
            )
    answers = _answers(database, settings.run)
    if any(row.status == "pending" for row in answers.values()):
        return None
    if len(chosen) == len(case.rules) and all(row.status == "failed" for row in answers.values()):
        said = "No rule could be mapped: {cause}.<< To ask again, add {--retry-failed:True}.|>>"
        raise StoppedError(say(said, cause=next(iter(answers.values())).reason))
    found = {subject: _entry(answers[key]) for subject, key in keys.items() if key in answers}
    return Mapped(
        {rule: _with_users(case, rule, found.get(rule)) for rule in case.rules},
        {claim: found[claim] for claim in case.claims if claim in found},
    )


def _answers(database: Database, name: str | None) -> dict[str, units.UnitResult[object, Entry]]:
    with database.read_if_present() as connection:
        run = connection and runs.find_run(connection, name or "")
        return (
            units.results(connection, run.id, MAPPING.name, object, Entry)
            if connection and run
            else {}
        )


def _entry(row: units.UnitResult[object, Entry]) -> Entry:
    if not (entry := row.result):
        return Entry(reason=f"failed: {row.reason}")
    first, second = (sql and tidy(sql) for sql in (entry.condition, entry.second))
    return replace(entry, condition=first, second=second, mapped_by="model")


def _with_users(case: Case, rule: str, models: Entry | None) -> Entry:
    if not (own := case.users.get(rule_key(rule), Entry())):
        return Entry(mapped_by="user", reason="none in the user's map")
    if not own.condition:
        return models or Entry(reason=NOT_SAMPLED)
    # An exported row that comes back as it was keeps its second translation, and its words.
    if (
        models
        and not models.reason
        and (models.condition, models.helps) == (own.condition, own.helps)
    ):
        return replace(own, mapped_by="user", second=models.second, words=models.words)
    return replace(own, mapped_by="user")


def export_map(path: Path, case: Case, entries: Mapping[str, Entry], overwrite: bool) -> None:
    """The commonest rules come first. Rules that a spreadsheet could confuse share a row."""
    rows: dict[str, list[object]] = {}
    for rule, claims in case.rules.most_common():
        if (to := entries[rule]).reason != NOT_SAMPLED:
            cells = [None] * 3 if to.reason else (to.condition, int(to.holds), to.direction)
            more = to.words, claims, to.mapped_by, to.reason, to.detail
            rows.setdefault(rule_key(rule), [rule, *cells, *more])
    columns = [*COLUMNS, "words", "claims", "mapped_by", "reason", "detail"]
    save_sheet(path, columns, rows.values(), overwrite)
    said = "Wrote {rules} to {path}. Correct it, and give it to {--map}."
    log.info("wrote", message=say(said, rules=count(len(rows), "rule"), path=path))
