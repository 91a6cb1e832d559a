"""An embedded model that answers only if its reply is begun for it, in each role and recipe."""

import math

import msgspec
import pytest

from harness import MODEL, explained, write
from whyscore.method.calls import Reply, Token
from whyscore.method.design import Design, differences
from whyscore.method.steps import STEPS
from whyscore.settings.designs import design_for
from whyscore.settings.fields import load_settings


@pytest.fixture(autouse=True)
def asked(monkeypatch):
    """The embedded model's requests. Unaided, it answers only the check of a negation."""
    requests = []

    async def send(self, request, attempt):
        requests.append(request)
        if not request.labels:
            return Reply(STEPS[request.step].stand_in(request, str(len(requests)))), {}
        yes, no = request.labels
        if request.prefill:
            top = {f" {yes}": 0.72, f" {no}": 0.18, " The": 0.1}
        elif request.step == "check of negation":
            top = {no: 0.81, yes: 0.09, "The": 0.1}
        else:
            top = {"To": 0.8, no: 0.15, yes: 0.05}
        listed = [(word, math.log(p)) for word, p in top.items()]
        return Reply((request.prefill or "") + listed[0][0], tokens=[Token(*listed[0], listed)]), {}

    monkeypatch.setattr("whyscore.providers.embedded.provider_name", lambda model: "weights")
    monkeypatch.setattr("whyscore.providers.embedded.EmbeddedProvider.send", send)
    return requests


def beliefs(study, *flags, rows=None):
    result = study.cli("score", write(rows or explained(1, claims=1)), *flags)
    assert result.code == 0, result.err
    claims = study.rows("set")["claim_scores"]
    return {(round(row["p_true"], 6), round(row["p_negation_true"], 6)) for row in claims}


def test_by_default_every_answer_is_begun(study, asked):
    flags = "--model", "local"
    assert beliefs(study, *flags, rows=[{"formula": "NaCl"}]) == {(0.8, 0.8)}
    assert {(each.step, each.prefill) for each in asked if each.labels} == {
        (step, "Answer:") for step in ("predict", "check", "check of negation")
    }


@pytest.mark.parametrize("flag", ["--check-applies", "--check-contradicts"])
def test_it_is_not_asked_what_it_cannot_answer(study, asked, flag):
    result = study.cli("score", write(explained(1)), "--model", "local", flag)
    assert (result.code, f"{flag} needs a judge on a server" in result.err, asked) == (2, True, [])


def test_another_recipe_asks_as_ever_and_begins_only_an_answer_that_was_not_given(study, asked):
    # So many unaided failures in a row would stop the run, if they counted.
    flags = "--model", "local", "--recipe", "post"
    assert beliefs(study, *flags, rows=explained(10, claims=3)) == {(0.8, 0.1)}
    assert [each.prefill for each in asked if each.step == "check"].count(None) == 30
    assert {each.prefill for each in asked if each.step != "check"} == {None}


def test_an_embedded_judge_answers_beside_a_served_writer(study):
    assert beliefs(study, *study.flags, "--judge-model", "local") == {(0.8, 0.1)}


def test_a_served_judge_is_asked_as_ever_beside_an_embedded_writer(study, server):
    beliefs(study, "--model", "local", "--judge-model", MODEL, "--judge-base-url", server.url)
    assert study.value("SELECT count(*) FROM calls WHERE prefill IS NOT NULL") == 0
    assert len(server.paid) == 2


def test_a_sampled_verdict_is_read_after_its_beginning(study):
    assert beliefs(study, "--model", "local", "--judge", "sample", "--samples", 3) == {(1, 1)}


@pytest.mark.parametrize(
    ("flags", "variable", "temperature"),
    [({}, "", 0.6), ({}, "1", 1), ({"temperature": 1}, "", 1), ({"recipe": "outcome"}, "", 1)],
)
def test_a_recipes_temperature_yields_to_the_users(monkeypatch, flags, variable, temperature):
    monkeypatch.setenv("WHYSCORE_TEMPERATURE", variable)
    assert design_for(load_settings(model="local", **flags), None).method.temperature == temperature


def test_a_design_without_begun_answers_keeps_its_own_judge_and_helps_a_new_one():
    settings = load_settings(model="local", recipe="outcome")
    fields = msgspec.to_builtins(design_for(settings, None))
    method = fields["method"]
    del method["steered"], method["recipe"]["begin_answers"], method["recipe"]["temperature"]
    stored = msgspec.convert(fields, Design)
    assert design_for(settings, stored) == stored
    assert differences(stored, design_for(settings, None)) == []
    other = design_for(load_settings(judge_model="local:owner/other"), stored)
    assert other.method.steered == ("judge_model",)
