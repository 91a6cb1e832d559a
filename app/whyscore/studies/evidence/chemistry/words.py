"""Words of rules about compounds, as regular expressions."""

from pymatgen.core import Element

_NAMES = {element.long_name for element in Element} | {"aluminium", "caesium", "sulphur"}
# Symbols that are also English words, or letters of a pattern such as ABX3, are left out.
_SYMBOLS = {element.symbol for element in Element} - {"In", "As", "At", "No", "Be", "I", "B", "Y"}
_ANIONS = "fluor|chlor|brom|iod|hal|nitr|carb|bor|silic|phosph|sulf|sulph|selen|tellur|hydr|hydrox"

ELEMENT_NAMES = (
    rf"\b(?:(?i:{'|'.join(sorted(_NAMES - {'Lead'}))})|lead(?! to)|(?i:(?:{_ANIONS})(?:ide|ate)s?)"
    rf"|(?:{'|'.join(sorted(_SYMBOLS))})(?![-/]\d))\b"
)

OUTCOME = (
    r"synthe|stab(le|il)|\bform(s|ed|ing|ation)?\b|\bma(de|ke)\b(?! it)|prepar|obtain|isolat"
    r"|reali[sz]|feasib|viab|exist|decompos|produc(e|ed|tion)\b|crystalli[sz]|\bgrow|fabricat"
    r"|assembl|accessib|achiev|creat(ed|ion)\b"
)

# Words that say nothing of a compound by themselves.
_FUNCTION_WORDS = (
    "a an the it its s t they their them there this that which whose is are be been being was were "
    "has have having had do does doesn don isn aren can cannot could would will must may might of "
    "in into on at to as by for from with within among up out and or not no non none any all some "
    "one more least only each every other even very such itself just so we you without free"
)
_STEMS = (
    "compound material substance solid phase composition formula element constituent component "
    "ingredient atom ion species member chemi inorganic new novel proposed given target candidate "
    "hypothetical predicted contain includ incorporat consist compos compris feature featuring "
    "possess exhibit display show involv requir need rel us made make built build based bear carr "
    "presen absen lack devoid avoid part structur crystal lattice form adopt found belong class "
    "categor famil group kind type happen appear occur tak fall "
    "synthes prepar"
)
_ADVERBS = (
    "highly strongly entirely completely purely solely wholly exclusively truly inherently "
    "extremely significantly substantially greatly vastly widely markedly relatively nearly "
    "roughly fairly closely naturally intrinsically typically well too quite much about than"
)


def vocabulary(*stems: str) -> str:
    """Whole words that start with one of these, or that narrow nothing."""
    starts = "|".join([*stems, *_STEMS.split()])
    return rf"({starts})\w*|{'|'.join(f'{_FUNCTION_WORDS} {_ADVERBS}'.split())}"
