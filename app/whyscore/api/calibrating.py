"""`calibrate`: labelled statements go to the judge through the same engine and cache as rules."""

import random
from collections import Counter
from contextlib import suppress
from pathlib import Path

import anyio
from sqlalchemy import Connection

from whyscore.analysis import calibration
from whyscore.analysis.layout import Result
from whyscore.analysis.study import load_study
from whyscore.api.planning import LARGE_RUN, approve, name_from
from whyscore.api.running import LocalRun, limits_of
from whyscore.engine.calls.retry_state import RetryState, load_retry_state
from whyscore.engine.estimate import Estimate, estimate
from whyscore.engine.runner import Mode, Runner
from whyscore.errors import UsageError
from whyscore.exports.files import replacing
from whyscore.exports.formats import save_csv
from whyscore.inputs.statements import read_statements
from whyscore.method.calls import Failed
from whyscore.method.design import Design
from whyscore.method.items import Item
from whyscore.method.replies.beliefs import Belief
from whyscore.method.steps import Steps
from whyscore.settings.designs import design_for, options_for
from whyscore.settings.fields import Settings
from whyscore.store import findings, runs
from whyscore.store.database import Database
from whyscore.store.queries import Table
from whyscore.store.runs import RunOptions, RunRecord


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


def calibrate(path: Path, settings: Settings, *, fit: bool) -> Result:
    labelled = read_statements(path, settings.column, settings.encoding)
    if settings.sample:
        labelled = random.Random(0).sample(labelled, min(settings.sample, len(labelled)))
    labelled = labelled[: settings.limit]
    database = Database(settings.db)
    run = _run_of(database, settings, needed=fit)
    design = design_for(settings, run.design if run else None)
    judge = calibration.judge_key(design)
    if run and judge != calibration.judge_key(run.design):
        if fit:
            raise UsageError(
                "--fit maps the run's own scores, so it takes no other judge, check prompt or way "
                "of reading belief."
            )
        run = None

    fitted, texts = None, [statement for statement, _ in labelled]
    if run:
        with database.read() as connection:
            study = load_study(connection, run.name, "rule")
        # The run's own spelling of a rule is in the cache.
        own = {calibration.same_rule(rule): rule for rule in study.claims.rule}
        texts = [own.get(calibration.same_rule(text), text) for text in texts]
        if fit:
            fitted, scores = calibration.fit_map(study, dict(labelled))
            with database.write() as connection:
                findings.save_calibrated(connection, run.id, scores)

    payer, answers = _judge(database, path, design, texts, settings)
    results = [(*pair, answer) for pair, answer in zip(labelled, answers, strict=True)]
    judged = [(label, answer) for _, label, answer in results if isinstance(answer, Belief)]
    bounds = [belief.one_sided for _, belief in judged]
    result = calibration.assess([label for label, _ in judged], [b.p for _, b in judged], bounds)
    result |= {
        "file": name_from(path) + path.suffix,
        "judge_model": design.endpoint("check").model,
        "one_sided": sum(bounds),
        "unscored": dict(Counter(answer for answer in answers if isinstance(answer, str))),
        "map": fitted,
    }
    with database.write() as connection:
        kind = "calibration" if run else f"calibration {judge}"
        _keep(connection, (run or payer).id, kind, result)
    statements = [
        {"statement": text, "label": label, "p_true": a.p if isinstance(a, Belief) else None}
        for text, label, a in results
    ]
    return result | {"statements": statements}


def _keep(connection: Connection, run_id: int, kind: str, result: Result) -> None:
    """A result with no figures replaces none, and a map stays while p_calibrated comes from it."""
    if earlier := findings.load_finding(connection, run_id, kind):
        newest = earlier if result["reason"] else result
        result = newest | {"map": result["map"] or earlier["map"]}
    findings.save_finding(connection, run_id, kind, result)


def _run_of(database: Database, settings: Settings, *, needed: bool) -> RunRecord | None:
    """The run whose judge is meant: the named one, or the only one unless a flag names a model."""
    named = settings.is_flag("model") or settings.is_flag("judge_model")
    if not (needed or settings.run) and (named or not database.exists()):
        return None
    with database.open().read() as connection:
        if needed or settings.run or runs.runs_with_items(connection):
            return runs.get_run(connection, settings.run)
    return None


def _judge(
    database: Database, path: Path, design: Design, texts: list[str], settings: Settings
) -> tuple[RunRecord, list[Belief | str]]:
    """The calls are paid by a run of their own, which has no items."""
    name = f"calibrate-{name_from(path)}"
    answers: list[Belief | str] = []

    async def judge(runner: Runner) -> None:
        answers.extend(await runner.judge(texts))

    with database.lock(name):
        if database.exists():
            database.open()
        with database.read_if_present() as connection:
            earlier = runs.find_run(connection, name) if connection else None
            if connection and earlier in runs.runs_with_items(connection):
                raise UsageError(f"The run {name!r} exists. Rename the file of statements.")
            options = options_for(settings, design, earlier, None)
            options.note_inputs([path])
            cost = anyio.run(_estimate, connection, design, options, texts, settings)
        if cost.expected_calls > LARGE_RUN and not settings.offline:
            approve(cost, approved=settings.yes or options.max_cost is not None)
        with database.open(create=True, journal=settings.journal).write() as connection:
            payer = runs.save_run(connection, name, design, options)
        work = LocalRun(database, payer, settings, Mode(offline=settings.offline), judge)
        work.wait()
    work.raise_if_cut_short()
    return payer, answers


async def _estimate(
    connection: Connection | None,
    design: Design,
    options: RunOptions,
    texts: list[str],
    settings: Settings,
) -> Estimate:
    async def check(item: Item, steps: Steps) -> None:
        with suppress(Failed):
            await steps.check(item.id)

    return await estimate(
        len(texts),
        [Item(id=text) for text in texts],
        design,
        retry_state=load_retry_state(connection, None) if connection else RetryState(),
        connection=connection,
        prices=options.prices,
        limits=limits_of(settings),
        chain=check,
    )
