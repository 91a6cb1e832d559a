"""The service's own ceiling and address, and the state that it gives a run."""

import threading

import anyio
import pytest
from sqlalchemy import Engine, event

import whyscore
from fake_openai import faults
from harness import explained, until, write
from serving import Site
from whyscore.server.admission import check_settings
from whyscore.server.service import open_service
from whyscore.settings.fields import load_settings
from whyscore.store import runs
from whyscore.store.database import Database

DEAR = "gpt-4o"


def store_run(study, state=None, **settings):
    """A run with all its work ahead of it, as a killed server leaves one."""
    with pytest.raises(whyscore.StoppedError):
        study.score(write(explained(40)), **{"model": DEAR, "offline": True} | settings)
    with Database(study.db).write() as connection:
        runs.update_run(connection, 1, state=state)


def serve(study, act=None, **flags):
    """The service in this process, until its runs have ended."""
    settings = load_settings(db=study.db, model=DEAR, base_url=study.server.url, **flags)

    async def main():
        async with open_service(settings, check_settings(settings), None) as service:
            if act:
                await act(service)
            for active in list(service.active.values()):
                await active.ended.wait()

    anyio.run(main)
    return study.status("set")


def resume(service):
    return service.start([], run="set")


def test_a_resumed_run_keeps_to_the_servers_ceiling(study, server):
    store_run(study, max_cost=5)
    site = Site(study, "--max-cost", 0.02)
    assert site.post("/api/runs/set/resume").json()["max_cost"] == 0.02
    assert "a higher ceiling by whoever runs it" in site.ended()["page_stop_message"]
    assert 0 < server.stats()["bill"] <= 0.02


def test_pasting_goes_on_when_earlier_pastes_have_reached_the_ceiling(study, server):
    async def paste(service):
        for row in explained(40):
            assert (await service.score_one(row))["status"] == "scored"

    store_run(study)
    serve(study, paste, max_cost=0.04)
    assert server.stats()["bill"] > 0.04 > max(run["cost_usd"] for run in study.status())


def test_a_long_wait_stops_its_run_and_holds_up_no_other(study, server):
    async def twice(service):
        server.script = faults.rate_limit(6 * 3600)
        with pytest.raises(whyscore.StoppedError, match="wait of 360 minutes"):
            await service.score_one(explained(1)[0])
        server.script = None
        await resume(service)

    store_run(study)
    assert serve(study, twice)["state"] == "finished"


def test_many_watchers_and_many_runs_cost_no_more_queries_than_one(study):
    def queries(work):
        sent = []
        event.listen(Engine, "before_cursor_execute", listener := lambda *_: sent.append(1))
        work()
        event.remove(Engine, "before_cursor_execute", listener)
        return len(sent)

    async def watch(service):
        async with anyio.create_task_group() as tasks:
            for _ in range(60):
                tasks.start_soon(service.recent_status, "set")

    store_run(study)
    alone, idle = queries(study.status), queries(lambda: serve(study))
    assert queries(lambda: serve(study, watch)) < idle + 10 * alone
    for n in range(3):
        study.score(explained(1), run=f"run {n}")
    assert queries(study.status) == alone


@pytest.mark.parametrize(("stored", "kept"), [(5, 0.02), (None, 0.02), (0.01, 0.01)])
def test_a_run_keeps_to_it_after_a_restart(study, server, stored, kept):
    store_run(study, "served", max_cost=stored)
    status = serve(study, max_cost=0.02)
    assert (status["state"], status["max_cost"]) == ("stopped", kept)
    assert 0 < server.stats()["bill"] <= kept


def test_a_run_without_a_price_is_not_taken_up_under_a_ceiling(study, server):
    store_run(study, "served", model="mine")
    status = serve(study, max_cost=0.02)
    assert (status["state"], "--price mine" in status["stop_message"]) == ("stopped", True)
    assert not server.requests


def test_single_items_keep_to_it(study, server):
    store_run(study)
    first, second = explained(2)
    serve(study, lambda service: service.score_one(first), max_cost=5)
    paid = len(server.paid)

    async def refused(service):
        with pytest.raises(whyscore.StoppedError, match=r"--max-cost 0\.001"):
            await service.score_one(second)

    serve(study, refused, max_cost=0.001)
    assert len(server.paid) == paid == 8


def test_workers_keep_to_it(study, server, postgres):
    study.db = postgres.new_database()
    store_run(study, max_cost=5)
    assert serve(study, resume, queue=True, max_cost=1)["max_cost"] == 1
    assert serve(study, queue=True, max_cost=0.02)["max_cost"] == 0.02
    study.fork("worker")
    until(lambda: study.status("set")["state"] != "queued", every=0.3)
    assert 0 < server.stats()["bill"] <= 0.02


def test_a_run_that_crashes_is_stopped_with_the_reason(study, monkeypatch):
    store_run(study)
    with monkeypatch.context() as patch:
        patch.setattr("whyscore.engine.runner.Steps", lambda method, ask: 1 / 0)
        status = serve(study, resume)
    assert (status["state"], "ZeroDivisionError" in status["stop_message"]) == ("stopped", True)
    assert serve(study)["state"] == "stopped"
    assert serve(study, resume)["state"] == "finished"


@pytest.mark.parametrize(("state", "act"), [("served", None), (None, resume)])
def test_a_run_follows_its_provider(study, server, state, act):
    store_run(study, state, base_url=f"{server.url}/gone", provider="lab")
    assert serve(study, act, provider="lab")["scored"] == 40


def test_a_single_item_is_running_while_it_is_scored(study, server):
    store_run(study)
    released, states = threading.Event(), []
    server.script = lambda call: released.wait(600) and None

    async def look(service):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(service.score_one, explained(1)[0])
            await anyio.to_thread.run_sync(until, lambda: server.requests)
            states.extend((run.singles, run.state) for run in (await service.status_page(0, 9))[1])
            released.set()

    serve(study, look)
    assert states == [(True, "running"), (False, "paused")]
