"""The work of `whyscore evidence`, from its files to the stored result."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from whyscore.engine.estimate import Estimate
from whyscore.errors import BusyError, UsageError
from whyscore.exports.sheets import check_sheet
from whyscore.inputs.files import warn
from whyscore.phrases import say
from whyscore.runs.tasks import WHEN_QUEUED, refuse_if_queued
from whyscore.settings.fields import Settings
from whyscore.store import findings, runs
from whyscore.store.database import Database
from whyscore.studies.base.frames import load_frames
from whyscore.studies.evidence import findings as described
from whyscore.studies.evidence import queries as evidence
from whyscore.studies.evidence import rule_map
from whyscore.studies.evidence.conditions import Mapped
from whyscore.studies.evidence.effects import Evidence, weigh
from whyscore.studies.evidence.map_files import read_map, read_toml, rule_key
from whyscore.studies.evidence.measuring import Conditions, Population, progress_bar, read_reference
from whyscore.studies.evidence.task import MAPPING
from whyscore.wording import count, storable

_ONE = re.compile(r"(?<=[A-Za-z])1(?=[A-Z]|$)")  # so that B1F3 is shown as BF3
_SAMPLED = "they were sampled by prediction and label"
_UsersMap = dict[str, Mapped | None]


def gather(
    settings: Settings,
    reference: list[Path],
    conditions: Path | None,
    map: Path | None,
    export_map: Path | None,
    no_reference: bool,
) -> Estimate | str | None:
    """Hold the run's lock throughout, so that the findings are those of the rows that were read."""
    if reference and no_reference:
        raise UsageError(say("Choose one of {--reference} and {--no-reference:True}."))
    with (database := Database(settings.db).open()).read() as connection:
        name = runs.get_run(connection, settings.run).name
    with nullcontext() if settings.dry_run else database.lock(name):
        files = None if no_reference else reference
        return _gather(database, settings.but(run=name), files, conditions, map, export_map)


def _gather(
    database: Database,
    settings: Settings,
    reference: list[Path] | None,
    conditions: Path | None,
    map: Path | None,
    export_map: Path | None,
) -> Estimate | str | None:
    """Read and check every file before a call is paid for. An empty `reference` is the last one."""
    with database.read() as connection:
        run = runs.get_run(connection, settings.run)
        parsed = findings.load_finding(connection, run.id, evidence.CONDITIONS, described.Json)
        kept = findings.load_finding(connection, run.id, evidence.RULE_MAP, _UsersMap) or {}
        names, labelled = _last_reference(connection, run) if reference == [] else ([], [])
        claims = evidence.rules_of(connection, run.id)
        items = list(evidence.facts_of(connection, run.id))
        frames = None if reference or names else load_frames(connection, run.name)
    if run.options.tasks != [MAPPING.name]:
        refuse_if_queued(database, run)
    if run.spec.control_of:  # Its predictions were turned around, so its scores mean nothing.
        items = [item._replace(score=None) for item in items]
    if not claims:
        raise UsageError(f"The run {run.name!r} has no rule yet. Score it first.")
    recipe, rules = run.design.method.recipe, Counter(rule for *_, rule in claims)
    parsed = read_toml(conditions) if conditions else parsed
    known = Conditions(parsed, str(conditions), recipe.terms)
    users = _users_map(kept, map, settings.encoding, known, rules)
    # The map that was just read is kept in the run, and comes back in the export.
    overwrite = settings.overwrite or bool(
        map and export_map and map.resolve() == export_map.resolve()
    )
    if export_map:
        check_sheet(export_map, overwrite)
    if reference:
        names = [storable(path.name) for path in reference]
        labelled = read_reference(reference, settings, recipe)
    own = Population(items, known)
    tested = Population(labelled, known) if names else own
    if not settings.dry_run:
        with database.write() as connection:
            findings.save_finding(connection, run.id, evidence.RULE_MAP, users)
            if parsed:
                findings.save_finding(connection, run.id, evidence.CONDITIONS, parsed)
            if reference != []:
                findings.save_finding(connection, run.id, evidence.REFERENCE, {"files": names})
                evidence.save_reference(connection, run.id, labelled)

    entries = rule_map.map_rules(database, run.id, rules, users, known, settings)
    if isinstance(entries, Estimate):
        return entries
    if entries is None:
        return say(
            "The rules are queued for {$`whyscore worker`}. {when_queued}", when_queued=WHEN_QUEUED
        )
    if export_map:
        rule_map.export_map(export_map, rules, entries, overwrite)

    with progress_bar("Computing conditions", quiet=settings.quiet) as progress:
        sample, columns, problems = tested.measure(progress)
    with progress_bar("Testing them", quiet=settings.quiet) as progress:
        weighed = weigh(sample, columns, progress=progress)
        if frames and frames.is_sampled:
            _withhold(weighed)
        shown = [_name(item, known) for item in tested.items]
        titles = {name: known.title(name) for name in columns}
        result = described.describe(sample, columns, weighed, titles, shown)
    if frames and frames.is_sampled:
        result["ratio"] = None
    result |= {
        "not_representative": frames
        and (_SAMPLED if frames.is_sampled else frames.why_not_random()),
        "chemistry": bool(known.catalogue),
        "reference": names,
        "unreadable": described.unreadable(
            [*own.unreadable_formulas(), *problems] if names else problems
        ),
    }
    rows = _premises(own, claims, entries, weighed)
    with database.write() as connection:
        if runs.lock_row(connection, run.id).version != run.version:
            raise BusyError(f"The run {run.name!r} changed while it was tested. Try again.")
        evidence.save(connection, run.id, rows, result["conditions"])
        findings.save_finding(connection, run.id, findings.EVIDENCE, result, run)
    return None


def _last_reference(
    connection: Connection, run: runs.RunRecord
) -> tuple[list[str], list[evidence.Facts]]:
    """Give the names of its files, and its rows. A run that was exported has only the names."""
    names = (
        findings.load_finding(connection, run.id, evidence.REFERENCE, described.Json) or {}
    ).get("files", [])
    if not (rows := evidence.load_reference(connection, run.id)) and names:
        raise UsageError(
            say(
                "The run was tested on {name}{more}, which this database does not hold. Give "
                "that with {--reference}, or test on the run's own items with "
                "{--no-reference:True}.",
                name=names[0],
                more=" and more" * (len(names) > 1),
            )
        )
    return names, rows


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
