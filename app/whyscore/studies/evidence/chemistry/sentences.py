"""The catalogue in words, for the model that maps rules. A change here makes users pay again."""

from whyscore.studies.evidence.chemistry.words import ELEMENT_NAMES, OUTCOME, vocabulary
from whyscore.studies.evidence.conditions import Condition, Field

SYNTHESIS = Field(
    easier="Formation of the compound is favored (stable, easier to synthesize).",
    harder="Formation of the compound is hindered (unstable, harder to synthesize).",
    cue=OUTCOME,
    particulars=ELEMENT_NAMES,
)


def _all(*patterns: str) -> str:
    """A cue that needs each of these, in any order."""
    return "^" + "".join(f"(?=.*(?:{pattern}))" for pattern in patterns)


_KNOWN = (
    "known|establish|common|familiar|recogni|preceden|prototyp|isostruct|isotyp|novel|document"
    "|previously|existing|observed|reported|classic|standard|well-character|well-studied"
)
_EVEN = (
    r"uniform|consisten(cy|t(?! with))|equal|same|identical|regular|var[yi]|spread|\b(un)?even"
    r"|differ|similar(?! to)|dispar|(wide|broad|narrow) (range|distribution)|homogen"
)
_AMOUNT = r"many|multiple|several|numerous|few|fewer|(?<!odd )(?<!even )number of|more|four|\d"
_SIZE = "many|multi|several|numerous|few|number|count|four|larg|small|high|low|great|limited|just"
# Said of a formula. As a noun, a complex is a metal atom with its ligands.
_COMPLEX = (
    r"complexity|complex,? (\w+ )?(stoichiometr|formula|ratio)"
    r"|\b(is|are|too|very|more|less|\w+ly) complex\b"
)

CONDITIONS = (
    Condition(
        "charge_balanced",
        "Charge balance is achieved (neutral).",
        "Charge balance is not achieved (imbalance).",
        ("An element has an unusual, high or variable oxidation state.",),
        cue=r"(charge|electr\w+)[ -]?neutral|\b(net|excess|residual|leftover) (\w+ )?charge|"
        + _all(
            r"charge|oxidation (state|number)|valenc(es|y|ies)\b",
            r"neutral|balanc|cancel|compensat|(sum|add)\w* (up )?to|zero|positive.*equal.*negative",
        ),
        related=r"charge|neutral|oxidation|valenc|\b(cat|an)?ions?\b|\b(posi|nega)tive$"
        r"|structural integrity",
        title="charge balance",
    ),
    Condition(
        "size_mismatch",
        "Atomic sizes are mismatched (large difference).",
        "Atomic sizes are well matched (small difference).",
        ("The compound contains heavy atoms.",),
        cue="(?!.*(tolerance|coordinat|particle|grain|crystallite|pore|cell))"
        + _all(
            r"size|radi(us|i)\b|(larg|bigg|big).*small|small.*(larg|big)",
            r"differ|match|similar|compatib|dispar|compar|same|close|var[yi]|discrep|alike|equal"
            r"|identical|contrast|(larg|big).*small|small.*(larg|big)",
        ),
        related=r"size|radi(us|i)\b|\b(cat|an)ions?\b|(small|larg)\w*( ones| atoms| ions|\s*$)",
        vocabulary=vocabulary(
            "siz|radi|differ|(mis|un)?match|(dis)?similar|(in)?compatib|dispar|compar|same|close",
            "var[yi]|discrep|(un|a)like|(un)?equal|identical|contrast|larg|big|small|ones|wide",
            "great|signific|substant|consider|pronounc|marked|major|minor|slight|little|good|poor",
            "between|two|another|over|under|less|exceed|percent|cation|anion|metallic|combin|pair",
            "allow|enabl|permit|caus|lead|result|efficient|pack|fit|shar|accommodat|strain|stable",
        ),
        numbers=(15, 0.15),
    ),
    Condition(
        "electronegativity_gap",
        "The electronegativities are very different.",
        "The electronegativities are similar, with a small difference.",
        ("One element is named as electronegative, and not compared with another.",),
        cue=_all(
            "electro-?negativ",
            "differ|match|similar|dispar|compar|same|close|var[yi]|gap|contrast|alike|equal|spread"
            "|identical|electro-?positive",
        ),
        related=r"electro-?(nega|posi)tiv|\b(cat|an)ions?\b",
        vocabulary=vocabulary(
            "electro|negativ|positive|differ|(mis)?match|(dis)?similar|dispar|compar|same|close",
            "var[yi]|gap|contrast|alike|equal|spread|identical|larg|big|small|wide|great|signific",
            "substant|consider|pronounc|marked|slight|little|high|low|moderate|value|pauling|scale",
            "between|two|another|over|under|less|exceed|above|below|cation|anion|combin|pair",
        ),
        numbers=(1.7,),
        title="an electronegativity gap",
    ),
    Condition(
        "radioactive",
        "The compound contains a radioactive element, with no stable isotope.",
        "The compound is not radioactive at all.",
        ("The compound contains a toxic, heavy or scarce element.",),
        cue=r"radioactiv|radio-?(isotope|nuclide)|stable (isotope|nucle)|decay|half-li[fv]",
        related=r"radio|isotope|decay|half-li[fv]|short-lived|unstable",
        vocabulary=vocabulary(
            "radio|isotop|decay|half|li[fv]|short|(un)?stable|nucle|undergo|rapid|quick|spontan"
        ),
        title="a radioactive element",
    ),
    Condition(
        "noble_gas",
        "A noble gas element is present (one or more).",
        "A noble gas element is not present (none).",
        ("The synthesis needs a protective atmosphere.",),
        cue=r"^(?!.*(atmosphere|configuration)).*((noble|inert|rare)[ -]gas|group[ -]18)",
        related=r"\bgas|inert|shell",
        vocabulary=vocabulary("noble|inert|rare|gas|unreactive|bond|full|closed|valence|shell"),
        numbers=(18,),
        title="a noble gas",
    ),
    Condition(
        "oxygen",
        "The compound contains oxygen: it is an oxide.",
        "The compound contains no oxygen.",
        (
            "The oxygen atoms have a particular amount, arrangement, bonding or defect.",
            "The compound reacts with oxygen or air.",
        ),
        cue=r"oxygen|\boxid(e|ic)",
        related=r"oxygen|oxide",
        vocabulary=vocabulary("oxygen|oxid(e|ic)|anion"),
    ),
    Condition(
        "rare_earth",
        "A rare-earth element (lanthanide) is present in the compound.",
        "Rare-earth elements (lanthanides) are absent from the compound.",
        ("The compound contains a scarce or expensive element.",),
        cue=r"rare[ -]earth|lanthan[io]",
        related=r"rare[ -]earth|lanthan[io]",
        vocabulary=vocabulary("rare|earth|lanthan[io]|metal|cation|series"),
        title="a rare earth",
    ),
    Condition(
        "all_metals",
        "All the elements are metals: it is an intermetallic.",
        "The compound contains a nonmetal.",
        ("The compound contains transition metals, alkali metals or heavy metals.",),
        cue=r"^(?!.*heusler).*(intermetallic|\ban alloy|non-?metal|all-metal"
        r"|metal\w*( \w+)? (alone|only)"
        r"|\b(all|only|every|each|entirely|solely|purely|exclusively|wholly)\b.*\bmetal)",
        related=r"intermetallic|alloy|non-?metal|(only|all) metal",
        vocabulary=vocabulary("(inter|non)?metal|alloy|alone|nothing|anion"),
        title="being all metals",
    ),
    Condition(
        "many_elements",
        "The compound has many different elements: it is quaternary or higher.",
        "The compound has few elements: it is binary or ternary.",
        ("The elements have different properties.",),
        cue=rf"\b({_AMOUNT})( (or more|different|distinct|chemical|constituent|kinds of|types of))*"
        r" (element|component|constituent|species)|multi-?(component|element|nary)"
        r"|binary|ternary|quinary",
        related=r"binary|ternary|higher|(different|distinct) elements",
        vocabulary=vocabulary(
            _SIZE, "binary|ternary|quaternary|quinary|nary|different|distinct|combin|simple|system"
        ),
        numbers=(4,),
        title="having many elements",
    ),
    Condition(
        "complex_formula",
        "The stoichiometry is complex (many atoms in the formula).",
        "The stoichiometry is simple (few atoms in the formula).",
        ("The synthesis has many steps.",),
        cue=_all(
            r"stoichiometr|formula|\bratio",
            rf"simpl|{_COMPLEX}|complicat|intricate|subscript|({_AMOUNT}|handful of) atoms",
        ),
        related=r"stoichiometr|formula|\bratio|subscript|atoms",
        vocabulary=vocabulary(
            _SIZE,
            "stoichiometr|ratio|simpl|straightforward|complex|complicat|intricate|subscript",
            "handful|unit|per|whole|integer|overly",
        ),
        numbers=(20,),
        title="a complex formula",
    ),
    Condition(
        "cubic",
        "The crystal structure is cubic.",
        "The crystal structure is not cubic.",
        ("An atom has a cubic coordination geometry.",),
        cue=r"^(?!.*(coordinat|geometr)).*(cubic|isometric)",
        related=r"cubic|high\w*[ -]symmetr",
        vocabulary=vocabulary(
            "(non)?cubic|isometric|high|symmetr|space|system|unit|cell|arrange|forced|assum"
        ),
        title="cubic symmetry",
    ),
    Condition(
        "uniform_bonds",
        "Bond lengths are uniform (equal, regular).",
        "Bond lengths are not uniform (unequal, irregular).",
        ("The bond lengths are typical or expected.", "The bonds are too short or too long."),
        cue=_all("bond|interatomic", "length|distance", _EVEN),
        related=rf"^(?!.*angle).*({_EVEN})",
        title="uniformity of bonds",
    ),
    Condition(
        "known_prototype",
        "The structure is of a known, established type.",
        "The structure is new, and not of any known type.",
        ("The structure is stable, symmetric or complex.",),
        cue="(?!.*(heusler|electronic|coordinat|bond|known (to|for)))"
        + _all("structur|prototyp|framework|lattice", _KNOWN),
        related=rf"{_KNOWN}|stable (crystal )?(structure|framework)",
        vocabulary=vocabulary(
            f"(un)?({_KNOWN})",
            "framework|model|motif|archetyp|mineral|stable|match|resembl|similar|same|shar|follow",
            "conform|correspond|consistent|analog|deriv|previous|already|before|never|experiment",
            "frequent|often|encounter|seen|characteri|studied|successful|literature|database|many",
        ),
        title="a known prototype",
    ),
    Condition(
        "heusler_electron_count",
        "The valence electron count follows the rule for Heusler compounds.",
        "The valence electron count breaks the rule for Heusler compounds.",
        ("The electrons have some other property.",),
        cue=_all("heusler", r"electrons?\b|\bvec\b"),
        related=r"electron|\b(8|18|24)\b",
        numbers=(8, 18, 24),
        title="a Heusler electron count",
    ),
    Condition(
        "tolerance_factor",
        "The tolerance factor is favorable: in the stable range, close to 1.",
        "The tolerance factor is unfavorable: outside the stable range, far from 1.",
        ("The compound tolerates defects.",),
        cue=r"tolerance factor|goldschmidt",
        related=r"tolerance|\d|too (high|low|large|small)",
        numbers=(0.8,),
        title="a fitting tolerance factor",
    ),
    Condition(
        "high_coordination",
        "Atoms have a high coordination number, with many neighbors.",
        "Atoms have only low coordination numbers, with few neighbors.",
        ("Atoms have a distorted or unusual coordination geometry.",),
        cue=r"\b(high|low|large|small)\w*[ -]coordinat|(many|few|number of) (\w+ )?neighbo"
        r"|coordination numbers? (is|are) (\w+ )?(high|low|large|small)",
        related=r"coordination number|neighbo",
        numbers=(8,),
    ),
)
