"""A test says so when its conclusion could change within the one-sided scores."""

import pytest

from fake_openai import Answer
from whyscore.runs.results import Results

DOUBT = "This conclusion could change within the one-sided bounds"


@pytest.fixture
def judged(study, server):
    """Score items whose one rule the judge gives these tokens."""

    def judged(tokens, run="set", **settings):
        def script(call):
            if call.step == "extract":
                return Answer(call.prompt.partition("new compound: ")[2])
            if call.step == "check":
                return Answer(tokens=tokens(int("".join(filter(str.isdigit, call.prompt)))))

        server.script = script
        rows = [
            {"id": n, "prediction": "U", "label": "PU"[n % 2]}
            | {"explanation": f"If it has trait {n}, then it is stable."}
            for n in range(40)
        ]
        return study.score(rows, run=run, **settings)

    return judged


def both(n):
    return {"True": 0.9 + n / 10_000, "False": 0.1 - n / 10_000}


@pytest.mark.parametrize(("bound", "could_change"), [(0.8, True), (0.98, False)])
def test_errors_and_compare(judged, study, bound, could_change):
    # A bound of 0.8 may be less or more than 0.9, and one of 0.98 can only be more.
    run = judged(lambda n: both(n) if n % 2 else {"True": bound + n / 10_000})
    found = run.errors().to_dict()
    assert found["primary"]["leeway"]["most"] == pytest.approx(0.098, abs=0.001)
    assert (DOUBT in found["sentence"]) == could_change

    other = judged(both, run="other", judge_model="gpt-6-sol")
    assert (DOUBT in repr(other.compare(run))) == could_change
    assert other.errors().to_dict()["primary"]["leeway"] is None
    page = Results(study.db).browse("set", offset=0, limit=2, sort="input", descending=False)
    assert [item["one_sided"] for item in page.items] == [1, 0]
    assert study.value("SELECT sum(one_sided) FROM explanation_scores") == 20
