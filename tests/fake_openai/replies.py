"""What the fake model says. Each reply is a pure function of the model's name and the prompt."""

import json
import re
from hashlib import blake2b

from fake_openai.calls import EXTRACT, NEGATE

# Keyword, what a reason observes, and the condition of its rule.
TOPICS = [
    ("Bond Lengths", "bond lengths", "keeps its bonds close to the sum of the ionic radii"),
    ("Charge Balance", "oxidation states", "balances its charges with common oxidation states"),
    ("Symmetry", "symmetry elements", "crystallizes in a high-symmetry space group like Fm-3m"),
    ("Coordination Geometry", "polyhedra", "gives each cation its usual coordination polyhedron"),
    ("Atomic Size", "atomic radii", "packs atoms of compatible size without lattice strain"),
    ("Electron Count", "valence electrons", "fills its bonding states with valence electrons"),
    ("Known Prototype", "structural motifs", "adopts the prototype of many known materials"),
    ("Competing Phases", "formation energies", "lies below its competing phases in energy"),
]


def digest(*parts: str) -> int:
    """64 bits that depend on the parts alone."""
    return int.from_bytes(blake2b("\0".join(parts).encode(), digest_size=8).digest())


def explanation_for(model: str, prompt: str) -> str:
    """Three to six reasons in the requested format, each unique to this prompt."""
    seed = digest("explain", model, prompt)
    request, _, description = prompt.partition(":")
    subject = (description.split() or ["the compound"])[0][:40]
    verdict = "argues against" if "not synthesizable" in request else "supports"
    reasons = []
    for index in range(3 + seed % 4):
        keyword, feature, _ = TOPICS[(seed // 4 + 3 * index) % len(TOPICS)]
        reasons.append(
            f"### Reason {index + 1}. **{keyword}**\n"
            f"The {feature} of {subject} resemble those of reference phase {seed:x}-{index}, "
            f"whose shortest contact is {2 + (seed >> index) % 150 / 100:.2f} Å. The comparison "
            f"reflects the balance of strain and bonding in the lattice, and it {verdict} a "
            "synthesis by conventional solid-state routes."
        )
    return "\n\n".join(reasons)


def rule_for(model: str, prompt: str) -> str:
    """The rule for an extract prompt, or for its claim alone. A third are hedged."""
    claim = prompt.partition(": ")[2] if prompt.startswith(EXTRACT) else prompt
    seed = digest("extract", model, claim)
    named = (topic for topic in TOPICS if topic[1] in claim)
    condition = next(named, TOPICS[seed % len(TOPICS)])[2]
    verb = "may be" if seed % 3 == 0 else "is"
    return (
        f"If a new compound {condition}, as in family {seed:x}, "
        f"then it {verb} stable enough to be synthesized in the laboratory."
    )


def negation_for(model: str, prompt: str) -> str:
    """The negation for a negate prompt, or for its rule alone. All models agree on it."""
    rule = prompt.removeprefix(NEGATE)
    if ", then " in rule:
        return rule.replace(", then ", ", then it is false that ", 1)
    return f"It is false that: {rule}"


# Words of a rule or a claim, their condition, and how that is read back.
CONDITIONS = [
    ("do not balance", "charge_balance = 'none'", "having charges that cannot balance"),
    ("oxidation states", "charge_balance = 'common'", "having common states that balance"),
    ("high-symmetry", "crystal_system = 'cubic'", "being cubic"),
    ("atomic sizes differ", "metallic_radius_spread > 0.15", "having radii over 15% apart"),
    ("high molecular weight", "molecular_weight > 400", "having a molecular weight over 400"),
]


def translation_for(model: str, prompt: str) -> str:
    """The reply to any question of `evidence`. It finds most rules too vague."""
    if "\nThe test selects: " in prompt:
        return '{"same": true}'
    for words, sql, reading in CONDITIONS:
        if prompt == f"Condition: {sql}":
            return json.dumps({"words": reading})
        if words in prompt:
            is_harder = re.search("then it (will not|is kept out|stays out)", prompt)
            return json.dumps({"condition": sql, "direction": "harder" if is_harder else "easier"})
    return '{"untestable": "vague"}'


def belief_for(model: str, statement: str) -> float:
    """The probability of True, spread evenly between 0 and 1."""
    return (digest("check", model, statement) % 999_999 + 1) / 1e6


def prediction_for(model: str, prompt: str) -> float:
    """The probability of P, spread evenly between 0 and 1."""
    return (digest("predict", model, prompt) % 999_999 + 1) / 1e6


_REMARK = re.compile(
    r"Passage: \W*(?:sure|certainly|here |hope|i hope|let me know|bye|in summary|"
    r"conclusion|analysis|the compound is of interest|api error|i'm sorry|prediction|to decide)",
    re.IGNORECASE,
)


def reason_for(model: str, prompt: str) -> float:
    """The belief that a passage gives a reason. Only the remarks that tests use get a low one."""
    return 0.02 if _REMARK.match(prompt) else 0.98
