"""The cache: every paid reply, under a key of what was asked."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct, json
from sqlalchemy import Connection, func, select

from whyscore.method.calls import Failed, Reply, Request, Token
from whyscore.method.design import Endpoint
from whyscore.method.steps import logged_as
from whyscore.store import bulk, schema, spending

_COLUMNS = """calls (key, attempt, run_id, created_at, step, provider, model, temperature,
    max_tokens, draw, sample, top_logprobs, reasoning_effort, served_model, finish_reason, refusal,
    input_tokens, output_tokens, cost_usd, batch, system, prefill, prompt, reply)"""
_encode = json.Encoder().encode


class Paid(Struct, gc=False):
    """A reply that has been paid for and is about to be stored, with its request and its cost."""

    key: bytes
    attempt: int
    endpoint: Endpoint
    request: Request
    reply: Reply
    cost: float | None
    batch: bool = False
    created_at: str = ""


def cache_key(endpoint: Endpoint, request: Request) -> bytes:
    """Any change to these bytes makes every user pay again. A test pins them."""
    asked = (
        1,  # the version of this list
        endpoint.provider,
        endpoint.model,
        request.system,
        request.prompt,
        request.prefill,
        repr(float(request.temperature)),
        request.max_tokens,
        request.top_logprobs,
        endpoint.reasoning_effort,
        request.draw,
        request.sample,
    )
    # Later settings count only when they are used, so that older keys stay as they were.
    later = {"decision": request.decision, "extra_body": endpoint.extra_body}
    used = [pair for pair in later.items() if pair[1]]
    return hashlib.sha256(_encode((*asked, *used))).digest()[:16]


def lookup(connection: Connection, keys: Sequence[bytes]) -> list[Sequence[Reply]]:
    """Give the stored attempts of each key, oldest first."""
    rows = bulk.among(
        connection,
        """SELECT key, id, run_id, reply, finish_reason, refusal, served_model, input_tokens,
        top_logprobs FROM calls WHERE key IN {} ORDER BY key, attempt""",
        set(keys),
    )
    tokens = _tokens(connection, [row.id for row in rows if row.top_logprobs is not None])
    found: dict[bytes, list[Reply]] = defaultdict(list)
    for key, call_id, run_id, text, finish_reason, refusal, served_model, read, _ in rows:
        said = text, finish_reason, refusal, tokens.get(call_id), served_model, read
        found[key].append(Reply(*said, call_id=call_id, run_id=run_id))
    return [found.get(key, ()) for key in keys]


def _tokens(connection: Connection, call_ids: list[int]) -> dict[int, list[Token]]:
    tokens: dict[int, list[Token]] = defaultdict(list)
    for call_id, rank, text, logprob in bulk.among(
        connection,
        """SELECT call_id, rank, token, logprob FROM token_logprobs
        WHERE call_id IN {} ORDER BY call_id, token_index, rank""",
        call_ids,
    ):
        if rank:
            tokens[call_id][-1].top.append((text, logprob))
        else:
            tokens[call_id].append(Token(text, logprob, []))
    return tokens


def commit(
    connection: Connection, run_id: int, paid: Sequence[Paid], release: float = 0
) -> list[Sequence[Reply]]:
    """Store replies and their cost. Gives, for each, the stored attempts at its request.

    Where another process committed the same request first, its reply comes first, and this one is
    kept as the next attempt. `release` is the part of the money set aside that is now spent.
    """
    late = _insert(connection, run_id, paid)
    stored = {call.key for call in paid} - {call.key for call in late}
    while late:
        behind = [call for call in late if not _is_stored(connection, run_id, call)]
        for call in behind:
            call.attempt += 1
        late = _insert(connection, run_id, behind)
        stored |= {call.key for call in behind}
    counted = [call for call in paid if call.key in stored]
    if counted and release:
        spending.hold(connection, run_id, -release)
    spending.count(connection, run_id, [(c.endpoint.model, c.reply, c.cost) for c in counted])
    several = [call.key for call in paid if call.attempt or call.key not in stored]
    attempts = dict(zip(several, lookup(connection, several), strict=True))
    return [attempts.get(call.key) or [call.reply] for call in paid]


def _insert(connection: Connection, run_id: int, paid: Sequence[Paid]) -> list[Paid]:
    """Give the calls that were not inserted, because a row has the same key and attempt."""
    rows, created_at = [], bulk.now()
    for call in paid:
        call.created_at = call.created_at or created_at
        endpoint, request, reply = call.endpoint, call.request, call.reply
        rows.append((
            call.key, call.attempt, run_id, call.created_at, logged_as(request.step),
            endpoint.provider, endpoint.model, request.temperature, request.max_tokens,
            request.draw, request.sample, request.top_logprobs, endpoint.reasoning_effort,
            reply.served_model,
            reply.finish_reason, reply.refusal, reply.input_tokens, reply.output_tokens, call.cost,
            int(call.batch), request.system, request.prefill, request.prompt, reply.text,
        ))  # fmt: skip
    rows.sort()  # Processes that lock keys in one order cannot deadlock.
    ids = bulk.insert_keyed(connection, _COLUMNS, rows)
    late, tokens = [], []
    for call in paid:
        if (call_id := ids.get(call.key)) is None:
            late.append(call)
            continue
        call.reply.call_id, call.reply.run_id = call_id, run_id
        for index, token in enumerate(call.reply.tokens or ()):
            tokens.append((call_id, index, 0, token.text, token.logprob))
            tokens += [(call_id, index, rank, *pair) for rank, pair in enumerate(token.top, 1)]
    bulk.insert(connection, "token_logprobs (call_id, token_index, rank, token, logprob)", tokens)
    return late


def _is_stored(connection: Connection, run_id: int, call: Paid) -> bool:
    """Tell whether a commit went through and only its confirmation was lost."""
    same = {"key": call.key, "run_id": run_id, "created_at": call.created_at}
    query = select(schema.calls.c.id).filter_by(**same, reply=call.reply.text)
    return connection.scalar(query) is not None


def last_call_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(schema.calls.c.id))) or 0


def load_failures(connection: Connection, run_id: int) -> dict[bytes, tuple[str, str | None]]:
    rows = connection.execute(select(schema.failures).filter_by(run_id=run_id))
    return {row.key: (row.reason, row.detail) for row in rows}


def save_failures(
    connection: Connection, run_id: int, failures: Iterable[tuple[bytes, Failed]]
) -> None:
    rows = [(run_id, key, failure.reason, failure.detail) for key, failure in failures]
    bulk.insert_new(connection, "failures (run_id, key, reason, detail)", rows)


def copy_failures(connection: Connection, source_id: int, run_id: int) -> None:
    """Copy a run's failures, so that an offline replay fails the same rows."""
    failures = load_failures(connection, source_id).items()
    save_failures(connection, run_id, [(key, Failed(*told)) for key, told in failures])
