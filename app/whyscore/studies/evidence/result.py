"""The evidence as a result. Its parts are plain JSON, which only this package reads."""

from whyscore.studies.base.frames import Frames
from whyscore.studies.base.layout import Layout
from whyscore.studies.base.plots import Plot, Spot
from whyscore.studies.base.result import Heading, Result, Tables, View, listed
from whyscore.studies.evidence import figure, principles, text
from whyscore.studies.evidence.findings import Json


class Evidence(Result, kw_only=True):
    flat = ("heading", "found")

    heading: Heading
    found: Json

    def answers(self) -> list[str]:
        return [text.headline(self.found), text.predictor_headline(self.found)]

    def lay_out(self) -> Layout:
        return [*self.heading.notices(), *text.lay_out(self.found)]

    def tables(self) -> Tables:
        return {**principles.tables(self.found)}

    def links(self) -> dict[tuple[str, str], View]:
        found = {("principle", self._words(p)): _view(p) for p in self.found["principles"]}
        for row in (row for row in self.found["conditions"] if row["claims"]):
            found["condition", row["title"]] = listed(condition=row["condition"])
        return found

    def plots(self) -> dict[str, Plot]:
        points = figure.points_of(self.found)
        plot = Plot(
            lambda: figure.draw(self.found),
            "Belief against evidence, for the most cited principles. Support is the difference "
            "that the condition makes, counted upward where it is as the principle says, with its "
            "95% interval. A grey bar is the range of placebos, so a point at the right and on its "
            "bar is believed and not borne out. These are associations, not causes.",
            "No plot of belief against evidence: no principle could be tested.",
            spots=lambda: [Spot(self._words(p), _view(p), x, y) for x, y, p in points],
        )
        return {"evidence": plot}

    def _words(self, principle: Json) -> str:
        return text.principle_words(principle, self.found)


def _view(principle: Json) -> View:
    return listed(condition=principle["condition"], direction=principle["direction"])


def read_evidence(frames: Frames) -> Evidence | None:
    found = principles.analyze(frames)
    return Evidence(heading=frames.heading(), found=found) if found else None
