"""The life of a batch: validated, queued, run, and written out."""

import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec

from fake_openai.calls import Call, Fault, Json

ENDPOINT = "/v1/chat/completions"
UNFINISHED = ("validating", "in_progress")


@dataclass(frozen=True)
class Plan:
    """What becomes of a batch."""

    polls: int = 1  # it ends at this retrieval; listing does not count
    hold: bool = False  # it stays in progress until released
    end: str = "completed"  # or "expired" or "cancelled"
    share: float = 0.5  # of its rows are run and billed if it expires or is cancelled
    shuffle: bool = False
    missing: int = 0  # this many rows are never run, never billed, and in neither file
    lose_reply: bool | Fault = False  # it is created, but the client is dropped or gets this
    damage: Callable[[bytes], bytes] | None = None  # what a download makes of its output file
    damaged: float = math.inf  # for this many downloads
    misreported: Json | None = None  # laid over its description, once it has ended


@dataclass
class Batch:
    number: int
    input_file_id: str
    metadata: dict[str, str] | None
    rows: list[Json] = field(default_factory=list)
    plan: Plan = Plan()
    status: str = "validating"
    tokens: int = 0
    polls: int = 0
    downloads: int = 0
    released: bool = False
    error: Json | None = None
    completed: int = 0
    failed: int = 0
    output_file_id: str | None = None
    error_file_id: str | None = None
    created_at: int = field(default_factory=lambda: int(time.time()))

    @property
    def id(self) -> str:
        return f"batch_{self.number:06}"

    def load(self, content: bytes, max_rows: int, token_room: float) -> None:
        """Read the input. As at OpenAI, what is wrong with it shows only at a later poll."""
        ids, models = set(), set()
        for line, text in enumerate(content.splitlines(), 1):
            try:
                row = msgspec.json.decode(text)
                call, custom_id = Call(row["body"], {}), row["custom_id"]
            except (msgspec.DecodeError, LookupError, TypeError, AttributeError):
                return self._refuse("invalid_json_line", "This line is not a request.", line)
            if row.get("url") != ENDPOINT or row.get("method") != "POST":
                return self._refuse("invalid_url", "The URL is not the batch's endpoint.", line)
            if custom_id in ids:
                return self._refuse("duplicate_custom_id", "This custom_id is a duplicate.", line)
            ids.add(custom_id)
            models.add(call.model)
            if len(models) > 1:
                return self._refuse("mismatched_model", "A batch takes a single model.", line)
            self.rows.append(row)
            self.tokens += call.estimate
        if not self.rows:
            self._refuse("empty_file", "The input file is empty.")
        elif len(self.rows) > max_rows:
            self._refuse("too_many_tasks", f"A batch takes at most {max_rows} requests.")
        elif self.tokens > token_room:
            self._refuse(
                "token_limit_exceeded",
                f"Enqueued token limit reached for {models.pop()} in organization org-fake. "
                "Please try again once some in_progress batches have been completed.",
            )
        return None

    def _refuse(self, code: str, message: str, line: int | None = None) -> None:
        self.error = {"code": code, "message": message, "line": line, "param": None}

    def poll(self, run: Callable[[Json], tuple[int, object]], save: Callable[[bytes], str]) -> None:
        """Move on by one retrieval. `run` answers a row's body; `save` stores a file."""
        if self.status not in UNFINISHED:
            return
        self.polls += 1
        if self.error:
            self.status = "failed"
        elif self.released or (self.polls >= self.plan.polls and not self.plan.hold):
            self._finish(self.plan.end, run, save)
        else:
            self.status = "in_progress"

    def _finish(
        self, end: str, run: Callable[[Json], tuple[int, object]], save: Callable[[bytes], str]
    ) -> None:
        rng = random.Random(self.number)
        rows = list(self.rows)
        for _ in range(min(self.plan.missing, len(rows))):
            rows.pop(rng.randrange(len(rows)))
        if self.plan.shuffle:
            rng.shuffle(rows)
        reached = len(rows) if end == "completed" else int(len(rows) * self.plan.share)
        output: list[Json] = []
        errors: list[Json] = []
        for index, row in enumerate(rows):
            name = f"req_{self.number}_{index}"
            status, response, error = 0, None, None
            if index >= reached:
                error = {"code": f"batch_{end}", "message": f"The batch was {end} first."}
            else:
                status, body = run(row["body"])
                if status:
                    response = {"status_code": status, "request_id": name, "body": body}
                else:
                    error = {"code": "request_timeout", "message": "The request timed out."}
            line = {"id": f"batch_{name}", "custom_id": row["custom_id"]}
            (output if status == 200 else errors).append(
                line | {"response": response, "error": error}
            )
        encode = msgspec.json.Encoder().encode_lines
        self.output_file_id = save(encode(output)) if output else None
        self.error_file_id = save(encode(errors)) if errors else None
        self.status, self.completed, self.failed = end, len(output), len(errors)

    def download(self, content: bytes) -> bytes:
        self.downloads += 1
        damage = self.plan.damage
        return damage(content) if damage and self.downloads <= self.plan.damaged else content

    def as_json(self) -> Json:
        total = 0 if self.status in ("validating", "failed") else len(self.rows)
        return {
            "id": self.id,
            "object": "batch",
            "endpoint": ENDPOINT,
            "completion_window": "24h",
            "status": self.status,
            "errors": {"object": "list", "data": [self.error]} if self.status == "failed" else None,
            "input_file_id": self.input_file_id,
            "output_file_id": self.output_file_id,
            "error_file_id": self.error_file_id,
            "created_at": self.created_at,
            "expires_at": self.created_at + 24 * 3600,
            "request_counts": {"total": total, "completed": self.completed, "failed": self.failed},
            "metadata": self.metadata,
            **({} if self.status in UNFINISHED else self.plan.misreported or {}),
        }
