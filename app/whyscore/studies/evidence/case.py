"""Everything that one `whyscore evidence` works on: what the run kept, and the files given now."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from whyscore.errors import UsageError
from whyscore.inputs.files import warn
from whyscore.inputs.records import bad
from whyscore.method.recipe import Recipe, load_recipe
from whyscore.method.terms import Terms
from whyscore.phrases import say, setting
from whyscore.properties import stored
from whyscore.properties.conditions import Catalog
from whyscore.properties.own_columns import Compound
from whyscore.properties.reading import has_chemistry, read_compounds
from whyscore.properties.tables import REFERENCE
from whyscore.settings.fields import Settings
from whyscore.store import findings
from whyscore.store.runs import RunRecord
from whyscore.studies.evidence import Evidence
from whyscore.studies.evidence.entries import Entry
from whyscore.studies.evidence.queries import Claim, claims_of
from whyscore.studies.evidence.rule_files import LONGEST_RULE, Row, read_rules, read_toml, rule_key
from whyscore.wording import count, storable

# Kinds of finding: the user's map, and the rules that come from no claim.
_RULE_MAP, _RULES = "rule_map", "rules"


@dataclass
class Case:
    items: list[Compound] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    # How many claims have each rule.
    rules: Counter[str] = field(default_factory=Counter)
    reference: stored.Reference = field(default_factory=stored.Reference)
    labelled: list[Compound] = field(default_factory=list)
    candidates: list[Compound] = field(default_factory=list)
    # By `rule_key`. None is a rule that the user maps to no condition.
    users: dict[str, Entry | None] = field(default_factory=dict)
    # The rows of this command's files, whose faults are errors.
    given: list[Row] = field(default_factory=list)
    conditions: dict[str, Any] | None = None
    conditions_file: Path | None = None  # if it was given now
    terms: Terms = field(default_factory=Terms)
    catalog: Catalog = field(init=False)

    @property
    def tested(self) -> list[Compound]:
        return self.labelled or self.items

    @property
    def part(self) -> str:
        """The name of the set of tables that holds the run's items."""
        return "items" if self.labelled else REFERENCE

    @property
    def new_conditions(self) -> list[str]:
        named = self.catalog.users if self.conditions_file else ()
        found = [sql for name in named for sql in self.catalog.definitions(name)]
        return found + [sql for row in self.given for sql in row.entry.conditions]

    def refuse_faults(self, found: Mapping[str, object]) -> None:
        """Raise for a condition of this command's files that failed. Any other fails its rule."""
        for name in self.catalog.users if self.conditions_file else ():
            for sql in self.catalog.definitions(name):
                if isinstance(cause := found.get(sql), str):
                    raise UsageError(f"{self.conditions_file}, [conditions.{name}]: {cause}")
        for _, entry, path, line in self.given:
            if isinstance(cause := found.get(entry.condition or ""), str):
                raise bad(path, line, f"{entry.condition!r:.80} cannot be used. {cause}")

    def load(self, connection: Connection, run: RunRecord, study: Evidence) -> None:
        self.items, self.claims = stored.items_of(connection, run), claims_of(connection, run.id)
        self.rules = Counter(claim.rule for claim in self.claims)
        own = findings.load_finding(connection, run.id, _RULES, list[str]) or []
        self.rules.update(dict.fromkeys([] if study.rule and self.items else own, 0))
        self.users = (
            findings.load_finding(connection, run.id, _RULE_MAP, dict[str, Entry | None]) or {}
        )
        self.conditions = findings.load_finding(
            connection, run.id, stored.CONDITIONS, dict[str, Any]
        )
        if not (study.reference or study.no_reference):
            self.reference, self.labelled = stored.load_reference(connection, run.id)
        if (files := self.reference.files) and not self.labelled:
            said = (
                "The run was tested on {name!r}{more}, which this database does not hold. Give "
                "that with {--reference}<<, or test on its own items with {--no-reference:True}|>>."
            )
            raise UsageError(say(said, name=files[0], more=" and more" * (len(files) > 1)))

    def read(self, study: Evidence, settings: Settings, recipe: Recipe | None) -> None:
        """Read and check every file, before a call is paid for."""
        recipe = load_recipe(settings.recipe) if settings.recipe and not self.items else recipe
        self.terms = recipe.terms if recipe else Terms()
        if study.reference:
            self.reference.files = [storable(path.resolve().name) for path in study.reference]
            self.labelled = read_compounds(study.reference, settings, recipe)
            if not any(each.label for each in self.labelled):
                said = "{--reference} needs labelled items. Name their column with "
                raise UsageError(say(said + "{--column:label=NAME}."))
        if not self.tested:
            raise UsageError(
                say("{--rules} needs labelled data to test on. Give {--reference:FILE}.")
            )
        if study.rank:
            self.candidates = read_compounds(study.rank, settings, recipe, labelled=False)
        if study.conditions:
            self.conditions, self.conditions_file = read_toml(study.conditions), study.conditions
        everything = [*self.items, *self.labelled]
        is_synthesis = self.terms.is_default and "outcome" not in (self.conditions or {})
        chemistry = is_synthesis and has_chemistry(everything)
        self.catalog = Catalog(everything, chemistry, self.conditions, str(study.conditions or ""))
        if not (chemistry or self.catalog.own):
            raise UsageError(
                "The items have no formula, structure or column that a condition could read."
            )
        within, cluster_by = (
            study.within or self.reference.within,
            study.cluster_by or self.reference.cluster_by,
        )
        self.reference.within = [
            *dict.fromkeys(self.catalog.column(n, setting("within")) for n in within)
        ]
        self.reference.cluster_by = cluster_by and self.catalog.column(
            cluster_by, setting("cluster_by")
        )
        self._read_rules(study, settings.encoding)

    def _read_rules(self, study: Evidence, encoding: str | None) -> None:
        if study.rules:
            rows = read_rules(study.rules, self.catalog, encoding, is_map=False)
            self.rules, self.given = Counter(row.rule for row in rows.values()), [*rows.values()]
            # The file is the whole list. A row with a direction alone is still put to a model.
            self.users = {
                key: to for key, to in self.users.items() if key in rows and to and to.mapped_by
            }
            self.users |= {key: row.entry for key, row in rows.items() if row.entry != Entry()}
        for rule in study.rule:
            if not 0 < len(rule := " ".join(storable(rule).split())) <= LONGEST_RULE:
                raise UsageError(f"A rule has from 1 to {LONGEST_RULE:,} characters.")
            self.rules[rule] += 0
        if study.map:
            rows = read_rules(study.map, self.catalog, encoding, is_map=True)
            if absent := rows.keys() - map(rule_key, self.rules):
                lacked = count(len(absent), "rule")
                warn(f"The run lacks {lacked} of {study.map}, such as: {min(absent)[:200]}")
            for key, row in rows.items():
                row.entry.mapped_by = "user"
                self.users[key] = row.entry if row.entry.condition else None
            self.given += rows.values()

    def save(self, connection: Connection, run_id: int, study: Evidence) -> None:
        findings.save_finding(connection, run_id, _RULE_MAP, self.users)
        if study.rules or study.rule:
            own = [rule for rule, claims in self.rules.items() if not (claims and self.items)]
            findings.save_finding(connection, run_id, _RULES, own)
        if self.conditions:
            findings.save_finding(connection, run_id, stored.CONDITIONS, self.conditions)
        is_new = study.reference or study.no_reference
        stored.save_reference(connection, run_id, self.reference, self.labelled if is_new else None)
