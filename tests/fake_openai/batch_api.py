"""The routes of the Files and Batch API."""

import itertools
import math
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from aiohttp import web

import fake_openai.faults as faults
from fake_openai.batches import ENDPOINT, UNFINISHED, Batch
from fake_openai.calls import Fault, Json
from fake_openai.wire import fail, respond

if TYPE_CHECKING:
    from fake_openai.server import FakeOpenAI

Outcome = Json | bytes | Fault


class BatchApi:
    def __init__(self, server: "FakeOpenAI") -> None:
        self.server = server
        self.file_numbers = itertools.count()

    def routes(self) -> list[web.RouteDef]:
        return [
            self._route("POST", "/v1/files", self.upload),
            self._route("GET", "/v1/files/{id}/content", self.content),
            self._route("POST", "/v1/batches", self.create),
            self._route("GET", "/v1/batches", self.listing),
            self._route("GET", "/v1/batches/{id}", self.retrieve),
        ]

    def _route(
        self, method: str, path: str, handler: Callable[[web.Request], Awaitable[Outcome]]
    ) -> web.RouteDef:
        async def handle(request: web.Request) -> web.Response:
            script = self.server.batch_script
            fault = script and script(method, request.path)
            outcome = fault or await handler(request)
            if isinstance(outcome, Fault):
                return await fail(request, outcome)
            return web.Response(body=outcome) if isinstance(outcome, bytes) else respond(outcome)

        return web.route(method, path, handle)

    async def upload(self, request: web.Request) -> Outcome:
        form = await request.post()
        file = form.get("file")
        if not isinstance(file, web.FileField) or form.get("purpose") != "batch":
            return faults.error(400, "A file with the purpose 'batch' is required.")
        content = file.file.read()
        return {
            "id": self._save(content),
            "object": "file",
            "bytes": len(content),
            "created_at": int(time.time()),
            "filename": file.filename,
            "purpose": "batch",
            "status": "processed",
        }

    async def content(self, request: web.Request) -> Outcome:
        name = request.match_info["id"]
        if (content := self.server.files.get(name)) is None:
            return _missing("file", request)
        batch = next((b for b in self.server.batches if b.output_file_id == name), None)
        return batch.download(content) if batch else content

    async def create(self, request: web.Request) -> Outcome:
        server, body = self.server, await request.json()
        metadata = body.get("metadata")
        if body.get("input_file_id") not in server.files:
            return faults.error(400, "No such input file.", param="input_file_id")
        if body.get("endpoint") != ENDPOINT or body.get("completion_window") != "24h":
            return faults.error(400, "Unsupported endpoint or completion window.")
        pairs = (metadata or {}).items()
        if len(pairs) > 16 or not all(
            len(key) <= 64 and isinstance(value, str) and len(value) <= 512 for key, value in pairs
        ):
            return faults.error(400, "Metadata takes 16 pairs of short strings.", param="metadata")
        queued = sum(b.tokens for b in server.batches if b.status in UNFINISHED and not b.error)
        batch = Batch(len(server.batches), body["input_file_id"], metadata)
        batch.load(
            server.files[batch.input_file_id],
            server.max_batch_rows,
            (server.max_queued_tokens or math.inf) - queued,
        )
        plan = server.batch_plan
        batch.plan = plan(batch) if callable(plan) else plan
        server.batches.append(batch)
        lost = batch.plan.lose_reply
        return faults.dropped() if lost is True else lost or batch.as_json()

    async def listing(self, request: web.Request) -> Outcome:
        batches = self.server.batches[::-1]
        if after := request.query.get("after"):
            batches = [batch for batch in batches if batch.id < after]
        page = batches[: min(int(request.query.get("limit", 20)), 100)]
        return {
            "object": "list",
            "data": [batch.as_json() for batch in page],
            "first_id": page[0].id if page else None,
            "last_id": page[-1].id if page else None,
            "has_more": len(batches) > len(page),
        }

    async def retrieve(self, request: web.Request) -> Outcome:
        if not (batch := self._find(request)):
            return _missing("batch", request)
        batch.poll(self.server.run_row, self._save)
        return batch.as_json()

    def _find(self, request: web.Request) -> Batch | None:
        return next((b for b in self.server.batches if b.id == request.match_info["id"]), None)

    def _save(self, content: bytes) -> str:
        name = f"file-{next(self.file_numbers):06}"
        self.server.files[name] = content
        return name


def _missing(kind: str, request: web.Request) -> Fault:
    return faults.error(404, f"No {kind} found with id '{request.match_info['id']}'.")
