"""An error has a code and facts, and names a setting as its reader would give it."""

import pickle

import pytest

import whyscore
from harness import explained, write
from whyscore.phrases import restored, say, stored, worded


@pytest.mark.parametrize(
    ("phrase", "command", "python", "page"),
    [
        (
            say("Past {--max-cost:{most:g}}. Raise {--max-cost}.", most=0.5),
            "Past --max-cost 0.5. Raise --max-cost.",
            "Past max_cost=0.5. Raise max_cost.",
            "Past “Spend at most”. Raise “Spend at most”.",
        ),
        (
            say("No luck. Try {--judge:sample}, or {--batch:True}. It said: {said}", said="no."),
            "No luck. Try --judge sample, or --batch. It said: no.",
            "No luck. Try judge='sample', or batch=True. It said: no.",
            "No luck. It said: no. Ask whoever runs this server.",
        ),
        (
            "a.csv: " + say("<<add|choose>> {--column:label={header}}.", header="P score"),
            "a.csv: add --column 'label=P score'.",
            "a.csv: add column='label=P score'.",
            "a.csv: choose “label” in the menu of “P score”.",
        ),
        (
            say("{text} is no label.", text="--yes. {--run} <<a|b>>"),
            *["--yes. {--run} <<a|b>> is no label."] * 3,
        ),
    ],
)
def test_each_face_words_a_phrase(phrase, command, python, page):
    assert phrase == command
    for copy in (phrase, restored(stored(phrase)), pickle.loads(pickle.dumps(phrase))):
        assert (worded(copy, "python"), worded(copy, "page")) == (python, page)


def test_one_refusal_in_python_and_in_a_terminal(study):
    name = write(explained(300))
    with pytest.raises(whyscore.UsageError, match=r"add yes=True, or .* max_cost=USD") as refusal:
        study.score(name)
    error = pickle.loads(pickle.dumps(refusal.value))
    assert (error.code, error.facts["estimate"]["expected_calls"]) == ("needs_approval", 2400)
    assert (
        "add --yes, or a ceiling with --max-cost USD" in study.cli("score", name, *study.flags).err
    )


def test_a_stop_at_the_ceiling_has_its_code(study):
    with pytest.raises(whyscore.StoppedError) as stop:
        study.score(explained(1), max_cost=0)
    assert (stop.value.code, stop.value.facts["max_cost"]) == ("ceiling", 0)
