import random
import re

import numpy as np
import pandas as pd
import pytest

from fake_openai import Answer
from whyscore.method.negations import same_direction
from whyscore.studies.controls import verdicts as stats
from whyscore.studies.controls.placebos import CHEMICAL_CONDITIONS, CONDITIONS, placebos_of


def is_placebo(text):
    return any(condition in text for condition in CONDITIONS + CHEMICAL_CONDITIONS)


def by_outcome(text):
    return 0.9 if ("unstable" in text) == ("it is false" in text) else 0.1


JUDGES = {
    "believes_everything": lambda text: 0.97,
    "reads_outcome": by_outcome,
    "tells_apart": lambda text: 0.1 if is_placebo(text) or "it is false" in text else 0.9,
}


def rules_about(n, outcomes=("stable", "unstable")):
    return [
        f"If a compound has trait {k}, then it is {outcomes[k % len(outcomes)]}." for k in range(n)
    ]


@pytest.fixture
def judged(study, server):
    """A run of one rule an item. Its judge believes a paraphrase 0.04 less than the rule."""

    def judged(rules, judge, reword=lambda rule: rule.replace(" has ", " shows "), **settings):
        def script(call):
            if call.step == "check":
                if call.prompt.startswith("First: "):
                    p = 0.1 if "something else" in call.prompt else 0.9
                else:
                    p = judge(call.prompt) - 0.04 * (" shows " in call.prompt)
                return Answer(tokens={"True": p, "False": 1 - p})
            if call.prompt.startswith("Say this in other words: "):
                return Answer(reword(call.prompt.partition(": ")[2]))
            return (
                Answer(call.prompt.partition("new compound: ")[2])
                if call.step == "extract"
                else None
            )

        server.script = script
        rows = [{"id": f"i{n}", "explanation": rule} for n, rule in enumerate(rules)]
        return study.score(rows, run="first", **settings)

    return judged


@pytest.mark.parametrize(
    ("judge", "outcomes", "words"),
    [
        ("believes_everything", ["stable", "unstable"], "believes nearly everything"),
        ("reads_outcome", ["stable", "unstable"], "reads only the outcome"),
        ("reads_outcome", ["stable"], "reads only the outcome"),
        ("tells_apart", ["stable", "unstable"], "tells rules from placebos"),
    ],
)
def test_each_judge_gets_its_sentence(study, judged, judge, outcomes, words):
    judged(rules_about(20, outcomes), JUDGES[judge])
    found = study.cli("controls", "--json").json
    placebo = found["placebo"]
    assert (placebo["verdict"], placebo["n"]) == (judge, 20)
    assert found["sentence"].startswith(f"This judge {words}")
    assert placebo["difference"] == pytest.approx(0.8 * (judge == "tells_apart"), abs=1e-6)
    assert placebo["low"] < placebo["difference"] < placebo["high"]
    assert found["paraphrase"]["noise"]["value"] == pytest.approx(0.04)
    assert "more than noise above 0.040" in found["sentence"]


def test_many_rules_of_few_explanations_give_no_verdict(study, judged):
    rules = rules_about(21)
    judged(["\n\n".join(rules[n::3]) for n in range(3)], JUDGES["tells_apart"])
    found = study.cli("controls", "--json").json
    assert (found["placebo"]["n"], found["placebo"]["verdict"]) == (21, "too_few")
    assert found["placebo"]["low"] is found["paraphrase"]["noise"]["value"] is None
    assert found["sentence"].startswith("There is no verdict")


def test_a_larger_sample_buys_only_what_it_adds(server, judged):
    run = judged(rules_about(12) + rules_about(3), JUDGES["tells_apart"])
    before = len(server.paid)
    expected = run.controls(sample=4, dry_run=True)["expected_calls"]
    assert len(server.paid) == before

    def sampled(**given):
        return set(run.controls(**given).tables["rules"].rule)

    few = sampled(sample=4)
    assert len(server.paid) - before == expected
    assert few < sampled(sample=8) < sampled()
    assert len(sampled()) == 12
    assert few != sampled(sample=4, seed=1)
    prompts = [call.prompt for call in server.paid]
    assert len(prompts) == len(set(prompts))


def test_what_cannot_be_controlled_is_counted(judged):
    def reword(rule):
        changes = {
            "trait 0": rule,
            "trait 1": rule.replace("unstable", "stable"),
            "trait 2": rule.replace(" has ", " lacks "),
            "trait 3": rule.replace("trait 3", "something else"),
            "trait 4": "I cannot help with that.",
        }
        return next(
            (new for old, new in changes.items() if old in rule), rule.replace("has", "shows")
        )

    odd = [
        "If a compound has strain, then this strain breaks it.",
        "Unless it has strain, it is stable.",
    ]
    found = judged(rules_about(6) + odd, JUDGES["tells_apart"], reword).controls().to_dict()
    assert found["placebo"]["n"] == 6
    assert found["placebo"]["left_out"] == {
        "its outcome refers back to its condition": 1,
        "its condition and outcome cannot be told apart": 1,
    }
    left_out = found["paraphrase"]["left_out"]
    assert (found["paraphrase"]["n"], sum(left_out.values())) == (3, 5)
    assert left_out["its words may reverse the rule"] == 2
    assert left_out["it repeats the rule"] == left_out["the judge finds another meaning"] == 1


def test_a_judge_that_believes_jargon_is_not_said_to_tell_rules_from_nonsense(judged, tmp_path):
    def judge(text):
        return 0.1 if any(condition in text for condition in CONDITIONS) else 0.9

    run = judged(rules_about(20), judge)
    found = run.controls().to_dict()
    assert found["placebo"]["verdict"] == "tells_apart"
    assert found["chemical_placebo"]["verdict"] == "believes_everything"
    assert found["chemical_placebo"]["placebo"]["value"] == pytest.approx(0.9, abs=0.02)
    run.report(tmp_path / "report.html")
    assert "only obvious nonsense" in (tmp_path / "report.html").read_text()


def test_the_report_has_the_sentence_or_says_that_none_was_run(judged, tmp_path):
    run, path = judged(rules_about(10), JUDGES["tells_apart"]), tmp_path / "report.html"
    run.report(path)
    assert "Is the judge any good?</h3>\n<p>This has not been asked." in path.read_text()
    sentence = run.controls().to_dict()["sentence"]
    run.report(path)
    assert sentence in re.findall("<p>(.*?)</p>", path.read_text())
    assert 'download="controls.svg"' in path.read_text()


@pytest.mark.parametrize(
    ("rule", "placebo"),
    [
        ("If a salt is neutral, then it can be made.", "If an email {}, then it can be made."),
        ("When links abound, this email is spam.", "If an email {}, then this email is spam."),
        ("An email is spam if it has many links.", "An email is spam if it {}."),
        (
            "If its bonds are uniform, then the structure is stable in liquids such as water.",
            "If an email {}, then the structure is stable in liquids such as water.",
        ),
        ("If the ions are small, then they pack well.", "refers_back"),
        ("If it is strained, then such distortion prevents synthesis.", "refers_back"),
        ("If it has a charge imbalance, then the imbalance breaks it.", "refers_back"),
        ("If it has no center, then it is stable because it is asymmetric.", "refers_back"),
        ("If it has high symmetry, then its high symmetry stabilizes it.", "refers_back"),
        ("Bonds are strong if they are short.", "refers_back"),
        ("For oxides, if it is neutral, then it is stable.", "no_clauses"),
        ("If it is neutral, then it is stable, unless it is hot.", "no_clauses"),
        ("It is stable only if it is neutral.", "no_clauses"),
        ("High symmetry indicates stability.", "no_clauses"),
    ],
)
def test_a_placebo_keeps_the_outcome_alone(rule, placebo):
    found = placebos_of(rule, "email")
    if "{}" in placebo:
        assert len(set(found)) == 2
        assert set(found) < {placebo.format(condition) for condition in CONDITIONS}
    else:
        assert found == placebo


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("When symmetry is high, the compound can probably be produced.", True),
        ("It should be stable if it is very symmetric.", True),
        ("If it has low symmetry, then it is likely to be stable.", False),
        ("If it has high symmetry, then it is unlikely to be stable.", False),
        ("If it has low symmetry, then it is unstable.", False),
    ],
)
def test_a_paraphrase_keeps_the_direction(other, same):
    assert same_direction("If it has high symmetry, then it is likely to be stable.", other) == same


def test_noise_seldom_gets_a_verdict_for_the_judge():
    """The rules of one explanation share their luck, so counting rules would be too sure."""
    rng, wrong = np.random.default_rng(0), 0
    for _ in range(100):
        rule, placebo = (np.repeat(rng.beta(0.3, 0.3, 15), 8) for _ in range(2))
        rules = pd.DataFrame({"p_true": rule, "p_placebo": placebo, "p_negation": np.nan})
        verdict = stats.against_placebos(rules.assign(pk=rules.index // 8)).verdict
        wrong += verdict not in ("unclear", "no_difference")
    assert wrong <= 8


def test_the_interval_of_noise_covers_the_true_percentile():
    rng, covered = random.Random(0), 0
    for n in [30, 120] * 30:
        rules = pd.DataFrame({"p_paraphrase": [rng.random() for _ in range(n)], "p_true": 0.0})
        noise = stats.against_paraphrases(rules.assign(pk=rules.index)).noise
        covered += noise.low <= 0.95 <= noise.high
    assert covered >= 55


def test_the_quirks_of_a_few_shared_placebos_are_no_finding():
    """A judge of pure noise, and 200 rules that all have one outcome and so eight placebos."""
    rng, plain, allowed = np.random.default_rng(0), 0, 0
    for _ in range(100):
        chosen = rng.random((200, 8)).argsort(axis=1) < 2
        beliefs = pd.DataFrame(np.where(chosen, rng.random(8), np.nan))
        rules = pd.DataFrame({"pk": range(200), "p_true": rng.random(200), "p_negation": np.nan})
        rules["p_placebo"] = beliefs.mean(axis=1)
        without, found = (stats.against_placebos(rules, each) for each in (None, beliefs))
        plain += not without.low <= 0 <= without.high
        allowed += not found.low <= 0 <= found.high
    assert (plain > 40, allowed <= 9) == (True, True)
