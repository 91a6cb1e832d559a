"""--sample, --matched and --seed: which rows they take, and what may be said of the input."""

import hashlib
import json
import random
import shlex

import pandas as pd
import pytest

import whyscore
from harness import write
from shared_data import shared
from whyscore.inputs.sampling import Sample, nearest
from whyscore.inputs.staging import StagingTable
from whyscore.method.items import Item, Source
from whyscore.stats.matching import matched


def rows(n=60, start=0):
    """All predicted U. A quarter have the label P."""
    return [
        {"id": f"i{k}", "explanation": f"Reason {k} holds.", "prediction": "U"}
        | {"label": "U" if k % 4 else "P", "prediction_score": k * k / 10**5}
        for k in range(start, start + n)
    ]


def taken(study, path="set.jsonl", **settings):
    with pytest.raises(whyscore.StoppedError):
        study.score(path, offline=True, **settings)
    run = whyscore.load(settings.get("run", "set"), db=study.db)
    return {row["item_id"] for row in run.rows("explanations")}


def summary(study, run="set"):
    return whyscore.load(run, db=study.db).summary().to_dict()


def test_a_plain_sample_keeps_its_released_rows(study):
    write(rows())
    order = sorted(rows(), key=lambda r: hashlib.sha256(f"sample 0 {r['id']}".encode()).digest())
    first = {t: [r["id"] for r in order if r["label"] == t] for t in "PU"}
    assert taken(study, sample=3, seed=0) == {*first["P"][:3], *first["U"][:3]}
    assert taken(study, sample="u/p=4, U/U=9") == {*first["P"][:4], *first["U"][:9]}
    assert taken(study, sample=3, seed=1, run="other") != {*first["P"][:3], *first["U"][:3]}


def test_the_nearest_free_row_is_the_match():
    free = [(0.1, b"b", 1), (0.1, b"a", 2), (0.3, b"a", 3), (0.9, b"a", 4), (None, b"a", 5)]
    assert list(nearest([0.12, 0.12, 0.12, None, None, 1, 1], free)) == [2, 1, 3, 5, 4]


def test_a_matched_sample_spans_files_and_grows(study):
    every = rows()
    files = [write([r for r in every if r["label"] == t], f"{t}.jsonl") for t in "PU"]
    small = taken(study, files, sample=4, matched=True, run="small")
    made = {int(each[1:]) for each in small if int(each[1:]) % 4 == 0}
    # Scores are squares, so the row before is the nearest.
    assert small == {f"i{n}" for k in made for n in (k, abs(k - 1))}
    assert len(small) == 8
    assert small < taken(study, files, sample={"U/P": 9}, matched=True, run="large")


def test_matching_leaves_the_real_set_in_the_primary_test():
    stage = StagingTable()
    for path in sorted(shared("predictions").iterdir()):
        stage.sources.append(Source(key=path.name, name=path.name))
        for row in json.loads(path.read_bytes())["results"]:
            if row["prediction"] == "U":
                score, label = row["p(P)"], row["answer"]
                stage.add(
                    Item(id=row["target"], prediction="U", prediction_score=score, label=label)
                )
    stage.keep(None, Sample(40, matched=True), pytest.fail)
    items = pd.DataFrame({"score": i.prediction_score, "label": i.label} for i in stage.items())
    stage.close()
    assert len(items) == 80
    assert len(matched(items.assign(saw="formula", explanation_model=""))) >= 72


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--matched"], "--matched needs --sample"),
        (["--seed", 3], "--seed needs --sample"),
        (["--sample", "P/U=3"], "The input has U/P (15), U/U (45)"),
        (["--sample", "U/U=3", "--matched"], "sizes for P/P and U/P alone"),
        (["--sample", "U/U=0"], "every size is 0"),
    ],
)
def test_a_sample_that_cannot_be_taken_says_why(study, flags, cause):
    done = study.cli("score", write(rows()), *study.flags, *flags)
    assert (done.code, cause in done.err) == (2, True)


def test_matching_needs_scores(study):
    with pytest.raises(whyscore.UsageError, match="needs a prediction score"):
        study.score([row | {"prediction_score": None} for row in rows()], sample=2, matched=True)


@pytest.mark.parametrize(
    ("imports", "cause"),
    [
        ([{"sample": 3}, {"sample": 3, "seed": 1}], None),
        ([{"sample": {"U/P": 3}}, {"sample": {"U/U": 3}}], None),
        ([{"sample": 3, "matched": True}], "in U/U were chosen to match"),
        ([{"sample": 3, "matched": True}, {"sample": 5}], "in U/U were chosen to match"),
        ([{"sample": 3, "matched": True}, {"sample": {"U/U": 45}}], None),
        ([{"sample": 9, "limit": 8}], "cut off by a limit"),
        ([{"limit": 8}, {"sample": 3}], "separate imports"),
        ([{"sample": 3}, {"sample": 3, "path": "more.jsonl"}], "separate imports"),
        ([{"sample": 3}, {"path": "more.jsonl"}], "separate imports"),
    ],
)
def test_only_a_random_sample_is_reweighted(study, imports, cause):
    write(rows()), write(rows(8, 100), "more.jsonl")
    for settings in imports:
        taken(study, run="set", **settings)
    taken(study, None, like="set", run="copy")
    for result in (summary(study), summary(study, "copy")):
        assert result["reweighted"] is (cause is None)
        assert cause in result["not_reweighted"] if cause else not result["not_reweighted"]


def test_a_matched_sample_is_described_as_it_is(plant, labelled):
    run = plant(labelled[:10] + labelled[20:40], sample=6, matched=True)
    result, own = run.summary(), run.to_dataframe("explanations").mean_p.mean()
    found = result.to_dict()
    assert found["by_prediction"]["all"]["mean_belief"]["value"] == pytest.approx(own)
    assert [cell["margin"] is None for cell in found["cells"]] == [False, True]
    assert found["command"] == "whyscore score INPUT --run planted --sample U/P=10 --matched"
    assert "cannot be reweighted to the input" in repr(result)


def test_the_advice_is_a_command_that_buys_those_items(study):
    named = [{"why": row.pop("explanation")} | row for row in rows()]
    random.Random(0).shuffle(named)
    flags = "--column", "explanation=why", "--seed", 4, "--sample", 5
    assert (
        study.cli("score", write(named, "my set.jsonl"), "--run", "set", *study.flags, *flags).code
        == 0
    )
    asked = "summary", "--precision", 0.12
    before = study.cli(*asked, "--json").json
    assert f"{before['command']} --db {shlex.quote(study.db)}" in study.cli(*asked).out.splitlines()
    assert study.cli(*shlex.split(before["command"])[1:]).code == 0
    after = (result := whyscore.load("set", db=study.db).summary()).to_dict()
    wanted = [min(c["scored"] + c["more_needed"], c["size"]) for c in before["cells"]]
    assert [cell["scored"] for cell in after["cells"]] == wanted != [5, 5]
    assert after["reweighted"] is (sum(wanted) < 60)
    for curve, cell in zip(result.figures["precision"].axes[0].lines, after["cells"], strict=False):
        assert dict(curve.get_xydata())[cell["scored"]] == pytest.approx(cell["margin"])
