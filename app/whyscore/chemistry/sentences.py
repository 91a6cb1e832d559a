"""The catalogue in words, for the model that maps rules. A change here makes users pay again."""

from pymatgen.core import Element

from whyscore.method.conditions import Condition, Field

_NAMES = [element.long_name for element in Element] + ["aluminium", "caesium", "sulphur"]
# Symbols that are also English words, or letters of a pattern such as ABX3, are left out.
_SYMBOLS = {element.symbol for element in Element} - {"In", "As", "At", "No", "Be", "I", "B", "Y"}
_ANIONS = "fluor chlor brom iod hal nitr carb bor silic phosph sulf sulph selen tellur hydr hydrox"

SYNTHESIS = Field(
    easier="The compound is stable, or is likely to form, or is easier to synthesize.",
    harder="The compound is unstable, or is unlikely to form, or is harder to synthesize.",
    other_topics=(
        "energy or thermodynamic stability",
        "synthesis conditions, precursors or earlier reports",
        "type or strength of bonding",
        "shape or connection of coordination polyhedra",
        "another kind of element (toxic, scarce, reactive, transition metal)",
    ),
    particulars=(
        rf"\b(?:(?i:{'|'.join(sorted(set(_NAMES) - {'Lead'}))})|lead(?! to)"
        rf"|(?i:(?:{'|'.join(_ANIONS.split())})(?:ide|ate)s?)"
        rf"|(?:{'|'.join(sorted(_SYMBOLS))})(?![-/]\d))\b"
    ),
)

CONDITIONS = (
    Condition(
        "charge_balanced",
        "The charges are balanced, so the compound is neutral.",
        "The charges are not balanced, so the compound is not neutral.",
        "charge balance or neutrality",
        ("An element has an unusual, high or variable oxidation state.",),
        r"neutral|balanc|net charge|cancel|compensat|(sum|add)\w* (up )?to|charges|valenc[ei]",
    ),
    Condition(
        "size_mismatch",
        "The atoms are very different in size (mismatch over 15%).",
        "The atoms are similar or compatible in size.",
        "difference in atomic sizes or radii",
        ("The compound contains large atoms, or heavy atoms.",),
        r"size|radi(us|i)\b|(large|big|small)\w* (atom|ion|cation|anion)",
    ),
    Condition(
        "electronegativity_gap",
        "The electronegativities are very different (by 1.7 or more).",
        "The electronegativities are similar, with a small difference.",
        "difference in electronegativity",
        ("One element has a high electronegativity.",),
        r"electro-?(negativ|positiv)",
    ),
    Condition(
        "radioactive",
        "The compound contains a radioactive element.",
        "The compound contains no radioactive element.",
        "radioactive elements",
        ("The compound contains a toxic, heavy or scarce element.",),
        r"radio|isotope|decay|half-li[fv]|nucle(us|i|ar)\b",
    ),
    Condition(
        "noble_gas",
        "The compound contains a noble gas (group 18).",
        "The compound contains no noble gas.",
        "noble gases",
        ("The compound contains a noble metal.", "The synthesis needs an inert atmosphere."),
        r"(noble|inert|rare)[ -]gas|group[ -](18|viii)",
    ),
    Condition(
        "oxygen",
        "The compound contains oxygen: it is an oxide.",
        "The compound contains no oxygen.",
        "containing oxygen, or being an oxide",
        (
            "The oxygen atoms have a particular amount, arrangement, bonding or defect.",
            "The compound reacts with oxygen or air.",
        ),
        r"oxygen|\boxid(e|ic)",
    ),
    Condition(
        "rare_earth",
        "The compound contains a rare-earth element (lanthanide).",
        "The compound contains no rare-earth element.",
        "rare-earth elements (lanthanides)",
        ("The compound contains a scarce or expensive element.",),
        r"rare[ -]earth|lanthan[io]|\b4f\b",
    ),
    Condition(
        "all_metals",
        "All the elements are metals: it is an intermetallic or alloy.",
        "The compound contains a nonmetal.",
        "being made only of metals (intermetallic), or containing a nonmetal",
        ("The compound contains a certain kind of metal.",),
        r"intermetallic|alloy|non-?metal|metal\w*( \w+)? (alone|only)|all-metal"
        r"|\b(all|only|every|each|entirely|solely|purely|exclusively|wholly)\b.*metal",
    ),
    Condition(
        "many_elements",
        "The compound has many different elements (4 or more).",
        "The compound has few elements (2 or 3: binary or ternary).",
        "number of different elements",
        ("The elements have different properties.",),
        r"\b(many|multiple|several|numerous|few|fewer|number|more|four|three|\d)\b.*"
        r"(element|component|constituent|species)|multi-?(component|element|nary)"
        r"|binary|ternary|quaternary",
    ),
    Condition(
        "complex_formula",
        "The formula is complex, with many atoms (20 or more).",
        "The formula is simple, with few atoms.",
        "simple or complex stoichiometry (atoms in the formula)",
        ("The crystal structure is simple or complex.", "The stoichiometry is unusual or wrong."),
        r"stoichiometr|formula|\bratio|composition",
    ),
    Condition(
        "cubic",
        "The crystal structure is cubic.",
        "The crystal structure is not cubic.",
        "cubic crystal system",
        ("An atom has a cubic coordination geometry.",),
        r"cubic|isometric",
    ),
    Condition(
        "uniform_bonds",
        "The bond lengths are uniform: equal to each other.",
        "The bond lengths are not uniform: they vary.",
        "uniform or varied bond lengths",
        ("The bond lengths are typical or expected.", "The bonds are too short or too long."),
        r"^(?=.*(bond|interatomic))(?=.*(length|distance))"
        r".*(uniform|consisten|equal|same|identical|regular|var[yi]|spread|even|differ|similar"
        r"|dispar|range of|homogen)",
    ),
    Condition(
        "known_prototype",
        "The structure is of a known, established type.",
        "The structure is not of any known type.",
        "known or unknown structure type (prototype)",
        ("The structure is stable, symmetric or complex.",),
        r"^(?=.*(structur|prototyp|framework|lattice|motif))"
        r".*(known|establish|common|familiar|recogni|preceden|prototyp|isostruct|novel|document"
        r"|existing|observed|reported|classic|standard)",
    ),
    Condition(
        "heusler_electron_count",
        "The valence electron count meets the Heusler rules (18 or 24).",
        "The valence electron count does not meet the Heusler rules.",
        "valence electron count of Heusler compounds",
        (),
        r"^(?=.*heusler).*(electron|\bvec\b)",
    ),
    Condition(
        "tolerance_factor",
        "The tolerance factor is favorable: in the stable range (0.8 to 1), close to 1.",
        "The tolerance factor is unfavorable: outside the stable range, far from 1.",
        "tolerance factor of perovskites",
        (),
        r"tolerance|goldschmidt",
    ),
    Condition(
        "high_coordination",
        "Atoms have a high coordination number (8 or more).",
        "Atoms have only low coordination numbers.",
        "high or low coordination number",
        ("Atoms have a particular, distorted or unusual coordination geometry.",),
        r"^(?=.*(coordinat|neighbo)).*\b(high|low|large|small|many|few)",
    ),
)
