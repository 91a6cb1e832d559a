"""Answers that should be independent are asked for in requests that differ."""

import json

import pytest

from fake_openai import Answer, faults
from harness import explained, write


def bodies(server, step):
    return [json.dumps(call.body, sort_keys=True) for call in server.paid if call.step == step]


@pytest.mark.parametrize("mode", [{}, {"batch": True, "poll_seconds": 0.01}])
def test_samples_differ_where_a_seed_is_refused_and_are_not_cut_off(study, server, mode):
    server.script = lambda call: faults.unrecognized("seed")(call) or faults.unrecognized("min_p")
    run = study.score(explained(1, claims=1), model="open", judge="sample", samples=3, **mode)
    assert (run.status()["scored"], len(set(bodies(server, "check")))) == (1, 6)
    assert {"top_p": 1, "top_k": 0}.items() <= server.paid[-1].body.items()


def test_the_users_cut_off_stands_and_their_seed_does_not_make_samples_alike(study, server):
    extra = '{"top_p": 0.5, "seed": 7}'
    study.score(explained(1, claims=1), judge="sample", samples=3, extra_body=extra)
    assert {call.body["top_p"] for call in server.paid} == {0.5}
    assert len(set(bodies(server, "check"))) == 6


def test_draws_and_later_attempts_differ(study, server):
    server.script = Answer("")
    study.score(write(explained(1, claims=1)))
    study.score(run="set", retry_failed=True)
    for draw in (1, 2):
        study.score(like="set", run=f"draw-{draw}", draw=draw)
    assert len(set(bodies(server, "extract"))) == 4
