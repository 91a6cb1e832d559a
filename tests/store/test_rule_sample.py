from collections import Counter

import pytest

from harness import explained
from whyscore.errors import NotFoundError
from whyscore.server import labelling
from whyscore.store.database import Database
from whyscore.store.rule_sample import sampled_rules


def test_the_sample_is_seeded_fair_and_has_each_rule_once(study, db):
    study.db = db
    study.score([*explained(3), explained(1)[0] | {"id": "twin"}], run="set")
    study.score(explained(1, start=5), run="other")
    with Database(db).read() as connection:
        every = sampled_rules(connection, 1, 100, 0)
        assert len({rule for _, rule in every}) == len(every) == 6
        assert sampled_rules(connection, 1, 2, 0) == every[:2]
        firsts = Counter(sampled_rules(connection, 1, 1, seed)[0][0] for seed in range(160))
    assert len(firsts) == 8
    assert max(firsts.values()) < 40

    claim_id, rule = every[0]
    for run, text in (("other", rule), ("set", "No rule of it.")):
        with pytest.raises(NotFoundError):
            labelling.save(Database(db), run, "Ana", claim_id, text, "true")
    labelling.save(Database(db), "set", "Ana", claim_id, rule, "unsure")
    assert [row["label"] for row in labelling.sample(Database(db), "set", "ANA", 2, 0)] == [
        "unsure",
        None,
    ]
