"""Which of a run's sources a command reads again, and with which options."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from whyscore.errors import UsageError
from whyscore.inputs.files import digest_of
from whyscore.inputs.staging import StagingTable
from whyscore.method.items import ReadOptions, Source
from whyscore.phrases import say, setting
from whyscore.settings.fields import Settings
from whyscore.store.items import Known
from whyscore.wording import storable

UPLOAD = "upload:"  # begins the key of an upload, whose path is temporary
_NAMES = ReadOptions.__struct_fields__


def read_options(settings: Settings, stored: Sequence[ReadOptions]) -> ReadOptions:
    """Give the stored options, with those that the user has set now in their place."""
    given = {n: getattr(settings, n) for n in _NAMES if n in settings.model_fields_set}
    if "join" in given:
        given["join"] = tuple(storable(str(path.resolve())) for path in settings.join)
    given.setdefault("write_explanations", any(each.write_explanations for each in stored))
    taken = set(filter(None, settings.column.values()))

    def merged(old: ReadOptions) -> ReadOptions:
        kept = {role: header for role, header in old.column.items() if header not in taken}
        return replace(old, **given | {"column": dict(sorted((kept | settings.column).items()))})

    first, *others = map(merged, stored or [ReadOptions()])
    for name in _NAMES:
        if any(getattr(other, name) != getattr(first, name) for other in others):
            raise UsageError(
                say(
                    "These files were read with different values of {flag}. Give them in "
                    "separate commands, as before, or give {flag} for all of them.",
                    flag=setting(name),
                )
            )
    if lost := [path for path in first.join if "join" not in given and not Path(path).exists()]:
        raise UsageError(
            say(
                "The run's rows were joined with {lost}, which is gone. Give its new place "
                "with {--join:FILE}, or do without it with {--join}{$ ''}.",
                lost=lost[0],
            )
        )
    return first


def without_copies(paths: Sequence[Path], note: Callable[[str], None]) -> list[Path]:
    """Leave out each file that has the very content of an earlier one."""
    sizes = Counter(path.stat().st_size for path in paths)
    firsts: dict[object, Path] = {}
    for path in paths:
        content = digest_of([path], None) if sizes[path.stat().st_size] > 1 else path
        if (first := firsts.setdefault(content, path)) != path:
            note(f"Skipped {path}, which is a copy of {first}.")
    return list(firsts.values())


def inside(stored: Mapping[int, Source], inputs: Iterable[Path]) -> set[int]:
    """Give the sources that lay in one of the given folders, whether or not they still do."""
    folders = {path.resolve() for path in inputs if path.is_dir()}
    return {n for n, old in stored.items() if folders and folders & set(Path(old.key).parents)}


def successors(
    stored: Mapping[int, Source], known: Iterable[Known], stage: StagingTable
) -> dict[int, int]:
    """For each stored source that was renamed, copied or merged, give the staged one in its place.

    A file is known by its rows, since its name says little: the staged files that are new to the
    run have most of them. Half will do if the old file is gone.
    """
    old_keys, new_keys = ({s.key for s in each} for each in (stored.values(), stage.sources))
    if new_keys <= old_keys:
        return {}
    sizes, shared = Counter[int](), defaultdict[int, Counter[int]](Counter)
    for item in (item for item in known if stored[item.source_id].key not in new_keys):
        sizes[item.source_id] += 1
        row = stage.held(item.item_id)
        if row and row.is_like(item.fingerprint) and stage.sources[row.source].key not in old_keys:
            shared[item.source_id][row.source] += 1
    return {
        n: counts.most_common(1)[0][0]
        for n, counts in shared.items()
        if 2 * counts.total() + is_gone(stored[n]) > sizes[n]
    }


def is_gone(source: Source) -> bool:
    return not (source.key.startswith(UPLOAD) or Path(source.key).exists())
