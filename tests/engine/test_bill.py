"""The provider's own bill against the ceiling, through faults, kills, batches and resumes."""

import random
import threading
from dataclasses import replace

import pytest

from fake_openai import Answer, Fault, Plan, faults
from fake_openai.batches import UNFINISHED
from forking import CONTEXT
from harness import explained, write
from passes import one_pass
from whyscore.store.database import Database

PASSES = 6
LIES = [-(10**8), 2**63, 10**9, 0, None]
DAMAGE = [
    lambda content: content[: len(content) // 3],
    lambda content: b"".join(content.splitlines(keepends=True)[:1]),
    lambda content: faults.html().body.encode(),
]


class Trouble:
    """A provider that charges nearly the most it can, and loses or misreports much of it."""

    def __init__(self, study, seed):
        self.study, self.seed = study, seed
        self.bought_again = []
        self.requests_until_kill, self.process = None, None
        self.started = threading.Event()
        study.server.script, study.server.batch_plan = self.answer, self.plan
        study.server.batch_script = self.batch_request

    def count_request(self):
        """The kill comes while a request is open, and that request is still carried out."""
        self.started.wait()
        self.requests_until_kill -= 1
        if self.requests_until_kill == 0:
            self.process.kill()

    def answer(self, call):
        if not call.batch:
            self.count_request()
            self.note_order([call.prompt])
        tries = sum(other.prompt == call.prompt for other in self.study.server.requests)
        rng = random.Random(f"{self.seed} {call.prompt} {tries}")
        size = sum(len(message["content"]) for message in call.body["messages"])
        dear = Answer(usage={"prompt_tokens": size + 60, "completion_tokens": call.cap})
        if (draw := rng.random()) < 0.15:
            lost = [faults.status(code) for code in (408, 500, 502, 504, 524)]
            lost += [faults.dropped(), faults.html(), faults.broken_json(), faults.error_in_200()]
            return replace(rng.choice(lost), after=dear)
        if draw < 0.2:
            return rng.choice([faults.overloaded(), faults.rate_limit(0.01, "ms")])
        if draw < 0.3:
            name = rng.choice(["prompt_tokens", "completion_tokens"])
            return replace(dear, misreported={name: rng.choice(LIES)})
        return dear

    def note_order(self, prompts):
        stored = {row["prompt"] for row in self.study.sql("SELECT prompt FROM calls")}
        self.bought_again += stored.intersection(prompts)

    def plan(self, batch):
        self.note_order(row["body"]["messages"][-1]["content"] for row in batch.rows)
        rng = random.Random(f"{self.seed} {batch.number}")
        return Plan(
            end=rng.choice(["completed", "completed", "expired", "cancelled"]),
            shuffle=True,
            lose_reply=rng.choice([False] * 5 + [Fault(504)]),
            damage=rng.choice([None, *DAMAGE]),
            damaged=rng.choice([1, 1, 4, 100]),
            misreported=rng.choice([None, None, {"request_counts": {"completed": 1}}]),
        )

    def batch_request(self, method, path):
        self.count_request()

    def run(self, settings, requests_until_kill):
        self.started.clear()
        self.requests_until_kill = requests_until_kill
        self.process = CONTEXT.Process(target=one_pass, args=("set.jsonl", settings))
        self.process.start()
        self.started.set()
        self.process.join()
        self.study.server.wait_idle()
        assert self.process.exitcode in (0, -9)
        return self.process.exitcode == -9


@pytest.mark.parametrize("seed", range(2))
def test_the_bill_never_passes_the_ceiling_and_no_stored_reply_is_bought_again(study, server, seed):
    rng, trouble = random.Random(seed), Trouble(study, seed)
    Database(study.db).open(create=True)
    write(explained(40))
    ceiling, kills = 0.0, 0
    for number in range(PASSES):
        ceiling += rng.choice([0.02, 0.04])
        waiting = study.sql("SELECT coalesce(remote_id, tag) AS id FROM batches WHERE closed = 0")
        settings = {
            **{"db": study.db, "model": "gpt-4o", "base_url": server.url, "quiet": True},
            "max_cost": ceiling,
            "batch": (seed + number) % 2 == 1,
            "poll_seconds": 0.01,
            "concurrency": rng.choice([2, 16]),
            "give_up_batch": [row["id"] for row in waiting if rng.random() < 0.4],
        }
        kills += trouble.run(settings, rng.randint(1, 6) if number % 3 == 1 else -1)
        # A batch runs and is billed whether or not anyone looks at it.
        for batch in server.batches:
            if batch.status in UNFINISHED:
                batch.poll(
                    server.run_row, lambda content, name=batch.id: keep(server, name, content)
                )
        bill = server.stats()["bill"]
        assert bill <= ceiling
        assert bill <= counted(study) + 1e-9
        assert not trouble.bought_again
    # The passes did press on the ceiling, in both modes.
    assert (kills > 0, bill > ceiling / 4) == (True, True), (kills, bill, ceiling)
    assert {call.batch for call in server.paid} == {False, True}


def keep(server, name, content):
    server.files[name := f"file-{name}-{len(server.files)}"] = content
    return name


def counted(study):
    """Dollars that whyscore holds against the ceiling."""
    return study.value(
        """SELECT held_usd + (SELECT coalesce(sum(cost_usd), 0) FROM costs)
        + (SELECT coalesce(sum(held_usd), 0) FROM batches WHERE closed = 0) FROM runs"""
    )
