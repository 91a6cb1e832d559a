"""Small things that an analysis reads or shows, each of which would mislead if it were wrong."""

from pathlib import Path

import pytest
from msgspec.structs import asdict
from scipy.special import logit

import whyscore
from harness import explained, write
from shared_data import needs
from whyscore.runs.results import Results
from whyscore.stats.figures import Figure
from whyscore.studies.base import plots
from whyscore.studies.base.result import how_many
from whyscore.studies.calibration.metrics import assess
from whyscore.studies.calibration.result import Calibration
from whyscore.studies.registry import STUDIES

RULE = "If 它 has oxygen, then it will form."


@pytest.mark.parametrize(
    ("change", "same"),
    [
        ({"judge_extra_body": {"top_k": 20}}, False),
        ({"reasoning_effort": "none", "temperature": 0.5}, True),
        ({"top_logprobs": 1}, False),
    ],
)
def test_a_judge_that_is_asked_in_another_way_is_another_judge(study, change, same):
    first = study.score(write(explained(2)))
    result = first.compare(study.score(like="set", run="other", **change))
    assert result.to_dict()["same_judge"] is same
    assert ("The judges differ" not in repr(result)) is same


def test_a_map_is_read_in_the_encoding_that_is_named(study, plant):
    needs("spglib")
    run = plant([{"beliefs": [0.9], "rules": [RULE]}])
    sheet = f"rule;condition;holds;direction\n{RULE};oxygen;1;easier\n"
    Path("map.csv").write_bytes(sheet.encode("big5"))
    run.evidence(map="map.csv", encoding="big5", offline=True)
    assert [row["mapped_by"] for row in run.rows("claim_evidence")] == ["user"]


@pytest.mark.parametrize("width", [85, 170])
def test_no_name_of_a_point_covers_another_or_leaves_the_figure(width):
    places = [(0.38, 9), (0.36, 1), (0.41, -2), (0.46, 18), (0.85, 7), (0.86, 7.1), (0.86, 7.1)]
    name = "having a site whose longest and shortest bonds differ by more than 20% hinders"

    def draw():
        axes = plots.new_axes(3)
        axes.plot(*zip(*places, strict=True), "o")
        plots.name_points(axes, [(*at, name) for at in places])
        return axes

    figure = plots.draw_all({"points": plots.Plot(draw, "")})["points"]
    figure.set_figwidth(width / 25.4)
    figure.draw_without_rendering()
    (axes,), (key,) = figure.axes, figure.texts
    assert sorted(text.get_text() for text in axes.texts) == ["1", "2", "3,4,5", "6", "7"]
    assert " ".join(key.get_text().split()) == " ".join(f"{n} {name}" for n in range(1, 8))
    boxes = [text.get_window_extent() for text in (*axes.texts, key)]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 6  # itself
    assert boxes[-1].x1 < figure.bbox.x1
    assert 0 < boxes[-1].y0 < boxes[-1].y1 < axes.get_tightbbox().y0


@pytest.mark.parametrize(("sure", "in_log_odds"), [(0.85, False), (0.9999, True)])
def test_reliability_is_drawn_in_log_odds_where_most_beliefs_saturate(sure, in_log_odds):
    beliefs = [0.25, 0.45, 0.65, *[sure] * 6]
    found = asdict(assess([False, False, *[True] * 7], beliefs))
    result = Calibration(**found, file="", judge_model="", one_sided=0, unscored={}, raters=[])
    (axes,) = plots.draw_all(result.plots())["reliability"].axes
    assert ("log-odds" in axes.get_xlabel()) is in_log_odds
    assert axes.texts[-1].xy == pytest.approx((logit(sure) if in_log_odds else sure, 1))


def test_the_help_of_sql_names_every_view(study):
    study.score(write(explained(1)))
    words = study.cli("sql", "--help").out.replace(",", " ").replace(".", " ").split()
    assert set(Results(study.db).views()) <= set(words)


def test_no_name_is_public_by_accident(study):
    def public(thing):
        return {name for name in dir(thing) if not name.startswith("_")}

    run = study.score(write(explained(1)))
    assert public(whyscore) == set(whyscore.__all__)
    assert public(run.summary()) == {"to_dict", "tables", "figures", "save_figures"}
    assert public(run) == {
        *("name", "status", "rows", "to_dataframe", "export", "report", "rename", "delete"),
        *STUDIES,
    }


def test_a_command_that_only_writes_a_file_still_prints_json(study):
    study.score(write(explained(1)))
    done = study.cli("calibrate", "rules.csv", "--export", 2, "--json")
    assert (done.code, done.json) == (0, None)
    assert "Wrote 2 rules" in done.err


@pytest.mark.parametrize(
    ("span", "said"),
    [(None, "Too few"), ((0.2, 0.9), "Too few"), ((0.45, 0.6), "About half"), ((0.55, 1), "Most")],
)
def test_a_verdict_of_the_first_screen_says_no_more_than_its_interval(span, said):
    assert how_many(Figure(0.58, *(span or (None, None)), 9)).startswith(said)
