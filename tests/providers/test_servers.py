"""What particular servers do, and each command of docs/providers.md against its server."""

import json
import signal
import threading
import time

import pytest

from fake_openai import Answer, FakeOpenAI, Fault, faults, servers
from harness import MODEL, explained, until, write
from provider_commands import COMMANDS, documented
from services import free_port

IMITATIONS = {
    "OpenAI": servers.openai(),
    "Azure OpenAI": servers.openai(),
    "vLLM": servers.vllm(),
    "llama.cpp": servers.thinker("llama.cpp", servers.parsed_thought()),
    "Ollama": servers.ollama(),
    "OpenRouter": servers.openrouter("temperature", "logprobs"),
    "Decisions": lambda call: faults.no_logprobs() if "logprobs" in call.body else None,
    "Extra fields": lambda call: None if call.body.get("top_k") == 20 else faults.status(400),
}


@pytest.fixture
def routed(monkeypatch):
    monkeypatch.setattr("whyscore.providers.openai.profiles.OPENROUTER_HOSTS", ("127.0.0.1",))


@pytest.mark.parametrize("name", COMMANDS)
def test_a_documented_command(study, server, monkeypatch, request, name):
    if name == "OpenRouter":
        request.getfixturevalue("routed")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-of-the-fake-server")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setattr("whyscore.settings.designs.OPENAI_URL", server.url)
    server.script = IMITATIONS[name]
    result = study.cli(*documented(name, server.url, explained(2, claims=1)))
    assert result.code == 0, result.err
    assert study.value("SELECT count(p_true) FROM claim_scores") == 2


def test_openrouter_with_no_host_for_logprobs_leads_to_sampling(study, server, routed):
    server.script = servers.openrouter("temperature", "logprobs")
    result = study.cli("score", write(explained(1, claims=1)), *study.flags)
    assert (result.code, "gives no logprobs" in result.err) == (1, True), result.err
    assert study.cli(*result.suggested("--judge sample")).code == 0


def test_openrouter_is_asked_for_logprobs_without_a_temperature(study, server, routed):
    server.script = servers.openrouter("temperature")
    study.score(write(explained(2)), extra_body='{"provider": {"sort": "price"}}')
    study.assert_right("set", claims=4)
    assert server.paid[-1].body["provider"] == {"require_parameters": True, "sort": "price"}


def test_openrouter_never_drops_a_chosen_temperature(study, server, routed):
    server.script = servers.openrouter("temperature")
    result = study.cli("score", write(explained(1)), "--temperature", 0, *study.flags)
    assert (result.code, server.paid) == (1, [])
    assert study.cli(*result.suggested("--temperature 1")).code == 0


@pytest.mark.parametrize("known_host", [True, False])
def test_together_takes_a_count_and_has_its_own_layout(study, server, monkeypatch, known_host):
    def script(call):
        if "logprobs" not in call.body:
            return None
        if call.body["logprobs"] is True:
            return faults.error(400, "logprobs must be an integer", param="logprobs")
        choice = {
            "message": {"content": "True"},
            "finish_reason": "stop",
            "logprobs": {"tokens": ["True"], "token_logprobs": [-0.1053605]},
            "top_logprobs": {"True": -0.1053605, "False": -2.3025851},
        }
        return Fault(200, {"choices": [choice]})

    if known_host:
        monkeypatch.setattr("whyscore.providers.openai.profiles.TOGETHER_HOSTS", ("127.0.0.1",))
    server.script = script
    (row,) = study.score(explained(1, claims=1)).rows()
    assert row["p_true"] == pytest.approx(0.9)
    assert any(call.status == 400 for call in server.requests) != known_host


def test_terra_is_told_not_to_reason(study, server):
    server.script = servers.openai()
    assert study.score(explained(1), model="gpt-6.1-terra").status()["scored"] == 1


def test_a_full_context_fails_only_the_row_that_fills_it_alone(study, server, monkeypatch):
    monkeypatch.setattr("whyscore.engine.calls.live.backoff", lambda tries, error: 0.005)

    def script(call):
        if "Na1Cl has property 2" in call.prompt or server.in_flight > 1:
            return Fault(500, faults.context_full().body, delay=0.01)

    server.script, server.latency = script, 0.005
    status = study.score(explained(4)).status()
    assert status["failures"] == {"extract: context too long": 1}
    assert study.value("SELECT count(p_true) FROM claim_scores") == 7


def test_a_suspension_longer_than_the_timeout_loses_no_reply(study, server):
    stopped = threading.Event()

    def script(call):
        if len(server.requests) == 1:
            process.send_signal(signal.SIGSTOP)
            stopped.set()

    server.script = script
    flags = "--timeout", 1, "--concurrency", 1
    process = study.start("score", write(explained(1, claims=1)), *flags, *study.flags)
    until(stopped.is_set)
    until(lambda: server.paid)
    time.sleep(1.6)
    process.send_signal(signal.SIGCONT)
    assert process.wait() == 0
    assert [call.step for call in server.requests].count("extract") == 1


@pytest.mark.parametrize("batch", [False, True])
def test_a_deeply_nested_reply_is_asked_again(study, server, batch):
    deep = "[" * 100_000 + "]" * 100_000
    left = [Fault(200, '{"x": ' + deep + ', "choices": []}'), Fault(500, deep)]
    server.script = lambda call: left.pop() if left else None
    study.score(write(explained(1)), batch=batch, poll_seconds=0.01)
    study.assert_right("set", claims=2)


@pytest.fixture
def proxied(monkeypatch):
    """Sets the proxy, and gives flags for a loopback port on which nothing listens."""

    def flags(proxy):
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy)
        return "--model", MODEL, "--base-url", f"http://127.0.0.1:{free_port()}/v1"

    return flags


@pytest.mark.parametrize("form", ["127.0.0.1:{}", "http://127.0.0.1:{}/", "me:pw@127.0.0.1:{}"])
def test_a_proxy_is_used_however_it_is_written(study, proxied, form):
    with FakeOpenAI() as proxy:  # It answers a proxy's requests as its own.
        assert study.cli("score", write(explained(1)), *proxied(form.format(proxy.port))).code == 0
        assert ("Proxy-Authorization" in proxy.paid[0].headers) == ("@" in form)


@pytest.mark.parametrize(
    ("form", "fault"),
    [
        ("me:hunter2@127.0.0.1:{closed}", None),
        ("socks5://me:hunter2@127.0.0.1:{closed}", None),
        ("me:hunter2@127.0.0.1:port", None),
        ("me:hunter2@127.0.0.1:{open}", faults.html(407)),
        ("me:hunter2@127.0.0.1:{open}", faults.html(403)),
    ],
)
def test_a_proxy_that_fails_is_named_without_its_password(study, server, proxied, form, fault):
    server.script = fault or Answer()
    proxy = form.format(closed=free_port(), open=server.port)
    result = study.cli("score", write(explained(1)), "--patience", 0.1, *proxied(proxy))
    assert result.code == 1
    assert "proxy" in result.err
    assert proxy.partition("@")[2] in result.err
    assert "hunter2" not in json.dumps(result)
