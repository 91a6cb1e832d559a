"""Are strong reasons a lead? Items predicted P and labelled U may be positives not yet found."""

from collections.abc import Iterator

from msgspec import Struct

from whyscore.method.terms import Terms
from whyscore.stats.matching import Contrast
from whyscore.studies.base.frames import Frames, records
from whyscore.studies.base.layout import Grid, fixed, leeway_sentence, marked, p_value
from whyscore.studies.errors.contrasts import effect
from whyscore.wording import count, probability


class Candidate(Struct):
    item_id: str
    formula: str | None
    mean_p: float
    min_p: float
    n_claims: int
    score: float | None
    one_sided: int


class Candidates(Struct):
    supported: bool
    # Of mean belief among predicted P, which is what would make the ranking a lead.
    test: Contrast | None
    total: int
    unlabelled: int
    ranked: list[Candidate]

    def sentence(self, terms: Terms) -> str:
        p, u = terms.classes
        which = "unmade compounds" if terms.is_default else f"{terms.nouns} labelled {u}"
        if not (test := self.test):
            return (
                f"Ranking {which} by their reasons is not supported: among predicted {p}, the "
                "labels could not be compared."
            )
        verdict = "supported" if self.supported else "not supported"
        shown = "separates" if self.supported else "is not shown to separate"
        return (
            f"Ranking {which} by their reasons is {verdict}: among predicted {p}, mean belief "
            f"{shown} the labels beyond the prediction score. Label {p} ({test.n_p:,}) minus {u} "
            f"({test.n_u:,}) is {effect(test)}, with a corrected p of {p_value(test.p)}. The "
            f"ranks come from one draw.{leeway_sentence(test.leeway)}"
        )

    def lay_out(self, terms: Terms) -> Iterator[str | Grid]:
        p, u = terms.classes
        rows = [
            [
                *(row.formula or "-", row.item_id),
                *(marked(probability(each), row.one_sided) for each in (row.mean_p, row.min_p)),
                *(str(row.n_claims), fixed(row.score)),
            ]
            for row in self.ranked
        ]
        if rows:
            label = "not yet made" if terms.is_default else f"labelled {u}"
            which = f"the {len(rows)} of {self.total:,} with the strongest reasons"
            first = 0 if terms.is_default else 1  # Other items have no formula.
            columns = ["formula", "id", "mean", "min", "claims", "score"][first:]
            yield Grid(f"Predicted {p} and {label}: {which}", columns, [r[first:] for r in rows])
            yield self.sentence(terms)
        if self.unlabelled:
            doubt = ", which may or may not have been made" * terms.is_default
            yield (
                f"Not ranked: {count(self.unlabelled, 'item')} predicted {p} with no label{doubt}. "
                "explanation_scores has the mean belief of each."
            )


def rank(frames: Frames, test: Contrast | None, top: int) -> Candidates:
    favoured = frames.scored[frames.scored.prediction == "P"]
    unmade = favoured[favoured.label == "U"]
    ranked = unmade.sort_values("mean_p", ascending=False, kind="stable").head(top)
    supported = bool(test and test.matched_on_score and test.effect > 0 and test.p < 0.05)
    unlabelled = int(favoured.label.isna().sum())
    return Candidates(supported, test, len(unmade), unlabelled, records(ranked, Candidate))
