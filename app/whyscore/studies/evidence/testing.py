"""From mapped rules to findings. This measures and tests, and asks no model."""

from dataclasses import dataclass, field
from heapq import nsmallest
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from whyscore.errors import UsageError
from whyscore.inputs.files import warn
from whyscore.inputs.records import bad
from whyscore.log import log
from whyscore.phrases import say
from whyscore.properties.evaluation import Selection
from whyscore.properties.named import quoted
from whyscore.properties.schema import NEEDS
from whyscore.properties.tables import REFERENCE, Part
from whyscore.properties.workbench import Workbench
from whyscore.studies.evidence import effects, premises, verdicts
from whyscore.studies.evidence.case import Case
from whyscore.studies.evidence.fit import MOST_PRINCIPLES, Fit, back_test
from whyscore.studies.evidence.mapping import Mapped
from whyscore.studies.evidence.ranking import write_ranking
from whyscore.studies.evidence.sample import Sample
from whyscore.studies.evidence.verdicts import TestedRule
from whyscore.wording import count

SAMPLED = "they were sampled by prediction and label"
_ITEMS, _CANDIDATES = "items", "candidates"


class Counterexamples(Struct):
    """Items of label P that a principle is against. Label U refutes nothing."""

    count: int
    names: list[str]  # a few: the shortest, which a reader is likeliest to know


class Unreadable(Struct):
    count: int = 0
    examples: list[dict[str, str]] = []


class Kept(Struct, kw_only=True):
    """What the finding holds beside the rows. Earlier formats have the fields without defaults."""

    items: int
    labelled: int
    adjusted_for_ratio: bool
    chemistry: bool
    reference: list[str]
    unreadable: Unreadable
    not_representative: str | None
    method: int = 1  # 1 had sixteen fixed conditions, and did not check claims
    cluster_by: str | None = None
    counterexamples: dict[int, Counterexamples] = {}
    fit: Fit | None = None


def refuse_faults(case: Case, found: dict[str, Any], source: Path | None) -> None:
    """Raise for a condition of this command's files that failed. Any other fails its own rule."""
    for name in case.catalog.users if source else ():
        for sql in case.catalog.definitions(name):
            if isinstance(cause := found.get(sql), str):
                raise UsageError(f"{source}, [conditions.{name}]: {cause}")
    for row in case.given:
        if isinstance(cause := found.get(row.entry.condition or ""), str):
            raise bad(
                row.path,
                row.line,
                f"the condition {row.entry.condition!r:.80} cannot be used. {cause}",
            )


@dataclass
class Trial:
    """One testing of a case's rules and claims."""

    case: Case
    bench: Workbench
    mapped: Mapped
    rules: dict[str, TestedRule] = field(default_factory=dict)
    weighed: dict[str, effects.Effect] = field(default_factory=dict)
    _values: dict[str, Selection] = field(default_factory=dict)

    def measure(self, source: Path | None) -> None:
        """Compute only what the conditions read. A named one is tested if it takes no more."""
        case, bench, catalog = self.case, self.bench, self.case.catalog
        cited = [
            sql for to in self.mapped.rules.values() for sql in premises.definitions(bench, to)
        ]
        stated = [
            sql for to in self.mapped.claims.values() for sql in premises.definitions(bench, to)
        ]
        groups = [
            f"{quoted(n)} IS NULL" for n in (*case.reference.within, case.reference.cluster_by) if n
        ]
        needs, own_needs = (
            bench.needs([*cited, *groups, *catalog.users]),
            bench.needs([*cited, *stated]),
        )
        if case.items:
            needs |= NEEDS["charges" if any(each.structure for each in case.tested) else "usual"]
        if "usual" in own_needs or not case.labelled:
            needs |= own_needs
        self._named = [
            n
            for n in catalog.named
            if n in catalog.users or (case.items and bench.needs([n]) <= needs)
        ]
        parts = {REFERENCE: Part(case.tested, needs)}
        if case.items and case.labelled:
            parts[_ITEMS] = Part(case.items, own_needs)
        if stated and any(map(premises.is_counted_twice, case.items)):
            parts[premises.DESCRIBED] = Part(case.items, own_needs, as_described=True)
        if case.candidates:
            parts[_CANDIDATES] = Part(case.candidates, bench.needs(cited))
        self._problems = bench.build(parts)
        named = (sql for name in self._named for sql in catalog.definitions(name))
        found = bench.values(REFERENCE, [*cited, *named])
        refuse_faults(case, found, source)
        self._values = {sql: each for sql, each in found.items() if isinstance(each, Selection)}
        self.mapped.rules.update(
            {rule: verdicts.checked(to, found) for rule, to in self.mapped.rules.items()}
        )
        reference = case.reference
        self._sample = Sample(
            case.tested, bench.folder / REFERENCE, catalog, reference.within, reference.cluster_by
        )

    def test(self, is_sampled: bool, not_representative: str | None) -> Kept:
        """Sampling by the outcome can make, hide or reverse a difference in it."""
        case, sample, values, entries = self.case, self._sample, self._values, self.mapped.rules
        ordered = case.rules.most_common()
        conditions = [sql for rule, _ in ordered for sql in entries[rule].conditions]
        conditions += [name for name in self._named if name in values]
        self.weighed = effects.weigh(sample, case.catalog, dict.fromkeys(conditions), values)
        for name, effect in self.weighed.items():
            effect.words = case.catalog.named[name].title if name in case.catalog.named else None
            if is_sampled and effect.finding:
                effect.finding, effect.detail = "too_few", SAMPLED
                for each in effect.comparisons:
                    each.finding = "too_few"
        for position, (rule, claims) in enumerate(ordered, 1):
            row = self.rules[rule] = TestedRule(
                position=position, rule=rule, claims=claims * bool(case.items)
            )
            verdicts.judge(row, entries[rule], self.weighed)
            if row.condition and row.words:
                self.weighed[row.condition].words = self.weighed[row.condition].words or row.words
        verdicts.number_principles([*self.rules.values()], values)
        leaders = {
            row.principle: row for row in reversed(self.rules.values()) if row.n_with is not None
        }
        self._leaders = sorted(leaders.values(), key=lambda row: row.position)[:MOST_PRINCIPLES]
        if not is_sampled:
            together = {
                values[sql]: self.weighed[sql]
                for sql in reversed([*self._conditions, *self._named])
                if sql in self.weighed
            }
            effects.weigh_predictor(
                sample, [e for e in reversed(together.values()) if e.finding], values
            )
        examples = [problem._asdict() for problem in self._problems[:20]]
        return Kept(
            method=2,
            items=sample.size,
            labelled=int(sample.labelled.sum()),
            adjusted_for_ratio=sample.has_formulas,
            chemistry=case.catalog.chemistry,
            reference=case.reference.files,
            cluster_by=case.reference.cluster_by,
            unreadable=Unreadable(len(self._problems), examples),
            not_representative=SAMPLED if is_sampled else not_representative,
            counterexamples=self._counterexamples(),
            fit=None
            if is_sampled
            else back_test(sample, [values[sql] for sql in self._conditions]),
        )

    @property
    def _conditions(self) -> list[str]:
        return [row.condition or "" for row in self._leaders]

    def _counterexamples(self) -> dict[int, Counterexamples]:
        """A rule that only says "easier" is silent on the rest, so nothing can break it."""
        found = {}
        for row in reversed(self.rules.values()):
            if (
                row.condition
                and row.principle
                and (row.verdict, row.direction) == ("borne_out", "harder")
            ):
                against = self._sample.made == 1
                for sql in self.case.catalog.definitions(row.condition):
                    values = self._values[sql] if row.holds else self._values[sql].negated()
                    against &= values.mask(values.true)
                names = {
                    (each := self.case.tested[n]).formula or each.id
                    for n in np.flatnonzero(against)
                }
                shortest = nsmallest(5, names, key=lambda name: (len(name), name))
                found[row.principle] = Counterexamples(int(against.sum()), shortest)
        return found

    def claims(self) -> list[dict[str, Any]]:
        case, part = self.case, _ITEMS if self.case.labelled else REFERENCE
        return list(
            premises.check_claims(
                self.bench, part, case.items, case.claims, self.mapped, self.rules
            )
        )

    def rank(self, path: Path, overwrite: bool, fit: Fit | None) -> None:
        if not (fit and fit.beats_chance):
            cause = "predict no better than chance" if fit else "could not be tested together"
            warn(f"{path} was not written, since on held-out data the rules {cause}.")
            return
        found, size = self.bench.values(_CANDIDATES, self._conditions), len(self.case.candidates)
        theirs = [
            v if isinstance(v := found[sql], Selection) else Selection(0, 0, size)
            for sql in self._conditions
        ]
        labelled = [self._values[sql] for sql in self._conditions]
        ranked = write_ranking(
            path, overwrite, self._sample, self._leaders, labelled, self.case.candidates, theirs
        )
        rest = f" For {size - ranked:,} more, most of the rules cannot be computed." * (
            ranked < size
        )
        log.info(
            "wrote",
            message=say(
                "Ranked {n} in {path}.{rest}", n=count(ranked, "candidate"), path=path, rest=rest
            ),
        )
