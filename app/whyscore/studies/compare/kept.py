"""What `compare` found, kept with its first run, so that the report needs no other run."""

from collections.abc import Sequence

from msgspec.structs import replace

from whyscore.errors import WhyscoreError
from whyscore.log import log
from whyscore.phrases import sentences
from whyscore.settings.fields import Settings
from whyscore.store.database import Database
from whyscore.store.findings import finding_of, findings_like, save_finding
from whyscore.store.runs import all_runs, get_run, lock_row
from whyscore.studies.base.frames import Frames, load_frames
from whyscore.studies.base.layout import Layout
from whyscore.studies.base.plots import Plot
from whyscore.studies.base.result import run_again
from whyscore.studies.compare.reliability import Reliability
from whyscore.studies.compare.result import TEXTS, Comparisons, Pair, compare

_COMPARISON, _DRAWS = "comparison with ", "draws"


class Kept(Comparisons, kw_only=True):
    run: str
    comparisons: list[Pair]
    outdated: list[str]

    @property
    def pairs(self) -> list[Pair]:
        return self.comparisons

    def answers(self) -> list[str]:
        said = [pair.headline() + " That is provisional." * pair.provisional for pair in self.pairs]
        draws = self.reliability.sentence() if self.reliability else None
        return [sentences([*said, draws, *self._outdated()])]

    def _outdated(self) -> list[str]:
        said = (
            f"One of the runs has changed since the comparison with {', '.join(self.outdated)}, so "
            "that is not shown."
        )
        return [sentences([said, run_again("compare")])] if self.outdated else []

    def lay_out(self) -> Layout:
        return [*super().lay_out(), *self._outdated()]

    def plots(self) -> dict[str, Plot]:
        return {"comparisons": super().plots()["paired-difference"]}


def compare_and_keep(
    settings: Settings, other: Sequence[str], top: int, alpha: float
) -> Comparisons:
    with (database := Database(settings.db).open()).read() as connection:
        frames = load_frames(connection, settings.run, *TEXTS)
        result = compare(frames, other, top, alpha)
        run, others = frames.run, [get_run(connection, name) for name in other]
    try:
        with database.write() as connection:
            lock_row(connection, run.id)
            for pair, theirs in zip(result.pairs, others, strict=True):
                if theirs.id != run.id:
                    # The other run's rules stay out, since a report may be shared without it.
                    kept = replace(pair, largest_differences=[])
                    save_finding(connection, run.id, f"{_COMPARISON}{theirs.id}", kept, run, theirs)
            if result.reliability:
                save_finding(connection, run.id, _DRAWS, result.reliability, run, *others)
    except WhyscoreError as error:  # Such as a shared file that may only be read.
        log.warning("not_kept", message=f"The comparison is not kept for the report. {error}")
    return result


def kept_comparisons(frames: Frames) -> Kept | None:
    connection, run = frames.connection, frames.run
    if not (kept := findings_like(connection, run.id, _COMPARISON, Pair)):
        return None
    names = {each.id: each.name for each in all_runs(connection)}
    for pair, _, (other,) in kept:  # Either run may have been renamed.
        pair.runs = [run.name, names.get(other, pair.runs[1])]
    kept.sort(key=lambda each: each.result.runs)
    draws = finding_of(connection, run.id, _DRAWS, Reliability)
    return Kept(
        run=run.name,
        comparisons=[each.result for each in kept if each.is_current],
        outdated=[each.result.runs[1] for each in kept if not each.is_current],
        reliability=draws.result if draws and draws.is_current else None,
    )
