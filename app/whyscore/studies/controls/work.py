"""`controls`: a seeded sample of a run's rules goes to the task that weighs their variants."""

import hashlib
import heapq

from whyscore.engine.estimate import Estimate
from whyscore.errors import UsageError
from whyscore.log import log
from whyscore.method.terms import Terms
from whyscore.phrases import say
from whyscore.runs.tasks import WHEN_QUEUED, run_task
from whyscore.settings.fields import Settings
from whyscore.store import runs
from whyscore.store.database import Database
from whyscore.studies.controls.placebos import CHEMICAL_CONDITIONS, placebos_of
from whyscore.studies.controls.queries import scored_rules
from whyscore.studies.controls.task import CONTROLS, SampledRule


def run_controls(settings: Settings, sample: int, seed: int) -> Estimate | str | None:
    with Database(settings.db).open().read() as connection:
        run = runs.get_run(connection, settings.run)
        # In the order of a hash, so that a larger sample contains a smaller one.
        chosen = heapq.nsmallest(
            sample, scored_rules(connection, run.id), key=lambda rule: _hash(f"{seed} {rule}")
        )
    if not chosen:
        raise UsageError(f"The run {run.name!r} has no scored rule, so it can have no controls.")
    inputs = {_hash(rule): _sampled(rule, run.design.method.recipe.terms) for rule in chosen}
    found = run_task(CONTROLS, inputs, settings.but(run=run.name))
    if isinstance(found, Estimate):
        return found
    if any(task.task == CONTROLS.name and task.state == "queued" for task in found.tasks):
        log.info(
            "queued",
            message=say(
                "The controls are queued for {$`whyscore worker`}. {when_queued}",
                when_queued=WHEN_QUEUED,
            ),
        )
        return ""
    return None


def _sampled(rule: str, terms: Terms) -> SampledRule:
    harder = placebos_of(rule, terms.noun, CHEMICAL_CONDITIONS) if terms.is_default else []
    return SampledRule(
        rule, placebos_of(rule, terms.noun), [] if isinstance(harder, str) else harder
    )


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
