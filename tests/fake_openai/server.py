"""The server: its settings, its records, and the routes for chat and decisions."""

import asyncio
import itertools
import ssl
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from typing import Self

import msgspec
from aiohttp import web

import fake_openai.faults as faults
from fake_openai.batch_api import BatchApi
from fake_openai.batches import Batch, Plan
from fake_openai.calls import Answer, Call, Fault, Json, Script, consult
from fake_openai.completions import complete
from fake_openai.counters import Counters
from fake_openai.decisions import DecisionCall, decide
from fake_openai.limits import Limits
from fake_openai.listener import Listener
from fake_openai.wire import fail, respond


@dataclass(kw_only=True, eq=False)
class FakeOpenAI:
    """See the package's docstring. Only completions take `latency`; faults come at once."""

    port: int = 0
    tls: ssl.SSLContext | None = None
    latency: float | Callable[[Call], float] = 0.0
    script: Script | None = None
    vary: bool = False
    slots: int | None = None
    keep_calls: bool = True  # False leaves `requests` and `paid` empty
    rpm: int | None = None
    tpm: int | None = None
    policing: str = "window"  # or "fixed" or "bucket"
    charge: str = "sum"  # or "max", of the prompt's estimate and the output cap
    limit_headers: str = "openai"  # or "none" or "nonsense"
    others: float = 0.0
    batch_plan: Plan | Callable[[Batch], Plan] = Plan()  # noqa: RUF009 (it is frozen)
    batch_script: Callable[[str, str], Fault | None] | None = None
    max_batch_rows: int = 50_000
    max_queued_tokens: int | None = None

    def __post_init__(self) -> None:
        self.requests: list[Call] = []
        self.paid: list[Call] = []
        self.batches: list[Batch] = []
        self.files: dict[str, bytes] = {}
        self.in_flight = 0
        self._counters = Counters()
        self._numbers = itertools.count(1)
        self._limits: dict[tuple[object, ...], Limits] = {}
        self._queues: dict[int, asyncio.Semaphore] = {}
        self._batch_api = BatchApi(self)
        self._listener: Listener | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}/v1"

    @property
    def peak_in_flight(self) -> int:
        return self._counters.peak_in_flight

    def start(self) -> None:
        app = web.Application(client_max_size=2**30)
        app.router.add_post("/v1/chat/completions", self._chat)
        app.router.add_post("/v1/decisions", self._chat)
        app.router.add_routes(self._batch_api.routes())
        for prefix in ("", "/v1"):
            app.router.add_get(f"{prefix}/stats", self._stats)
            app.router.add_post(f"{prefix}/reset", self._stats)
        self._queues.clear()
        self._listener = Listener(app, self.port, self.tls)
        self.port = self._listener.port

    def stop(self) -> None:
        listener, self._listener = self._listener, None
        if listener:
            listener.close()

    def stats(self) -> Json:
        return self._counters.report()

    def reset(self) -> None:
        """Forget the calls so far, the counters, and what the limits hold."""
        self.requests, self.paid, self._counters, self._limits = [], [], Counters(), {}

    def release(self) -> None:
        """Let every batch so far end at its next poll."""
        for batch in self.batches:
            batch.released = True

    def wait_idle(self, timeout: float = 600) -> None:
        deadline = time.monotonic() + timeout
        time.sleep(0.02)  # for requests that are sent but not yet read
        while self.in_flight:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{self.in_flight} calls are still in flight")
            time.sleep(0.005)

    def run_row(self, body: Json) -> tuple[int, object]:
        """Answer one row of a batch, with its status and body."""
        call = self._received(Call(body, {}, batch=True))
        outcome = consult(self.script, call)
        if isinstance(outcome, Answer):
            return 200, self._pay(call, outcome, 0)
        if outcome.after:
            self._pay(call, outcome.after, 0)
        self._counters.totals["faulted"] += 1
        call.status = outcome.status
        return outcome.status, outcome.body

    async def _stats(self, request: web.Request) -> web.Response:
        if request.method == "POST":
            self.reset()
        return respond(self.stats())

    async def _chat(self, request: web.Request) -> web.Response:
        try:
            kind: type[Call] = DecisionCall if request.path.endswith("/decisions") else Call
            call = kind(msgspec.json.decode(await request.read()), request.headers)
        except ConnectionError:
            return web.Response(status=400)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            return await fail(request, faults.error(400, f"Not a chat request: {error!r}"))
        self._received(call)
        self.in_flight += 1
        self._counters.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        try:
            return await self._answer(request, call)
        finally:
            self.in_flight -= 1
            call.status = call.status or 0

    async def _answer(self, request: web.Request, call: Call) -> web.Response:
        charged = {"sum": sum, "max": max}[self.charge]((call.estimate, call.cap or 0))
        settings = (self.rpm, self.tpm, self.policing, self.others)
        if not (limits := self._limits.get((call.model, settings))):
            limits = self._limits[call.model, settings] = Limits(*settings)
        rejection = limits.admit(call, charged)
        headers = limits.headers(self.limit_headers)
        outcome = rejection or consult(self.script, call)
        if isinstance(outcome, Fault):
            if outcome.after:
                self._pay(call, outcome.after, charged)
            if rejection:
                self._counters.rejected(call)
            else:
                self._counters.totals["faulted"] += 1
            call.status = outcome.status
            return await fail(request, outcome, headers)
        async with self._slot():
            if seconds := self.latency(call) if callable(self.latency) else self.latency:
                await asyncio.sleep(seconds)
        self._counters.totals["unheard"] += not request.transport or request.transport.is_closing()
        return respond(self._pay(call, outcome, charged), headers=headers)

    def _slot(self) -> AbstractAsyncContextManager[None]:
        if not self.slots:
            return nullcontext()
        return self._queues.setdefault(self.slots, asyncio.Semaphore(self.slots))

    def _received(self, call: Call) -> Call:
        self._counters.totals["received"] += 1
        if self.keep_calls:
            self.requests.append(call)
        return call

    def _pay(self, call: Call, answer: Answer, charged: int) -> Json:
        if isinstance(call, DecisionCall):
            completion = decide(call, answer)
        else:
            completion = complete(call, answer, next(self._numbers), vary=self.vary)
        self._counters.served(call, charged)
        if self.keep_calls:
            self.paid.append(call)
        return completion
