"""What goes over the wire through transport.py, which takes shortcuts around httpx2."""

import asyncio
import json

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from whyscore.method.calls import Request
from whyscore.method.design import Endpoint
from whyscore.providers.base import Transient
from whyscore.providers.openai.chat import OpenAIProvider

COMPLETION = {"choices": [{"message": {"content": "Å"}, "finish_reason": "stop"}]}


def exchange(response, query=""):
    """Makes one call to a server that gives `response`. Gives the request, its body and result."""
    seen = []

    async def handle(request):
        seen.extend([request, await request.read()])
        return response

    async def call():
        async with RawTestServer(handle, host="127.0.0.1") as server:
            url = str(server.make_url("/v1"))
            provider = OpenAIProvider(Endpoint("m", url, url), url + query, "sk-of-this-test", 600)
            try:
                return await provider.send(Request("extract", "Na₂O"), 0)
            finally:
                await provider.aclose()

    result = asyncio.run(call())
    return *seen, result


def compressed(body, **options):
    response = web.json_response(body, **options)
    response.enable_compression(web.ContentCoding.gzip)
    return response


def test_a_request_is_whole_and_tells_nothing_of_the_machine(monkeypatch):
    monkeypatch.setenv("OPENAI_PROJECT_ID", "project")
    request, body, _ = exchange(web.json_response(COMPLETION), "?api-version=1")
    assert request.path_qs == "/v1/chat/completions?api-version=1"
    assert json.loads(body)["messages"] == [{"role": "user", "content": "Na₂O"}]
    wanted = {
        "Authorization": "Bearer sk-of-this-test",
        "OpenAI-Project": "project",
        "Content-Type": "application/json",
        "Content-Length": str(len(body)),
        "X-Stainless-OS": None,
        "Idempotency-Key": None,  # With one key for all, a server could give them all one reply.
    }
    assert {name: request.headers.get(name) for name in wanted} == wanted


def test_a_compressed_reply_is_read_with_its_headers():
    sent = {"X-RateLimit-Limit-Requests": "500", "X-Region": "Zürich"}
    *_, (reply, headers) = exchange(compressed(COMPLETION, headers=sent))
    assert (reply.text, headers["x-ratelimit-limit-requests"]) == ("Å", "500")


def test_a_compressed_error_is_read_with_its_headers():
    error = {"error": {"message": "Too many for Zürich"}}
    with pytest.raises(Transient, match="Too many for Zürich") as raised:
        exchange(compressed(error, status=429, headers={"Retry-After": "7"}))
    assert (raised.value.kind, raised.value.wait) == ("rate limit", 7)
