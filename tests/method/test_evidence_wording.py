from typing import get_args

from whyscore.method.verdicts import verdict_words
from whyscore.studies.evidence.effects import Verdict


def test_only_a_principle_that_is_borne_out_is_called_so():
    verdicts = [*get_args(Verdict), None]
    assert [each for each in verdicts if verdict_words(each) == "borne out"] == ["borne_out"]
