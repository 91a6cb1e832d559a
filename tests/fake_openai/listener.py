"""Run a web application on loopback, in a thread of its own."""

import asyncio
import socket
import ssl
import threading

from aiohttp import web


class Listener:
    def __init__(self, app: web.Application, port: int, tls: ssl.SSLContext | None) -> None:
        self._tls = tls
        # Bound here, so that a client can connect as soon as this returns.
        listening = socket.create_server(("127.0.0.1", port), backlog=4096)
        self.port: int = listening.getsockname()[1]
        self._stop = asyncio.Event()
        self._started = threading.Event()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(app, listening)), daemon=True
        )
        self._thread.start()
        if not self._started.wait(600):
            raise RuntimeError("the fake server did not start")

    def close(self) -> None:
        """Stop listening and drop every connection, as a crash would."""
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _serve(self, app: web.Application, listening: socket.socket) -> None:
        self._loop = asyncio.get_running_loop()
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.001)
        await runner.setup()
        site = web.SockSite(runner, listening, backlog=4096, ssl_context=self._tls)
        await site.start()
        self._started.set()
        await self._stop.wait()
        await site.stop()
        await runner.cleanup()
