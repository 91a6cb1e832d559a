"""Evidence as people read it, wherever it is shown."""

_VERDICTS = {
    "borne_out": "borne out",
    "opposite": "contradicted",
    "depends": "depends on the comparison",
    "no_evidence": "makes no difference",
    "inconclusive": "inconclusive",
    "too_few": "too few to test",
}


def verdict_words(verdict: str | None) -> str:
    return _VERDICTS[verdict] if verdict else "not tested"


def evidence_caveat(*, ordinary: bool) -> str:
    """`ordinary` says that a label U is a known negative."""
    if ordinary:
        return "Verdicts are associations in the data, not causes."
    return (
        "Verdicts are associations in positive-unlabelled data, not causes: U means only "
        "not known to be P, and the labels also reflect what was tried."
    )
