from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import paraphrases
import principles
from fake_openai import Answer
from whyscore.errors import InputError
from whyscore.method.terms import Terms
from whyscore.studies.themes.codebooks import read_codebook
from whyscore.studies.themes.topics import Topics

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
        (side["prediction"], "symmetr" in side["name"].lower()) for side in result["doubted"]
    ) == [("P", True), ("U", True)]

    monkeypatch.setattr("whyscore.studies.themes.embedding._load", None)  # so it must use the cache
    assert study.cli("themes", "--json").json == result
    found = run.themes()
    assert found.to_dict() == result
    assert found.tables["themes"].query("doubted").mean_belief_value.max() == pytest.approx(
        0.2, 0.01
    )
    run.report("report.html", plots=".")
    assert "symmetr" in Path("themes.svg").read_text().lower()
    assert "Often invoked and not believed" in study.cli("themes").out
    assert len(study.cli("themes", "--count", 2, "--json").json["themes"]) == 2
    assert study.value("SELECT count(DISTINCT theme) FROM claim_themes") == 2


def plant_principles(plant, rules):
    return plant([{"prediction": "P", "rules": [rule], "beliefs": [0.9]} for rule in rules])


def assigned(run):
    themes = run.to_dataframe("claim_themes")
    return dict(run.to_dataframe().merge(themes, on="item_id")[["rule", "theme_name"]].to_numpy())


def test_eight_principles_are_found_named_exported_and_corrected(study, plant):
    rules = principles.rules()
    run = plant_principles(plant, rules)
    names = [theme["name"] for theme in run.themes().to_dict()["themes"]]
    found = assigned(run)
    assert len(found) >= 76
    assert len(names) == len({(rules[rule], name) for rule, name in found.items()}) == 8
    assert {"Noble gas", "Charge balanced", "Radioactive element"} <= set(names)

    assert study.cli("themes", "--export", "book.xlsx").code == 0
    Path("mine.csv").write_text("my own notes")
    assert "would be replaced" in study.cli("themes", "--export", "mine.csv").err
    run.themes(codebook="book.xlsx")
    assert found.items() <= assigned(run).items()

    book = pd.read_excel("book.xlsx", engine="calamine")
    planted = book["example 1"].map(rules)
    changes = {"Noble gases": "Rare things", "Radioactivity": "rare  THINGS", "Oxides": "(drop)"}
    book.assign(theme=planted.replace(changes)).to_csv("book.csv", index=False, sep=";")
    result = run.themes(codebook="book.csv").to_dict()
    sizes = {theme["name"].casefold(): theme["claims"] for theme in result["themes"]}
    assert (len(sizes), sizes["rare things"], sizes["charge balance"]) == (6, 20, 10)
    assert not [rule for rule in assigned(run) if rules[rule] == "Oxides"]

    Path("book.csv").unlink()  # The run keeps it.
    assert run.themes().to_dict() == result
    run.report("out.html")
    assert "of the codebook book.csv" in Path("out.html").read_text()
    assert run.themes(regroup=True).to_dict()["codebook"] is None
    assert assigned(run) == found


def test_a_codebook_recovers_all_eight_from_rules_that_it_does_not_hold(study, plant):
    examples = principles.rules(slice(2))
    rows = [{"theme": name, "example": rule} for rule, name in examples.items()]
    pd.DataFrame([*rows, {"theme": "Magnetic order"}]).to_csv("book.csv", index=False)
    rules = principles.rules(slice(2, None))
    strays = [f"If it {text}, then it can be made." for text in paraphrases.CONDITIONS["symmetry"]]
    run = plant_principles(plant, rules | dict.fromkeys(strays))
    result, found = run.themes(codebook="book.csv").to_dict(), assigned(run)
    assert {theme["name"] for theme in result["themes"]} == set(principles.CONDITIONS)
    assert found.items() <= rules.items()
    assert len(found) >= 0.85 * len(rules)
    assert result["unassigned"] == len(rules) + len(strays) - len(found)


def test_keywords_name_themes_and_are_counted_by_explanation(study, server):
    def rule(call):
        if call.step == "extract":
            return Answer(next(text for text in rules if text in call.prompt))
        return None

    server.script, rules = rule, list(principles.rules(slice(1)))[::2]
    names = list(principles.CONDITIONS)
    rows = [
        {
            "formula": f"K{n + 1}F",
            "prediction": "PU"[n % 2],
            "explanation": "".join(
                f"### Reason {k + 1}. **{names[k].upper() if n == 7 else names[k]}**\n{rules[k]}\n"
                for k in range(4 if n == 0 else 8)
            ),
        }
        for n in range(8)
    ]
    result = study.score(rows, run="set").themes()
    assert sorted(result.tables["themes"].name.unique()) == sorted(names)
    reasons = result.tables["reasons"][["prediction", "reasons", "explanations"]]
    assert reasons.to_numpy().tolist() == [["P", 4, 1], ["P", 8, 3], ["U", 8, 4]]
    shares = result.tables["keywords"].set_index(["prediction", "keyword"]).share_value
    assert (shares["P", "Oxides"], shares["U", "Oxides"], len(shares)) == (0.75, 1, 16)
    assert list(result.figures) == ["themes", "reasons", "keywords"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "theme,example\nA,It is big.\nB,it is  big.\n",
            "line 3: .* example of 'A' too, on line 2",
        ),
        ("theme,example\n,It is big.\n", "line 2: it has examples and no theme"),
        ("topic,example\nA,It is big.\n", "it needs one column, theme"),
        ("theme,example\n(drop),It is big.\n", "it has no theme"),
    ],
)
def test_a_bad_codebook_is_refused_by_line(study, text, cause):
    Path("book.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_codebook(Path("book.csv"))


def test_only_the_recipes_own_words_are_taken_for_the_frame():
    rule = "If a molecule forms stable synthetic salts, then it is impermeable."
    drugs = Topics(Terms(classes=("permeable", "impermeable"), noun="molecule"), has_codebook=False)
    assert drugs.words(rule) == "forms stable synthetic salts"
    assert drugs.words("Greasy molecules are permeable.") == "greasy"
    assert Topics(Terms(), has_codebook=False).words(rule) == "molecule salts"


def test_themes_do_not_land_on_claims_that_were_rewritten_meanwhile(plant, monkeypatch):
    from whyscore.studies.themes import work as grouping

    def rows(wording):
        return [{"beliefs": [0.5], "rules": [wording.format(n)]} for n in range(8)]

    def embed_slowly(*given):
        monkeypatch.undo()
        plant(rows("If it melts at {} K, then it is volatile."))
        return grouping.embed(*given)

    run = plant(rows("If its charges balance in {} ways, then it forms."))
    with monkeypatch.context() as monkeypatch:
        monkeypatch.setattr(grouping, "embed", embed_slowly)
        assert run.themes(count=1).to_dict()["themes"]
    assert run.rows("claim_themes") == []


def test_a_rule_has_the_same_topic_whichever_compound_it_names():
    from whyscore.method.terms import Terms
    from whyscore.studies.themes.topics import Topics

    rules = [
        "If the ionic radii of titanium and Fe differ in Fe₂TiO5, then it will not form.",
        "If the ionic radii of oxygen and gold differ in Au1O3, then it will not form.",
    ]
    assert {*map(Topics(Terms(), has_codebook=False).words, rules)} == {"ionic radii differ"}
    assert "gold" in Topics(Terms(), has_codebook=True).words(rules[1])
