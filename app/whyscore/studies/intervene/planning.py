"""From a run to an experiment: its conditions, and the edits that flip them. It asks no model."""

import hashlib
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import json
from sqlalchemy import Connection

from whyscore.errors import UsageError, require
from whyscore.inputs.crystals import why_unusable
from whyscore.inputs.files import warn
from whyscore.method.formulas import read_formula
from whyscore.method.items import Item
from whyscore.method.placeholders import texts_in
from whyscore.properties import stored
from whyscore.properties.conditions import Catalog
from whyscore.properties.evaluation import Selection
from whyscore.properties.own_columns import Compound
from whyscore.properties.tables import REFERENCE, Part
from whyscore.properties.workbench import Workbench
from whyscore.runs.structures import descriptions_of
from whyscore.store import findings
from whyscore.store.database import Database
from whyscore.store.runs import RunRecord
from whyscore.studies.intervene import pairs
from whyscore.studies.intervene.queries import citations, prompt_cells
from whyscore.studies.intervene.task import FEWEST, MOST_CITED, Condition, Edit, Experiment


def _hash(value: object) -> str:
    return hashlib.sha256(json.encode(value)).hexdigest()[:16]


def _counts(compound: Compound) -> dict[str, int]:
    formula = read_formula(compound.formula)[0]
    return formula.counts if formula and not (formula.ion or formula.fractional_atoms) else {}


class Planner:
    """An item is edited in the form that the predictor saw: its structure, or else its formula."""

    def __init__(
        self, connection: Connection, run: RunRecord, sample: int | None, seed: int
    ) -> None:
        items = stored.items_of(connection, run)
        usable = [c for c in items if (c.structure if c.description else _counts(c))]
        if (terms := run.design.method.recipe.terms).noun != "compound":
            raise UsageError(f"Only compounds can be edited, and this run is about {terms.nouns}.")
        if len(usable) < FEWEST:
            raise UsageError(
                f"It takes {FEWEST} compounds with a structure, or with only a formula in whole "
                f"numbers, and the run {run.name!r} has {len(usable)}. A description cannot be "
                "edited without its structure."
            )
        # Each edit of a structure takes seconds to describe.
        sample = sample or (40 if any(each.description for each in usable) else 100)
        # In the order of a hash, so that a larger sample contains a smaller one.
        self._originals = {
            c.id: c for c in sorted(usable, key=lambda c: _hash([seed, c.id]))[:sample]
        }
        reference, labelled = stored.load_reference(connection, run.id)
        self._reference = labelled if reference.files else items
        named = findings.load_finding(connection, run.id, stored.CONDITIONS, dict[str, Any])
        self._catalog = Catalog([*items, *self._reference], True, named)
        self._cited = dict([*citations(connection, run.id).words.items()][:MOST_CITED])
        self._cells = prompt_cells(connection, run, self._originals)
        decided_by = [c[:4] for c in (*self._originals.values(), *self._reference)]
        fingerprint = _hash([seed, self._cited, named, self._cells, decided_by])
        self.experiment = Experiment(sample, seed, fingerprint, [], [], len(items) - len(usable))

    @property
    def has_structures(self) -> bool:
        return any(each.description for each in self._originals.values())

    def stand_ins(self) -> dict[str, Item]:
        """Give as many items as there can be, each as long as its original, for an estimate."""
        originals = list(self._originals.values())
        conditions = len(self._cited) + len(self._catalog.named)
        each = originals * (1 + 2 * conditions)
        return {
            str(n): self._item(c.id, c.formula, f"{c.description or c.formula} {n}")
            for n, c in enumerate(each)
        }

    def plan(self, database: Database, seconds: float, *, describe: bool) -> dict[str, Item]:
        """Fill in the experiment, and give its compounds by their keys."""
        require("chemistry")
        edits, texts = map(list, zip(*self._edits(), strict=True))
        compounds = [
            Compound(str(n), edit.formula, None, text, None, None, None, None)
            for n, (edit, text) in enumerate(zip(edits, texts, strict=True))
        ]
        with Workbench(self._catalog, database, seconds) as bench:
            words = self._cited | {
                name: each.title
                for name, each in self._catalog.named.items()
                if name not in self._cited and "usual" not in bench.needs([name])
            }
            conditions = self._distinct(words, values := self._values(bench, compounds, [*words]))
            values = {each.sql: values[each.sql] for each in conditions}
            chosen = values and pairs.choose(edits, _columns(values), self.experiment.seed)
            if not chosen:
                raise UsageError("No edit of these compounds flips any condition.")
            kept = [compounds[n] for n in chosen]
            if describe:
                # The originals too, whose own descriptions may be in other words.
                said = descriptions_of(
                    database, (c.structure for c in kept if c.structure), seconds
                )
                kept = [c._replace(description=said.get(c.structure or "")) for c in kept]
                kept = [c for c in kept if c.description or not c.structure]
            # A description may count neighbours in its own way, and it is what the predictor sees.
            final = _columns(self._values(bench, kept, [*values]))
        self.experiment.conditions, items = conditions, {}
        for compound, row in zip(kept, final, strict=True):
            edit = edits[int(compound.id)]
            item = self._item(edit.original, edit.formula, compound.description)
            item.structure = None if describe else compound.structure
            # A letter comes first, or a spreadsheet could take it for a number.
            edit.key = f"c{_hash(item)}"
            edit.values = "".join("?" if np.isnan(each) else f"{each:.0f}" for each in row)
            self.experiment.edits.append(edit)
            items[edit.key] = item
        return items

    def _edits(self) -> Iterator[tuple[Edit, str | None]]:
        from whyscore.studies.intervene import editing

        plain = [c.formula or "" for c in self._originals.values() if not c.description]
        style, polymorphs = editing.Style.of(plain), defaultdict[frozenset[Any], Any](dict)
        for each in self._reference if self.has_structures else ():
            if each.structure and (counts := _counts(each)):
                polymorphs[frozenset(counts.items())][each.id] = each.structure
        named = {*re.findall("'([A-Z][a-z]?)'", " ".join(self._cited))}
        for item, each in self._originals.items():
            rng, counts = random.Random(f"{self.experiment.seed} {item}"), _counts(each)
            if not (each.description and each.structure):
                yield from ((e, None) for e in editing.formula_edits(item, counts, style, rng))
                continue
            try:
                others = polymorphs[frozenset(counts.items())]
                yield from editing.structure_edits(item, each.structure, others, named, rng)
            except Exception as error:  # The libraries raise all kinds on an odd structure.
                warn(f"{item} cannot be edited. {why_unusable(error)}")

    def _values(
        self, bench: Workbench, compounds: list[Compound], conditions: list[str]
    ) -> dict[str, Selection]:
        needs = bench.needs(conditions)
        usual = Part(self._reference * ("usual" in needs), needs)
        bench.build({"edits": Part(compounds, needs, as_described=True), REFERENCE: usual})
        unknown = Selection(0, 0, len(compounds))
        found = bench.values("edits", conditions).items()
        return {sql: unknown if isinstance(each, str) else each for sql, each in found}

    def _distinct(self, words: dict[str, str], values: dict[str, Selection]) -> list[Condition]:
        """Leave out one that no rule cites, unless it varies, and apart from the cited ones."""
        found: dict[tuple[object, ...], Condition] = {}
        for sql, value in values.items():
            side = min(value, value.negated())
            key = side, frozenset(self._catalog.columns(sql)) if side.true else sql
            if key in found:
                found[key].same.append(sql)
            elif sql in self._cited or (side.true and all(side != each[0] for each in found)):
                found[key] = Condition(sql, words[sql])
        return list(found.values())

    def _item(self, original: str, formula: str | None, description: str | None) -> Item:
        """Any other cell of the prompt stays as it was, unless it repeats the compound."""
        old = self._originals[original]
        new = {old.formula: formula, old.description: description}
        cells = {k: new.get(v) or v for k, v in texts_in(self._cells.get(original)).items()}
        given = json.encode(cells).decode() if cells else None
        return Item(id=original, formula=formula, description=description, prompt_cells=given)


def _columns(values: dict[str, Selection]) -> Any:
    return np.array([each.as_numbers() for each in values.values()]).T
