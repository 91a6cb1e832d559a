"""What happens to a run when its input is read again."""

import json
from pathlib import Path

from harness import explained, explanation, write


def test_new_edited_relabelled_and_removed_rows(study, server):
    rows = explained(4)
    study.score(write(rows))
    server.reset()
    rows[0] |= {"label": "P", "note": "checked"}
    rows[1]["explanation"] = explanation("KF", claims=1)
    rows[2:3] = explained(1, start=9)
    result = study.cli("score", write(rows))
    assert "1 item added; 1 item edited, to be scored again; 1 item removed" in result.err
    assert len(server.requests) == 4 + 8
    study.assert_right("set", claims=7)
    assert (
        study.value("SELECT label || extra FROM explanation_scores WHERE item_id = 'i0'")
        == 'P{"note":"checked"}'
    )

    study.score(write(rows + explained(1, start=2)))
    assert len(server.requests) == 12
    assert "Columns of" not in study.cli("score", "set.jsonl").err  # unchanged, so not read


def test_limit_and_another_file_never_remove_a_row(study, server):
    write(explained(5))
    counts = [study.score("set.jsonl", limit=n).status()["items"] for n in (2, None, 1)]
    counts.append(
        study.score(write(explained(2, start=7), "more.jsonl"), run="set").status()["items"]
    )
    assert (counts, len(server.requests)) == ([2, 5, 5, 7], 56)
    clash = write([{"id": "i0", "explanation": "Another."}], "clash.jsonl")
    assert "different row (set.jsonl)" in study.cli("score", clash, "--run", "set").err


def test_ids_do_not_depend_on_position_or_label(load):
    rows = [{"formula": "KF"}, {"formula": "KF"}, {"formula": "KI"}, {}, {"note": "stray"}]
    first = load(write(rows))
    second = load(write([row and row | {"label": "U"} for row in reversed(rows)]), run="second")
    ids = [row["item_id"] for row in first]
    assert ids == [row["item_id"] for row in second]
    assert (len(set(ids)), sum(each.endswith("-2") for each in ids)) == (4, 1)
    (failed,) = [row for row in first if row["status"] == "failed"]
    assert (failed["reason"], failed["source"]) == ("nothing to score", "set.jsonl:5")


def test_a_sample_is_seeded_nested_and_counts_its_cells(load, study):
    rows = [{"formula": f"K{n}", "prediction": "U", "label": "UP"[n > 96]} for n in range(100)]
    small = load(write(rows), "--sample", 5)
    large = load(write(rows[::-1]), "--sample", 20, run="large")
    assert sorted(row["label"] for row in small) == ["P"] * 3 + ["U"] * 5
    assert {row["formula"] for row in small} < {row["formula"] for row in large}
    assert json.loads(study.value("SELECT cells FROM sources LIMIT 1")) == {"U/P": 3, "U/U": 97}
    assert len(load("set.jsonl")) == 100


def test_a_changed_threshold_changes_only_the_rows_that_cross_it(study, server):
    study.score(
        write(
            [{"formula": "KF", "prediction_score": 0.4}, {"formula": "KI", "prediction_score": 0.1}]
        )
    )
    server.reset()
    rows = study.score("set.jsonl", threshold=0.3).rows("explanations")
    assert [row["prediction"] for row in rows] == ["P", "U"]
    assert sum(call.step == "explain" for call in server.requests) == 1


def test_a_default_name_belongs_to_its_file_even_if_it_moves(study, server):
    study.score(write(explained(2)))
    Path("other").mkdir()
    result = study.cli("score", write(explained(1, start=5), "other/set.jsonl"))
    assert (result.code, "--run" in result.err) == (2, True)
    Path("set.jsonl").replace("other/set.jsonl")
    assert study.cli("score", "other/set.jsonl", "--json").json["items"] == 2
    write(explained(1), "other/set.jsonl")
    assert study.cli("score", "other/set.jsonl", "--json").json["items"] == 1
