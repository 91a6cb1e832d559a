"""The list, its downloads, the SQL screen and labelling, in a browser."""

import csv
import re
from pathlib import Path
from urllib.parse import quote

import pytest

from browser import MARKUP, assert_accessible
from fake_openai import Answer
from harness import explained
from whyscore.store import bulk
from whyscore.store.database import Database

pytest_plugins = ["browser"]
RUN = "/#/runs/finding"


@pytest.fixture(scope="module")
def study(shared):
    rows = [row | {"label": "PU"[n % 2]} for n, row in enumerate(explained(30, claims=2))]
    rows[29] |= {"formula": "Fe₂O₃"}
    rows[1] |= {"explanation": f"Unlike Fe2O3, it has a Jahn–Teller {MARKUP} distortion."}
    shared.study.score(rows, run="finding")
    with Database(shared.study.db).write() as connection:
        query = "SELECT items.id, run_id FROM items JOIN runs ON runs.id = run_id"
        query += " WHERE name = 'finding' AND item_id IN ('i4', 'i5') ORDER BY items.id"
        (four, run), (five, _) = connection.exec_driver_sql(query)
        bulk.insert(connection, "themes (id, run_id, number, name)", [(9001, run, 3, "Packing")])
        members = [(four * 1000 + 2, 9001, 1.0), (five * 1000 + 1, 9001, 1.0)]
        bulk.insert(connection, "theme_members (claim_id, theme_id, similarity)", members)
        premises = [
            (four * 1000 + 1, "dense", 0, "harder"),
            (five * 1000 + 2, "dense", 1, "harder"),
        ]
        bulk.insert(connection, "premises (claim_id, condition, holds, direction)", premises)
    return shared.study


def downloaded(page, button="Download"):
    with page.expect_download() as download:
        page.get_by_role("button", name=button, exact=True).click()
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def says(page, text):
    page.get_by_text(text, exact=True).wait_for()


def test_the_address_holds_the_list_and_a_download_follows_it(page, study):
    page.goto(f"{RUN}?tab=explanations")
    page.get_by_role("button", name="Next").click()
    says(page, "26 to 30 of 30")
    page.get_by_label("Search").fill("Fe2O3 ")
    says(page, "2 explanations")
    assert page.locator("tbody a").all_inner_texts() == ["Fe₂O₃", "Na1Cl"]
    assert [row["item_id"] for row in downloaded(page)] == ["i1", "i29", "i29"]
    page.go_back()
    says(page, "26 to 30 of 30")
    assert page.get_by_label("Search").input_value() == ""

    page.locator("select[name=label]").select_option("U")
    says(page, "15 explanations")
    page.get_by_role("button", name="Mean belief").click()
    page.reload()
    page.locator("th[aria-sort=ascending]").wait_for()
    query = "SELECT formula FROM explanation_scores WHERE run = 'finding' AND label = 'U'"
    weakest = [row["formula"] for row in study.sql(f"{query} ORDER BY mean_p")]
    assert page.locator("tbody a").all_inner_texts() == weakest
    page.get_by_label("One row for each").select_option("explanations")
    assert sorted(row["formula"] for row in downloaded(page)) == sorted(weakest)


def test_a_theme_or_condition_leads_to_its_claims(page, study):
    page.goto(f"{RUN}?tab=explanations&theme=3")
    says(page, "Packing")
    rows = downloaded(page)
    assert [(row["item_id"], row["position"]) for row in rows] == [("i4", "2"), ("i5", "1")]
    assert page.locator(".picked a").all_inner_texts() == [row["rule"] for row in rows]
    assert_accessible(page)
    page.goto(f"{RUN}?tab=explanations&condition=dense&theme=3")
    says(page, "0 explanations")  # Both must hold of one claim.
    page.get_by_role("link", name="Clear the theme").click()
    says(page, "2 explanations")
    for direction, formula in (("easier", "Na4Cl"), ("harder", "Na5Cl")):
        page.goto(f"{RUN}?tab=explanations&condition=dense&direction={direction}")
        page.get_by_text(f"outcome {direction}").wait_for()
        assert page.locator("td > a").all_inner_texts() == [formula]
    page.get_by_role("link", name="Clear the condition").click()
    says(page, "30 explanations")


def test_rows_belong_to_the_query_above_them_and_download_whole(page, study):
    page.goto("/#/sql")
    page.get_by_text("rule_labels", exact=True).click()
    says(page, "run, rule, rater, label, labelled_at")
    editor = page.get_by_label("Query")
    many = """WITH RECURSIVE a(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM a WHERE n < 10005)
        SELECT n / 3.0 AS third FROM a"""
    editor.fill(many)
    editor.press("Control+Enter")
    says(page, "0.333333")
    thirds = [float(row["third"]) for row in downloaded(page, "Download CSV")]
    assert thirds == [n / 3 for n in range(1, 10_006)]

    misspelt = 'SELECT * FROM explanation_scores WHERE "mean_belief" > 0.5'
    editor.fill(misspelt)
    assert page.locator("td").count() == 0
    page.reload()
    assert (editor.input_value(), page.locator("td").count()) == (misspelt, 0)
    editor.press("Control+Enter")
    page.get_by_text("no such column: mean_belief").wait_for()
    assert_accessible(page)
    page.go_back()
    says(page, "0.333333")
    assert editor.input_value() == many

    editor.fill("SELECT claim FROM claim_scores WHERE run = 'finding' AND item_id = 'i1'")
    page.get_by_role("button", name="Run query").click()
    page.get_by_role("cell", name=MARKUP).wait_for()


def test_the_examples_run(page, study):
    page.goto("/#/sql")
    page.route("**/api/sql", lambda route: route.abort())  # They run here, with no new process.
    page.get_by_label("Query").fill("SELECT 'mine'")
    examples = page.get_by_role("group", name="Examples").get_by_role("button").all()
    for example in examples:
        example.click()
        assert study.cli("sql", page.get_by_label("Query").input_value()).code == 0
    assert len(examples) == 5
    page.get_by_role("button", name="Back to my query").click()
    assert page.get_by_label("Query").input_value() == "SELECT 'mine'"


def test_every_column_of_a_view_can_be_read(page, study):
    page.goto(f"/#/sql?query={quote('SELECT * FROM claim_scores')}")
    assert page.locator("tbody tr").first.bounding_box()["height"] < 50


def test_the_list_fits_a_phone_and_comes_back_with_the_server(page, study):
    page.set_viewport_size({"width": 360, "height": 740})
    page.route("**/items?*", lambda route: route.abort(), times=1)
    page.goto(f"{RUN}?tab=explanations")
    page.get_by_text("The server is not answering").wait_for()
    says(page, "30 explanations")
    assert page.get_by_text("not answering").count() == 0
    assert page.locator(".scroll").evaluate("(box) => box.scrollWidth <= box.clientWidth")


def test_a_partly_failed_explanation_names_its_weakest_claim(page, shared):
    fails = lambda call: Answer("") if call.step == "extract" and "y 3" in call.prompt else None  # noqa: E731
    shared.server.script = fails
    shared.study.score(explained(1, claims=3, start=700), run="partly")
    page.goto("/#/runs/partly?tab=explanations&item=i700")
    page.get_by_text(re.compile("is the weakest.* 1 of the 3 claims got no score")).wait_for()


def test_keys_pressed_while_a_label_is_saved_all_count(page, shared):
    shared.study.score(explained(2, start=710), run="typed")
    held = []
    page.route("**/labels", held.append, times=1)
    page.goto("/#/runs/typed?tab=label&rater=Cy&size=4")
    says(page, "Rule 1 of 4. 0 labelled.")
    page.keyboard.type("tftf")
    says(page, "4 labelled. Saving…")
    held[0].continue_()
    says(page, "4 labelled.")
    assert shared.study.value("SELECT count(*) FROM rule_labels WHERE rater = 'Cy'") == 4


def test_a_rater_labels_by_keyboard_and_comes_back(page, study):
    def start(name):
        page.goto(f"{RUN}?tab=label")
        page.get_by_label("Your name").fill(name)
        page.get_by_label("Rules to label").fill("4")
        with page.expect_response("**/labels?*") as sample:
            page.keyboard.press("Enter")
        return sample.value.json()

    def press(key, then):
        page.keyboard.press(key)
        says(page, then)

    # Set before the page loads, since Chromium may let a request past a route that is new.
    to_drop = []
    page.route(
        "**/labels*", lambda route: route.abort(to_drop.pop()) if to_drop else route.continue_()
    )
    sample = start("Ana")
    assert [set(rule) for rule in sample] == [{"id", "rule", "label"}] * 4
    says(page, "Rule 1 of 4. 0 labelled.")
    press("t", "Rule 2 of 4. 1 labelled.")
    press("t", "Rule 3 of 4. 2 labelled.")
    press("ArrowLeft", "Rule 2 of 4. 2 labelled. You said: true.")
    press("F", "Rule 3 of 4. 2 labelled.")
    assert_accessible(page)

    to_drop.append("connectionrefused")
    page.goto(f"{RUN}?tab=label&rater=Ana&size=4&seed=0")
    page.get_by_text("The server is not answering").wait_for()
    page.get_by_role("button", name="Start labelling").click()
    says(page, "Rule 3 of 4. 2 labelled.")

    start(" ana")
    says(page, "Rule 3 of 4. 2 labelled.")
    to_drop.append("connectionreset")
    page.keyboard.press("u")
    page.get_by_text("That label was not saved").wait_for()
    press("u", "Rule 4 of 4. 3 labelled.")
    press("t", "4 labelled.")
    stored = study.sql("SELECT rule, rater, label FROM rule_labels WHERE run = 'finding'")
    assert {row["rule"]: (row["rater"], row["label"]) for row in stored} == {
        each["rule"]: ("Ana", label) for each, label in zip(sample, (1, 0, None, 1), strict=True)
    }
    assert start("Bo") == sample
