"""What a program sees of previews, removals and ceilings, and a provider that has moved."""

import json

import pytest

from harness import explained
from serving import Site
from whyscore.runs.moved_provider import new_address
from whyscore.settings.designs import design_for
from whyscore.settings.fields import load_settings


def test_previews_removals_and_ceilings(study, server):
    site, rows = Site(study, "--max-cost", 3), explained(5)
    site.upload(rows)
    spent = site.ended()["cost_usd"]
    new = [rows[0], rows[1] | {"explanation": "It is ionic."}, *explained(1, start=9)]
    seen = site.upload(new, name="set", dry_run="true").json()
    assert seen["changes"] == {"added": 1, "edited": 1, "removed": 3}
    assert site.upload(new, dry_run="true", free_name="true").json()["run"] == "set-2"
    refused = site.upload(new, name="set", most_removed=2)
    assert (refused.status_code, refused.json()["facts"]["removed"]) == (409, 3)
    assert site.ended()["items"] == 5
    assert site.upload(new, name="set", prune="true").json()["items"] == 3
    site.ended()

    def ceiling(dollars):
        answer = site.post("/api/runs/set/ceiling", json={"max_cost": dollars}).json()
        return answer.get("code") or answer["max_cost"]

    assert list(map(ceiling, (spent / 2, 4, 1, None))) == ["below_spent", "usage", 1, 3]

    scored = [
        row | {"prediction_score": n / 100, "label": "PUUU"[n % 4]}
        for n, row in enumerate(explained(40))
    ]
    for fields, size in (({"sample": "U/P=2,U/U=5"}, 7), ({"sample": 4, "matched": "true"}, 8)):
        seen = site.upload(scored, "pilot.jsonl", dry_run="true", seed=2, **fields).json()
        assert seen["estimate"]["items"] == size
    assert site.upload(scored, sample="abc").json()["detail"].count("sample") == 1

    files = [
        ("file", (name, json.dumps(row)))
        for name, row in zip(["a.json"] * 2, rows[:2], strict=True)
    ]
    assert "Two of the files" in site.post("/api/runs", files=files).json()["detail"]


def at(host, provider=None, **more):
    return {"base_url": f"http://{host}.test/v1", "provider": provider, "model": "m"} | more


@pytest.mark.parametrize(
    ("stored", "today", "moved"),
    [
        (at("old", "lab"), at("new", "other"), []),
        (at("old"), at("new"), []),
        (at("old"), at("new", "old.test"), ["base_url", "provider"]),
        (at("old", "lab"), at("new", "lab", model="another"), ["base_url", "provider"]),
        (
            at("main", judge_base_url="http://old.test/v1", judge_provider="j"),
            at("main", judge_base_url="http://new.test/v1", judge_provider="j"),
            ["judge_base_url", "judge_provider"],
        ),
    ],
)
def test_only_a_provider_of_the_same_name_is_followed(stored, today, moved):
    settings = load_settings(**today).as_defaults()
    designs = design_for(settings, None), design_for(load_settings(**stored), None)
    assert list(new_address(settings, *designs)) == moved
