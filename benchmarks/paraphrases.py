"""Model-written rules on five planted topics, each put in many ways."""

import itertools
import random

CONDITIONS = {
    "charge": [
        "balances the charges of its cations and anions",
        "has oxidation states that sum to zero",
        "keeps charge neutrality with common oxidation states",
        "needs no unusual valence to be electrically neutral",
        "has ions whose formal charges cancel out",
    ],
    "size": [
        "is made of atoms with similar atomic radii",
        "has little mismatch in ionic radius",
        "combines elements whose atomic sizes are compatible",
        "has a radius ratio that lets large and small atoms fit",
        "shows only small differences in the size of its atoms",
    ],
    "symmetry": [
        "crystallizes in a high-symmetry cubic space group",
        "has a highly symmetric crystal lattice",
        "belongs to a space group with many symmetry operations",
        "adopts a crystal system of high symmetry",
        "forms cubic crystals with a regular, symmetric unit cell",
    ],
    "radioactivity": [
        "contains no radioactive element",
        "avoids isotopes with short half-lives",
        "is free of nuclei that undergo radioactive decay",
        "holds no actinide that emits radiation",
        "suffers no radiation damage from decaying isotopes",
    ],
    "energy": [
        "has a negative formation energy",
        "lies lower in free energy than its competing phases",
        "is thermodynamically favoured over decomposition products",
        "has a large exothermic enthalpy of formation",
        "sits on the convex hull of formation energies",
    ],
}
FRAMES = [
    "If a new compound {}, then it is likely to be synthesizable.",
    "If a material {}, then it can probably be made.",
    "A compound that {} is a good candidate for synthesis.",
    "If it {}, then the compound should form.",
]
STRAYS = [
    "The train to Lyon leaves at noon.",
    "Whisk two eggs before adding flour.",
    "She plays the violin on Sundays.",
]


def rules() -> dict[str, str]:
    """Each rule, with its topic."""
    return {
        frame.format(condition): topic
        for topic, conditions in CONDITIONS.items()
        for condition, frame in itertools.product(conditions, FRAMES)
    }


def many(count: int) -> dict[str, str]:
    """Distinct rules of a realistic length."""
    rng, base = random.Random(0), list(CONDITIONS.items())
    return {
        rng.choice(FRAMES).format(
            f"{rng.choice(conditions)}, as phase {n} of the tables does"
        ): topic
        for n, (topic, conditions) in enumerate(rng.choices(base, k=count))
    }
