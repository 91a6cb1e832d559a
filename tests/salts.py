"""A labelled set for `evidence`, in which one reason is true."""

import random

from harness import write


def labelled_salts():
    """Balanced salts are mostly made, and the predictor knows it."""
    rng = random.Random(0)
    metals = dict.fromkeys(("Li", "Na", "K", "Rb", "Cs"), 1)
    metals |= dict.fromkeys(("Be", "Mg", "Ca", "Sr", "Ba", "Zn", "Cd"), 2)
    rows = [
        {
            "formula": f"{metal}{m}{anion}{n}",
            "label": "P" if rng.random() < (0.9 if m * charge == n * other else 0.1) else "U",
            "prediction_score": 0.1 * rng.random() + 0.8 * (m * charge == n * other),
        }
        for metal, charge in metals.items()
        for anion, other in {"F": 1, "Cl": 1, "Br": 1, "I": 1, "O": 2, "S": 2, "Se": 2}.items()
        for m, n in ((1, 1), (1, 2), (2, 1))
    ]
    return write(rows, "reference.jsonl")
