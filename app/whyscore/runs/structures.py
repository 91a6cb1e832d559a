"""Describing an input's structures, each once, since a description may take a minute."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from whyscore.errors import require
from whyscore.inputs.crystals import disagreement
from whyscore.inputs.files import warn
from whyscore.inputs.staging import StagingTable
from whyscore.inputs.structures import Described, describe_all, with_plain_numbers
from whyscore.log import Reminder, log
from whyscore.settings.fields import Settings
from whyscore.store.database import Database
from whyscore.store.items import numpy_descriptions
from whyscore.store.structures import known_structure, save_structure, structure_key
from whyscore.wording import count

_USUAL_LENGTH = 1500  # characters


def describe_structures(
    stage: StagingTable, database: Database, settings: Settings, run_ids: Sequence[int]
) -> None:
    """Describe the staged structures. Texts that these runs use stay, so their calls still hit."""
    if not (numbers := stage.structures()):
        return
    waiting: dict[str, list[int]] = defaultdict(list)
    with database.read_if_present() as connection:
        in_use = numpy_descriptions(connection, run_ids) if connection else set()
        for n in numbers:
            key = structure_key(stage.structure(n)[0])
            if connection and (known := known_structure(connection, key)):
                formula, text = known
                text = text if text in in_use else with_plain_numbers(text)
                _fill(stage, n, Described(formula, text))
            else:
                waiting[key].append(n)
    if not waiting:
        return
    require("cif")  # before a database is made for them
    if settings.dry_run:
        return _stand_in(stage, waiting)
    database.open(create=True, journal=settings.journal)
    texts = {key: stage.structure(same[0])[0] for key, same in waiting.items()}
    for key, found in _describe_new(database, texts, settings.cif_timeout):
        for n in waiting[key]:
            _fill(stage, n, found)


def descriptions_of(database: Database, texts: Iterable[str], seconds: float) -> dict[str, str]:
    """Give the description of each structure that can have one, by its text."""
    new, found = dict[str, str](), dict[str, str]()
    with database.read() as connection:
        for text in texts:
            if known := known_structure(connection, key := structure_key(text)):
                found[text] = with_plain_numbers(known[1])
            else:
                new[key] = text
    for key, each in _describe_new(database, new, seconds) if new else ():
        found |= {new[key]: each.description} if each.description else {}
    return found


def _describe_new(
    database: Database, texts: Mapping[str, str], seconds: float
) -> Iterator[tuple[str, Described]]:
    require("cif")
    log.info("structures", message=f"Describing {len(texts):,} structures.")
    results, progress = describe_all(texts.values(), seconds), Reminder(10)
    for done, (found, key) in enumerate(zip(results, texts, strict=True), 1):
        # Kept at once, since a large folder takes hours and may be interrupted.
        if found.formula and found.description:
            with database.write() as connection:
                save_structure(connection, key, found.formula, found.description)
        if done < len(texts) and progress.due():
            log.info("structures", message=f"Described {done:,} of {len(texts):,}.")
        yield key, found


def _stand_in(stage: StagingTable, waiting: dict[str, list[int]]) -> None:
    """A dry run could not keep a description, so it takes each to be of the usual length."""
    for key, same in waiting.items():
        for n in same:
            item = stage.structure(n)[1]
            item.description = key.ljust(_USUAL_LENGTH, ".")
            stage.replace(n, item)
    new = count(len(waiting), "structure")
    warn(f"{new} will be described first. The estimate takes each to be of the usual length.")


def _fill(stage: StagingTable, n: int, found: Described) -> None:
    text, item = stage.structure(n)
    # A cached description is checked too, since the cache may hold one of another compound.
    if found.formula and (cause := disagreement(text, found.formula, item.formula)):
        found = Described(error=cause)
    item.formula, item.description = item.formula or found.formula, found.description
    if found.error and item.explanation:
        warn(f"{item.id}: its explanation is scored without its structure. {found.error}")
    elif found.error:
        item.problem, item.problem_detail = "bad structure", found.error
    stage.replace(n, item)
