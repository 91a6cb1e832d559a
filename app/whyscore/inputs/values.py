"""Reading a cell as text, a label or a score. The formula NaN and the id 007 stay as written."""

import math
import re
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec

from whyscore.inputs.columns import ColumnError
from whyscore.inputs.records import MOST_CELL_CHARACTERS, MOST_NESTING, Number
from whyscore.method.terms import spelling
from whyscore.wording import storable

_SPELLINGS = {
    "P": "p 1 true t yes y positive pos wahr vrai verdadero",
    "U": "u 0 -1 false f no n negative neg falsch faux falso",
}
_CLASSES = {word: stored for stored, words in _SPELLINGS.items() for word in words.split()}
_WHOLE = re.compile(r"\+?(-?[01])(?:\.0*|,00?)?")
# In any language of the spreadsheet: #REF!, #DIV/0!, #NAME?, #BEZUG!, #¡VALOR!.
_ERROR = re.compile(r"#[¡¿]?[^\W\d_a-z][^\sa-z]{1,14}[!?]|#N/[AD]|#NV|Err:5\d\d")
_ICSD_CODE = re.compile(r"[\['\"]*(?:icsd\W?)?0*[1-9]\d*(?:\.0)?(?![\w.])", re.IGNORECASE)
# How R, pandas and Excel write a missing number. Never applied to text.
MISSING = ("na", "n/a", "#n/a", "nan", "null", "none")


def text_of(value: Any, role: str) -> str | None:
    if isinstance(value, list) and role == "id":  # several database entries of one material
        value = ",".join(text_of(part, "part of an id") or "" for part in value)
    if isinstance(value, list) and role == "explanation" and all(isinstance(v, str) for v in value):
        value = "\n\n".join(value)
    if isinstance(value, list | dict):
        raise ColumnError(f"the {role} is a list or an object, where text is expected.")
    if not isinstance(value, str):
        if (value := plain(value)) is None:
            return None
        value = str(value)
    _check_size(value)
    return storable(value).replace("\r\n", "\n").replace("\r", "\n").strip() or None


def structure_of(value: Any) -> str | None:
    """Give a structure's text. One that is an object becomes JSON."""
    if hasattr(value, "as_dict"):  # pymatgen's
        value = value.as_dict()
    return text_of(extra_of(value) if isinstance(value, dict) else value, "cif")


def refuse_error(value: Any, header: str) -> None:
    """A spreadsheet's error is neither a value nor the lack of one."""
    if isinstance(value, str) and _ERROR.fullmatch(value.strip()):
        raise ColumnError(
            f"the column {header!r} holds {value.strip()}, the error of a spreadsheet's formula. "
            "Mend the cell, or empty it."
        )


def is_missing(value: Any) -> bool:
    return str(value).strip().casefold() in ("", "[]", "<na>", *MISSING)


def is_icsd_code(value: Any) -> bool:
    """Tell whether it is the code of an entry in the ICSD, or several, and not a 1 or a 0."""
    text = str(value).strip()[:200]
    return class_word(text) not in _CLASSES and bool(_ICSD_CODE.match(text))


def class_word(text: str) -> str:
    """Give a class as it is compared. 1.0 and +1 are 1."""
    word = spelling(text[:100].replace("\u2212", "-"))
    return whole[1] if (whole := _WHOLE.fullmatch(word)) else word


def class_of(value: Any, role: str, classes: tuple[str, str] = ("P", "U")) -> str | None:
    """Read P or U, from the recipe's names for them or the ways that people write yes and no."""
    if (text := text_of(value, role)) is None:
        return None
    if found := _spellings(classes).get(class_word(text)):
        return found
    if text.casefold() in MISSING:
        return None
    if classes != ("P", "U"):
        advice = f"The recipe's classes are {classes[0]!r} and {classes[1]!r}."
    else:
        advice = (
            "Write P or U, true or false, yes or no, or 1 or 0. A recipe can name other classes."
        )
    raise ColumnError(f"{text[:40]!r} is not a {role}. {advice}")


@lru_cache(maxsize=8)
def _spellings(classes: tuple[str, str]) -> dict[str, str]:
    own = dict(zip(map(class_word, classes), "PU", strict=True))
    # With the classes "no" and "yes", nobody can tell which of them a 1 means.
    clashes = any(_CLASSES.get(name, stored) != stored for name, stored in own.items())
    return own if clashes else _CLASSES | own


def score_of(value: Any) -> float | None:
    text = text_of(value, "prediction score")
    if text is None or text.casefold() in MISSING:
        return None
    try:
        # A score is at most 1, so its comma can only be a decimal one.
        number = text.replace(",", ".").replace("_", "?")
        score = float(number[:-1]) / 100 if number.endswith("%") else float(number)
    except ValueError:
        score = math.nan
    if not 0 <= score <= 1:
        raise ColumnError(f"the prediction score {text[:40]!r} is not a number from 0 to 1.")
    return score


def extra_of(cells: dict[str, Any]) -> str | None:
    """Give the columns that have no role, as JSON."""
    kept = {
        name: value for name, value in plain(cells).items() if value is not None and value != ""
    }
    return msgspec.json.encode(kept).decode() if kept else None


def plain(value: Any, depth: int = 0) -> Any:
    """Give the value in types that JSON can hold."""
    if isinstance(value, Number):
        return msgspec.Raw(value.encode())
    if isinstance(value, str):
        _check_size(value)
        return storable(str(value)).strip()
    if isinstance(value, dict | list | tuple):
        if depth > MOST_NESTING:
            raise ColumnError(f"it nests deeper than {MOST_NESTING}.")
        if isinstance(value, dict):
            return {storable(str(name)): plain(inner, depth + 1) for name, inner in value.items()}
        return [plain(inner, depth + 1) for inner in value]
    if hasattr(value, "tolist"):  # NumPy's
        return plain(value.tolist(), depth)
    if isinstance(value, float):
        # A spreadsheet holds every number as a float.
        if value.is_integer() and abs(value) < 1e15:
            return int(value)
        return None if math.isnan(value) else str(value) if math.isinf(value) else value
    if isinstance(value, int) and value.bit_length() > 10_000:  # too long for `str`
        return plain(format(Decimal(value), "f"))
    if value is None or isinstance(value, int):
        return value
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    return value.isoformat() if isinstance(value, date) else plain(str(value))


def _check_size(text: str) -> None:
    if len(text) > MOST_CELL_CHARACTERS:
        raise ColumnError(f"a cell has over {MOST_CELL_CHARACTERS:,} characters, the limit.")
