"""OpenAI's Batch API: uploading requests, creating and finding batches, and downloading answers."""

import io
from collections.abc import Awaitable, Callable, Iterator
from datetime import datetime
from typing import Any, TypeVar

import httpx2
import msgspec
import openai
from msgspec import Struct

from whyscore.errors import StoppedError
from whyscore.method.calls import Failed, Reply, Request
from whyscore.providers.base import Transient
from whyscore.providers.openai import wire
from whyscore.providers.openai.chat import OpenAIProvider, cleaned
from whyscore.secrets import redact

T = TypeVar("T")

MOST_ROWS = 50_000
MOST_BYTES = 100_000_000  # half of what OpenAI takes, since a file is held in memory
ENDED = ("completed", "expired", "cancelled", "failed")
_PATH = "/v1/chat/completions"
_TRANSFER_SECONDS = 900
_CLOCK_SKEW = 86_400
_NEVER_RUN = ("batch_expired", "batch_cancelled")
_NO_API = "{url} has no Batch API. Run without --batch."
_GONE = (
    "{url} does not know {what}. Either it has been deleted, as a batch's output is after 30 "
    "days, or the API key is not of the project that made the batch. In that case, resume with "
    "that project's key."
)

Row = dict[str, Any]
Rows = dict[bytes, Row]


class BatchError(StoppedError):
    """The provider stopped the work on a batch."""


class Unavailable(BatchError):
    """One batch, or its output, cannot be had."""


class RequestCounts(Struct):
    """A batch's progress, as the provider reports it."""

    completed: int | None = None
    failed: int | None = None


class Remote(Struct):
    """A batch as the provider reports it."""

    id: str
    status: str
    created_at: float = 0
    input_file_id: str | None = None
    output_file_id: str | None = None
    error_file_id: str | None = None
    request_counts: RequestCounts | None = None
    errors: Any = None

    @property
    def file_ids(self) -> list[str]:
        return [name for name in (self.output_file_id, self.error_file_id) if name]

    def counts(self, requests: int) -> tuple[int, int]:
        """Give how many of the batch's `requests` are reported as completed, and as failed."""
        counts = self.request_counts or RequestCounts()
        completed = min(max(counts.completed or 0, 0), requests)
        return completed, min(max(counts.failed or 0, 0), requests - completed)

    def rows_expected(self, requests: int) -> int:
        """Give the rows that its output and error files should hold together."""
        has_run = self.status == "completed" or self.file_ids
        return sum(self.counts(requests)) or (requests if has_run else 0)

    def problem(self) -> tuple[str, str]:
        """Give the code and message of why it failed."""
        match self.errors:
            case {"data": [dict(first), *_]}:
                return str(first.get("code")), redact(str(first.get("message", "no reason given")))
        return "no code", "no reason given"


class _File(Struct):
    """The reply to an upload."""

    id: str


class _Page(Struct):
    """One page of the list of batches."""

    data: list[Remote]
    has_more: bool = False


class BatchClient:
    """Calls the Batch API. Each method makes one attempt, and raises as `Provider.send` does."""

    def __init__(self, provider: OpenAIProvider) -> None:
        self.provider = provider
        self._raw = provider.client.with_raw_response

    def line(self, key: bytes, request: Request, attempt: int) -> bytes:
        provider = self.provider
        body = wire.request_body(provider.endpoint.model, request, attempt, provider.spelling)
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
        """Give the batch that was made from a file, if any. The listing is newest first."""
        oldest = datetime.fromisoformat(since).timestamp() - _CLOCK_SKEW
        query: dict[str, Any] = {"limit": 100}
        while True:
            call = self.provider.client.get(
                "/batches", cast_to=httpx2.Response, options={"params": query}
            )
            page = await self._json(call, _Page, "the list of batches")
            if found := [batch for batch in page.data if batch.input_file_id == file_id]:
                return found[0]
            if not page.has_more or not page.data or 0 < page.data[-1].created_at < oldest:
                return None
            query["after"] = page.data[-1].id

    async def retrieve(self, remote_id: str) -> Remote:
        return await self._json(self._raw.batches.retrieve(remote_id), Remote, remote_id)

    async def download(self, file_id: str) -> Iterator[tuple[bytes, Row] | None]:
        """Give each row with the key that `line` was given. A line that is no row gives None."""
        content = await self._content(self._raw.files.content(file_id), f"the output {file_id}")
        return (_keyed(wire.loose_json(line)) for line in io.BytesIO(content) if line.strip())

    def reader(self) -> Callable[[Row, str], Reply | Exception | None]:
        """Read the rows of one batch. None stands for a row that was never run."""
        provider, sent = self.provider, self.provider.dialect

        def read(row: Row, step: str) -> Reply | Exception | None:
            match row:
                case {"response": {"status_code": int(status), "body": body}} if 99 < status < 600:
                    if status == 200 and (reply := wire.reply_from(body)):
                        return cleaned(reply)
                    # The row may be older than the change that another batch's refusal led to.
                    earlier = provider.outcome(status, body, step, provider.first_dialect)
                    now = provider.outcome(status, body, step, sent)
                    return earlier if isinstance(now, Failed) else now
                case {"error": {"code": code}} if code in _NEVER_RUN:
                    return None
            said = redact(str(row.get("error") or "a row with no reply"))[:400]
            return Transient("server error", said, maybe_billed=True)

        return read

    async def _json(self, call: Awaitable[Any], kind: type[T], what: str = "") -> T:
        try:
            return msgspec.json.decode(await self._content(call, what), type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise Transient("server error", f"an unreadable reply: {error}") from None

    async def _content(self, call: Awaitable[Any], what: str) -> bytes:
        """`what` names the thing that is fetched, if it existed before."""
        provider = self.provider

        async def fetch() -> Any:
            try:
                return await call
            except openai.APIStatusError as error:
                if error.status_code not in (404, 410):
                    raise
                message = _GONE if what else _NO_API
                raise Unavailable(
                    message.format(url=provider.endpoint.base_url, what=what)
                ) from None

        try:
            sent = provider.dialect
            response = await provider.guarded(fetch(), "extract", sent, _TRANSFER_SECONDS)
        except Failed as failure:
            raise Unavailable(f"The Batch API refused a request: {failure.detail}") from None
        except BatchError:
            raise
        except StoppedError as error:
            raise BatchError(str(error), change=error.change) from None
        finally:
            # It is never started where the key is missing.
            call.close()  # type: ignore[attr-defined]
        return bytes(response.content)


def _keyed(row: Any) -> tuple[bytes, Row] | None:
    try:
        return bytes.fromhex(row["custom_id"]), row
    except (KeyError, TypeError, ValueError):
        return None
