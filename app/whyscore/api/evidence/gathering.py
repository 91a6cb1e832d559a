"""The work of `whyscore evidence`, from its files to the stored result."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from whyscore.analysis.evidence import findings as described
from whyscore.analysis.stats.effects import Evidence, weigh
from whyscore.analysis.study import load_study
from whyscore.api.evidence import rule_map
from whyscore.api.evidence.measuring import Conditions, Population, progress_bar, read_reference
from whyscore.api.tasks import WHEN_QUEUED
from whyscore.engine.estimate import Estimate
from whyscore.errors import UsageError
from whyscore.inputs.files import warn
from whyscore.inputs.rule_maps import read_map, read_toml, rule_key
from whyscore.method.evidence.conditions import Mapped
from whyscore.settings.fields import Settings
from whyscore.store import evidence, findings, runs
from whyscore.store.database import Database
from whyscore.wording import count

_ONE = re.compile(r"(?<=[A-Za-z])1(?=[A-Z]|$)")  # so that B1F3 is shown as BF3
_SAMPLED = "they were sampled by prediction and label"
_UsersMap = dict[str, Mapped | None]


def gather(
    settings: Settings,
    reference: list[Path],
    conditions: Path | None,
    map: Path | None,
    export_map: Path | None,
) -> Estimate | str | None:
    """Every file is read and checked before a call is paid for."""
    database = Database(settings.db).open()
    with database.read() as connection:
        run = runs.get_run(connection, settings.run)
        parsed = findings.load_finding(connection, run.id, evidence.CONDITIONS)
        kept = findings.load_finding(connection, run.id, evidence.RULE_MAP) or {}
        earlier = findings.load_finding(connection, run.id, evidence.EVIDENCE)
        claims = evidence.rules_of(connection, run.id)
        items = list(evidence.facts_of(connection, run.id))
        digest = evidence.digest_of(connection, run.id)
        study = None if reference else load_study(connection, run.name)
    if run.options.control_of:  # Its predictions were turned around, so its scores mean nothing.
        items = [item._replace(score=None) for item in items]
    if not claims:
        raise UsageError(f"The run {run.name!r} has no rule yet. Score it first.")
    recipe, rules = run.design.method.recipe, Counter(rule for *_, rule in claims)
    parsed = read_toml(conditions) if conditions else parsed
    known = Conditions(parsed, str(conditions), recipe.terms)
    users = _users_map(msgspec.convert(kept, _UsersMap), map, settings.encoding, known, rules)
    if export_map:
        rule_map.check_export(export_map, map)
    own = tested = Population(items, known)
    if reference:
        tested = Population(read_reference(reference, settings, recipe), known)
    elif earlier and (files := earlier["reference"]):
        warn(
            f"The stored findings were tested on {files[0]}{' and more' * (len(files) > 1)}. With "
            "no --reference, a test on the run's own items takes their place."
        )

    if not settings.dry_run and (conditions or map):
        with database.write() as connection:
            findings.save_finding(connection, run.id, evidence.RULE_MAP, users)
            if parsed:
                findings.save_finding(connection, run.id, evidence.CONDITIONS, parsed)
    entries = rule_map.map_rules(database, run.id, rules, users, known, settings)
    if isinstance(entries, Estimate):
        return entries
    if entries is None:
        return f"The rules are queued for `whyscore worker`. {WHEN_QUEUED}"
    if export_map:
        rule_map.export_map(export_map, rules, entries)

    with progress_bar("Computing conditions", quiet=settings.quiet) as progress:
        sample, columns, problems = tested.measure(progress)
    with progress_bar("Testing them", quiet=settings.quiet) as progress:
        weighed = weigh(sample, columns, progress=progress)
        if study and study.is_sampled:
            _withhold(weighed)
        names = [_name(item, known) for item in tested.items]
        titles = {name: known.title(name) for name in columns}
        result = described.describe(sample, columns, weighed, titles, names)
    if study and study.is_sampled:
        result["ratio"] = None
    result |= {
        "digest": digest,
        "not_representative": study and (_SAMPLED if study.is_sampled else study.why_not_random()),
        "chemistry": bool(known.catalogue),
        "reference": [path.name for path in reference],
        "unreadable": described.unreadable(
            [*own.unreadable_formulas(), *problems] if reference else problems
        ),
    }
    rows = _premises(own, claims, entries, weighed)
    with database.write() as connection:
        evidence.save(connection, run.id, rows, result["conditions"])
        findings.save_finding(connection, run.id, evidence.EVIDENCE, result)
    return None


def _withhold(weighed: Mapping[str, Evidence]) -> None:
    """Sampling by the outcome can make, hide or reverse a difference in it."""
    for each in weighed.values():
        for effect in filter(None, (each.data, each.predictor)):
            effect.finding, effect.reason = "too_few", _SAMPLED


def _name(item: evidence.Facts, known: Conditions) -> str:
    name = item.formula or item.item_id
    return _ONE.sub("", name) if item.formula and known.catalogue else name


def _users_map(
    kept: _UsersMap, path: Path | None, encoding: str | None, known: Conditions, rules: Counter[str]
) -> _UsersMap:
    """A new file's rows replace kept ones. A kept row goes if its condition has."""
    users = {key: to for key, to in kept.items() if not to or to.condition in known.names}
    if not path:
        return users
    given = read_map(path, known.names, encoding)
    if absent := given.keys() - {rule_key(rule) for rule in rules}:
        warn(f"The run lacks {count(len(absent), 'rule')} of {path}, such as: {min(absent)[:200]}")
    return users | given


def _premises(
    own: Population,
    claims: Sequence[tuple[int, int, str]],
    entries: Mapping[str, rule_map.Entry],
    weighed: Mapping[str, Evidence],
) -> list[tuple[Any, ...]]:
    """Rows of the table `premises`."""
    items, rows = {item.pk: item for item in own.items}, list[tuple[Any, ...]]()
    for pk, claim_id, rule in claims:
        (mapped, by, reason), item = entries[rule], items[pk]
        cells: tuple[Any, ...] = (None, None, None, by, None, None, None)
        if mapped:
            reading = own.read(item, mapped.condition)
            verdict = weighed[mapped.condition].data.verdict(mapped)
            cells = (mapped.condition, int(mapped.holds), mapped.direction, by)
            working = reading.working()
            if reading.meaningful and {True, False} <= set(reading.values):
                working += ", so it depends on the definition"
            cells += (reading.premise(mapped.holds), verdict, working)
        rows.append((claim_id, item.fingerprint, *cells, reason))
    return rows
