"""The application, and the process that serves it."""

import os
import signal
import socket
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib.metadata import version
from pathlib import Path
from types import FrameType
from typing import Any

import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from whyscore import report
from whyscore.errors import (
    ApprovalError,
    BusyError,
    NotFoundError,
    StoppedError,
    UsageError,
    WhyscoreError,
)
from whyscore.log import log
from whyscore.phrases import Face, edited, worded
from whyscore.runs.results import Results
from whyscore.runs.workers import shared_buckets
from whyscore.secrets import redact
from whyscore.server import (
    browsing_routes,
    finding_routes,
    invalid,
    label_routes,
    query_routes,
    routes,
)
from whyscore.server.admission import check_settings
from whyscore.server.findings import Findings
from whyscore.server.guard import Guard, is_loopback
from whyscore.server.service import Service, open_service
from whyscore.server.subprocesses import Subprocesses
from whyscore.settings.fields import Settings
from whyscore.signals import FINISHING, Interrupts, abandon, heeded
from whyscore.wording import storable


class Metrics(Collector):
    """The figures of /metrics. They come from the database, so they count workers' calls too."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        items = GaugeMetricFamily("whyscore_items", "Items by status.", labels=["run", "status"])
        calls = CounterMetricFamily("whyscore_calls", "Calls paid for.", labels=["run"])
        cost = CounterMetricFamily("whyscore_cost_usd", "Dollars spent, if known.", labels=["run"])
        for run in self._service.results.statuses():
            for status in ("pending", "scored", "failed"):
                items.add_metric([run.run, status], getattr(run, status))
            calls.add_metric([run.run], run.calls)
            if run.cost_usd is not None:
                cost.add_metric([run.run], run.cost_usd)
        in_flight = self._service.dispatcher.slots.in_flight
        yield from (
            items,
            calls,
            cost,
            GaugeMetricFamily("whyscore_calls_in_flight", "In this process.", in_flight),
        )


_STATIC = Path(__file__).with_name("static")
# Each is mounted under /api, with the checks and refusals of `routes.router`.
_ROUTERS: tuple[APIRouter, ...] = (
    browsing_routes.router,
    finding_routes.router,
    label_routes.router,
    query_routes.router,
)
_CODES = {
    NotFoundError: 404,
    BusyError: 409,
    ApprovalError: 409,
    UsageError: 400,
    StoppedError: 424,
}


def create_app(settings: Settings, results: Results) -> FastAPI:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        async with (
            shared_buckets(settings) as buckets,
            open_service(settings, results.database, buckets) as service,
        ):
            registry.register(Metrics(service))
            await (findings := Findings(service)).take_up()
            yield {
                "service": service,
                "findings": findings,
                "subprocesses": Subprocesses(results.database, settings.sql_seconds),
            }

    app = FastAPI(
        title="whyscore",
        version=version("whyscore"),
        description="Where the server has a token, send `Authorization: Bearer TOKEN`.",
        lifespan=lifespan,
        # FastAPI's own pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.add_middleware(Guard, settings=settings)
    app.include_router(base := routes.router)
    for router in _ROUTERS:
        app.include_router(
            router, prefix=base.prefix, dependencies=base.dependencies, responses=base.responses
        )
    app.mount("/static", StaticFiles(directory=_STATIC))
    for kind in (*_CODES, RequestValidationError):
        app.add_exception_handler(kind, _refuse)

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        policy = "default-src 'self'; img-src 'self' data:"
        return FileResponse(_STATIC / "index.html", headers={"Content-Security-Policy": policy})

    @app.get("/glossary.json", include_in_schema=False)
    def glossary() -> Response:
        return FileResponse(Path(report.__file__).with_name("glossary.json"))

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """Tell whether the server is up. Needs no token."""
        return {"status": "ok"}

    @app.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return app


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        problems = (f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors())
        said = {"detail": "; ".join(problems), "message": invalid.sentence(error.errors()[0])}
        return JSONResponse({key: storable(redact(text)) for key, text in said.items()}, 422)
    assert isinstance(error, WhyscoreError)
    folder = getattr(request.state, "scratch", None)
    phrase = edited(str(error), lambda text: text.replace(folder + os.sep, "") if folder else text)
    faces: dict[str, Face] = {"detail": "python", "message": "page"}
    body: dict[str, Any] = {k: storable(redact(worded(phrase, face))) for k, face in faces.items()}
    body |= {"code": error.code, "facts": error.facts}
    return JSONResponse(body, _CODES.get(type(error), 400))


class _Server(uvicorn.Server):
    """Uvicorn's server, which also ends on SIGHUP, and when its database file is removed."""

    def __init__(self, config: uvicorn.Config, results: Results) -> None:
        super().__init__(config)
        self._database, self._interrupts = results.database, Interrupts()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        before = {number: signal.signal(number, self.handle_exit) for number in heeded()}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        super().run(sockets)
        if self._interrupts.count:
            raise KeyboardInterrupt

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self._interrupts.counts(sig) and self.should_exit:
            abandon()
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.info("interrupted", message=FINISHING)
        await super().shutdown(sockets)

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or bool(self._database.fault)


def serve(settings: Settings) -> None:
    if not is_loopback(settings.host) and not settings.token:
        raise UsageError(
            f"--host {settings.host} lets others spend your money, so it needs a token. "
            "Set WHYSCORE_TOKEN to a long random text, and give it to your group."
        )
    # SQLite releases Python's lock at every row. By default a request's thread would then wait
    # 5 ms to get it back from the thread that scores.
    sys.setswitchinterval(0.0001)
    six = ":" in settings.host
    try:
        family = socket.AF_INET6 if six else socket.AF_INET
        listener = socket.create_server((settings.host, settings.port), family=family)
    except (OSError, UnicodeError, TypeError) as error:
        raise UsageError(
            f"Cannot listen on {settings.host}, port {settings.port}: {error}"
        ) from error
    with listener:
        app = create_app(settings, results := Results(check_settings(settings)))
        url = f"http://{f'[{settings.host}]' if six else settings.host}:{listener.getsockname()[1]}"
        log.info("serving", message=f"Serving at {url}", url=url)
        config = uvicorn.Config(
            app, log_level="warning", loop="asyncio", timeout_graceful_shutdown=2
        )
        _Server(config, results).run([listener])
    if fault := results.database.fault:
        raise fault
