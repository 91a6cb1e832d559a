"""The conditions in use, computed for a run's items or for a reference."""

import hashlib
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from whyscore.errors import UsageError
from whyscore.inputs.columns import Columns
from whyscore.inputs.files import expand, warn
from whyscore.inputs.reading import Reading as FileReading
from whyscore.inputs.staging import StagingTable
from whyscore.inputs.text import codec_named
from whyscore.method.items import Source
from whyscore.method.recipe import Recipe
from whyscore.method.terms import Terms
from whyscore.phrases import say
from whyscore.settings.fields import Settings
from whyscore.studies.evidence.conditions import Condition, Field
from whyscore.studies.evidence.own_conditions import read_conditions
from whyscore.studies.evidence.queries import Facts
from whyscore.studies.evidence.readings import Column, Reading
from whyscore.studies.evidence.sample import Sample

Problem = tuple[str, str]  # what could not be read, and why


class Conditions:
    """The user's own, and the catalogue unless their file or the recipe names another field."""

    def __init__(self, parsed: Mapping[str, Any] | None, source: str, terms: Terms) -> None:
        self.field: Field | None = None
        self.catalogue: Sequence[Condition] = ()
        if terms.is_default and "outcome" not in (parsed or {}):
            from whyscore.studies.evidence.chemistry.sentences import CONDITIONS

            self.catalogue = CONDITIONS
        elif parsed is None:
            raise UsageError(
                say(
                    "The catalogue's conditions are about synthesis, and this run's recipe "
                    "names another field. Give conditions on your own columns with "
                    "{--conditions:FILE.toml}."
                )
            )
        taken = [each.name for each in self.catalogue]
        own, field = ([], None) if parsed is None else read_conditions(parsed, source, taken)
        self.own = {each.condition.name: each for each in own}
        self.names = [*taken, *self.own]
        if not self.catalogue:
            self.field = field or Field(*(f"The {terms.noun} is {terms.name(c)}." for c in "PU"))

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(repr(self.catalogue).encode()).hexdigest()[:8]

    def title(self, name: str) -> str:
        titles = (each.title for each in self.catalogue if each.name == name)
        return next(titles, None) or name.replace("_", " ")


class Population:
    """Items, with the header under which they hold each of the user's columns."""

    def __init__(self, items: Sequence[Facts], conditions: Conditions) -> None:
        self.items, self._conditions = items, conditions
        headers = {name for item in items if conditions.own for name in _cells(item)}
        self._headers = {name: own.find_column(headers) for name, own in conditions.own.items()}

    def read(self, item: Facts, name: str) -> Reading:
        if own := self._conditions.own.get(name):
            return own.read(_cells(item).get(self._headers[name]))
        from whyscore.studies.evidence.chemistry.catalogue import Compound

        return Compound(item.formula, item.description).read(name)

    def measure(
        self, progress: Callable[[float], None]
    ) -> tuple[Sample, dict[str, Column], list[Problem]]:
        items, ratios, systems = self.items, None, None
        columns: dict[str, Column] = {}
        problems: list[Problem] = []
        if self._conditions.catalogue:
            from whyscore.studies.evidence.chemistry.catalogue import measure

            pairs = ((item.formula, item.description) for item in items)
            found = measure(pairs, lambda done: progress(done / max(len(items), 1)))
            columns, ratios, systems = found.columns, found.ratios, found.systems
            problems = [(formula, reason) for _, formula, reason in found.unreadable]
        for name, own in self._conditions.own.items():
            header = self._headers[name]
            columns[name], unreadable = own.measure(_cells(item).get(header) for item in items)
            problems += [(str(cell), f"{header} must be one number") for _, cell in unreadable]
        labels, scores = [item.label for item in items], [item.score for item in items]
        return Sample(labels, scores, ratios, systems), columns, problems

    def unreadable_formulas(self) -> list[Problem]:
        if not self._conditions.catalogue:
            return []
        from whyscore.studies.evidence.chemistry.catalogue import Compound

        read = (Compound(item.formula, item.description) for item in self.items)
        return [(each.text, each.problem) for each in read if each.text and each.problem]


def _cells(item: Facts) -> dict[str, Any]:
    cells: dict[str, Any] = json.loads(item.extra or "{}")
    return cells


def read_reference(paths: Sequence[Path], settings: Settings, recipe: Recipe) -> list[Facts]:
    """Read like any input, and never imported."""

    with closing(StagingTable()) as stage:
        reading = FileReading(
            stage,
            Columns(settings.column, recipe=recipe),
            settings.threshold,
            warn,
            codec_named(settings.encoding),
        )
        sources = {path: Source(key=str(path), name=path.name) for path in expand(paths, warn)}
        reading.files(sources, [])
        if undescribed := len(stage.structures()):
            warn(
                f"{undescribed:,} structures of the reference have no description, so only their "
                "formulas are used, where they have one."
            )
        found = [
            Facts(0, i.id, "", i.formula, i.description, i.label, i.extra, i.prediction_score)
            for i in stage.items()
        ]
    if not any(item.label for item in found):
        raise UsageError(
            say("{--reference} needs labelled items. Name their column with {--column:label=NAME}.")
        )
    return found


@contextmanager
def progress_bar(title: str, *, quiet: bool) -> Iterator[Callable[[float], None]]:
    """On a terminal. Yields a function that takes the share done."""
    console = Console(stderr=True, force_jupyter=False)
    hidden = quiet or not sys.stderr.isatty()
    with Progress(console=console, transient=True, redirect_stdout=False, disable=hidden) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share)
