"""Starting a run from the page."""

import csv
import io
import json

from browser import MARKUP, assert_accessible
from harness import explained, explanation
from whyscore.store.database import Database
from whyscore.store.structures import save_structure, structure_key

pytest_plugins = ["browser"]

# In one step, so that the click comes before the server has seen what was typed.
TYPE_AND_START = """(box, text) => {
    box.focus();
    document.execCommand("insertText", false, text);
    box.blur();
    document.querySelector(".starter .primary").click();
}"""


def table(name, rows, encoding="utf-8"):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return {"name": name, "mimeType": "text/csv", "buffer": text.getvalue().encode(encoding)}


def give(page, *files):
    page.get_by_label("Files to score").set_input_files(list(files))


def figure(page, name, value):
    page.locator(f"dt:text-is('{name}') + dd:text-is('{value}')").wait_for()


def start(page):
    page.get_by_role("button", name="Start scoring").click()


def finished(page, name):
    page.get_by_role("heading", name=name, exact=True).wait_for()
    page.locator(".run-state").get_by_text("finished", exact=True).wait_for()


def test_columns_are_chosen_from_menus_and_only_start_spends(page, shared):
    rows = [
        {"formula": row["formula"], "why": row["explanation"], "answer": MARKUP}
        for row in explained(3, start=7000)
    ]
    page.goto("/")
    give(page, table("menus.csv", rows))
    page.get_by_text("menus.csv, line 2: '<img src").wait_for()
    assert page.get_by_label("Role of answer").input_value() == "label"
    page.get_by_label("Role of answer").select_option("not used")
    page.get_by_text("choose “explanation” in the menu of “why”").wait_for()
    page.get_by_label("Role of why").select_option("explanation")
    page.get_by_text(f"of {rows[0]['formula']} will be split into 2 claims").wait_for()
    assert page.locator(".split li").count() == 2

    assert_accessible(page)
    asked = len(shared.server.requests)
    page.get_by_text("Choose how the pilot is sampled").click()
    for control in page.locator(".starter input:visible").all():
        control.press("Enter")
    page.get_by_label("Pilot: rows").fill("0")
    page.get_by_text("The pilot's size cannot be used").wait_for()
    page.get_by_label("Pilot: rows").fill("")
    figure(page, "Items to score", 3)
    assert shared.site.get("/api/runs/menus").status_code == 404
    assert len(shared.server.requests) == asked

    page.get_by_label("Run name").evaluate(TYPE_AND_START, "typed name")
    finished(page, "typed name")
    shared.study.assert_right("typed name", claims=6)


def test_a_pasted_explanation_is_found_again(page, shared):
    page.goto("/")
    page.get_by_text("Paste one explanation").click()
    page.get_by_label("Formula (optional)").fill("Na7100Cl")
    page.get_by_label("Explanation", exact=True).fill(explanation("Na7100Cl", 3))
    page.get_by_text("will be split into 3 claims").wait_for()
    start(page)
    page.locator("dialog").get_by_text("If a new compound").first.wait_for()
    shared.site.post("/api/score", json={"explanation": "Perovskites tolerate tilted octahedra."})

    page.goto("/")
    page.get_by_role("link", name="Pasted explanations").click()
    page.get_by_role("cell", name="Na7100Cl").first.wait_for()
    page.get_by_label("Search").fill("Perovskites tolerate")
    page.get_by_role("cell", name="Na7100Cl").first.wait_for(state="detached")
    assert page.locator("tbody a[id^=item-]").count() == 1


def test_formulas_and_several_files(page, shared):
    page.goto("/")
    page.get_by_text("Paste formulas").click()
    page.get_by_label("Formulas, one on each line").fill("KF\r\n\r\n(Ba,Sr)TiO3 \n")
    page.get_by_role("cell", name="(Ba,Sr)TiO3").wait_for()
    figure(page, "Items to score", 2)

    bare = 'KF\r\n"(Ba,Sr)TiO3"\r\nCuSO4·5H2O\r\n'
    for encoding in ("utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"):
        name = f"{encoding}.txt"
        give(page, {"name": name, "mimeType": "text/plain", "buffer": bare.encode(encoding)})
        page.get_by_text(f"The first rows of {name}").wait_for()
        page.get_by_label("Role of column 1").select_option("formula")
        figure(page, "Items to score", 3)
        assert page.locator(".first-rows td").all_inner_texts() == [
            "KF",
            "(Ba,Sr)TiO3",
            "CuSO4·5H2O",
        ]

    notes = [{"formula": "KF", "Notes": "It melts at 858 ℃ and is ionic."}]
    give(page, table("lab.csv", notes, "gbk"))
    page.get_by_label("Encoding").fill("gbk")
    page.get_by_role("cell", name="858 ℃").wait_for()
    page.get_by_text("The column 'Notes' holds prose").wait_for()

    give(
        page, table("two-a.csv", explained(2, start=7200)), table("b.csv", explained(1, start=7210))
    )
    figure(page, "Items to score", 3)
    start(page)
    finished(page, "two-a")
    shared.study.assert_right("two-a", claims=6)


def test_structures(page, shared):
    cifs = {"KF": "data_KF\n", "LiF": "data_LiF\n"}
    # Describing a structure takes many seconds, and has tests of its own.
    with Database(shared.study.db).open().write() as connection:
        for formula, cif in cifs.items():
            save_structure(connection, structure_key(cif.strip()), formula, "It is rock salt.")
    page.goto("/")
    give(
        page,
        *(
            {"name": f"{formula}.cif", "mimeType": "text/plain", "buffer": cif.encode()}
            for formula, cif in cifs.items()
        ),
    )
    page.get_by_text("a model will write them").wait_for()
    start(page)
    finished(page, "KF")
    assert shared.site.get("/api/runs/KF").json()["scored"] == 2


def test_removing_rows_needs_a_confirmation(page, shared):
    rows, site = explained(5, start=7300), shared.site
    site.upload(rows, "cut.jsonl")
    site.ended("cut")
    page.goto("/")
    give(
        page,
        {"name": "cut.jsonl", "mimeType": "text/plain", "buffer": json.dumps(rows[0]).encode()},
    )
    page.get_by_placeholder("cut-2").evaluate(TYPE_AND_START, "cut")
    page.get_by_text("Check the new estimate").wait_for()
    start(page)
    page.get_by_text("To go ahead, tick the box").wait_for()
    assert site.get("/api/runs/cut").json()["items"] == 5
    page.get_by_label("remove 4 rows from the run 'cut'").check()
    start(page)
    finished(page, "cut")
    assert site.get("/api/runs/cut").json()["items"] == 1


def test_a_model_writes_in_place_of_prose_only_with_a_tick(page, shared):
    page.goto("/")
    give(page, table("notes.csv", [{"formula": "K9F", "Notes": "Its charges are in balance."}]))
    box = page.get_by_label("The column 'Notes' holds prose")
    box.wait_for()
    start(page)
    page.get_by_text("To go ahead, tick the box").wait_for()
    box.check()
    start(page)
    finished(page, "notes")


def test_a_ceiling_may_have_a_decimal_comma(page, shared):
    page.goto("/")
    give(page, table("comma.csv", explained(1, start=7350)))
    (ceiling := page.get_by_label("Spend at most")).press_sequentially("1,000")
    page.get_by_text("can be read in two ways").wait_for()
    ceiling.clear()
    ceiling.press_sequentially("0,50")
    figure(page, "Items to score", 1)
    start(page)
    finished(page, "comma")
    assert shared.site.get("/api/runs/comma").json()["max_cost"] == 0.5

    page.get_by_text("Rename or delete").click()
    page.get_by_label("New name").fill("point")
    page.get_by_role("button", name="Rename").click()
    finished(page, "point")
    page.get_by_text("Rename or delete").click()
    (delete := page.get_by_role("button", name="Delete the run")).click()
    page.get_by_text("tick the box first").wait_for()
    page.get_by_label("Its labels and findings may go").check()
    delete.click()
    page.get_by_role("heading", name="Runs").wait_for()
    assert shared.site.get("/api/runs/point").status_code == 404


def test_a_pilot_s_file_may_come_again_under_another_name(shared):
    site, rows = shared.site, [{"formula": f"K{n}I", "Why": "It is soft."} for n in range(2, 8)]
    site.upload(rows, "pilot.jsonl", name="grown", sample=2, column="explanation=Why")
    site.ended("grown")
    site.upload(rows, "pilot (1).jsonl", name="grown")
    status = site.ended("grown")
    assert (status["items"], status["pilot"]) == (6, None)


def test_every_chosen_file_is_listed_and_an_error_is_in_view(page):
    page.set_viewport_size({"width": 900, "height": 420})
    page.goto("/")
    give(page, *(table(f"part-{n}.csv", [{"formula": "KF", "label": "maybe"}]) for n in range(7)))
    assert page.locator(".names").inner_text().count("part-") == 7
    assert 0 <= page.get_by_text("is not a label").bounding_box()["y"] < 420


def test_a_pilot_offers_to_score_the_rest(page, shared):
    rows = [{"formula": r["formula"], "why": r["explanation"]} for r in explained(5, start=7400)]
    page.goto("/")
    give(page, file := table("trial.csv", rows))
    page.get_by_label("Role of why").select_option("explanation")
    page.get_by_label("Pilot: rows").fill("2")
    page.get_by_label("Spend at most").fill("7")
    figure(page, "Items to score", 2)
    start(page)
    page.get_by_text("This is a pilot: 2 of 5 rows.").wait_for()
    page.get_by_role("link", name="Score the other 3").click()
    figure(page, "Items to score", 3)

    assert page.get_by_label("Spend at most").get_attribute("placeholder") == "7"
    page.reload()  # A later visit has to give the file again, and the column is remembered.
    page.get_by_text("Give trial.csv again").wait_for()
    give(page, file)
    figure(page, "Items to score", 3)
    start(page)
    finished(page, "trial")
    shared.study.assert_right("trial", claims=10)
    assert page.get_by_text("This is a pilot").count() == 0
