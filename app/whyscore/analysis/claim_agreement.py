"""How far two runs agree on the claims that they share."""

import pandas as pd

from whyscore.analysis.layout import Grid, Layout, Result, interval, marked, unweighted
from whyscore.analysis.stats import intervals
from whyscore.analysis.stats.intervals import FEWEST_ROWS
from whyscore.analysis.study import Study, records
from whyscore.method.design import differences
from whyscore.store.findings import judge_key
from whyscore.wording import probability

_LISTED = ("item_id", "formula", "position", "claim", "rule_a", "rule_b", "p_true_a", "p_true_b")
_FLAGS = ("one_sided_a", "one_sided_b")


def compare_claims(a: Study, b: Study, top: int) -> Result:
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
    return {
        "runs": [a.run.name, b.run.name],
        **{key: any(each[key] for each in headings) for key in ("provisional", "sampled")},
        "bounds": {
            "scores": 2 * len(apart),
            "one_sided": int(apart[list(_FLAGS)].sum().sum()),
        },
        "differences": differences(a.run.design, b.run.design),
        "same_judge": same_judge,
        "paired": len(pairs),
        "shared_replies": len(pairs) - len(apart),
        "compared": len(apart),
        "identical_rules": int((both.rule_a == both.rule_b).sum()),
        "left_out_for_rule_text": len(both) - len(pairs),
        "unmatched": [len(first) - len(both), len(second) - len(both)],
        "agreement": _agreement(apart, same_judge) if len(apart) else None,
        "largest_differences": records(largest, *_LISTED, *_FLAGS),
    }


def _agreement(pairs: pd.DataFrame, same_judge: bool) -> Result:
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

    def spearman(table: pd.DataFrame) -> Result:
        value = table.corr("spearman", min_periods=FEWEST_ROWS).iloc[0, 1]
        return intervals.rank_correlation(value, len(sums)) | {"n": len(table)}

    same_verdict = intervals.mean(sums.same_verdict, sums.claims, is_share=True)
    figures = {
        "kappa": _kappa(same_verdict, verdicts[0].mean(), verdicts[1].mean()),
        "spearman_claims": spearman(beliefs),
        "spearman_explanations": spearman(beliefs.groupby(pairs.item_id).mean()),
    }
    return {
        "same_verdict": same_verdict,
        "mean_difference": intervals.mean_difference(sums.difference, sums.claims),
        "mean_absolute_difference": intervals.mean(sums.distance, sums.claims),
        "same_class": intervals.mean(sums.same_class, sums.classed, is_share=True),
        **{name: figure["value"] for name, figure in figures.items()},
        "intervals": figures,
    }


def _kappa(same: Result, true_a: float, true_b: float) -> Result:
    chance = true_a * true_b + (1 - true_a) * (1 - true_b)
    if chance == 1:
        return intervals.figure(None, None, same["n"])
    return intervals.kappa(same, float(chance))


def _figures(agreement: Result) -> Result:
    """Each measure of agreement with its interval."""
    names = [name for name in agreement if name != "intervals"]
    return {name: agreement["intervals"].get(name, agreement[name]) for name in names}


def lay_out(result: Result) -> Layout:
    (a, b), (only_a, only_b) = result["runs"], result["unmatched"]
    layout: Layout = [
        f"{result['paired']:,} claims are paired. {only_a:,} are scored only in {a}, and "
        f"{only_b:,} only in {b}.",
    ]
    if result["shared_replies"]:
        left = f"That leaves {result['compared']:,}."
        if not result["compared"]:
            left = (
                f"No agreement can be measured. For new replies, use `score --like {a} --draw N`."
            )
        layout.append(
            f"{result['shared_replies']:,} of the pairs share one reply of the judge, from the "
            f"cache, and are left out of agreement. {left}"
        )
    if result["left_out_for_rule_text"]:
        layout.append(
            f"{result['left_out_for_rule_text']:,} more are left out: two judges are compared only "
            f"on identical rules. To share them, use `score --like {a} --judge-model MODEL`."
        )
    if not (agreement := result["agreement"]):
        return layout
    bounds = result["bounds"]["one_sided"]
    rows = [
        # A bound leaves no doubt about which side of one half it is on.
        [
            name.replace("_", " "),
            marked(interval(figure), name.startswith(("mean", "spearman")) and bounds),
            f"{figure['n']:,}",
        ]
        for name, figure in _figures(agreement).items()
    ]
    title = f"Agreement, with 95% intervals over explanations ({b} minus {a})"
    layout += [*unweighted(result), Grid(title, ["", "value", "pairs"], rows)]
    rows = [
        [
            row["formula"] or row["item_id"],
            str(row["position"]),
            *(marked(probability(row[f"p_true_{run}"]), row[f"one_sided_{run}"]) for run in "ab"),
            "\n".join(dict.fromkeys((row["rule_a"], row["rule_b"]))),
        ]
        for row in result["largest_differences"]
    ]
    if rows:
        layout.append(Grid("Where they differ most", ["item", "claim", a, b, "rule"], rows))
    return layout


def tables(result: Result) -> dict[str, list[Result]]:
    figures = _figures(result["agreement"] or {})
    return {
        "agreement": [{"figure": name} | figure for name, figure in figures.items()],
        "largest_differences": result["largest_differences"],
    }
