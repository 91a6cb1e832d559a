"""Noticing that a server read only part of a prompt, as Ollama does without a word.

A low count of prompt tokens is only a hint, since tokenizers differ and some servers leave out the
tokens that they had cached. So the prompt is sent again with more text after it. A server that cuts
prompts then reports the very same count.
"""

from msgspec.structs import replace

from whyscore.method.calls import Failed, Reply, Request
from whyscore.method.design import Endpoint
from whyscore.providers.openai.profiles import OPENAI_URL

_SMALLEST_CONTEXT = 100  # tokens
_MOST_CHARACTERS = 6  # for a token, in ordinary text


def may_be_cut(endpoint: Endpoint, request: Request, tokens: int) -> bool:
    """Tell whether the count is low for the text, or is a usual size of a context."""
    size = len(request.prompt) + len(request.system or "")
    # The embedded model and OpenAI refuse a prompt that is too long.
    if not _SMALLEST_CONTEXT <= tokens < size or endpoint.base_url in (None, OPENAI_URL):
        return False
    is_round = (tokens + 1) % 512 <= 3 or (tokens + 1) % 1000 <= 3
    return is_round or size > tokens * _MOST_CHARACTERS


def lengthened(request: Request, tokens: int) -> Request:
    """The count is in the text, so that a reply from before the context grew does not answer it."""
    return replace(request, prompt=request.prompt + _padding(tokens), draw=0, sample=0)


def was_cut(tokens: int, longer: Reply) -> bool:
    """If the count grew by more than the added text, the context has been raised since the cut."""
    growth = longer.input_tokens - tokens
    return growth == 0 or growth > len(_padding(tokens))


def cut_short(reply: Reply) -> Failed:
    detail = f"The server read only {reply.input_tokens:,} tokens of the prompt. Raise its context."
    return Failed("context too long", detail)


def _padding(tokens: int) -> str:
    return f"\n\n(Ignore this line, which tests the limit of {tokens}.)" * 5
