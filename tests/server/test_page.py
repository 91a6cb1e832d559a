"""The page's frame, its findings, and one explanation, in a real browser."""

import re
from pathlib import Path
from urllib.parse import quote

import pytest

from browser import MARKUP, assert_accessible, needs_axe
from fake_openai import Answer
from harness import explained
from salts import labelled_salts
from serving import Site
from shared_data import needs

pytest_plugins = ["browser"]

BALANCE = "If its charges do not balance, then it will not form."
HEDGED = "If it is ionic, then it may be stable."
SURE = "If it is a salt, then it is stable."
SURER = "If it is a halide, then it is stable."
MARKED = f"If it holds {MARKUP}, then it is stable."
BELIEFS = {BALANCE: 0.9, HEDGED: 0.2, SURE: 1 - 3e-6, SURER: 1 - 2e-8, MARKED: 1}
RUN = "salts #1"
HOME = f"/#/runs/{quote(RUN)}"
FOR_A_TERMINAL = re.compile(r"(?<![\w-])--[a-z]|`whyscore|whyscore score|/tmp/")


def judge(call):
    """A rule is its claim, word for word."""
    if call.step == "extract":
        return Answer(call.prompt.partition("new compound: ")[2])
    rule = re.sub("^It is false that: |it is false that ", "", call.prompt)
    if call.step != "check" or rule not in BELIEFS:
        return None
    p = BELIEFS[rule] if rule == call.prompt else 1 - BELIEFS[rule]
    return Answer(tokens={word: q for word, q in (("True", p), ("False", 1 - p)) if q})


@pytest.fixture(scope="module")
def salts(shared):
    needs("matplotlib")
    every = {"id": "../a?b", "formula": "KF", "prediction": "P", "label": "U"}
    rows = [every | {"explanation": f"<think>{MARKUP}</think>" + "\n\n".join(BELIEFS)}]
    rows += [
        {"id": f"i{n}", "formula": f"NaCl{n}", "prediction": "U", "explanation": BALANCE}
        for n in range(1, 13)
    ]
    before, shared.server.script = shared.server.script, judge
    assert shared.site.upload(rows, name=RUN, max_cost=5).status_code == 202
    assert shared.site.ended(quote(RUN))["scored"] == 13
    shared.study.score(like=RUN, run="salts again")
    shared.server.script = before


def click_area(page, shared, kind, title):
    """Click the first figure of a study where the server says that a point is."""
    found = shared.site.get(f"/api/runs/{quote(RUN)}/findings?last=true").json()
    figure = next(each for each in found["sections"] if each["kind"] == kind)["figures"][0]
    area = next(each for each in figure["areas"] if each["title"].startswith(title))
    box = (image := page.locator(f"#finding-{kind} figure img").first).bounding_box()
    image.click(position={"x": area["x"] * box["width"], "y": area["y"] * box["height"]})


@pytest.mark.model
def test_from_findings_to_their_claims_and_the_report(page, shared, salts):
    needs("spglib")
    shared.server.script, requests = judge, []
    page.on("request", lambda request: requests.append(request.url))
    sent = len(shared.server.requests)
    page.goto(HOME)
    first, evidence = page.locator(".first"), page.locator("#finding-evidence")
    first.get_by_text(re.compile(r"new calls, which cost .*\$0.*ceiling of \$5")).first.wait_for()
    assert "over 13 explanations" in first.inner_text()
    assert first.locator(".bar").bounding_box()["y"] < 400
    assert len(shared.server.requests) == sent

    page.locator("#finding-summary > summary").click()
    for rule, claim in ((HEDGED, 2), (SURE, 3), (SURER, 4)):
        click_area(page, shared, "summary", f"KF: {rule}")
        if rule != HEDGED:  # These two are drawn at one place.
            page.locator(".several").get_by_role("link", name=rule).click()
        page.locator(f"#claim-{claim}:focus").wait_for()
        page.keyboard.press("Escape")

    unlabelled = Path(labelled_salts()).read_text().replace('"label"', '"made"')
    Path("salts.jsonl").write_text(unlabelled)
    first.get_by_label("Labelled data").set_input_files("salts.jsonl")
    first.get_by_role("button", name="Test the reasons").click()
    first.get_by_label("Role of made").wait_for()
    with page.expect_response(lambda reply: reply.request.method == "POST") as started:
        first.get_by_label("Role of made").select_option("label")
    assert started.value.json() == {"done": False}
    page.reload()  # The server does the rest.
    first.get_by_text("on 252 labelled compounds").wait_for()
    page.get_by_text("Working out the findings").wait_for(state="detached")
    assert len(shared.server.requests) > sent
    assert not FOR_A_TERMINAL.search(page.locator("main").text_content())
    first.locator(".brief", has_text="bear them out").get_by_role("link", name="Details").click()
    evidence.get_by_text("Tables", exact=True).click()
    assert_accessible(page)

    themes, comparisons = page.locator("#finding-themes"), page.locator("#finding-comparisons")
    sent = len(shared.server.requests)
    for card in (themes, comparisons):
        card.locator("summary").first.click()
    themes.get_by_role("button", name="Find the themes").click()
    themes.get_by_text("Run it again").wait_for()
    comparisons.get_by_label("Other run").select_option("salts again")
    comparisons.get_by_role("button", name="Compare").click()
    comparisons.get_by_text("Run it again").wait_for()
    assert "1 theme among 17 rules" in themes.inner_text()
    assert f"mean belief in salts again minus that in {RUN}" in comparisons.inner_text()
    assert len(shared.server.requests) == sent

    principle = evidence.get_by_role("link", name="hinders").first
    view = principle.get_attribute("href")
    assert view.endswith("?tab=explanations&principle=1")
    page.get_by_text("Working out the findings").wait_for(state="detached")
    click_area(page, shared, "evidence", "")
    page.get_by_role("link", name="NaCl2").wait_for()
    assert page.url.endswith(view)
    page.go_back()
    principle.wait_for()

    with page.expect_download() as download:
        page.get_by_role("button", name="Download the report").click()
    assert download.value.suggested_filename == f"{RUN}-report.html"
    assert all(url.startswith(str(shared.site.base_url)) for url in requests)

    download.value.save_as(report := Path("report.html").absolute())
    page.goto(report.as_uri())
    page.get_by_text("Borne out by 252").first.wait_for()
    assert not FOR_A_TERMINAL.search(page.locator("body").text_content())
    assert page.pdf(format="A4").count(b"/Type /Page\n") <= 10
    page.locator("details").evaluate_all("(all) => all.forEach((each) => { each.open = true })")
    assert_accessible(page)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})  # A4 within its margins
    clipped = """(boxes) => boxes.filter((box) =>
        box.scrollWidth > box.clientWidth + 1 || box.scrollHeight > box.clientHeight + 1).length"""
    assert page.locator(".scroll").count() > 5
    assert page.locator(".scroll").evaluate_all(clipped) == 0


def test_an_explanation_explains_itself_and_has_an_address(page, salts):
    page.goto("/")
    page.goto(f"{HOME}?tab=explanations")
    page.get_by_role("link", name="KF", exact=True).press("Enter")
    dialog = page.get_by_role("dialog")
    dialog.get_by_text("Raw tokens").last.click()
    dialog.get_by_text("Thinking", exact=True).click()
    shown = dialog.inner_text()
    for words in (
        "Id ../a?b",
        "Claim 2 is the weakest: belief in its rule is 0.200, the lowest of 5. "
        "The judge believes the negation instead.",
        "P is positive",
        "U is unlabelled",
        "Supported: the judge believes the rule, and not its negation.",
        "Hedged: ",
        f"<think>{MARKUP}</think>",
        MARKED,
    ):
        assert words in shown
    assert "1 − 3.0e-6" in dialog.locator("#claim-3").inner_text()
    assert "1 − 2.0e-8" in dialog.locator("#claim-4").inner_text()
    assert "at least" in dialog.locator("#claim-5").inner_text()
    assert re.findall(r"rank (\d) of 5", shown)[:2] == ["4", "5"]
    assert_accessible(page)
    assert page.evaluate("getComputedStyle(document.documentElement).overflowY") == "hidden"

    page.reload()
    dialog.get_by_role("heading", name="KF").wait_for()
    page.go_back()
    dialog.wait_for(state="hidden")
    page.go_forward()
    dialog.get_by_role("heading", name="KF").wait_for()
    page.keyboard.press("Escape")
    page.locator("a:focus", has_text="KF").wait_for()
    assert "item=" not in page.url

    page.goto(f"{HOME}?tab=explanations&item=gone")
    dialog.get_by_text("No item has the id").wait_for()
    page.goto("/#/")
    page.get_by_role("link", name=RUN).wait_for()
    assert page.locator("dialog").count() == 0


def test_the_checker_finds_a_planted_fault_and_none_on_a_screen_of_failure(page):
    needs_axe()
    page.goto("/#/runs/no-such-run")
    page.get_by_role("heading", name="This cannot be shown").wait_for()
    assert_accessible(page)
    page.evaluate("document.querySelector('main').append(document.createElement('select'))")
    with pytest.raises(AssertionError, match="select-name"):
        assert_accessible(page)


def test_a_link_from_a_mail_and_a_changed_token_lead_to_sign_in(page, study, monkeypatch):
    needs("matplotlib")
    study.score(explained(2), run=RUN)
    monkeypatch.setenv("WHYSCORE_TOKEN", "open-sesame")
    site = Site(study)
    report = f"/api/runs/{quote(RUN)}/report"
    assert site.get(report).status_code == 401

    def sign_in():
        page.get_by_label("Token").fill("open-sesame")
        page.keyboard.press("Enter")

    page.goto(f"data:text/html,<a href='{quote(str(site.base_url.join(report)))}'>The report</a>")
    page.get_by_role("link").click()
    page.get_by_label("Token").wait_for()
    assert_accessible(page)
    sign_in()
    page.get_by_role("heading", name="Can these explanations be trusted?").wait_for()

    page.goto(f"{site.base_url}{HOME}?tab=explanations")
    page.get_by_role("link", name="Na1Cl").click()
    page.get_by_role("dialog").wait_for()
    # To the server, a cookie made from an earlier token is a wrong cookie.
    page.context.add_cookies([{"name": "whyscore", "value": "old", "url": str(site.base_url)}])
    sign_in()
    page.get_by_role("dialog").get_by_role("heading", name="Na1Cl").wait_for()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Token").wait_for()
    assert page.context.cookies() == []
