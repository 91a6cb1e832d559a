"""whyscore's command line, with the SDK's own aiohttp client in place of transport.py's.

bench_peers.py runs it as `sdk-client`, to show what providers/openai/transport.py gains.
"""

import runpy

from openai import DefaultAioHttpClient

from whyscore.providers.openai import chat


class Client(DefaultAioHttpClient):
    route = ""

    def __init__(self, base_url: str) -> None:
        super().__init__(trust_env=False)


if __name__ == "__main__":
    assert hasattr(chat, "Client"), "There is no client to replace."
    chat.Client = Client
    runpy.run_module("whyscore", run_name="__main__")
