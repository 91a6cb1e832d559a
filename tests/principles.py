"""Model-written rules on eight planted principles. Five of them speak of elements."""

import itertools

CONDITIONS = {
    "Charge balance": [
        "can be charge balanced with common oxidation states",
        "has oxidation states that sum to zero",
        "cannot reach charge neutrality",
        "has cations and anions whose charges are balanced",
        "needs an unusual oxidation state to balance its charge",
    ],
    "Radioactivity": [
        "contains only non-radioactive elements",
        "contains a radioactive element",
        "has no element that undergoes radioactive decay",
        "includes a radioactive actinide element",
        "holds an element whose isotopes are all radioactive",
    ],
    "Number of elements": [
        "has five or more elements",
        "is made of only two or three elements",
        "contains many different elements",
        "has a small number of elements",
        "combines more than four distinct elements",
    ],
    "Abundance": [
        "consists of earth-abundant elements",
        "contains a rare and scarce element",
        "uses elements that are abundant and cheap",
        "needs an expensive element of low abundance",
        "is made of abundant, readily available elements",
    ],
    "Noble gases": [
        "contains a noble gas element",
        "has no noble gas among its elements",
        "includes an inert noble gas such as argon",
        "needs bonds to a noble gas atom",
        "holds helium, neon or another noble gas",
    ],
    "Electronegativity": [
        "has a large electronegativity difference between its elements",
        "has elements of similar electronegativity",
        "pairs an electropositive metal with an electronegative element",
        "shows a small difference in electronegativity",
        "combines elements with very different electronegativities",
    ],
    "Ionic size": [
        "has ions of similar ionic radii",
        "has a large mismatch in ionic radius",
        "has cations whose ionic radii fit their sites",
        "has a radius ratio that suits its packing",
        "combines atoms of very different radii",
    ],
    "Oxides": [
        "is an oxide",
        "contains oxygen as its anion",
        "is a metal oxide",
        "forms strong metal-oxygen bonds",
        "belongs to a family of oxides",
    ],
}
FRAMES = [
    "If a compound {}, then it is likely to be synthesizable.",
    "If a new material {}, then it is unlikely to be made.",
]


def rules(conditions=slice(None)):
    """Each rule, with its principle."""
    return {
        frame.format(condition): name
        for name, wordings in CONDITIONS.items()
        for condition, frame in itertools.product(wordings[conditions], FRAMES)
    }
