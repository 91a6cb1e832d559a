"""Keeping track, from one import to the next, of whether a run is a random sample of its input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection

from whyscore.inputs.staging import StagingTable
from whyscore.method.items import Source
from whyscore.settings.fields import Settings
from whyscore.store.items import cell_counts, sources_of
from whyscore.store.runs import RunRecord
from whyscore.store.spec import Cause, Sampling
from whyscore.wording import storable


@dataclass
class SamplingRecord:
    """What one command adds to a run's `Sampling`."""

    arguments: list[str] = field(default_factory=list)
    # Of the run that --like copies.
    inherited: dict[str, Cause] = field(default_factory=dict)

    def name_inputs(self, inputs: Sequence[Path], settings: Settings) -> None:
        words = [f"./{path}" if str(path).startswith("-") else str(path) for path in inputs]
        self.arguments = [*map(storable, words), *_seed(settings)] if words else []

    def inherit(
        self,
        connection: Connection,
        like: RunRecord,
        stage: StagingTable,
        settings: Settings,
        with_input: bool,
    ) -> None:
        """The copy of a sample is as random as the sample, and grows from the same input."""
        if not any(source.cells for source in stage.sources):
            if not with_input:
                opposite = ["--opposite"] * settings.opposite
                self.arguments = ["--like", like.name, *opposite, *_seed(settings)]
        elif with_input:
            self.inherited = dict.fromkeys(cell_counts(connection, like.id), "mixed")
        else:
            theirs = like.spec.sampling
            self.inherited, self.arguments = theirs.not_random, theirs.arguments

    def after(
        self,
        connection: Connection,
        run: RunRecord,
        before: Mapping[int, Source],
        stage: StagingTable,
    ) -> Sampling:
        """Give the run's sampling once the stage is imported. `before` has its earlier sources."""
        sources = sources_of(connection, run.id)
        if not any(source.cells for source in sources.values()):
            return Sampling()
        is_whole_input = {s.key for s in sources.values()} == {s.key for s in stage.sources}
        # Two random samples of one input make a random sample. Those of two inputs do not, since
        # each input's rows had another chance of being taken.
        old, new = ({n: s.cells for n, s in each.items()} for each in (before, sources))
        mixed: Cause | None = None if is_whole_input and old == new else "mixed"
        staged, not_random = stage.cells(), {}
        for cell, held in cell_counts(connection, run.id).items():
            cause = (stage.not_random | self.inherited).get(cell) if cell in staged else None
            if held > staged.get(cell, 0):  # It keeps rows that this import did not choose.
                cause = cause or run.spec.sampling.not_random.get(cell) or mixed
            if cause:
                not_random[cell] = cause
        return Sampling(not_random, self.arguments if is_whole_input else [])


def _seed(settings: Settings) -> list[str]:
    return ["--seed", str(settings.seed)] * bool(settings.seed)
