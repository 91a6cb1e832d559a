"""How far two runs agree on the claims that they share."""

import pandas as pd
from msgspec import Struct, structs

from whyscore.method.design import Change, described, differences
from whyscore.phrases import plain, say
from whyscore.stats import intervals
from whyscore.stats.figures import Figure
from whyscore.stats.intervals import FEWEST_ROWS
from whyscore.store.findings import judge_key
from whyscore.studies.base.frames import Frames, records
from whyscore.studies.base.layout import Grid, Layout, grids, interval, marked
from whyscore.studies.base.result import Bounds, unweighted
from whyscore.wording import probability


class Gap(Struct):
    """One claim, as each run scored it."""

    item_id: str
    formula: str | None
    position: int
    claim: str
    rule_a: str
    rule_b: str
    p_true_a: float
    p_true_b: float
    one_sided_a: float
    one_sided_b: float

    def row(self) -> list[str]:
        beliefs = (self.p_true_a, self.one_sided_a), (self.p_true_b, self.one_sided_b)
        return [
            *(self.formula or self.item_id, str(self.position)),
            *(marked(probability(p), is_bound) for p, is_bound in beliefs),
            "\n".join(dict.fromkeys((self.rule_a, self.rule_b))),
        ]


class Agreement(Struct, kw_only=True):
    same_verdict: Figure
    mean_difference: Figure
    mean_absolute_difference: Figure
    same_class: Figure
    kappa: float | None
    spearman_claims: float | None
    spearman_explanations: float | None
    intervals: dict[str, Figure]  # of the last three

    def figures(self) -> dict[str, Figure]:
        own = {n: each for n, each in structs.asdict(self).items() if isinstance(each, Figure)}
        return own | self.intervals


class Claims(Struct, kw_only=True):
    runs: list[str]
    provisional: bool
    sampled: bool
    bounds: Bounds
    settings: list[Change]
    differences: list[str]  # the same, in the command line's words
    same_judge: bool
    paired: int
    shared_replies: int
    compared: int
    identical_rules: int
    left_out_for_rule_text: int
    unmatched: list[int]
    agreement: Agreement | None
    largest_differences: list[Gap]

    def lay_out_claims(self) -> Layout:
        (a, b), (only_a, only_b) = self.runs, self.unmatched
        layout: Layout = [
            f"{self.paired:,} claims are paired. {only_a:,} are scored only in {a}, and "
            f"{only_b:,} only in {b}.",
        ]
        if self.shared_replies:
            said = (
                "{n:,} of the pairs share one reply of the judge, from the cache, and are left out "
                "of agreement. "
            )
            if self.compared:
                said += "That leaves {left:,}."
            else:
                said += (
                    "No agreement can be measured. <<For new replies, use `score --like {a} --draw "
                    "N`|That takes a run with another draw>>."
                )
            layout.append(say(said, n=self.shared_replies, left=self.compared, a=a))
        if self.left_out_for_rule_text:
            said = (
                "{n:,} more are left out: two judges are compared only on identical rules."
                "<< To share them, use `score --like {a} --judge-model MODEL`.|>>"
            )
            layout.append(say(said, n=self.left_out_for_rule_text, a=a))
        if not self.agreement:
            return layout
        # A bound leaves no doubt about which side of one half it is on.
        rows = [
            [
                name.replace("_", " "),
                marked(
                    interval(f), name.startswith(("mean", "spearman")) and self.bounds.one_sided
                ),
                f"{f.n:,}",
            ]
            for name, f in self.agreement.figures().items()
        ]
        title = f"Agreement, with 95% intervals over explanations ({b} minus {a})"
        layout += [*unweighted(self.sampled), Grid(title, ["", "value", "pairs"], rows)]
        rows = [gap.row() for gap in self.largest_differences]
        return layout + grids("Where they differ most", ["item", "claim", a, b, "rule"], rows)


def compare_claims(a: Frames, b: Frames, top: int) -> Claims:
    first, second = (s.claims[s.claims.p_true.notna()] for s in (a, b))
    both = first.merge(second, on=["item_id", "position", "claim"], suffixes=("_a", "_b"))
    same_judge = judge_key(a.run.design) == judge_key(b.run.design)
    # Otherwise a difference of wording would be taken for one of judgement.
    pairs = both if same_judge else both[both.rule_a == both.rule_b]
    pairs = pairs.assign(difference=pairs.p_true_b - pairs.p_true_a, formula=pairs.formula_a)
    # One cached reply in both runs agrees with itself, whatever the judge is worth.
    apart = pairs[pairs.rule_call_a != pairs.rule_call_b]
    headings = a.heading(), b.heading()
    furthest = pairs.difference.abs().sort_values(ascending=False, kind="stable")
    largest = pairs.loc[furthest[furthest > 0].index[:top]]
    return Claims(
        runs=[a.run.name, b.run.name],
        provisional=any(each.provisional for each in headings),
        sampled=any(each.sampled for each in headings),
        bounds=Bounds(2 * len(apart), int(apart.one_sided_a.sum() + apart.one_sided_b.sum())),
        settings=(changes := differences(a.run.design, b.run.design)),
        differences=[plain(described([each])) for each in changes],
        same_judge=same_judge,
        paired=len(pairs),
        shared_replies=len(pairs) - len(apart),
        compared=len(apart),
        identical_rules=int((both.rule_a == both.rule_b).sum()),
        left_out_for_rule_text=len(both) - len(pairs),
        unmatched=[len(first) - len(both), len(second) - len(both)],
        agreement=_agreement(apart, same_judge) if len(apart) else None,
        largest_differences=records(largest, Gap),
    )


def _agreement(pairs: pd.DataFrame, same_judge: bool) -> Agreement:
    verdicts = pairs.p_true_a >= 0.5, pairs.p_true_b >= 0.5
    classed = pairs.consistency_a.notna() & pairs.consistency_b.notna()
    classed &= same_judge | (pairs.negation_a == pairs.negation_b)
    classed &= pairs.negation_call_a != pairs.negation_call_b
    parts = {
        "same_verdict": verdicts[0] == verdicts[1],
        "difference": pairs.difference,
        "distance": pairs.difference.abs(),
        "same_class": classed & (pairs.consistency_a == pairs.consistency_b),
        "classed": classed,
        "claims": 1,
    }
    sums = pd.DataFrame(parts).groupby(pairs.item_id).sum()
    beliefs = pairs[["p_true_a", "p_true_b"]]

    def spearman(table: pd.DataFrame) -> Figure:
        value = table.corr("spearman", min_periods=FEWEST_ROWS).iloc[0, 1]
        return structs.replace(intervals.rank_correlation(value, len(sums)), n=len(table))

    same_verdict = intervals.mean(sums.same_verdict, sums.claims, is_share=True)
    figures = {
        "kappa": _kappa(same_verdict, verdicts[0].mean(), verdicts[1].mean()),
        "spearman_claims": spearman(beliefs),
        "spearman_explanations": spearman(beliefs.groupby(pairs.item_id).mean()),
    }
    return Agreement(
        same_verdict=same_verdict,
        mean_difference=intervals.mean_difference(sums.difference, sums.claims),
        mean_absolute_difference=intervals.mean(sums.distance, sums.claims),
        same_class=intervals.mean(sums.same_class, sums.classed, is_share=True),
        **{name: figure.value for name, figure in figures.items()},
        intervals=figures,
    )


def _kappa(same: Figure, true_a: float, true_b: float) -> Figure:
    chance = true_a * true_b + (1 - true_a) * (1 - true_b)
    if chance == 1:
        return intervals.figure(None, None, same.n)
    return intervals.kappa(same, float(chance))
