"""Turning a request into tokens, so that nothing in its text acts as a control token."""

import json
import re
from datetime import date
from typing import Any

from jinja2 import TemplateError
from tokenizers import Tokenizer

from whyscore.method.calls import Request

# Templates insert today's date, which would give one request another reply tomorrow.
_TODAY = date(2025, 7, 8)
_NOW = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")

_SYSTEM, _USER = "\ue000system\ue000", "\ue000user\ue000"


class Prompter:
    """Applies a model's chat template and tokenizer."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer: Tokenizer = tokenizer.backend_tokenizer
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._control = set(self._tokenizer.get_added_tokens_decoder())
        spec = json.loads(self._tokenizer.to_str())
        self._plain = Tokenizer.from_str(json.dumps(spec | {"added_tokens": []}))
        # The template sees only placeholders, so it finds no switch such as /think.
        self._without_system = _frame(tokenizer, user=_USER)
        try:
            self._with_system = _frame(tokenizer, system=_SYSTEM, user=_USER)
        except TemplateError:
            self._with_system = []
        if _SYSTEM not in self._with_system:  # This template has no system role.
            self._with_system = _frame(tokenizer, user=f"{_SYSTEM}\n\n{_USER}")
        self._anchor = self._plain.encode("a", add_special_tokens=False).ids

    def encode(self, request: Request) -> list[int]:
        given = {_SYSTEM: request.system or "", _USER: request.prompt}
        text, spans = "", []
        for part in self._with_system if request.system else self._without_system:
            if part in given:
                spans.append((len(text), len(text) + len(given[part])))
            text += given.get(part, part)
        if request.prefill:
            spans.append((len(text), len(text) + len(request.prefill)))
            text += request.prefill

        # Encoded whole, as in training. Then control tokens in the given text are spelled out.
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        tokens = []
        for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            if token in self._control and any(a <= start and end <= b for a, b in spans):
                tokens += self._plain.encode(text[start:end], add_special_tokens=False).ids
            else:
                tokens.append(token)
        return tokens

    def decode(self, tokens: list[int]) -> str:
        # Some decoders drop a leading space, so an "a" is decoded in front and then cut off.
        text: str = self._tokenizer.decode(self._anchor + tokens, skip_special_tokens=False)
        return text[1:]


def _frame(tokenizer: Any, **contents: str) -> list[str]:
    messages = [{"role": role, "content": content} for role, content in contents.items()]
    text = tokenizer.apply_chat_template(
        messages,
        chat_template=_NOW.sub(
            lambda call: repr(_TODAY.strftime(call[2])), tokenizer.get_chat_template()
        ),
        add_generation_prompt=True,
        enable_thinking=False,
        tokenize=False,
    )
    return re.split(f"({_SYSTEM}|{_USER})", text)
