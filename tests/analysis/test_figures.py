"""Figures for a paper, and wrong predictions where labels are ordinary."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from whyscore.errors import UsageError
from whyscore.studies.base import plots

TERMS = {"classes": ["spam", "ham"], "noun": "email"}
EXTRACT = {"prompt": "State the if-then rule for a new compound: {}"}  # as `plant` reads it


def test_figures_are_saved_in_each_format_at_the_width_asked_for(study, plant, labelled):
    run = plant(labelled[5:35])
    assert study.cli("errors", "--plots", "a/b").code == 0
    svg = Path("a/b/effect.svg").read_text()
    assert float(re.search(r'width="([\d.]+)pt"', svg)[1]) == pytest.approx(85 / 25.4 * 72)
    assert min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", svg))) == 7
    assert "n = {n_p} and {n_u}".format(**run.errors().to_dict()["primary"]) in svg

    assert study.cli("aggregates", "--plots", ".", "--format", "png", "--width", "127").code == 0
    assert imread("aggregates.png").shape[1] == 3000  # five inches at 600 dots
    run.errors().save_figures(".", format="pdf")
    assert b"/MediaBox [ 0 0 240.94" in Path("effect.pdf").read_bytes()
    assert b"Type3" not in Path("effect.pdf").read_bytes()

    assert "Add --plots" in study.cli("errors", "--format", "pdf").err
    assert "--width" in study.cli("report", "-o", "r.html", "--plots", ".", "--width", "3").err
    with pytest.raises(UsageError, match="'svg', 'pdf' or 'png'"):
        run.report("r.html", plots=".", format="gif")
    assert not Path("r.html").exists()


def test_a_control_character_leaves_an_svg_whole():
    axes = plots.intervals([("a\x1b[0m\0 <b>", 1, 0, 2)], "c\x08\uffff")
    texts = set(ElementTree.fromstring(plots.as_svg(axes.figure)).itertext())
    assert {"a\ufffd[0m\ufffd <b>", "c\ufffd\ufffd"} < texts


def test_saturated_beliefs_get_an_axis_that_tells_them_apart():
    axes, beliefs = plots.new_axes(), [0, 0.999, 0.99999, 1, np.nan]
    places = plots.belief_axis(axes, "x", "Belief", beliefs)(beliefs[:4])
    low, high = axes.get_xlim()
    assert axes.get_xlabel() == "Belief, as log-odds"
    assert places[1:3] == pytest.approx([6.907, 11.513], abs=0.001)
    assert low < places[0] < places[2] < places[3] < high
    assert plots.belief_axis(axes, "y", "Belief", [0.2, 0.7, 1])(0.7) == 0.7


def test_ordinary_labels_compare_wrong_with_right_in_each_prediction(plant, labelled):
    """The wrong ones are believed 0.2 less in both."""
    run = plant(labelled, recipe={"terms": TERMS | {"labels": "ordinary"}, "extract": EXTRACT})
    errors = run.errors()
    tests = errors.tables["tests"].query("test == 'primary'")
    assert list(tests.prediction) == ["U", "P"]
    assert list(tests.effect) == pytest.approx([-0.2, -0.2], abs=0.04)
    assert all((tests.low < tests.effect) & (tests.effect < tests.high) & (tests.p_holm < 0.001))
    for name in TERMS["classes"]:
        assert f"Among emails predicted {name}, wrong predictions had weaker" in repr(errors)
    assert "hidden" not in repr(run.aggregates())

    run = plant(labelled, run="unlabelled", recipe={"terms": TERMS, "extract": EXTRACT})
    said = repr(run.errors())
    assert "Among emails predicted ham, those labelled spam had weaker" in said
    assert "of these ham to be hidden positives" in repr(run.aggregates())
