import pytest

from harness import MODEL


@pytest.fixture
def load(study):
    """Import without a call. Gives the run's rows of explanation_scores."""

    def load(*args, run="r"):
        result = study.cli(
            "score",
            *args,
            "--run",
            run,
            "--offline",
            "--model",
            MODEL,
            "--base-url",
            study.server.url,
        )
        assert result.code in (0, 1, 3), result.err
        load.said = result.err
        return study.rows(run)["explanation_scores"]

    return load


@pytest.fixture
def refusal(study):
    """The message for an input that must be refused whole."""

    def refusal(*args):
        result = study.cli("score", *args, *study.flags)
        assert (result.code, study.server.requests) == (2, [])
        return result.err

    return refusal
