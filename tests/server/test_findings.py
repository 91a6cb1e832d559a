"""What the page's findings are made of, and what their buttons may spend."""

import re
from dataclasses import asdict

import pytest

from harness import explained
from shared_data import needs

pytest_plugins = ["browser"]


def test_paid_work_needs_agreement_and_keeps_to_the_runs_ceiling(shared):
    needs("matplotlib")
    site, server = shared.site, shared.server
    site.upload(explained(3, start=900), name="controlled", max_cost=5)
    spent = site.ended("controlled")["cost_usd"]
    sent, route = len(server.requests), "/api/runs/controlled/findings"

    refused = site.post(route, data={"kind": "controls", "most_calls": 1})
    assert (refused.status_code, refused.json()["code"]) == (409, "needs_approval")
    assert site.ended("controlled")["tasks"] == []

    assert site.post("/api/runs/controlled/ceiling", json={"max_cost": spent + 1e-9}).is_success
    assert site.post(route, data={"kind": "controls", "most_calls": 99}).json() == {"done": False}
    assert site.ended("controlled")["state"] == "stopped"
    assert len(server.requests) == sent

    site.post("/api/runs/controlled/resume", json={"max_cost": 5})
    (task,) = site.ended("controlled")["tasks"]
    assert (task["task"], task["state"], task["scored"]) == ("controls", "finished", 6)


def test_labels_from_the_page_check_the_judge_at_no_cost(shared):
    needs("matplotlib")
    site, run = shared.site, "/api/runs/judged"
    site.upload(explained(3, start=800), name="judged")
    site.ended("judged")
    sent = len(shared.server.requests)
    rules = site.get(f"{run}/labels", params={"rater": "Ana"}).json()
    for rule, label in zip(
        rules, ["true", "false", "true", "false", "true", "unsure"], strict=True
    ):
        site.post(f"{run}/labels", json=rule | {"rater": "Ana", "label": label})
    before = shared.study.sql("SELECT * FROM rule_labels WHERE run = 'judged' ORDER BY rule")
    assert site.post(f"{run}/findings", data={"kind": "calibrate"}).json() == {"done": True}
    assert site.ended("judged")["tasks"][0]["scored"] == 5
    assert (
        shared.study.sql("SELECT * FROM rule_labels WHERE run = 'judged' ORDER BY rule") == before
    )
    assert len(shared.server.requests) == sent

    assert site.get(f"{run}/analyses/calibrate").json()["n"] == 5
    site.post(f"{run}/labels", json=rules[5] | {"rater": "Ana", "label": "false"})
    assert site.get(f"{run}/analyses/calibrate").json()["n"] == 6


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"max_cost": -1}, "The ceiling must be at least 0."),
        ({"max_cost": "much"}, "The ceiling must be a number."),
        ({"seed": 2**40}, "The seed must be less than 4,294,967,296."),
        ({"sample": "some"}, "The pilot's size cannot be used as it is written."),
    ],
)
def test_an_invalid_field_gets_a_sentence(shared, fields, message):
    assert shared.site.upload(explained(1), **fields).json()["message"] == message


def test_no_finding_sends_the_pages_reader_to_a_terminal(study, server):
    needs("matplotlib")
    from whyscore.report.overview import overviews
    from whyscore.store.database import Database

    run = study.score(explained(6), run="set")
    run.compare(study.score(like="set", run="other", judge_model="other"))
    run.compare(study.score(like="set", run="same"))
    assert "--draw" in repr(run.comparisons())
    with Database(study.db).read() as connection:
        *_, found = overviews(connection, "set")
    texts = [part for section in found.sections for part in section.parts if isinstance(part, str)]
    assert any("“judge model” is" in text for text in texts)
    assert [text for text in texts if re.search(r"--[a-z]|`|whoever", text)] == []


def test_a_themes_row_in_the_figure_leads_to_that_theme(study):
    needs("matplotlib")
    from whyscore.report.overview import overviews
    from whyscore.store import runs
    from whyscore.store.database import Database
    from whyscore.studies.themes.queries import save_themes

    study.score(explained(5), run="set")
    claims = study.sql("SELECT claim_id, text FROM rules")
    with Database(study.db).write() as connection:
        members = [(*claim.values(), 1 if n < 3 else 2, 1.0) for n, claim in enumerate(claims)]
        run = runs.get_run(connection, "set")
        save_themes(connection, run.id, ["few", "many"], members)
        sections = {
            each.kind: asdict(each) for each in [*overviews(connection, "set")][-1].sections
        }
    upper, lower = sections["themes"]["figures"][0]["areas"]
    assert (upper["title"], upper["view"]["theme"], lower["view"]["theme"]) == ("many", 2, 1)
    assert 0 < upper["y"] < lower["y"] < 1
    table = next(part for part in sections["themes"]["parts"] if isinstance(part, dict))
    assert table["rows"][0][1] == {"text": "few", "view": {"tab": "explanations", "theme": 1}}
