"""docker-compose.yml is valid, and its commands work as plain processes."""

import json
import os
import re
import shutil
import subprocess
import sys

import httpx2
import pytest

from harness import MODEL, WHYSCORE, until
from services import Redis, free_port, program
from shared_data import ROOT
from whyscore.settings.fields import Settings

EXAMPLE = ROOT / "examples" / "explanations.csv"
VARIABLES = [f"WHYSCORE_{name.upper()}" for name in Settings.model_fields]


def configured(given):
    command = [program("docker-compose"), "--profile", "*", "config", "--format", "json"]
    command[1:1] = ["--env-file", os.devnull]  # not the developer's own .env
    config = subprocess.check_output(command, cwd=ROOT, env=os.environ | given)
    return json.loads(config)["services"]


@pytest.fixture
def launch(server):
    given = {
        "WHYSCORE_TOKEN": "open-sesame",
        "WHYSCORE_MODEL": MODEL,
        "OPENAI_BASE_URL": server.url,
    }
    services = configured(given)
    port, started = str(free_port()), []

    def local(words):
        return [word.replace("0.0.0.0", "127.0.0.1").replace("8000", port) for word in words]

    def launch(name, **addresses):
        service = services[name]
        assert addresses.keys() <= service["environment"].keys()
        variables = {key: value for key, value in service["environment"].items() if value}
        words = (service.get("entrypoint") or ["whyscore"])[1:] + service["command"]
        env = os.environ | variables | addresses
        started.append(subprocess.Popen([*WHYSCORE, *local(words)], env=env))
        if check := service.get("healthcheck"):
            probe = [sys.executable, *local(check["test"][2:])]
            until(
                lambda: not subprocess.run(probe, env=env, capture_output=True).returncode, every=1
            )
        return started[-1]

    launch.site = httpx2.Client(
        base_url=f"http://127.0.0.1:{port}/api",
        headers={"Authorization": "Bearer open-sesame"},
        trust_env=False,
        timeout=600,
    )
    yield launch
    for process in started:
        process.kill()
        process.wait()


def scored(site):
    site.post("/runs", files={"file": ("set.csv", EXAMPLE.read_bytes())}).raise_for_status()
    until(lambda: site.get("/runs/set").json()["state"] == "finished", every=0.1)
    return site.get("/runs/set").json()["scored"]


def test_every_setting_is_named():
    """This one needs no docker-compose, so a new setting fails it on any machine."""
    text = (ROOT / "docker-compose.yml").read_text()
    block = text.partition("&settings")[2].partition("\n\n")[0]
    assert sorted(re.findall(r"^  (WHYSCORE_\w+):", block, re.MULTILINE)) == sorted(VARIABLES)


def test_every_setting_reaches_every_container():
    given = {name: f"value of {name}" for name in VARIABLES}
    services = configured(given)
    clusters_own = {"WHYSCORE_DB", "WHYSCORE_REDIS_URL"}
    for name in ("web", "score", "hub", "worker"):
        own = clusters_own if name in ("hub", "worker") else set()
        passed = services[name]["environment"]
        assert {key for key in given if passed.get(key) != given[key]} == own


def test_the_job_and_the_service(launch, study):
    shutil.copy(EXAMPLE, "input.csv")
    assert launch("score").wait() == 0
    study.assert_right("input", claims=4)
    launch("web")
    assert scored(launch.site) == 2


def test_the_cluster(launch, postgres):
    with Redis() as redis:
        addresses = {"WHYSCORE_DB": postgres.new_database(), "WHYSCORE_REDIS_URL": redis.url}
        launch("worker", **addresses)
        launch("hub", **addresses)
        assert scored(launch.site) == 2
