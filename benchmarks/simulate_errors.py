"""Does the primary test of `whyscore errors` keep its promises? Simulated runs, known truth.

    python benchmarks/simulate_errors.py ../shared/data/predictions

Scores, labels and formulas are the real ones among predicted U. Belief is made up: a curve of the
score plus noise, with one more thing planted in each scenario. With --matched N, each run is the
sample that `--sample N --matched` takes, with a seed of its own.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec.structs import asdict
from scipy.special import expit, logit

from whyscore.inputs.sampling import nearest
from whyscore.stats.matching import TooFew, contrast, hedging

EFFECT = -0.05
SCENARIOS = ("planted effect", "no effect", "claim count", "prompt", "hedging", "pilot")


def predicted_u(folder: Path) -> pd.DataFrame:
    rows = [
        row for path in sorted(folder.iterdir()) for row in json.loads(path.read_bytes())["results"]
    ]
    real = pd.DataFrame(rows).query("prediction == 'U'")
    return pd.DataFrame(
        {"formula": real.target, "score": real["p(P)"].astype(float), "label": real.answer}
    )


def matched_sample(real: pd.DataFrame, size: int, rng: np.random.Generator) -> pd.DataFrame:
    """By the import's own matching, of the U near enough to win. `real` is sorted by score."""
    made = real[is_made := (real.label == "P").to_numpy()].sample(size, random_state=rng)
    unmade = real.score[~is_made]
    near = np.unique(unmade.searchsorted(made.score)[:, None] + np.arange(-size, size + 1))
    near = unmade.iloc[near[(near >= 0) & (near < len(unmade))]].astype(object)
    scores, wanted = (each.where(each.notna(), None) for each in (near, made.score.astype(object)))
    chosen = nearest(wanted, [(score, b"", n) for n, score in scores.items()])
    return pd.concat([made, real.loc[list(chosen)]])


def simulate(real: pd.DataFrame, scenario: str, rng: np.random.Generator) -> pd.DataFrame:
    if scenario == "pilot":
        real = real.groupby("label").sample(150, random_state=rng)
    made, n = (real.label == "P").to_numpy(), len(real)
    score = real.score.fillna(0).to_numpy().clip(1e-9, 1 - 1e-9)
    claims = 2 + rng.binomial(6, 0.35 + 0.25 * made * (scenario == "claim count"))
    structure = rng.random(n) < 0.3 + 0.5 * made * (scenario == "prompt")
    hedged = rng.binomial(claims, 0.2 + 0.3 * made * (scenario == "hedging"))
    belief = 0.25 + 0.3 * expit(logit(score) + 4) - 0.25 * score**2 + 0.3 / claims
    belief += (
        0.08 * structure + 0.15 * hedged / claims + EFFECT * made * (scenario == "planted effect")
    )
    belief += rng.normal(0, 0.2 / np.sqrt(claims)) * (1 + 0.5 * made)
    return real.assign(
        mean_p=belief.clip(0, 1),
        n_claims=claims,
        hedged=hedged,
        saw=np.where(structure, "structure", "formula"),
        explanation_model="simulated",
    )


def trial(real: pd.DataFrame, scenario: str, runs: int, matched: int = 0) -> dict[str, float]:
    rng, results = np.random.default_rng(0), []
    for _ in range(runs):
        try:
            items = simulate(matched_sample(real, matched, rng) if matched else real, scenario, rng)
            results.append(contrast(items, also=hedging if scenario == "hedging" else None))
        except TooFew:
            continue
    found, truth = pd.DataFrame(map(asdict, results)), EFFECT * (scenario == "planted effect")
    used = found.n_p + found.n_u
    return {
        "runs": len(found),
        "in the test": (used / (used + found.unmatched_p + found.unmatched_u)).mean(),
        "truth": truth,
        "mean effect": found.effect.mean(),
        "covered": ((found.low <= truth) & (truth <= found.high)).mean(),
        "rejected": (found.p_value < 0.05).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("predictions", type=Path)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--matched", type=int, default=0, metavar="N")
    options = parser.parse_args()
    real = predicted_u(options.predictions)
    real = real.sort_values("score", kind="stable") if options.matched else real
    names = [name for name in SCENARIOS if not (options.matched and name == "pilot")]
    table = pd.DataFrame({name: trial(real, name, options.runs, options.matched) for name in names})
    print(table.T.round(4).to_string())


if __name__ == "__main__":
    main()
