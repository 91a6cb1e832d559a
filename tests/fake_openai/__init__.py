"""A fake OpenAI server over real HTTP on loopback, shared by the tests and the benchmarks.

In a thread of a test:

    with FakeOpenAI(latency=0.0) as server:
        server.url             # http://127.0.0.1:PORT/v1
        server.requests        # every chat request, live or run in a batch, as a Call
        server.paid            # those answered with a completion, even if the client had gone
        server.peak_in_flight
        server.stats()         # the counters of GET /stats; "bill" is the dollars owed
        server.wait_idle()     # after killing a client, let its calls finish
        server.stop()          # an outage,
        server.start()         # and its end, on the same port

A Call has .body, .headers, .model, .step, .prompt, .time, .status and .batch; once paid, also
.usage and .reply. Every argument of FakeOpenAI is an attribute that may be set at any time.

Replies. By default they are pure functions of model and prompt: explanation_for, rule_for,
negation_for, belief_for (the probability of True) and prediction_for (that of P). `vary=True`
makes every text differ. A script returns None to behave normally, an Answer, or a fault:

    server.script = lambda call: Answer("") if call.step == "negate" else None
    server.script = lambda call: Answer(tokens={"True": 0.9, " False": 0.1})
    server.script = lambda call: faults.context_too_long() if "NaCl" in call.prompt else None
    server.script = faults.bad_key()          # every fault is a script as well
    server.script = faults.flaky(0.2, seed=1)
    server.script = recorded(path)            # GPT-4o's recorded rules and distributions
    server.script = Fault(504, after=Answer())    # answered and billed, then lost
    server.latency = lambda call: 2.0 if call.step == "explain" else 0.1

Limits, kept for each model and policed each second (see limits.py):

    FakeOpenAI(rpm=6000, tpm=900_000, policing="window", charge="sum", limit_headers="openai")
    FakeOpenAI(rpm=6000, others=0.5)          # another program uses half of the limit
    FakeOpenAI(slots=1)                       # one call at a time

Files and batches (see Plan). Each row goes through `script` when its batch runs:

    server.batch_plan = Plan(polls=2, shuffle=True, missing=1)
    server.batch_plan = lambda batch: Plan(end="expired") if batch.number == 0 else Plan()
    server.batch_plan = Plan(hold=True)       # until server.release()
    server.batch_plan = Plan(damage=lambda content: content[:500], damaged=1)
    server.max_queued_tokens = 5000           # also max_batch_rows
    server.batch_script = lambda method, path: faults.overloaded() if method == "GET" else None
    server.batches                            # each with .id, .status, .rows and .metadata

In a process of its own, which keeps counters only:

    python tests/fake_openai --port 0 --latency 0.2 --rpm 30000    # prints its URL first

    with spawn(latency=0.2, rpm=30_000, flaky=0.1) as server:
        server.url
        server.stats()         # GET /stats
        server.reset()         # POST /reset
"""

import fake_openai.faults as faults
from fake_openai.batches import Batch, Plan
from fake_openai.calls import Answer, Call, Fault
from fake_openai.process import spawn
from fake_openai.recording import recorded
from fake_openai.replies import belief_for, explanation_for, negation_for, prediction_for, rule_for
from fake_openai.server import FakeOpenAI

__all__ = [
    "Answer",
    "Batch",
    "Call",
    "FakeOpenAI",
    "Fault",
    "Plan",
    "belief_for",
    "explanation_for",
    "faults",
    "negation_for",
    "prediction_for",
    "recorded",
    "rule_for",
    "spawn",
]
