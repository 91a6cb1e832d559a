"""The work of `whyscore intervene`: finding the predictor, and getting its scores of the edits."""

from collections import ChainMap
from contextlib import nullcontext
from itertools import count
from pathlib import Path

from sqlalchemy import Connection

from whyscore.engine.estimate import Estimate
from whyscore.errors import StoppedError, UsageError
from whyscore.exports.sheets import check_sheet
from whyscore.method.design import differences
from whyscore.method.items import Item
from whyscore.phrases import say
from whyscore.runs.tasks import WHEN_QUEUED, Account, run_task
from whyscore.settings import designs
from whyscore.settings.fields import Settings
from whyscore.store import findings, runs, units
from whyscore.store.database import Database
from whyscore.studies.intervene import Intervene, sheets
from whyscore.studies.intervene.planning import Planner
from whyscore.studies.intervene.queries import has_predicted
from whyscore.studies.intervene.task import ASKED, ASKING, EXPORTED, SCORED, Experiment

_NO_PREDICTOR = say(
    "The run's predictions came from a file, so whyscore cannot ask their predictor. Name it with "
    "{--predict-model}. If it is no language model, score the edits yourself: <<see {--export}|"
    "use “Download the edits”>>."
)


def intervene(study: Intervene, settings: Settings) -> Estimate | str | None:
    if study.export and study.scores:
        raise UsageError(say("Choose one of {--export} and {--scores}."))
    if settings.dry_run and (study.export or study.scores):
        return say("With {--export} or {--scores}, no call is made.")
    if study.export:
        check_sheet(study.export, settings.overwrite)
    database = Database(settings.db).open()
    with database.read() as connection:
        settings = settings.but(run=runs.get_run(connection, settings.run).name)
    with nullcontext() if settings.dry_run else database.lock(settings.run or ""):
        if study.scores:
            _take_scores(database, settings, study.scores)
            return None
        return _intervene(study, database, settings)


def _intervene(study: Intervene, database: Database, settings: Settings) -> Estimate | str | None:
    with database.read() as connection:
        run = runs.get_run(connection, settings.run)
        asked, scored = (
            findings.load_finding(connection, run.id, kind, Experiment) for kind in (ASKED, SCORED)
        )
        # Looking at a result must not replace it, least of all one from the user's own scores.
        is_new = study.export or study.sample or study.seed is not None
        is_new = is_new or settings.is_flag("predict_model") or settings.dry_run
        if scored and (study.pairs or scored.is_from_file) and not is_new:
            return None
        sample, seed = (last.sample, last.seed) if (last := asked or scored) else (None, 0)
        seed = seed if study.seed is None else study.seed
        planner = Planner(connection, run, study.sample or sample, seed)
        account = _predictor(connection, run, settings)
        payer = account and runs.find_run(connection, account.name)
        known = units.results(connection, payer.id, ASKING.name, Item, float) if payer else {}
    experiment = planner.experiment
    if study.export:
        items = planner.plan(database, settings.cif_timeout, describe=False)
        sheets.write_edits(study.export, items, settings.overwrite)
        _save(database, run.id, f"{EXPORTED} {experiment.fingerprint}", experiment)
        said = "Wrote {n:,} compounds to {path}. Fill in their prediction_score, from 0 to 1, and "
        return say(said + "give the file to {--scores}.", n=len(items), path=study.export)
    if not account:
        raise UsageError(_NO_PREDICTOR)
    is_same = asked and asked.fingerprint == experiment.fingerprint
    if asked and is_same and known.keys() == {edit.key for edit in asked.edits}:
        items = {key: row.input for key, row in known.items()}
    elif settings.dry_run and planner.has_structures:
        items = planner.stand_ins()
    else:
        items = planner.plan(database, settings.cif_timeout, describe=True)
        if not settings.dry_run:
            _save(database, run.id, ASKED, experiment)
    own = (account, None) if account.parent_id else (None, database)
    if isinstance(status := run_task(ASKING, items, settings, *own), Estimate):
        return status
    with database.read() as connection:
        payer = runs.get_run(connection, account.name)
        counts = units.counts(connection, payer.id, ASKING.name)
        causes = units.failure_counts(connection, payer.id, ASKING.name)
    if counts["pending"]:
        return say("The edits are queued for {$`whyscore worker`}. {when}", when=WHEN_QUEUED)
    if not counts["scored"]:
        said = "The predictor scored no edit: {cause}. To ask again, use {--retry-failed:True}."
        raise StoppedError(say(said, cause=next(iter(causes))))
    return None


def _predictor(connection: Connection, run: runs.RunRecord, settings: Settings) -> Account | None:
    """Give who pays: the run itself, or for another predictor an account. None if there is none."""
    children = [each for each in runs.children_of(connection, run.id) if each.task == ASKING.name]
    is_known = "predict_model" in run.design.given or has_predicted(connection, run.id)
    if settings.predict_model and not is_known:  # Whichever way it was set, it now counts.
        settings = settings.but(predict_model=settings.predict_model)
    if not (is_known or children or settings.is_flag("predict_model")):
        return None
    base = children[-1] if children and not is_known else run
    design = designs.design_for(settings, base.design)
    for each in (run, *children):
        if not differences(each.design, design):
            return Account(each.name, design, None, each.parent_id, None)
    names = (f"{run.name}-intervene" + f"-{n}" * (n > 1) for n in count(1))
    name = next(name for name in names if not runs.find_run(connection, name))
    return Account(name, design, None, run.id, base)


def _take_scores(database: Database, settings: Settings, path: Path) -> None:
    with database.read() as connection:
        run = runs.get_run(connection, settings.run)
        exported = findings.findings_like(connection, run.id, EXPORTED, Experiment)
    if not exported:
        raise UsageError(say("No edits were exported yet.<< Begin with {--export:FILE}.|>>"))
    formulas = [{edit.key: edit.formula for edit in each.result.edits} for each in exported]
    scores = sheets.read_scores(path, ChainMap(*formulas), settings.encoding)
    # Exports share edits. The one that is meant has the most of the sheet's, and the fewest more.
    fits = [(-len(scores.keys() & each), len(each)) for each in formulas]
    found = exported[fits.index(min(fits))].result
    found.scores, found.predictor, found.is_from_file = (
        scores,
        f"the predictor of {path.name}",
        True,
    )
    _save(database, run.id, SCORED, found)


def _save(database: Database, run_id: int, kind: str, experiment: Experiment) -> None:
    with database.write() as connection:
        findings.save_finding(connection, run_id, kind, experiment)
