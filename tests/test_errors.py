"""An error has a code and facts, and names a setting as its reader would give it."""

import pickle

import pytest

import whyscore
from harness import explained, write
from whyscore.settings.arguments import as_arguments


@pytest.mark.parametrize(
    ("message", "in_python"),
    [
        ("Add --yes, or --max-cost USD.", "Add yes=True, or max_cost=USD."),
        ("Past --max-cost 0.5. Raise --max-cost.", "Past max_cost=0.5. Raise max_cost."),
        ("--temperature is 1, not 0", "temperature is 1, not 0"),
        (
            "Try --judge sample, or --offline --batch.",
            "Try judge='sample', or offline=True batch=True.",
        ),
        ("Add --column explanation=why.", "Add column='explanation=why'."),
        ("The run '--yes' has no --such flag.", "The run '--yes' has no --such flag."),
        ("Then: whyscore resume a --batch", "Then: whyscore resume a --batch"),
    ],
)
def test_flags_become_arguments(message, in_python):
    assert as_arguments(message) == in_python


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
