"""From mapped rules to findings. This measures and tests, and asks no model."""

from collections.abc import Iterable
from heapq import nsmallest
from pathlib import Path

import numpy as np

from whyscore.properties.evaluation import Selection
from whyscore.properties.named import quoted
from whyscore.properties.schema import NEEDS
from whyscore.properties.tables import REFERENCE, Part
from whyscore.properties.workbench import Workbench
from whyscore.studies.evidence import effects, premises, ranking, verdicts
from whyscore.studies.evidence.associations import weigh_predictor
from whyscore.studies.evidence.case import Case
from whyscore.studies.evidence.entries import Entry
from whyscore.studies.evidence.fit import MOST_PRINCIPLES, back_test
from whyscore.studies.evidence.kept import Counterexamples, Fit, Kept, Unreadable
from whyscore.studies.evidence.mapping import Mapped
from whyscore.studies.evidence.sample import Sample
from whyscore.studies.evidence.verdicts import TestedRule

_SAMPLED = "they were sampled by prediction and label"
_CANDIDATES = "candidates"


class Trial:
    """One testing of a case's rules. Making it measures the compounds."""

    def __init__(self, case: Case, bench: Workbench, mapped: Mapped) -> None:
        self._case, self._bench, self._mapped = case, bench, mapped
        cited, catalog = self._definitions(mapped.rules.values()), case.catalog
        self._problems = bench.build(parts := self._parts(cited))
        # An uncited condition is tested too, unless more would have to be measured for it.
        cheap = (name for name in catalog.named if bench.needs([name]) <= {*parts[REFERENCE].needs})
        self._named = list(cheap if case.items else catalog.users)
        named = self._definitions(map(Entry, self._named))
        case.refuse_faults(found := bench.values(REFERENCE, [*cited, *named]))
        self._values = {sql: each for sql, each in found.items() if isinstance(each, Selection)}
        mapped.rules.update({r: verdicts.checked(to, found) for r, to in mapped.rules.items()})
        self._sample = Sample(case.tested, bench.folder / REFERENCE, catalog, case.reference)
        self.rules: dict[str, TestedRule] = {}
        self.effects: dict[str, effects.Effect] = {}
        # The commonest tested rule of each principle, by its condition.
        self._leaders: dict[str, TestedRule] = {}

    def _definitions(self, entries: Iterable[Entry]) -> list[str]:
        return [sql for entry in entries for sql in entry.definitions(self._case.catalog)]

    def _parts(self, cited: list[str]) -> dict[str, Part]:
        """Compute only what the conditions read."""
        case, bench, reference = self._case, self._bench, self._case.reference
        stated = self._definitions(self._mapped.claims.values())
        groups = [quoted(name) for name in (*reference.within, reference.cluster_by) if name]
        needs = bench.needs([*cited, *groups, *case.catalog.users])
        own_needs = bench.needs([*cited, *stated])
        if case.items:
            needs |= NEEDS["charges" if any(each.structure for each in case.tested) else "usual"]
        if "usual" in own_needs or not case.labelled:
            needs |= own_needs
        parts = {case.part: Part(case.items, own_needs), REFERENCE: Part(case.tested, needs)}
        if stated and any(map(premises.is_counted_twice, case.items)):
            parts[premises.DESCRIBED] = Part(case.items, own_needs, as_described=True)
        return parts | {_CANDIDATES: Part(case.candidates, bench.needs(cited))}

    def test(self, is_sampled: bool, not_representative: str | None) -> Kept:
        """Sampling by the outcome can make, hide or reverse a difference in it."""
        case, sample, values, entries = self._case, self._sample, self._values, self._mapped.rules
        conditions = [sql for entry in entries.values() for sql in entry.conditions]
        conditions += [name for name in self._named if name in values]
        self.effects = effects.weigh(sample, case.catalog, dict.fromkeys(conditions), values)
        for effect in self.effects.values() if is_sampled else ():
            effect.withhold(_SAMPLED)
        for position, (rule, claims) in enumerate(case.rules.most_common(), 1):
            row = TestedRule(position=position, rule=rule, claims=claims * bool(case.items))
            self.rules[rule] = verdicts.judged(row, entries[rule], self.effects)
        self._leaders = verdicts.number_principles(self.rules.values(), values, MOST_PRINCIPLES)
        fit = None
        if not is_sampled:
            together = [
                self.effects[sql] for sql in (*self._leaders, *self._named) if sql in values
            ]
            weigh_predictor(sample, together, values)
            fit = back_test(sample, [values[sql] for sql in self._leaders])
        return Kept(
            method=2,
            items=sample.size,
            labelled=int(sample.labelled.sum()),
            adjusted_for_ratio=sample.has_formulas,
            chemistry=case.catalog.chemistry,
            reference=case.reference.files,
            cluster_by=case.reference.cluster_by,
            unreadable=Unreadable(len(self._problems), [p._asdict() for p in self._problems[:20]]),
            not_representative=_SAMPLED if is_sampled else not_representative,
            counterexamples=self._counterexamples(),
            fit=fit,
        )

    def _counterexamples(self) -> dict[int, Counterexamples]:
        """A rule that only says "easier" is silent on the rest, so nothing can break it."""
        found: dict[int, Counterexamples] = {}
        for row in self.rules.values():
            if (row.verdict, row.direction) != ("borne_out", "harder") or row.principle in found:
                continue
            against = self._sample.made == 1
            for sql in self._definitions([self._mapped.rules[row.rule]]):
                values = self._values[sql] if row.holds else self._values[sql].negated()
                against &= values.mask(values.true)
            compounds = map(self._case.tested.__getitem__, np.flatnonzero(against))
            names = nsmallest(5, {c.formula or c.id for c in compounds}, key=lambda n: (len(n), n))
            found[row.principle or 0] = Counterexamples(int(against.sum()), names)
        return found

    def rank(self, path: Path, overwrite: bool, fit: Fit | None) -> None:
        candidates, found = self._case.candidates, self._bench.values(_CANDIDATES, self._leaders)
        unknown = Selection(0, 0, len(candidates))
        rules = [
            ranking.Ranker(rule, self._values[sql], unknown if isinstance(v, str) else v)
            for sql, rule in self._leaders.items()
            for v in [found[sql]]
        ]
        ranking.write_ranking(path, overwrite, self._sample, fit, rules, candidates)
