from pathlib import Path

import pytest
from sklearn.metrics import adjusted_rand_score

import paraphrases

pytestmark = pytest.mark.model


def test_planted_topics_are_recovered(study, plant, monkeypatch):
    topics = paraphrases.rules()
    Path("any-form.toml").write_text('[extract]\nform = "sentence"')
    run = plant(
        [
            {
                "prediction": side,
                "rules": [rule],
                "beliefs": [0.2 if topics.get(rule) == "symmetry" else 0.9],
            }
            for n, rule in enumerate([*topics, *paraphrases.STRAYS])
            for side in "PUPU"[: 4 if topics.get(rule) == "symmetry" else 1]
        ],
        recipe="any-form.toml",
    )
    result = study.cli("themes", "--json").json
    rows = study.sql(
        "SELECT rule, theme FROM claim_scores JOIN claim_themes USING (run, item_id, position)"
    )
    assert not {row["rule"] for row in rows} & set(paraphrases.STRAYS)
    assert len(rows) == result["rules"] - result["unassigned"] >= 95
    assert (
        adjusted_rand_score([topics[row["rule"]] for row in rows], [row["theme"] for row in rows])
        > 0.85
    )
    assert sorted(
        (side["prediction"], "symmetr" in side["name"]) for side in result["doubted"]
    ) == [("P", True), ("U", True)]

    monkeypatch.setattr("whyscore.analysis.embedding._load", None)  # so it must use the cache
    assert study.cli("themes", "--json").json == result
    found = run.themes()
    assert found.to_dict() == result
    assert found.tables["themes"].query("doubted").mean_belief_value.max() == pytest.approx(
        0.2, 0.01
    )
    run.report("report.html", plots=".")
    assert "symmetr" in Path("themes.svg").read_text()
    assert "Often invoked and not believed" in study.cli("themes").out
    assert len(study.cli("themes", "--count", 2, "--json").json["themes"]) == 2
    assert study.value("SELECT count(DISTINCT theme) FROM claim_themes") == 2
