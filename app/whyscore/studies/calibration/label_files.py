"""Files of statements that raters labelled true, false or unsure."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from whyscore.errors import InputError, UsageError
from whyscore.inputs.columns import ColumnError, Columns
from whyscore.inputs.files import expand, read_file, warn
from whyscore.inputs.records import Record, bad
from whyscore.inputs.text import codec_named
from whyscore.inputs.values import MISSING, refuse_error, text_of
from whyscore.method.labels import Label, same_rater, same_rule
from whyscore.method.placeholders import bare
from whyscore.phrases import say

MOST_RATERS, _LONGEST_NAME = 200, 200
_UNNAMED = "unnamed"  # the rater of labels that name none

_NAMES = {"statement": "statement", "rule": "statement", "label": "label"}
_NAMES |= dict.fromkeys(("rater", "annotator", "labeller", "labeler", "coder"), "rater")
_TRUE = "true t yes y 1 1.0 1,0 p correct right wahr vrai verdadero \u2713 \u2714"
_FALSE = "false f no n 0 0.0 0,0 u incorrect wrong untrue falsch faux falso \u2717 \u2718"
_UNSURE = (
    "? unsure notsure uncertain notcertain unclear unknown undecided maybe perhaps idk dk dunno "
    "dontknow idontknow donotknow noidea canttell cannottell cantsay cannotsay depends itdepends"
)
_LABELS: dict[str, bool | None] = {
    word: label
    for label, words in ((True, _TRUE), (False, _FALSE), (None, _UNSURE))
    for word in words.split()
}
_BLANK = ("", *MISSING)

# These headers are compared without case, spaces, hyphens or underscores.
_NUMBERED_RATER = re.compile(r"(label|rater|annotator|expert)\W?\d+")
_NO_RATER = re.compile(
    r"(item)?id|index|position|column\d+|unnamed.*|formula|prediction.*|hedged|negated|.*onesided"
    r"|p(negation)?true|pcalibrated|incoherence|.*callid|.*(note|comment|remark|confidence)s?"
)
# As in label_ana, "Ana's label" and "Label (Ana)".
_NAMED_RATER = re.compile(r"label[\W_]+(?!\d+$)(.+?)\)?|(.+?)(?:'s)?[\W_]+label", re.IGNORECASE)


class Labelled(NamedTuple):
    """What the files hold. A rater has at most one label for a statement."""

    labels: list[Label]
    # Cells beside a statement that are not filled in yet.
    blanks: int
    # Statements that one rater labels in two ways, as `same_rule` spells them. `labels` has none.
    conflicts: dict[str, InputError]
    # The statement beside each true or false, in the files' order and with repeats.
    rows: list[str]
    # Statements with a label whose rater is not named, as `same_rule` spells them.
    unnamed: set[str]


def read_statements(
    given: Path, chosen: Mapping[str, str], encoding: str | None = None, rater: str | None = None
) -> Labelled:
    """`rater` stands in where a file names none."""
    if rater is not None and not (rater := text_of(rater, "rater")):
        raise UsageError(say("{--rater} needs a name."))
    columns, blanks, raters = Columns(chosen, _NAMES), 0, set()
    conflicts, rows = dict[str, InputError](), list[str]()
    found: dict[tuple[str, str], tuple[Label, Path, int]] = {}
    for path in expand([given], warn):
        records = list(read_file(path, columns.known, warn, codec_named(encoding)))
        for line, label in _labels(path, records, columns, rater):
            if label is None:
                blanks += 1
                continue
            key = same_rule(label.statement), same_rater(label.rater)
            raters.add(key[1])
            rows += [key[0]] * (label.label is not None)
            if len(raters) > MOST_RATERS or len(label.rater) > _LONGEST_NAME:
                limits = f"{MOST_RATERS} raters, with names of {_LONGEST_NAME} characters"
                raise bad(path, line, f"the limit is {limits}.")
            first, at, first_line = found.setdefault(key, (label, path, line))
            if first.label != label.label and key[0] not in conflicts:
                where = f"line {first_line}" + f" of {at}" * (at != path)
                conflicts[key[0]] = bad(
                    path,
                    line,
                    f"{where} gives this statement another label from the same rater, "
                    f"{label.rater!r}. Keep one, or name each row's rater in a column, rater.",
                )
    if not found:
        raise bad(given, None, "no statement has a label. Write true, false or unsure beside each.")
    labels = [label for key, (label, _, _) in found.items() if key[0] not in conflicts]
    unnamed = {statement for statement, who in found if who == _UNNAMED}
    return Labelled(labels, blanks, conflicts, rows, unnamed)


def _labels(
    path: Path, records: list[Record], columns: Columns, rater: str | None
) -> Iterator[tuple[int, Label | None]]:
    """Give each cell for a label, with its line. None is a blank one."""
    if not (records := [record for record in records if record.cells]):
        return
    line = records[0].line
    try:
        words: dict[str, list[str]] = {}
        roles = []
        for line, cells in records:  # noqa: B007
            roles.append(own := columns.roles(tuple(cells)))
            role_of = {header: role for role, header in own.items()}
            for header, cell in cells.items():
                if role_of.get(header, "label") == "label":
                    words.setdefault("label" if header in role_of else header, []).append(
                        _word(cell)
                    )
        line = records[0].line
        if columns.unused:
            flag = "=".join(next(iter(columns.unused.items())))
            raise ColumnError(say("{--column:{flag}}: there is no such column.", flag=flag))
        is_chosen = columns.is_chosen(roles[0].get("label", ""))
        names = {"label": None} if is_chosen else _raters(path, words)
        if not names or "statement" not in roles[0]:
            raise ColumnError("it needs the columns statement and label, or one for each rater.")
        if len(names) > 1 and "rater" in roles[0]:
            raise ColumnError("it has both a rater column and a column for each rater. Keep one.")
        if len(names) > 1 and rater and None not in names.values():
            raise ColumnError(say("its columns name the raters. Leave out {--rater}."))
        # U is false beside P, as in a run's own labels. Beside T and F it may well mean unsure.
        doubtful = {h for h in names if "p" not in words[h] and {*words[h]} - {"u", *_BLANK}}

        for (line, cells), own in zip(records, roles, strict=True):
            refuse_error(said := cells.get(own.get("statement", "")), "statement")
            statement = text_of(said, "statement")
            for header, name in names.items():
                cell = cells.get(own.get("label", "") if header == "label" else header)
                if (word := _word(cell)) in _BLANK:
                    yield from [(line, None)] * bool(statement)
                    continue
                if word not in _LABELS or (word == "u" and header in doubtful):
                    cause = "could mean false or unsure" if word == "u" else "is not a label"
                    raise ColumnError(f"{str(cell)[:40]!r} {cause}. Write true, false or unsure.")
                if not statement:
                    raise ColumnError("it has a label and no statement.")
                if "rater" not in own:
                    who = (name if len(names) > 1 else rater or name) or rater or _UNNAMED
                elif not (who := text_of(cells[own["rater"]], "rater") or rater or ""):
                    raise ColumnError(
                        say("it has a label and no rater. Fill it in, or give {--rater}.")
                    )
                yield line, Label(statement, who.removeprefix("'"), _LABELS[word])
    except ColumnError as error:
        raise bad(path, line, str(error)) from error


def _word(cell: Any) -> str:
    """Give a cell as `_LABELS` spells it."""
    if isinstance(cell, list | dict):
        return "several values"
    text = (text_of(cell, "label") or "").casefold()
    word = re.sub(r"[\s_'\"\u2019]|(?<=[a-z])(-|[.!]+$)", "", text)
    return re.sub(r"^\?+$", "?", word)


def _raters(path: Path, words: dict[str, list[str]]) -> dict[str, str | None]:
    """Give the columns of labels, each with the rater that its header names, if it does."""
    filled = {h: [word for word in cells if word not in _BLANK] for h, cells in words.items()}
    # Most cells, and not all, so that a slip in one is refused and its rater is not passed over.
    alike = [
        header
        for header, cells in filled.items()
        if header != "label"
        and not _NO_RATER.fullmatch(bare(header))
        and sum(word in _LABELS for word in cells) > len(cells) / 2
    ]
    waiting = [h for h in filled if not (filled[h] or h == "label" or _NO_RATER.fullmatch(bare(h)))]
    names: dict[str, str | None] = {}
    if filled.get("label") or (not alike and "label" in words):
        names["label"] = None
        # Beside labels, a column of 0 and 1 may be any other fact about the statement.
        if unused := [header for header in alike if not _NUMBERED_RATER.fullmatch(bare(header))]:
            warn(
                f"{path.name}: read the column label, and not {', '.join(unused[:5])}. If each is "
                "a rater's, rename label to its rater's name too."
            )
        alike = [header for header in alike if header not in unused]
    # A lone header such as "My answer" is no name, unless other raters' columns wait beside it.
    elif len(alike) == 1 and not (waiting or re.match(r"label[\W_]+\D", alike[0], re.IGNORECASE)):
        return {alike[0]: None}
    for header in alike:
        named = _NAMED_RATER.fullmatch(header[:_LONGEST_NAME])
        names[header] = text_of(named[1] or named[2] if named else header, "rater")
    return names
