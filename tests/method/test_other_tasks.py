"""A recipe's own classes and nouns, and prompts that use the user's columns."""

from pathlib import Path

import msgspec
import pytest

from fake_openai import Answer
from whyscore.errors import UsageError, WhyscoreError
from whyscore.inputs.columns import ColumnError
from whyscore.inputs.values import class_of
from whyscore.method.items import Item
from whyscore.method.recipe import Recipe, load_recipe
from whyscore.method.terms import Terms

TERMS = {"classes": ["spam", "ham"], "noun": "email", "labels": "ordinary"}
MAIL = """id,Subject,body,size,prediction,truth
a,Win {body} now,Click this link to claim your prize today.,1.50,Spam,ham
b,Lunch,Shall we meet at noon by the main door?,007,ham,ham
c,,The figures for March are in the usual folder.,3,ham,spam
"""


def recipe(prompt="Explain why: {subject} / {body} / {size}"):
    return {"terms": TERMS, "explain": {"prompt_p": prompt, "prompt_u": f"{prompt} (not)"}}


@pytest.fixture
def score(study, server):
    Path("mail.csv").write_text(MAIL)
    replies = {
        "Explain": Answer("It asks for money from a stranger."),
        "In": Answer("If an email asks for money, then it is spam."),
    }
    server.script = lambda call: replies.get(call.prompt.split()[0])

    def score(source="mail.csv", **settings):
        """Gives the new prompts for explanations."""
        before = len(server.requests)
        column = {"column": {"label": "truth"}} if source else {}
        study.score(source, **column | settings)
        return sorted(c.prompt for c in server.requests[before:] if c.prompt.startswith("Explain"))

    return score


def test_prompts_hold_the_cells_as_they_were_written(study, server, score):
    assert score(recipe=recipe(), check_applies=True) == [
        "Explain why: Lunch / Shall we meet at noon by the main door? / 007 (not)",
        "Explain why: Win {body} now / Click this link to claim your prize today. / 1.50",
    ]
    rows = study.sql("SELECT prediction, label, status, reason, detail FROM items ORDER BY item_id")
    assert [tuple(row.values())[:4] for row in rows] == [
        ("P", "U", "scored", None),
        ("U", "U", "scored", None),
        ("U", "P", "failed", "explain: empty cell"),
    ]
    assert "'subject'" in rows[2]["detail"]
    assert any(call.prompt.startswith("The email: subject: Lunch\n") for call in server.requests)
    assert not any("compound" in str(call.body) for call in server.requests)
    assert study.status("mail")["warnings"] == []


def test_only_an_edit_to_a_cell_that_a_prompt_uses_scores_again(study, score):
    score(recipe=recipe("Explain why: {subject}"), write_explanations=True)
    Path("mail.csv").write_text(MAIL.replace("Lunch", "Dinner").replace("1.50,Spam,ham", "2,1,1"))
    assert score() == ["Explain why: Dinner (not)"]
    assert study.value("SELECT count(*) FROM items WHERE status = 'scored'") == 2


def test_an_empty_name_keeps_a_column_from_its_role(study):
    row = {"formula": "KF", "prediction": "P", "answer": "42", "reasoning": "It is a salt."}
    study.score([row], column={"label": "", "explanation": ""}, yes=True)
    [item] = study.sql("SELECT label, explanation, extra FROM items")
    assert list(item.values()) == [None, None, '{"answer":"42","reasoning":"It is a salt."}']


def test_a_copy_of_a_run_can_use_other_columns(score):
    score(recipe=recipe("Explain why: {subject}"), write_explanations=True)
    with pytest.raises(WhyscoreError, match=r"\{truth\}, and no column"):
        score(None, like="mail", run="leak", recipe=recipe("Explain why: {truth}"))
    assert score(None, like="mail", run="sizes", recipe=recipe("Explain why: {size}")) == [
        "Explain why: 007 (not)",
        "Explain why: 1.50",
        "Explain why: 3 (not)",
    ]


@pytest.mark.parametrize(
    ("slot", "cause"),
    [
        ("{sender}", "no column has that name. The columns are: id, Subject, body, size"),
        ("{Label}", "the label never enters a prompt"),
        ("{TRUTH}", "that column is the label, which never enters a prompt"),
        ("{prediction}", "that column is the prediction"),
    ],
)
def test_a_column_that_cannot_be_used_is_refused_before_any_call(server, score, slot, cause):
    with pytest.raises(WhyscoreError, match=cause):
        score(recipe=recipe(f"Explain why: {slot}"))
    assert not server.requests


@pytest.mark.parametrize(
    ("classes", "cells"),
    [
        (("spam", "not spam"), {" SPAM": "P", "Not_Spam": "U", "1": "P", "U": "U", "NA": None}),
        (("toxic", "none"), {"None": "U"}),
        (("CD4+", "CD4-"), {"cd4+": "P", "cd4-": "U"}),
        (("1", "-1"), {"1": "P", "-1": "U"}),
        (("no", "yes"), {"no": "P", "yes": "U", "1": ColumnError}),
        (("spam", "ham"), {"eggs": ColumnError}),
    ],
)
def test_classes_are_read_as_people_write_them(classes, cells):
    for cell, stored in cells.items():
        if stored is ColumnError:
            with pytest.raises(ColumnError, match=f"classes are '{classes[0]}' and"):
                class_of(cell, "label", classes)
        else:
            assert class_of(cell, "label", classes) == stored


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"noun": "email"}, "needs classes and a noun"),
        (TERMS | {"classes": ["spam", "Spam"]}, "two different names"),
        (TERMS | {"classes": ["a", "b", "c"]}, "length 2"),
        (TERMS | {"labels": "plain"}, "plain"),
        (TERMS | {"noun": "{label}"}, "noun"),
        ("email", "terms: Expected"),
    ],
)
def test_bad_terms_name_their_fault(terms, cause):
    with pytest.raises(UsageError, match=cause):
        load_recipe({"terms": terms})


def test_what_was_stored_without_terms_or_columns_is_unchanged():
    stored = msgspec.to_builtins(load_recipe("post"))
    del stored["terms"], stored["columns"]
    assert msgspec.convert(stored, Recipe) == load_recipe("post")
    item = Item(id="a", formula="KF", prediction="P", extra='{"subject":"x"}')
    assert item.fingerprint() == "507479de912811679f61eab0"


def test_a_fixed_text_is_reworded_once():
    terms = Terms(classes=("compound", "U"), noun="enquiry", plural="enquiries")
    assert terms.reword("Compounds labelled P, or a compound predicted U") == (
        "Enquiries labelled compound, or an enquiry predicted U"
    )
