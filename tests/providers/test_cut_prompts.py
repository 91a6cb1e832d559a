"""A prompt that the server read only in part is not scored. A low count alone proves nothing."""

import pytest

from fake_openai import Answer
from harness import write

ROWS = [{"id": "long", "prediction": "P", "description": "Na is bonded to six Cl atoms. " * 300}]


def counting(tokens):
    return lambda call: Answer(usage={"prompt_tokens": tokens(call.estimate)})


@pytest.mark.parametrize("context", [2048, 777])
def test_a_cut_prompt_fails_its_row_until_the_context_is_raised(study, server, context):
    server.script = counting(lambda tokens: min(tokens, context))
    assert study.score(write(ROWS)).status()["failures"] == {"explain: context too long": 1}
    server.script = None
    assert study.score(like="set", run="again").status()["failed"] == 1
    assert len(server.paid) == 2
    assert study.score(run="set", retry_failed=True).status()["scored"] == 1


@pytest.mark.parametrize(
    "script",
    [Answer(usage=None), counting(lambda tokens: 5), counting(lambda tokens: tokens // 3)],
    ids=["no usage", "only what was not cached", "a dense tokenizer"],
)
def test_a_low_count_of_a_whole_prompt_is_no_alarm(study, server, script):
    server.script = script
    assert study.score(write(ROWS)).status()["scored"] == 1
