from pathlib import Path

from browser import open_page
from serving import Site


def test_the_preview_takes_an_encoding_and_names_unused_prose(study, server):
    site = Site(study)
    Path("lab.csv").write_bytes("formula,Notes\nKF,It melts at 858 ℃ and is ionic.\n".encode("gbk"))
    with open_page() as (page, _):
        page.goto(str(site.base_url))
        page.get_by_label("File to score").set_input_files("lab.csv")
        page.get_by_text("looks like text in another encoding").wait_for()
        page.get_by_label("Encoding").fill("gbk")
        page.keyboard.press("Tab")
        page.get_by_text("The column 'Notes' holds prose").wait_for()
        assert not server.requests
        page.get_by_text("Choose a column yourself").click()
        page.get_by_label("Column's header").fill("Notes")
        page.get_by_role("button", name="Use it").click()
        page.get_by_role("cell", name="Notes").wait_for()
        assert "holds prose" not in page.locator("form").inner_text()
        page.get_by_role("button", name="Start scoring").click()
        page.get_by_text("finished", exact=True).wait_for()
    scored = study.value("SELECT explanation FROM explanation_scores")
    assert scored == "It melts at 858 ℃ and is ionic."
