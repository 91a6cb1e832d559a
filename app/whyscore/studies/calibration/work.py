"""`calibrate`: labelled statements go to the judge through the same engine and cache as rules."""

import itertools
import json
import random
import tempfile
from pathlib import Path

from whyscore.engine.estimate import Estimate
from whyscore.errors import UsageError
from whyscore.exports.sheets import save_sheet
from whyscore.inputs.files import warn
from whyscore.log import log
from whyscore.method.design import Design
from whyscore.method.labels import WORDS, Label, by_statement, majority, same_rule
from whyscore.phrases import say
from whyscore.runs.plan import find_run, name_from
from whyscore.runs.tasks import WHEN_QUEUED, Account, run_task
from whyscore.settings.designs import design_for
from whyscore.settings.fields import Settings
from whyscore.store import findings, labels, runs
from whyscore.store.database import Database
from whyscore.store.runs import RunRecord
from whyscore.studies.base.calibrated import FittedMap
from whyscore.studies.base.frames import Frames, load_frames
from whyscore.studies.calibration import raters
from whyscore.studies.calibration.kept import assessment, keep
from whyscore.studies.calibration.label_files import read_statements
from whyscore.studies.calibration.result import Calibration
from whyscore.studies.calibration.statement import Statement
from whyscore.studies.calibration.task import CALIBRATE
from whyscore.wording import count

_MOST_WARNINGS = 10


def export_rules(file: Path, n: int, settings: Settings) -> str:
    """Write a seeded sample of rules, without the judge's scores, which would lead the expert."""
    with Database(settings.db).open().read() as connection:
        frames = load_frames(connection, settings.run, "rule")
    rules = frames.claims[frames.claims.p_true.notna()].drop_duplicates("rule")
    if rules.empty:
        raise UsageError(f"The run {frames.run.name!r} has no scored rule yet.")
    chosen = rules.sample(min(n, len(rules)), random_state=0)
    rows = [(rule, None, item) for rule, item in zip(chosen.rule, chosen.item_id, strict=True)]
    save_sheet(file, ["statement", "label", "item_id"], rows, settings.overwrite)
    wrote = f"Wrote {count(len(rows), 'rule')} to {file}."
    return say("{wrote} Label each true, false or unsure, then add {--fit:True}.", wrote=wrote)


def check_stored_labels(settings: Settings) -> Calibration | Estimate | None:
    """Calibrate on the labels of the run's own rules. Those are scored, so it is free."""
    with Database(settings.db).read() as connection:
        stored = labels.load_labels(connection, runs.get_run(connection, settings.run).id)
    if all(each.label is None for each in stored):
        raise UsageError("No rule is labelled true or false yet. Label some first.")
    rows = [json.dumps(each._asdict() | {"label": WORDS[each.label]}) for each in stored]
    with tempfile.TemporaryDirectory(prefix="whyscore-") as folder:
        (path := Path(folder, "rule-labels.jsonl")).write_text("\n".join(rows))
        return calibrate(path, settings.but(offline=True, sample=None, limit=None), fit=False)


def calibrate(
    path: Path, settings: Settings, *, fit: bool, rater: str | None = None
) -> Calibration | Estimate | None:
    """Give the estimate for --dry-run, and None while queue workers have the statements."""
    if isinstance(sample := settings.sample, dict):
        raise UsageError(say("{--sample} takes one number here: statements have no cells."))
    labelled = read_statements(path, settings.column, settings.encoding, rater)
    database = Database(settings.db)
    run = _run_of(database, settings, needed=fit)
    design = design_for(settings, run.design if run else None)
    is_own_judge = run and findings.judge_key(design) == findings.judge_key(run.design)
    if fit and not is_own_judge:
        raise UsageError(
            say(
                "{--fit:True} maps the run's own scores, so it takes no other judge, check "
                "prompt or way of reading belief."
            )
        )

    given, stored, fitted = labelled.labels, list[Label](), None
    if run:
        with database.read() as connection:
            frames = load_frames(connection, run.name, "rule")
            stored = labels.load_labels(connection, run.id)
        own = {same_rule(rule): rule for rule in frames.claims.rule.unique()}
        if unnamed := labelled.unnamed & own.keys():
            raise UsageError(
                say(
                    "{path} labels {rules} of {name!r}, and names no rater. Labels are stored "
                    "by rater, so say whose they are with {--rater:NAME}, one person's file at "
                    "a time, or in a column named rater.",
                    path=path,
                    rules=count(len(unnamed), "rule"),
                    name=run.name,
                )
            )
        if refusal := next((e for text, e in labelled.conflicts.items() if text in own), None):
            raise refusal
        given, of_rules = _respelled(given, own)
        if not settings.dry_run:
            _store(database, run, of_rules, len(given))
        if fit and not settings.dry_run:
            fitted = _fit(database, frames, by_statement([*stored, *of_rules]))
        stored = stored if of_rules else []
    # Published sets of statements have such slips, and are not the user's to mend.
    for conflict in itertools.islice(labelled.conflicts.values(), _MOST_WARNINGS):
        warn(f"{conflict} Until then, it is left out.")
    votes = by_statement([*given, *stored, *given])  # in the file's order, with its labels last

    spelled = {same_rule(label.statement): label.statement for label in reversed(labelled.labels)}
    chosen = [
        Statement(spelled[same_rule(text)], label, text, tuple(sorted(each)))
        for text, each in votes.items()
        if same_rule(text) in spelled and (label := majority(each)) is not None
    ]
    if sample:
        chosen = _sampled(chosen, labelled.rows, sample)
    statements = {str(n): each for n, each in enumerate(chosen[: settings.limit])}
    account = _account(database, path, design, run.id if run and is_own_judge else None)
    found = run_task(CALIBRATE, statements, settings, account)
    if isinstance(found, Estimate):
        return found
    if found.pending:
        log.info(
            "queued",
            message=say(
                "{run} is queued for {$`whyscore worker`}. {when_queued}",
                run=found.run,
                when_queued=WHEN_QUEUED,
            ),
        )
        return None
    with database.write() as connection:
        done = runs.get_run(connection, found.run)
        result = assessment(connection, done)
        result.map, result.labels = fitted, raters.describe(votes)
        result.blanks, result.conflicts = labelled.blanks, len(labelled.conflicts)
        return keep(connection, done, result)


def _respelled(given: list[Label], own: dict[str, str]) -> tuple[list[Label], list[Label]]:
    """Give all labels, and those of the run's rules, in the spelling that the cache has."""
    rules = [own.get(same_rule(label.statement)) for label in given]
    given = [g._replace(statement=r or g.statement) for g, r in zip(given, rules, strict=True)]
    return given, list(itertools.compress(given, rules))


def _sampled(statements: list[Statement], rows: list[str], n: int) -> list[Statement]:
    """Draw from the rows. Any other draw would miss the calls that earlier samples have cached."""
    rng, by_text = random.Random(0), {same_rule(each.text): each for each in statements}
    drawn = rng.sample(rows, min(n, len(rows))) + rng.sample(list(by_text), len(by_text))
    return [by_text[text] for text in dict.fromkeys(drawn) if text in by_text][:n]


def _store(database: Database, run: RunRecord, of_rules: list[Label], total: int) -> None:
    """Store labels before any call, so that no stop or refusal loses a rater's work."""
    if not of_rules:
        return
    with database.write() as connection:
        changed = labels.save_labels(connection, run.id, of_rules)
    names = ", ".join(dict.fromkeys(label.rater for label in of_rules))
    said = f"Stored {count(len(of_rules), 'label')} by {names} in rule_labels."
    if changed:
        said += f" That changes {count(changed, 'earlier label')} of the same rater."
    if others := total - len(of_rules):
        said += f" Not stored: {count(others, 'label')} of what is no rule of {run.name!r}."
    log.info("labels", message=said)


def _fit(database: Database, frames: Frames, votes: raters.Votes) -> FittedMap:
    from whyscore.studies.calibration.fitting import fit_map  # scikit-learn is slow to load.

    fitted, scores = fit_map(frames, votes)
    with database.write() as connection:
        findings.save_calibrated(connection, frames.run.id, scores)
        findings.save_finding(connection, frames.run.id, findings.MAP, fitted)
    return fitted


def _run_of(database: Database, settings: Settings, *, needed: bool) -> RunRecord | None:
    """Give the run whose judge is meant: the one named or, with no model named, the only one."""
    named = settings.is_flag("model") or settings.is_flag("judge_model")
    if not (needed or settings.run) and (named or not database.exists()):
        return None
    with database.open().read() as connection:
        if (
            needed
            or settings.run
            or any(each.task == runs.SCORE for each in runs.runs_with_content(connection))
        ):
            return runs.get_run(connection, settings.run)
    return None


def _account(database: Database, path: Path, design: Design, parent_id: int | None) -> Account:
    """Give the account of one file name, judge and run. A name's later ones are numbered."""
    stem, after, judge = f"calibrate-{name_from(path)}", None, findings.judge_key(design)
    names = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
    if database.exists():
        database.open()
    while taken := find_run(database, name := next(names), must=False):
        is_alike = findings.judge_key(taken.design) == judge
        if taken.task == CALIBRATE.name and is_alike and taken.parent_id in (None, parent_id):
            break
        after = taken if taken.task == CALIBRATE.name else after
    return Account(name, design, path, parent_id, after)
