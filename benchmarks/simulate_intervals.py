"""Do the 95% intervals of the analyses cover the truth? Simulated runs, known truth.

    python benchmarks/simulate_intervals.py --runs 1000

The cases are the hard ones: few explanations, claims that go together, beliefs piled up at 0 and
1, a sample in which few stand for many, and strata with a single negative.
"""

import argparse
import math

import numpy as np
import pandas as pd
from scipy.special import ndtr

from whyscore.stats import intervals
from whyscore.stats.figures import Figure
from whyscore.studies.calibration.metrics import assess

Trial = tuple[Figure, float]  # a figure, and its true value
Random = np.random.Generator


def spread_beliefs(rng: Random, n: int) -> Trial:
    return intervals.mean(rng.beta(4, 2, n)), 2 / 3


def saturated_beliefs(rng: Random, n: int) -> Trial:
    return intervals.mean(rng.beta(0.09, 0.01, n)), 0.9


def rare_share(rng: Random, n: int) -> Trial:
    claims = rng.integers(1, 7, n)
    return intervals.mean(rng.binomial(claims, rng.beta(0.1, 1.9, n)), claims, is_share=True), 0.05


def reweighted_share(rng: Random, n: int) -> Trial:
    cell = np.repeat([0, 1], n)
    found = rng.binomial(3, np.where(cell, 0.6, 0.05))
    weights = np.where(cell, 1, 99)
    return intervals.mean(found, 3, weights=weights, strata=cell, is_share=True), 0.0555


def high_auroc(rng: Random, n: int) -> Trial:
    positive = np.repeat([True, False], n)
    values = rng.normal(2.5 * positive)
    return intervals.auroc(values, positive), ndtr(2.5 / math.sqrt(2))


def matched_auroc_of_noise(rng: Random, n: int) -> Trial:
    """Nearly all positives meet one negative, and nearly all negatives one positive."""
    positive = np.repeat([True, False, True, False], [n - 1, 1, 1, n - 1])
    return intervals.auroc(rng.random(2 * n), positive, np.repeat([0, 1], n)), 0.5


def rank_correlation(rng: Random, n: int) -> Trial:
    pairs = pd.DataFrame(rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], n))
    value = pairs.corr("spearman").iloc[0, 1]
    return intervals.rank_correlation(value, n), 6 / math.pi * math.asin(0.4)


def error_of_a_calibrated_judge(rng: Random, n: int) -> Trial:
    beliefs = rng.random(2 * n)
    found = assess((rng.random(2 * n) < beliefs).tolist(), beliefs.tolist())
    return found.intervals["calibration_error"], 0


CASES = [
    spread_beliefs,
    saturated_beliefs,
    rare_share,
    reweighted_share,
    high_auroc,
    matched_auroc_of_noise,
    rank_correlation,
    error_of_a_calibrated_judge,
]


def coverage(trials: list[Trial]) -> float:
    return sum(found.low <= truth <= found.high for found, truth in trials) / len(trials)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs, rng = parser.parse_args().runs, np.random.default_rng(0)
    table = {
        case.__name__: {n: coverage([case(rng, n) for _ in range(runs)]) for n in (10, 30, 200)}
        for case in CASES
    }
    print(pd.DataFrame(table).T.round(3).to_string())


if __name__ == "__main__":
    main()
