import csv
import threading
from pathlib import Path

from browser import MARKUP, open_page
from fake_openai import Fault
from harness import explained, write
from serving import Site

BUSY = Fault(429, {"error": {"message": "Busy."}}, {"retry-after-ms": "200"})


def test_from_a_file_to_a_download(study, server, monkeypatch):
    monkeypatch.setenv("WHYSCORE_TOKEN", "open-sesame")
    paused = threading.Event()
    # Only a few calls are answered before the pause, so that the run cannot end first.
    server.script = lambda call: None if paused.is_set() or len(server.paid) < 8 else BUSY
    site = Site(study, "--concurrency", 4, "--sql-seconds", 600, "--patience", 3600)
    rows = [
        {
            "id": "../a?b",
            "formula": MARKUP[:34],
            "why": f"<think>{MARKUP}</think>It holds {MARKUP}.",
        }
    ]
    rows += [
        {"id": row["id"], "formula": row["formula"], "why": row["explanation"]}
        for row in explained(30)
    ]
    Path("bad.csv").write_text(f"formula,label\nKF,{MARKUP}\n")

    with open_page() as (page, requests):
        page.goto(str(site.base_url))
        page.get_by_label("Token").fill("open-sesame")
        page.keyboard.press("Enter")
        page.get_by_text("No runs yet").wait_for()
        page.get_by_label("File to score").set_input_files("bad.csv")
        page.get_by_text("bad.csv, line 2: '<img src").wait_for()

        page.get_by_label("File to score").set_input_files(write(rows, "my set #1.jsonl"))
        page.get_by_text("Choose a column yourself").click()
        page.get_by_label("Column's header").fill("why")
        page.get_by_role("button", name="Use it").click()
        page.get_by_text("183 to 244").wait_for()
        assert not server.requests
        page.get_by_role("button", name="Start scoring").click()
        page.get_by_role("button", name="Pause").click()
        page.get_by_role("button", name="Resume").wait_for()
        paused.set()
        page.get_by_role("button", name="Resume").click()
        page.get_by_text("finished", exact=True).wait_for()

        with page.expect_popup() as report:
            page.get_by_role("link", name="Open the report").click()
        report.value.get_by_role("heading", name="Answers").wait_for()

        page.get_by_role("link", name="Explanations").click()
        page.get_by_role("button", name="Next").click()
        page.get_by_text("26 to 31 of 31").wait_for()
        page.get_by_role("button", name="Mean belief").click()
        page.locator("th[aria-sort=ascending]").wait_for()
        weakest = study.value("SELECT formula FROM explanation_scores ORDER BY mean_p LIMIT 1")
        assert page.locator("tbody td").first.inner_text() == weakest
        page.get_by_label("Search").fill("onerror")
        page.get_by_text("1 to 1", exact=True).wait_for()
        page.locator("tbody a").press("Enter")
        page.get_by_text("Raw tokens").click()
        page.get_by_text("Thinking", exact=True).click()
        shown = page.locator("dialog").inner_text()
        assert all(words in shown for words in (MARKUP, "If a new compound", '" False"'))
        assert f"Left out\nThinking\n\n<think>{MARKUP}</think>" in shown
        page.keyboard.press("Escape")
        page.locator("tbody a:focus").wait_for()

        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        with Path(download.value.path()).open(encoding="utf-8-sig") as file:
            assert len(list(csv.DictReader(file))) == 61

        page.get_by_role("link", name="SQL").click()
        for example in page.locator("form button[type=button]").all():
            with page.expect_response("**/api/sql") as answer:
                example.click()
            assert answer.value.ok
            page.locator("button.primary:enabled").wait_for()
        page.get_by_label("Query").fill("SELECT claim FROM claim_scores WHERE item_id LIKE '..%'")
        page.keyboard.press("Control+Enter")
        page.get_by_role("cell", name=MARKUP).wait_for()
        page.get_by_label("Query").fill("DELETE FROM items")
        page.keyboard.press("Control+Enter")
        page.get_by_text("read-only here").wait_for()
    assert all(url.removeprefix("blob:").startswith(str(site.base_url)) for url in requests)
