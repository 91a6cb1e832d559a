"""The work of `whyscore evidence`, from its files to the stored result."""

from contextlib import nullcontext
from typing import Any

from msgspec.structs import asdict
from sqlalchemy import Connection

from whyscore.engine.estimate import Estimate
from whyscore.errors import BusyError, UsageError
from whyscore.exports.sheets import check_sheet
from whyscore.method.design import Design
from whyscore.phrases import say
from whyscore.properties.workbench import Workbench
from whyscore.runs.plan import find_run, name_from
from whyscore.runs.tasks import WHEN_QUEUED, refuse_if_queued
from whyscore.settings import designs
from whyscore.settings.fields import Settings
from whyscore.store import findings, runs, schema, spending
from whyscore.store.database import Database
from whyscore.store.spec import RunSpec
from whyscore.studies.base.frames import load_frames
from whyscore.studies.base.result import Result
from whyscore.studies.evidence import Evidence, mapping
from whyscore.studies.evidence.case import Case
from whyscore.studies.evidence.kept import Kept
from whyscore.studies.evidence.premises import check_claims
from whyscore.studies.evidence.queries import replace_rows
from whyscore.studies.evidence.result import read_evidence
from whyscore.studies.evidence.task import MAPPING
from whyscore.studies.evidence.testing import Trial


def gather(study: Evidence, settings: Settings) -> Result | Estimate | str | None:
    """Hold the run's lock throughout, so that the findings are those of the rows that were read."""
    if study.reference and study.no_reference:
        raise UsageError(say("Choose one of {--reference} and {--no-reference:True}."))
    if bool(study.rank) != bool(study.output):
        raise UsageError(say("{--rank:FILE} and {--output:FILE} go together."))
    # The map that is read is kept in the run, and comes back in the export.
    is_same = study.map and study.export_map and study.map.resolve() == study.export_map.resolve()
    overwrite = settings.overwrite or bool(is_same)
    for path, may in ((study.export_map, overwrite), (study.output, settings.overwrite)):
        if path:
            check_sheet(path, may)
    database = Database(settings.db)
    if database.exists() or not study.rules:
        database.open()
    if study.rules:
        name = settings.run or name_from(study.rules)
    else:
        with database.read() as connection:
            name = runs.get_run(connection, settings.run).name
    with nullcontext() if settings.dry_run else database.lock(name):
        return _gather(study, database, settings.but(run=name), name, overwrite)


def _gather(
    study: Evidence, database: Database, settings: Settings, name: str, overwrite: bool
) -> Result | Estimate | str | None:
    case, run = Case(), find_run(database, name, must=False)
    if run:
        if study.rules and run.task != MAPPING.name:
            said = "There is a run named {name!r} already. Name the rules' run with {--run:NAME}."
            raise UsageError(say(said, name=name))
        if run.options.tasks != [MAPPING.name]:
            refuse_if_queued(database, run)
        with database.read() as connection:
            case.load(connection, run, study)
            last = findings.load_finding(connection, run.id, findings.EVIDENCE, Kept)
        # Correcting or using a sample's result is no wish to pay for all the other rules.
        if (
            last
            and not study.sample
            and (study.map or study.export_map or study.rank or study.rule)
        ):
            study = study.model_copy(update={"sample": last.sample, "seed": last.seed})
        if not (case.rules or study.rules):
            raise UsageError(f"The run {name!r} has no rule yet. Score it first.")
    case.read(study, settings, run.design.method.recipe if run else None)
    design = _design(case, database, settings, run)
    with Workbench(case.catalog, database, settings.cif_timeout) as bench:
        case.refuse_faults(bench.faults(case.new_conditions))
        if not settings.dry_run:
            with database.open(create=True, journal=settings.journal).write() as connection:
                run = run or _new_list(connection, name, design)
                case.save(connection, run.id, study)
        mapped = mapping.map_rules(case, database, settings, design, study)
        if isinstance(mapped, Estimate):
            return mapped
        if mapped is None:
            return say("The rules are queued for {$`whyscore worker`}. {when}", when=WHEN_QUEUED)
        assert run
        with database.read() as connection:
            frames = None if case.labelled else load_frames(connection, name)
            version = run.version if case.items else runs.get_run(connection, name).version
        trial, is_sampled = Trial(case, bench, mapped), bool(frames and frames.is_sampled)
        kept = trial.test(is_sampled, frames.why_not_random() if frames else None)
        kept.sample, kept.seed = study.sample, study.seed
        claims = list(check_claims(case, bench, mapped, trial.rules))
        _store(trial, claims, kept, database, run.id, version)
        if study.export_map:
            mapping.export_map(study.export_map, case, mapped.rules, overwrite)
        if study.output:
            trial.rank(study.output, settings.overwrite, kept.fit)
    with database.read() as connection:
        return read_evidence(load_frames(connection, name, *study.texts))


def _design(
    case: Case, database: Database, settings: Settings, run: runs.RunRecord | None
) -> Design:
    """A list of rules has no model until it needs one, and may change it until that has replied."""
    with database.read_if_present() as connection:
        has_replies = connection and run and spending.has_replies(connection, run.id)
    if case.items or has_replies:
        return designs.design_of(database, settings, run, None)
    if mapping.open_rules(case):
        design = designs.design_for(settings, None)
    else:
        design = designs.server_design(settings)
    return design if settings.recipe or not run else designs.with_recipe(design, run.design)


def _new_list(connection: Connection, name: str, design: Design) -> runs.RunRecord:
    run = runs.save_run(connection, name, RunSpec(design), runs.RunOptions(tasks=[MAPPING.name]))
    runs.update_run(connection, run.id, task=MAPPING.name)
    return run


def _store(
    trial: Trial, claims: list[Any], kept: Kept, database: Database, run_id: int, version: int
) -> None:
    effects = trial.effects.values()
    tables = {
        schema.premises: claims,
        schema.tested_rules: [*map(asdict, trial.rules.values())],
        schema.condition_effects: [*map(asdict, effects)],
        schema.comparisons: [
            asdict(c) | {"condition": e.condition} for e in effects for c in e.comparisons
        ],
    }
    with database.write() as connection:
        if (run := runs.lock_row(connection, run_id)).version != version:
            raise BusyError(f"The run {run.name!r} changed while it was tested. Try again.")
        for table, rows in tables.items():
            replace_rows(connection, run_id, table, rows)
        findings.save_finding(connection, run_id, findings.EVIDENCE, kept, run)
