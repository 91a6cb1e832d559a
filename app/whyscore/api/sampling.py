"""Keeping track, from one import to the next, of whether a run is a random sample of its input."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection

from whyscore.inputs.staging import StagingTable
from whyscore.method.items import Source
from whyscore.settings.fields import Settings
from whyscore.store.items import sources_of
from whyscore.store.samples import Cause, Sampling, cell_counts, load_sampling, save_sampling
from whyscore.wording import flag_name, storable


def input_arguments(inputs: Sequence[Path], settings: Settings) -> list[str]:
    """Those that read the same rows, with the same ids, in the same random order."""
    words = [f"./{path}" if str(path).startswith("-") else str(path) for path in inputs]
    words += [word for path in settings.join for word in ("--join", str(path))]
    words += [word for pair in settings.column.items() for word in ("--column", "=".join(pair))]
    for name in ("threshold", "encoding", "cif_timeout", "seed"):
        if (value := getattr(settings, name)) != Settings.model_fields[name].default:
            words += [flag_name(name), str(value)]
    return [storable(word) for word in words]


@dataclass
class SamplingRecord:
    """Updates a run's `Sampling`. Call `look` before the import, and `save` after it."""

    arguments: list[str] = field(default_factory=list)
    # Of the run that --like copies.
    inherited: dict[str, Cause] = field(default_factory=dict)
    _earlier: Sampling = field(default_factory=Sampling)
    _sources: dict[int, Source] = field(default_factory=dict)

    def look(self, connection: Connection, run_id: int) -> None:
        self._earlier = load_sampling(connection, run_id)
        self._sources = sources_of(connection, run_id)

    def save(self, connection: Connection, run_id: int, stage: StagingTable) -> None:
        sources = sources_of(connection, run_id)
        if not (stage.sources and any(source.cells for source in sources.values())):
            return
        is_whole_input = {s.key for s in sources.values()} == {s.key for s in stage.sources}
        # Two random samples of one input make a random sample. Those of two inputs do not, since
        # each input's rows had another chance of being taken.
        before, after = ({n: s.cells for n, s in each.items()} for each in (self._sources, sources))
        mixed: Cause | None = None if is_whole_input and before == after else "mixed"
        staged, not_random = stage.cells(), {}
        for cell, held in cell_counts(connection, run_id).items():
            cause = (stage.not_random | self.inherited).get(cell) if cell in staged else None
            if held > staged.get(cell, 0):  # It keeps rows that this import did not choose.
                cause = cause or self._earlier.not_random.get(cell) or mixed
            if cause:
                not_random[cell] = cause
        arguments = self.arguments if is_whole_input else []
        save_sampling(connection, run_id, Sampling(not_random, arguments))
