"""`whyscore evidence --rules`: a user's rules on their own table, with no run and no model."""

import csv
import math
import random
from pathlib import Path
from types import SimpleNamespace

import pytest

import whyscore
from crystals import cif
from harness import run_cli, write
from shared_data import needs, shared
from whyscore.errors import InputError
from whyscore.method.calls import Reply, Token
from whyscore.properties.named import ready
from whyscore.properties.own_columns import Compound
from whyscore.studies.evidence.entries import Statement
from whyscore.studies.evidence.task import MAPPING

RULES = [
    ["rule", "condition", "direction", "holds"],
    ["Big ones pass.", "size > 0.5", "easier", ""],
    ["Small ones fail.", "size >= 0.505", "harder", "0"],
    ["Big ones fail.", "size > 0.5", "harder", ""],
    ["Lucky ones pass.", "luck > 0.5", "easier", ""],
    ["Dyed ones pass.", "dyed", "easier", ""],
    ["Those of the good labs pass.", "lab IN ('a', 'b')", "easier", ""],
    ["Weighed ones pass.", "weight > 0.5", "easier", ""],
    ["Giants pass.", "size > 0.998", "easier", ""],
    ["Size matters.", "size > 0.7", "", ""],
]


def save(rows, name):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return name


@pytest.fixture
def table():
    """Size helps. Dye hinders within a lab, and the good labs use it. Few failures were weighed."""
    needs("duckdb")
    rng, rows = random.Random(0), []
    for n in range(6000):
        lab, size = "abcd"[n % 4], rng.random()
        dyed = rng.random() < (0.85 if lab < "c" else 0.15)
        made = rng.random() < 0.25 + 0.45 * (lab < "c") + 0.2 * (size > 0.5) - 0.15 * dyed
        weight = rng.random() if made or rng.random() < 0.2 else None
        cells = {"size": size, "luck": rng.random(), "dyed": dyed, "lab": lab, "weight": weight}
        rows.append({"id": f"m{n}", "passed": int(made), "batch": n // 3} | cells)
    return write(rows, "table.jsonl")


def test_each_verdict_and_its_rows(table, study):
    given = {"column": {"label": "passed"}, "within": "Lab", "cluster_by": "batch", "db": study.db}
    candidates = [["id", "size", "luck", "dyed", "lab"], ["small", 0.1, 0.5, "no", "c"]]
    candidates += [["big", 0.9, 0.5, "no", "a"], ["unknown", "", "", "", ""]]
    result = whyscore.evidence(
        save(RULES, "mine.csv"),
        table,
        rank=save(candidates, "new.csv"),
        output="ranked.csv",
        **given,
    )
    rows = study.sql("SELECT * FROM rule_evidence WHERE run = 'mine' ORDER BY position")
    assert [row["verdict"] for row in rows] == [
        *("borne_out", "borne_out", "opposite", "no_evidence", "depends", "inconclusive"),
        *(None, "too_few", None),
    ]
    assert [row["principle"] for row in rows[:3]] == [1, 1, 2]
    assert rows[1]["n_with"] == pytest.approx(rows[0]["n_without"], rel=0.02)
    assert (rows[6]["n_with"], rows[6]["reason"][:25]) == (None, "coverage differs by label")
    assert "never varies within lab" in rows[5]["detail"]
    assert "needs the rule's direction" in rows[8]["detail"]
    dye = study.sql("SELECT * FROM condition_comparisons WHERE condition = 'dyed' ORDER BY within")
    assert [(row["within"], row["n_groups"]) for row in dye] == [("lab", 4), ("none", 1)]
    assert dye[0]["low"] < -0.15 < dye[0]["high"] < 0 < dye[1]["low"]
    assert dye[0]["ratio_low"] < dye[0]["risk_ratio"] < dye[0]["ratio_high"] < 1

    assert 0.65 < result.tables["fit"].low[0] < 0.75
    with Path("ranked.csv").open(encoding="utf-8-sig") as file:
        big, small, unknown = csv.DictReader(file)
    assert [(row["id"], row["rank"]) for row in (big, small, unknown)] == [
        *(("big", "1"), ("small", "2"), ("unknown", ""))
    ]
    assert ("Big ones pass." in big["rules_for"], "Big ones fail." in big["rules_against"]) == (
        True,
        False,
    )

    # The rules, the reference and its groups are kept, and the run is like any other.
    Path(table).unlink()
    assert study.cli("evidence", "--json").json == result.to_dict()
    assert study.cli("report", "--output", "report.html").code == 0
    report = Path("report.html").read_text()
    assert ("size &gt; 0.5 favours P" in report, "Weakest claims" in report) == (True, False)
    assert study.cli("export", "paper.db", "--run", "mine").code == 0
    assert run_cli("report", "--db", "paper.db", "--output", "again.html").code == 0


def test_rules_that_predict_nothing_rank_nothing(table, study):
    rules = save([RULES[0], RULES[4]], "luck.csv")
    flags = "--column", "label=passed", "--rank", table, "--output", "ranked.csv"
    result = study.cli("evidence", "--rules", rules, "--reference", table, *flags)
    assert "no better than chance" in result.err
    assert not Path("ranked.csv").exists()


def test_a_bad_condition_names_its_row_and_nothing_is_written(table, study):
    rules = save([*RULES[:2], ["Heavy ones fail.", "wieght > 1", "harder"]], "mine.csv")
    result = study.cli(
        "evidence", "--rules", rules, "--reference", table, "--column", "label=passed"
    )
    assert result.code == 2
    assert all(part in result.err for part in ("mine.csv, line 3", "wieght", '"weight"'))
    assert not Path(study.db).exists()


def test_symmetry_alone_waits_for_no_neighbours_and_is_measured_once(study):
    needs("spglib")
    rows = [{"cif": cif(name), "theoretical": name == "MoS2"} for name in ("NaCl", "MoS2")]
    rules = save([RULES[0], ["Cubic helps.", "crystal_system = 'cubic'", "easier"]], "mine.csv")
    flags = "evidence", "--rules", rules, "--reference", write(rows)
    assert "Finding" not in study.cli(*flags, "--dry-run").err
    first, second = (study.cli(*flags).err for _ in range(2))
    assert (first.strip(), second) == ("Finding the symmetry of 2 structures.", "")
    [row] = study.sql("SELECT * FROM rule_evidence")
    assert [row[f"n_{side}"] for side in ("with", "p_with", "without", "p_without")] == [1, 1, 1, 0]


def read(path):
    needs("duckdb")
    from whyscore.properties.conditions import Catalog
    from whyscore.studies.evidence.rule_files import read_rules

    catalog = Catalog([Compound("a", *[None] * 7)], chemistry=False)
    return [row.rule for row in read_rules(Path(path), catalog, None, is_map=False).values()]


@pytest.mark.parametrize(
    "text",
    [
        "If A, then B.\n\nIf 1.5 or more, then C.\n",
        "\ufeff# Rules\r\n- If A, then B.\r\n- If 1.5 or more,\r\n  then C.\r\n",
        "Here they are:\n1. If A, then B.\n2) If 1.5 or more, then C.\n====\n",
        "**Rule 1:** If A, then B.\nRule 2: If 1.5 or more, then C.\nRule 3: if a,  then b.",
        "Rule\tNote\nIf A, then B.\tx\nIf 1.5 or more, then C.\t\n",
    ],
)
def test_a_list_as_people_write_it(text):
    Path("rules.txt").write_text(text, newline="")
    assert read("rules.txt") == ["If A, then B.", "If 1.5 or more, then C."]


def test_a_text_that_is_only_partly_a_list_is_refused():
    Path("rules.txt").write_text("If A, B.\nIf C, D.\nIf E, F.\n- If G, H.")
    with pytest.raises(InputError, match="Mark all or none"):
        read("rules.txt")


def test_real_lists_of_another_field():
    found = [len(read(path)) for path in sorted(shared("molecules").glob("*.txt"))]
    assert found == [20, 12, 49]


@pytest.mark.parametrize(
    ("rule", "same", "condition"),
    [
        ("If it is cubic, then it forms.", 0.99, "cubic"),
        ("If it is cubic and dense, then it forms.", 0.8, None),
        ("If it is cubic above 300 K, then it forms.", 0.99, None),
    ],
)
async def test_a_small_model_chooses_only_a_condition_that_it_is_sure_of(rule, same, condition):
    async def ask(request, _):
        if not request.top_logprobs:
            return Reply("Property: cubic")
        chances = (
            {"True": same, "False": 1 - same} if "Same:" in request.prompt else {request.about: 1}
        )
        return Reply("", tokens=[Token("", 0, [(t, math.log(p)) for t, p in chances.items()])])

    given = Statement(rule, ready()[1], True, "", choices=[])
    entry = await MAPPING.work(given, SimpleNamespace(ask=ask))
    assert (entry.condition, entry.direction) == (condition, condition and "easier")
