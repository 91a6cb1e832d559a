"""The page tells the truth about a run, in its own words."""

import threading

from browser import assert_accessible
from fake_openai import Answer, faults
from harness import explained, until
from serving import Site

pytest_plugins = ["browser"]


def state(page, word):
    page.locator(".run-state [role=status]").get_by_text(word, exact=True).wait_for()


def test_trouble_pausing_and_another_users_resume(page, shared):
    site, server = shared.site, shared.server
    site.upload(explained(1, start=7500), name="up")  # A server that never answered is given up.
    site.ended("up")
    server.script = faults.status(502)
    site.upload(explained(5, start=7510), name="troubled")
    page.goto("/#/runs/troubled?tab=explanations")
    page.get_by_text("is failing or out of reach").wait_for()
    state(page, "waiting")
    server.script = faults.rate_limit(0.2, "ms")
    state(page, "rate limited")
    assert site.get("/api/runs/troubled").json()["state"] == "running"

    held, released = threading.Event(), threading.Event()
    server.script = lambda call: held.set() or (released.wait(600) and None)
    held.wait(600)
    page.get_by_role("button", name="Pause").click()
    state(page, "pausing")
    until(lambda: site.get("/api/runs/troubled").json()["pausing"])
    released.set()
    state(page, "paused")

    site.post("/api/runs/troubled/resume")
    state(page, "finished")


def test_a_second_served_model_is_used_only_after_a_click(page, shared):
    def script(call):
        return Answer(model="other") if call.step == "check" else None

    shared.server.script = script
    shared.site.upload(explained(1, start=7520), name="swapped")
    page.goto("/#/runs/swapped?tab=explanations")
    state(page, "stopped")
    page.get_by_role("button", name="Also use other").click()
    state(page, "finished")
    shared.server.script = None


def test_a_run_that_is_stopped_by_its_failures_has_the_button_that_it_names(page, shared):
    shared.server.script = lambda call: Answer("") if call.step == "extract" else None
    shared.site.upload(explained(200, start=7600), name="failing")
    page.goto("/#/runs/failing?tab=explanations")
    page.get_by_text("“Retry failed”").wait_for()
    assert page.get_by_role("button", name="Retry failed").is_visible()


def test_a_run_with_nothing_scored_is_not_green(page, shared):
    shared.site.upload([{"id": "a", "explanation": "<think>It never ends"}], name="hollow")
    shared.site.ended("hollow")
    page.goto("/")
    badge = page.get_by_role("row", name="hollow").locator(".badge")
    assert (badge.inner_text(), badge.get_attribute("class")) == ("nothing scored", "badge failed")


def test_ceilings_and_a_dead_server(page, study, server):
    site = Site(study, "--max-cost", 3, "--model", "gpt-4o")
    site.upload(explained(5), max_cost=0.01)
    spent = site.ended()["cost_usd"]
    page.goto(f"{site.base_url}/#/runs/set?tab=explanations")
    page.get_by_text("past its ceiling of $0.01. To go on, raise “Spend at most”").wait_for()
    assert_accessible(page)
    asked, ceiling = len(server.requests), page.get_by_label("Spend at most")
    ceiling.fill(str(spent / 2))
    page.get_by_role("button", name="Resume").click()
    page.get_by_text("Its ceiling cannot be lower").wait_for()
    ceiling.fill("2")
    ceiling.press("Enter")
    state(page, "paused")
    assert (site.get("/api/runs/set").json()["max_cost"], len(server.requests)) == (2, asked)
    page.get_by_role("button", name="Resume").click()
    state(page, "finished")

    page.get_by_role("link", name="Runs").click()
    page.get_by_text("Paste formulas").click()
    page.get_by_label("Formulas, one on each line").fill("KF")
    page.get_by_text("This server allows $3.00 a run.").wait_for()
    page.get_by_label("Spend at most").fill("0.001")
    page.get_by_text("It may stop unfinished, at its ceiling of $0.0010").wait_for()
    site.process.kill()
    page.get_by_text("What is shown may be out of date").wait_for()
    assert page.get_by_role("row", name="set").locator(".badge").inner_text() == "unknown"


NUMBERS = {
    "dollars": {0: "$0.00", 0.00004: "under $0.0001", 0.0123: "$0.0123", 1234.5: "$1,234.50"},
    "probability": {0: "0.000", 2e-5: "2.0e-5", 0.4999: "0.499", 0.5: "0.500", 0.9999: ">0.999"},
}


def test_no_number_is_rounded_to_another_meaning(page):
    page.goto("/")
    each = "async ([file, name, all]) => all.map((await import(`/static/${file}.js`))[name])"
    for name, written in NUMBERS.items():
        assert page.evaluate(each, ["numbers", name, list(written)]) == [*written.values()]
