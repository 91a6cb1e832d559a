"""Does it hold up? Two runs, matched by item and claim."""

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

from whyscore.analysis.layout import Grid, Layout, Result, fixed, interval, number, provisional
from whyscore.analysis.resampling import FEWEST_ROWS, figure, resampled_sums
from whyscore.analysis.study import Study, records
from whyscore.method.design import Design, differences

_LISTED = ("item_id", "formula", "position", "claim", "rule_a", "rule_b", "p_true_a", "p_true_b")


def compare(a: Study, b: Study, top: int = 10) -> Result:
    """Both need their claims, rules and negations."""
    first, second = (s.claims[s.claims.p_true.notna()] for s in (a, b))
    both = first.merge(second, on=["item_id", "position", "claim"], suffixes=("_a", "_b"))
    same_judge = _judge(a.run.design) == _judge(b.run.design)
    # Otherwise a difference of wording would be taken for one of judgement.
    pairs = both if same_judge else both[both.rule_a == both.rule_b]
    pairs = pairs.assign(difference=pairs.p_true_b - pairs.p_true_a, formula=pairs.formula_a)
    furthest = pairs.difference.abs().sort_values(ascending=False, kind="stable")
    largest = pairs.loc[furthest[furthest > 0].index[:top]]
    return {
        "runs": [a.run.name, b.run.name],
        "provisional": a.heading()["provisional"] or b.heading()["provisional"],
        "differences": differences(a.run.design, b.run.design),
        "same_judge": same_judge,
        "paired": len(pairs),
        "identical_rules": int((both.rule_a == both.rule_b).sum()),
        "left_out_for_rule_text": len(both) - len(pairs),
        "unmatched": [len(first) - len(both), len(second) - len(both)],
        "agreement": _agreement(pairs, same_judge) if len(pairs) else None,
        "largest_differences": records(largest, *_LISTED),
    }


def _judge(design: Design) -> object:
    endpoint, method = design.endpoint("check"), design.method
    return endpoint.model, endpoint.provider, method.samples, method.recipe.check


def _agreement(pairs: pd.DataFrame, same_judge: bool) -> Result:
    verdicts = pairs.p_true_a >= 0.5, pairs.p_true_b >= 0.5
    classed = pairs.consistency_a.notna() & pairs.consistency_b.notna()
    classed &= same_judge | (pairs.negation_a == pairs.negation_b)
    parts = {
        "same_verdict": verdicts[0] == verdicts[1],
        "mean_difference": pairs.difference,
        "mean_absolute_difference": pairs.difference.abs(),
        "same_class": classed & (pairs.consistency_a == pairs.consistency_b),
        "classed": classed,
        "claims": 1,
    }
    by_item = pd.DataFrame(parts).groupby(pairs.item_id).sum()
    resampled = resampled_sums(by_item.to_numpy(float), np.random.default_rng(0))
    sums = pd.DataFrame(resampled, columns=list(parts))
    beliefs = pairs[["p_true_a", "p_true_b"]]

    def spearman(table: pd.DataFrame) -> float | None:
        return number(table.corr("spearman", min_periods=FEWEST_ROWS).iloc[0, 1])

    def share(name: str, of: str = "claims") -> Result:
        return figure((sums[name] / sums[of]).to_numpy(), len(by_item))

    verdicts_vary = pd.concat(verdicts).nunique() > 1
    return {
        "same_verdict": share("same_verdict"),
        "mean_difference": share("mean_difference"),
        "mean_absolute_difference": share("mean_absolute_difference"),
        "same_class": share("same_class", of="classed"),
        "kappa": number(cohen_kappa_score(*verdicts)) if verdicts_vary else None,
        "spearman_claims": spearman(beliefs),
        "spearman_explanations": spearman(beliefs.groupby(pairs.item_id).mean()),
    }


def lay_out(result: Result) -> Layout:
    (a, b), (only_a, only_b) = result["runs"], result["unmatched"]
    layout: Layout = [
        *provisional(result),
        f"Settings of {a} against those of {b}: {'; '.join(result['differences']) or 'the same'}.",
        f"{result['paired']:,} claims are paired. {only_a:,} are scored only in {a}, and "
        f"{only_b:,} only in {b}.",
    ]
    if result["left_out_for_rule_text"]:
        layout.append(
            f"{result['left_out_for_rule_text']:,} more are left out: two judges are compared only "
            f"on identical rules. To share them, use `score --like {a} --judge-model MODEL`."
        )
    if not (agreement := result["agreement"]):
        return layout
    rows = [
        [name.replace("_", " "), interval(value) if isinstance(value, dict) else fixed(value)]
        for name, value in agreement.items()
    ]
    title = f"Agreement, with 95% intervals over explanations ({b} minus {a})"
    layout.append(Grid(title, ["", "value"], rows))
    rows = [
        [
            row["formula"] or row["item_id"],
            str(row["position"]),
            fixed(row["p_true_a"]),
            fixed(row["p_true_b"]),
            "\n".join(dict.fromkeys((row["rule_a"], row["rule_b"]))),
        ]
        for row in result["largest_differences"]
    ]
    if rows:
        layout.append(Grid("Where they differ most", ["item", "claim", a, b, "rule"], rows))
    return layout
