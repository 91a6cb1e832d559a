from pathlib import Path

from browser import MARKUP, open_page

IMAGE = MARKUP.partition("<script>")[0]


def test_the_report_opens_offline_and_runs_no_planted_markup(study, plant, labelled, monkeypatch):
    labelled[0] |= {
        "formula": MARKUP,
        "rules": [f"If it is {IMAGE}, then it is $x^$."],
        "beliefs": [0.01],
        "model": MARKUP,
    }
    plant(labelled, run="<img src=x onerror=alert(1)>")
    monkeypatch.setattr("whyscore.report.page.MOST_ROWS", 119)
    Path("plots").mkdir()
    assert study.cli("report", "--output", "report.html", "--plots", "plots").code == 0
    assert {path.name for path in Path("plots").iterdir()} >= {
        "effect.svg",
        "distributions.svg",
        "rule-against-negation.svg",
    }

    with open_page() as (page, requests):
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto(Path("report.html").resolve().as_uri())
        page.locator("details").evaluate_all("(all) => all.forEach((one) => { one.open = true })")
        text = page.inner_text("body")
        for words in (
            f"If it is {IMAGE}, then",
            "had weaker reasons",
            "sample of 119 of the 120",
            "This has not been asked",
            "not the truth",
        ):
            assert words in text
        shown = page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)")
        assert shown == [True] * len(list(Path("plots").iterdir()))
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.fill("#search", "k₇₉f")
        assert page.locator("#claims tbody tr:visible").count() == 2
    assert [url for url in requests if not url.startswith("data:")] == [
        Path("report.html").resolve().as_uri()
    ]
