"""What a server lets a request do: its settings, its ceiling, and what must be agreed to."""

import hashlib
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from whyscore.consent import ask
from whyscore.errors import UsageError
from whyscore.log import log
from whyscore.phrases import say
from whyscore.runs.keys import about_servers, remember_servers
from whyscore.runs.moved_provider import new_address
from whyscore.runs.plan import Plan, find_run, name_from
from whyscore.runs.questions import about_cost
from whyscore.runs.results import Results
from whyscore.settings.designs import (
    design_for,
    introduce,
    refuse_conflicts,
    server_design,
    spec_for,
)
from whyscore.settings.fields import Settings, load_settings
from whyscore.store import runs, spending
from whyscore.store.database import Database
from whyscore.store.runs import RunRecord
from whyscore.store.status import RunStatus
from whyscore.wording import dollars

# The names of the runs that collect the explanations which are scored one at a time.
SINGLES = re.compile(r"single-[0-9a-f]{6}(-\d+)?")


class Admission:
    """The server's own settings, which each request's choices are held against."""

    def __init__(self, flags: Settings, database: Database) -> None:
        self.settings, self._database = flags.as_defaults(), database
        self._flags, self._design = flags, server_design(flags)

    def run_for_singles(self) -> str:
        """Name the run that collects pasted explanations.

        A server with other flags starts another. So does one whose run has spent half of the
        ceiling, which would soon refuse them all.
        """
        design = msgspec.json.encode(design_for(self._flags, None))
        name, ceiling = f"single-{hashlib.sha256(design).hexdigest()[:6]}", self.settings.max_cost
        with self._database.read() as connection:
            for each in (name + f"-{n}" * (n > 1) for n in itertools.count(1)):
                run = runs.find_run(connection, each)
                if not (run and ceiling and spending.spent(connection, run.id) > ceiling / 2):
                    break
        return each

    def is_too_high(self, max_cost: float | None) -> bool:
        ceiling = self.settings.max_cost
        return ceiling is not None and (max_cost is None or max_cost > ceiling)

    def lower_ceiling(self, planned: Plan) -> None:
        """Apply the server's ceiling to the stored options, which is where workers read it."""
        if self.is_too_high(planned.spec.max_cost):
            planned.spec.max_cost = ceiling = self.settings.max_cost
            message = say(
                "The {--max-cost} of {name} is lowered to this server's, {ceiling:g}.",
                name=planned.name,
                ceiling=ceiling,
            )
            log.warning("ceiling_lowered", message=message)

    def for_upload(
        self, uploads: Sequence[Path], choices: dict[str, Any], free_name: bool
    ) -> Settings:
        if not uploads or choices.get("run"):
            return self.settings_for(**choices)
        name = name_from(uploads[0])
        if not (stored := find_run(self._database, name, must=False)):
            return self.settings_for(**choices)
        if free_name:
            return self.settings_for(**choices | {"run": Results(self._database).free_name(name)})
        return self.settings_for(**choices).but(**self.new_address(stored))

    def settings_for(self, **choices: Any) -> Settings:
        """Give the server's settings with a request's choices. It reads the database."""
        ceiling = self.settings.max_cost
        if ceiling is not None and (choices.get("max_cost") or 0) > ceiling:
            raise UsageError(f"This server allows a run to cost at most ${ceiling:g}.")
        given = {
            name: value
            for name, value in choices.items()
            if value is not None and value is not False
        }
        if isinstance(given.get("sample"), str):
            given["sample"] = load_settings(sample=given["sample"]).sample
        if "run" in given and (stored := find_run(self._database, given["run"], must=False)):
            given |= self.new_address(stored)
        return self.settings.but(**given)

    def new_address(self, run: RunRecord) -> dict[str, str]:
        return new_address(self.settings, self._design, run.design)


def refuse_below_spent(status: RunStatus, max_cost: float | None) -> None:
    spent = (status.cost_usd or 0.0) + status.set_aside_usd
    if max_cost is not None and max_cost < spent:
        aside = ", with what is set aside" if status.set_aside_usd else ""
        raise UsageError(
            f"The run has already spent {dollars(spent)}{aside}. Its ceiling cannot be lower.",
            code="below_spent",
            spent_usd=spent,
        )


def agree(planned: Plan, *, again: bool) -> None:
    """Refuse what nobody has agreed to. With `again`, an earlier agreement to the cost counts."""
    if planned.questions:
        raise planned.questions[0]
    if not (planned.is_approved or (again and planned.options.agreed)) and planned.is_large:
        raise about_cost(planned.estimate)
    planned.options.agreed = True


def limit_removal(planned: Plan, most: int) -> None:
    """Take a number of rows that may go, in place of `prune`."""
    changes = planned.imports.changes
    changes.shrinks = len(changes.gone) > most


def check_settings(settings: Settings) -> Database:
    """What would make every run fail is refused before the server starts."""
    design = server_design(settings)
    spec_for(settings, design, None, None)
    for refusal in () if settings.queue else about_servers(settings, design):
        ask(refusal)
        remember_servers(settings, refusal.facts["url"])
    remember_servers(settings)
    introduce(settings, design, is_new=True)
    refuse_conflicts(settings, database := Database(settings.db))
    return database.open(create=True, journal=settings.journal)
