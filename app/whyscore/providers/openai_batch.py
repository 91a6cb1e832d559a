"""OpenAI's Batch API: files up, batches made and found, answers down."""

import io
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeVar

import httpx2
import msgspec
from msgspec import Struct

from whyscore.errors import StoppedError
from whyscore.method.calls import Failed, Reply, Request, Step
from whyscore.providers import wire
from whyscore.providers.base import Transient
from whyscore.providers.openai_chat import OpenAIProvider, cleaned
from whyscore.secrets import redact

T = TypeVar("T")

MOST_ROWS = 50_000
MOST_BYTES = 100_000_000  # half of what OpenAI takes, since a file is held in memory
ENDED = ("completed", "expired", "cancelled", "failed")
_PATH = "/v1/chat/completions"
_TRANSFER_SECONDS = 900
_CLOCK_SKEW = 86_400


class Counts(Struct):
    completed: int = 0
    failed: int = 0


class Remote(Struct):
    """A batch as the provider reports it."""

    id: str
    status: str
    created_at: float = 0
    input_file_id: str | None = None
    output_file_id: str | None = None
    error_file_id: str | None = None
    request_counts: Counts | None = None
    errors: Any = None

    def problem(self) -> tuple[str, str]:
        """Code and message of why it failed."""
        first = ((self.errors or {}).get("data") or [{}])[0]
        return str(first.get("code")), redact(str(first.get("message", "no reason given")))


class _File(Struct):
    id: str


class _Page(Struct):
    data: list[Remote]
    has_more: bool = False


class BatchClient:
    """Each method makes one attempt, and raises as `Provider.send` does."""

    def __init__(self, provider: OpenAIProvider) -> None:
        self.provider = provider
        self._raw = provider.client.with_raw_response

    def line(self, key: bytes, request: Request) -> bytes:
        body = wire.request_body(self.provider.endpoint.model, request, self.provider.dialect)
        row = {"custom_id": key.hex(), "method": "POST", "url": _PATH, "body": body}
        return msgspec.json.encode(row) + b"\n"

    async def upload(self, tag: str, content: bytes) -> str:
        call = self._raw.files.create(file=(f"whyscore-{tag}.jsonl", content), purpose="batch")
        return (await self._json(call, _File)).id

    async def create(self, tag: str, file_id: str) -> Remote:
        call = self._raw.batches.create(
            input_file_id=file_id,
            endpoint=_PATH,  # type: ignore[arg-type]
            completion_window="24h",
            metadata={"whyscore": tag},
        )
        return await self._json(call, Remote)

    async def find(self, file_id: str, since: str) -> Remote | None:
        """The batch that was made from a file, if any. The listing is newest first."""
        oldest = datetime.fromisoformat(since).timestamp() - _CLOCK_SKEW
        query: dict[str, Any] = {"limit": 100}
        while True:
            call = self.provider.client.get(
                "/batches", cast_to=httpx2.Response, options={"params": query}
            )
            page = await self._json(call, _Page)
            if found := [batch for batch in page.data if batch.input_file_id == file_id]:
                return found[0]
            if not page.has_more or not page.data or 0 < page.data[-1].created_at < oldest:
                return None
            query["after"] = page.data[-1].id

    async def retrieve(self, remote_id: str) -> Remote:
        return await self._json(self._raw.batches.retrieve(remote_id), Remote)

    async def download(self, file_id: str) -> Iterator[tuple[bytes, dict[str, Any]]]:
        """Each readable row, with the key that was given to `line`."""
        content = await self._content(self._raw.files.content(file_id))
        return _keyed(map(wire.loose_json, io.BytesIO(content)))

    def reader(self) -> Callable[[dict[str, Any], Step], Reply | Exception | None]:
        """Reads the rows of one batch. None stands for a row that was never run."""
        sent = self.provider.dialect

        def read(row: dict[str, Any], step: Step) -> Reply | Exception | None:
            if not isinstance(response := row.get("response"), dict):
                return None
            status, body = response.get("status_code") or 500, response.get("body")
            if status == 200 and (reply := wire.reply_from(body)):
                return cleaned(reply)
            return self.provider.outcome(status, body, {}, step, sent)

        return read

    async def _json(self, call: Awaitable[Any], kind: type[T]) -> T:
        try:
            return msgspec.json.decode(await self._content(call), type=kind)
        except msgspec.DecodeError as error:
            raise Transient("server error", f"an unreadable reply: {error}") from None

    async def _content(self, call: Awaitable[Any]) -> bytes:
        provider = self.provider
        try:
            response = await provider.guarded(call, "extract", provider.dialect, _TRANSFER_SECONDS)
        except Failed as failure:
            raise StoppedError(f"The Batch API refused a request: {failure.detail}") from None
        except StoppedError as error:
            if not error.change:  # Only a 404 suggests another model, which here is no cure.
                raise
            raise StoppedError(
                f"{provider.endpoint.base_url} has no Batch API, or the key is not of the project "
                "that made the batch. Check the key, or run without --batch."
            ) from None
        return bytes(response.content)


def _keyed(rows: Iterable[Any]) -> Iterator[tuple[bytes, dict[str, Any]]]:
    for row in rows:
        with suppress(KeyError, TypeError, ValueError):
            yield bytes.fromhex(row["custom_id"]), row
