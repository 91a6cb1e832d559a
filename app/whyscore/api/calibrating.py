"""`calibrate`: labelled statements go to the judge through the same engine and cache as rules."""

import itertools
import random
from pathlib import Path

from whyscore.analysis import calibration
from whyscore.analysis.layout import Result
from whyscore.analysis.study import load_study
from whyscore.api.planning import Estimate, find_run, name_from
from whyscore.api.tasks import Account, run_task
from whyscore.errors import UsageError
from whyscore.exports.files import replacing
from whyscore.exports.formats import save_csv
from whyscore.inputs.statements import read_statements
from whyscore.log import log
from whyscore.method.design import Design
from whyscore.settings.designs import design_for
from whyscore.settings.fields import Settings
from whyscore.store import findings, runs
from whyscore.store.database import Database
from whyscore.store.queries import Table
from whyscore.store.runs import RunRecord
from whyscore.tasks.calibrate import CALIBRATE, MAP, Statement, assessment


def export_rules(path: Path, settings: Settings, n: int) -> int:
    if path.suffix.lower() != ".csv":
        raise UsageError("--export writes a .csv file.")
    if path.exists():
        raise UsageError(f"{path} exists, and may hold labels. Pick another name.")
    with Database(settings.db).open().read() as connection:
        rows = calibration.rules_to_label(load_study(connection, settings.run, "rule"), n)
    with replacing(path) as draft:
        save_csv(draft, Table(["statement", "label", "item_id"], iter(rows)))
    return len(rows)


def calibrate(path: Path, settings: Settings, *, fit: bool) -> Result | Estimate | None:
    """Gives the estimate for --dry-run, and None while queue workers have the statements."""
    labelled = read_statements(path, settings.column, settings.encoding)
    if settings.sample:
        labelled = random.Random(0).sample(labelled, min(settings.sample, len(labelled)))
    labelled = labelled[: settings.limit]
    database = Database(settings.db)
    run = _run_of(database, settings, needed=fit)
    design = design_for(settings, run.design if run else None)
    if run and calibration.judge_key(design) != calibration.judge_key(run.design):
        if fit:
            raise UsageError(
                "--fit maps the run's own scores, so it takes no other judge, check prompt or way "
                "of reading belief."
            )
        run = None

    fitted, own = None, {}
    if run:
        with database.read() as connection:
            study = load_study(connection, run.name, "rule")
        # The run's own spelling of a rule is in the cache.
        own = {calibration.same_rule(rule): rule for rule in study.claims.rule}
        if fit and not settings.dry_run:
            fitted, scores = calibration.fit_map(study, dict(labelled))
            with database.write() as connection:
                findings.save_calibrated(connection, run.id, scores)
                findings.save_finding(connection, run.id, MAP, fitted)

    statements = {
        str(n): Statement(text, label, own.get(calibration.same_rule(text), text))
        for n, (text, label) in enumerate(labelled)
    }
    account = _account(database, path, design, run.id if run else None)
    found = run_task(CALIBRATE, statements, settings, account)
    if isinstance(found, Estimate):
        return found
    if found.pending:
        advice = "When `whyscore status` shows it finished, the same command prints the result."
        log.info("queued", message=f"{found.run} is queued for `whyscore worker`. {advice}")
        return None
    with database.read() as connection:
        return assessment(connection, runs.get_run(connection, found.run)) | {"map": fitted}


def _run_of(database: Database, settings: Settings, *, needed: bool) -> RunRecord | None:
    """The run whose judge is meant: the named one, or the only one unless a flag names a model."""
    named = settings.is_flag("model") or settings.is_flag("judge_model")
    if not (needed or settings.run) and (named or not database.exists()):
        return None
    with database.open().read() as connection:
        if needed or settings.run or runs.runs_with_items(connection):
            return runs.get_run(connection, settings.run)
    return None


def _account(database: Database, path: Path, design: Design, parent_id: int | None) -> Account:
    """One for each file name, judge and run. The later ones for a file name are numbered."""
    stem, after, judge = f"calibrate-{name_from(path)}", None, calibration.judge_key(design)
    names = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
    if database.exists():
        database.open()
    while taken := find_run(database, name := next(names), must=False):
        is_alike = calibration.judge_key(taken.design) == judge
        if taken.task == CALIBRATE.name and is_alike and taken.parent_id in (None, parent_id):
            break
        after = taken if taken.task == CALIBRATE.name else after
    return Account(name, design, path, parent_id, after)
