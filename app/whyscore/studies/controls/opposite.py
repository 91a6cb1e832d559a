"""Belief in the reasons for a prediction, less that in the reasons for its opposite."""

from msgspec.structs import asdict

from whyscore.method.design import described, differences
from whyscore.phrases import joined
from whyscore.stats import bounds, intervals
from whyscore.stats.figures import Difference
from whyscore.store import units
from whyscore.store.runs import RunRecord
from whyscore.studies.base.frames import Frames
from whyscore.studies.base.layout import leeway_sentence
from whyscore.studies.controls.queries import opposite_pairs
from whyscore.studies.controls.verdicts import FEWEST_EXPLANATIONS, shown
from whyscore.wording import count


class Opposite(Difference, kw_only=True):
    run: str
    pending: int
    by_prediction: dict[str, Difference]
    # What else than the prediction differs between the two runs.
    differs: list[str]

    def sentence(self) -> str:
        basis = f"{count(self.n, 'item')} explained both ways in the run {self.run}"
        if self.n < FEWEST_EXPLANATIONS:
            said = f"There is no verdict on the opposite prediction from {basis}."
        else:
            how = {1: "believed more", -1: "believed less", 0: "not clearly believed more"}
            said = (
                f"Reasons for the real prediction are {how[self.side]} than reasons for its "
                f"opposite: {shown(self)} over {basis}.{leeway_sentence(self.leeway)}"
            )
        if {1, -1} <= {part.side for part in self.by_prediction.values()}:
            said += (
                " Its sign depends on the prediction, so the judge favours reasons for one class."
            )
        if self.differs:
            said += " More than the prediction differs: " + joined("; ", self.differs) + "."
        if self.pending:
            said += f" This is provisional, with {count(self.pending, 'item')} pending."
        return said


def against_opposite(frames: Frames, control: RunRecord) -> Opposite:
    pairs = opposite_pairs(frames.connection, frames.run.id, control.id)

    def paired(*predictions: str) -> Difference:
        chosen = [pair for pair in pairs if pair.prediction in predictions]
        gaps = [pair.mean_p - pair.opposite_p for pair in chosen]
        gap = intervals.mean_difference(gaps, [1.0] * len(gaps))
        one_sided = sum(pair.one_sided for pair in chosen)
        return bounds.difference(gap, one_sided, [p.down for p in chosen], [p.up for p in chosen])

    differs = [described([each]) for each in differences(frames.run.design, control.design)]
    if any(pair.model != pair.opposite_model for pair in pairs):
        differs.append("the two sides were not explained by the same model, as far as is known")
    return Opposite(
        **asdict(paired("P", "U")),
        run=control.name,
        pending=units.counts(frames.connection, control.id, control.task)["pending"],
        by_prediction={prediction: paired(prediction) for prediction in "PU"},
        differs=differs,
    )
