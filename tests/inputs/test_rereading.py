"""What happens to a run when its input is read again."""

import json
from pathlib import Path

import pytest

import whyscore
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
    assert study.cli("score", "other/set.jsonl", "--prune", "--json").json["items"] == 1


def table(rows, name="set.csv", header="formula,Why", encoding="utf-8"):
    Path(name).write_bytes("".join(f"{row}\n" for row in (header, *rows)).encode(encoding))
    return name


def reasons(count):
    return [f"K{n}F,The lattice of salt {n} is stable." for n in range(2, count + 2)]


def test_how_a_file_is_read_is_remembered(study, server):
    rows = [f"i{n},K{n}F,0.4,Żółty kryształ {n} jest trwały." for n in range(2, 5)]
    header, saved = "id,formula,prediction_score,Why", {"encoding": "iso8859-2"}
    labels = write([{"id": f"i{n}", "label": "P"} for n in range(2, 5)], "labels.jsonl")
    flags = {"column": {"explanation": "Why"}, "threshold": 0.3, "join": labels, **saved}
    study.score(table(rows[:2], header=header, **saved), **flags)
    server.reset()
    assert (study.cli("score", "set.csv").code, server.requests) == (0, [])
    found = study.score(table(rows, header=header, **saved)).rows("explanations")
    assert [(row["explanation"], row["prediction"], row["label"]) for row in found] == [
        (row.rpartition(",")[2], "P", "P") for row in rows
    ]


def test_each_file_keeps_its_own_options_and_a_new_flag_adds_to_them(study):
    first = table(["KF,0.4,It is ionic.,yes"], header="formula,p(P),Why,Made")
    study.score(first, column={"explanation": "Why"}, threshold=0.3)
    second = table(["KI,0.4,It is soft."], "more.csv", "formula,p(P),Why")
    study.score(second, run="set", threshold=0.9)
    rows = study.score(first, column={"label": "Made"}).rows("explanations")
    assert [(row["explanation"], row["prediction"], row["label"]) for row in rows] == [
        ("It is ionic.", "P", "P"),
        ("It is soft.", "U", None),
    ]
    assert "different values of" in study.cli("score", first, second).err


def test_a_remembered_join_does_not_stop_a_file_without_ids(study):
    labels = write([{"id": "i0", "label": "P"}], "labels.jsonl")
    study.score(write(explained(1)), join=labels)
    more = write([{"explanation": "It is dense."}], "more.jsonl")
    assert study.score(more, run="set").status()["scored"] == 2
    Path(labels).unlink()
    assert "labels.jsonl, which is gone" in study.cli("score", "set.jsonl").err


@pytest.mark.parametrize(
    ("header", "flag"),
    [("id,formula,Text,label", "--write-explanations"), ("id,formula,explanation,x", "label=")],
)
def test_a_column_that_loses_its_role_is_not_dropped_unasked(study, header, flag):
    rows = ["a,KF,Ionic.,P"]
    study.score(table(rows, header="id,formula,explanation,label"))
    before, result = study.rows("set"), study.cli("score", table(rows, header=header), "--yes")
    assert (result.code, flag in result.err, study.rows("set")) == (2, True, before)
    assert study.cli("score", "set.csv", *["--column"] * ("=" in flag), flag).code == 0


@pytest.mark.parametrize("named", [False, True])
def test_a_file_that_is_renamed_copied_or_merged_keeps_its_rows_once(study, server, named):
    rows = [{k: v for k, v in row.items() if named or k != "id"} for row in explained(6, claims=1)]
    Path("set").mkdir()
    write(rows[:3], "set/a.jsonl"), write(rows[3:], "set/b.jsonl")
    study.score("set")
    server.reset()

    def sources(*given):
        found = study.score(given or "set", run="set").rows("explanations")
        return [row["source"].partition(".")[0] for row in found]

    Path("set/a.jsonl").rename("set/c.jsonl")
    assert sources() == [*"cccbbb"]
    write(rows[3:], "set/b copy.jsonl")
    assert len(sources()) == 6
    assert sources(write(rows, "all.jsonl")) == ["all"] * 6
    assert (server.requests, study.value("SELECT count(*) FROM sources")) == ([], 1)
    rows[0]["explanation"] = "It was edited as well."
    assert sources(write(rows, "final.jsonl")) == ["final"] * 6


def test_a_sample_grows_from_a_renamed_file(study):
    rows = [{"formula": f"K{n}F", "explanation": "It is ionic."} for n in range(2, 12)]
    study.score(write(rows), sample=3)
    Path("set.jsonl").rename("new.jsonl")
    assert study.score("new.jsonl", run="set", sample=5).status()["items"] == 5
    assert [json.loads(row["cells"]) for row in study.sql("SELECT * FROM sources")] == [{"/": 10}]


def test_a_run_loses_rows_only_with_prune(study, server):
    Path("set").mkdir()
    why = {"column": {"explanation": "Why"}}
    whole = Path(table(reasons(20), "set/a.csv")).read_text()
    table(["NaCl,It is common."], "set/b.csv")
    study.score("set", **why)
    before = study.rows("set")
    server.reset()
    Path("set/b.csv").unlink()
    for text, removed in ((whole, "1 row "), ("".join(whole.splitlines(True)[:4]), "18 rows")):
        Path("set/a.csv").write_text(text)
        result = study.cli("score", "set", "--yes")
        assert (result.code, removed in result.err, "--prune" in result.err) == (2, True, True)
    assert (study.rows("set"), server.requests) == (before, [])
    assert study.cli("score", "set", "--prune", "--json").json["items"] == 3


@pytest.mark.parametrize("rows", [3, 1])
def test_a_file_cut_inside_a_stored_cell_is_refused(study, server, rows):
    study.score(table(reasons(rows)), column={"explanation": "Why"})
    server.reset()
    Path("set.csv").write_text(Path("set.csv").read_text()[:-12])
    result = study.cli("score", "set.csv", "--column", "explanation=Why", "--prune")
    assert (result.code, "cut off" in result.err, server.requests) == (2, True, [])


@pytest.mark.parametrize(
    ("keys", "edit"),
    [
        (["formula", "explanation"], {"explanation": "It was edited."}),
        (["formula", "explanation"], {"formula": "KBr"}),
        (["explanation"], {"explanation": "It was edited."}),
    ],
)
def test_an_edited_row_from_python_replaces_its_old_self(study, keys, edit):
    rows = [{key: row[key] for key in keys} for row in explained(3, claims=1)]
    study.score(rows, run="set")
    rows[1] |= edit
    found = study.score(rows, run="set").rows("explanations")
    assert sorted([row[key] for key in keys] for row in found) == sorted(
        [*row.values()] for row in rows
    )


def test_rows_from_python_add_to_a_run_unless_that_is_in_doubt(study):
    for formula in ("KF", "KI"):
        run = study.score([{"formula": formula, "explanation": "It is ionic."}], run="set")
    other = [{"formula": "KF", "explanation": "It is hard."}]
    with pytest.raises(whyscore.UsageError, match="may be new, or may be edits"):
        study.score(other, run="set")
    assert run.status()["items"] == 2
    assert study.score([other[0] | {"id": "second"}], run="set").status()["items"] == 3
    assert study.score(other, run="set", prune=True).status()["items"] == 1
