"""Turning a model's thinking off, as soon as a reply shows any.

Each kind of server has its own request field for that, a switch, and most ignore the others'. So
the switches are tried in turn, until a reply ends with no thinking in it. A reply with thinking is
an answer only when no switch is left, so that a run does not hold answers of both kinds.
"""

import json
import re
from typing import Any

from msgspec.structs import asdict

from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.method.calls import Reply
from whyscore.method.design import Endpoint
from whyscore.method.replies.text import separate_thinking
from whyscore.method.steps import STEPS
from whyscore.phrases import say
from whyscore.providers.base import TAG_OR_SPACE, CutThought, shows_thinking
from whyscore.providers.openai.profiles import Profile, profile
from whyscore.providers.openai.wire import Dialect, Reasoned
from whyscore.wording import flag_name

Switch = dict[str, Any]

_TEMPLATE: Switch = {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}}
_EFFORT: Switch = {"reasoning_effort": "none"}
_DEEPSEEK: Switch = {"thinking": {"type": "disabled"}}
_OPENROUTER: Switch = {"reasoning": {"enabled": False}}

# How a model that talks to itself begins. No step asks for a text that begins so.
_DELIBERATES = re.compile(
    r"\W*(?:(?:okay|ok|alright|all right|right|so|well|first|now)\W+){0,3}"
    r"(?:hmm+\b|wait\b|let me (?:think|see|try|start|break|figure|look|recall|analy[sz]e|parse)"
    r"|let['’]s (?:think|see|tackle|figure)|the user\b|user (?:wants|asks|says)"
    r"|(?:I|we)(?: need| have| must| should| want)(?! a\b| an\b)\b|(?:I am|I['’]m) (?:trying|asked)"
    r"|we(?: are|['’]re) (?:given|asked)|(?:here['’]s a )?(?:thinking|thought) process)"
    r"|\W*(?:okay|alright), so\b|\s*(?:嗯|好的，|首先，)",
    re.IGNORECASE,
)
_VERDICT = re.compile(r"\W*(?:true|false|yes|no|p|u)\b(?! or\b)", re.IGNORECASE)
_RULE = re.compile(r"(?:[^.]{0,160}:)?\W*if\b(?!-)", re.IGNORECASE)
# How an answer of each kind begins.
_BEGINNINGS = {
    "label": _VERDICT,
    "statement": _RULE,
    "explanation": re.compile(r"(?:.*\n){0,3}\W*(?:reason\b|1\b)", re.IGNORECASE),
}


def mark_thinking(reply: Reply, *, certain: bool = False) -> None:
    """Make a reply's text show its thinking, since only the text is stored.

    A server may keep the thought to itself. One that was cut off has no tag at all where the chat
    template itself opens the thinking, and must not be read as an answer.
    """
    if isinstance(reply, Reasoned):
        if reply.text.strip() and not shows_thinking(reply.text):
            reply.text = f"<think>…</think>{reply.text}"
    elif reply.finish_reason == "length" and (certain or _DELIBERATES.match(reply.text)):
        reply.text = (
            reply.text if separate_thinking(reply.text).thinking else f"<think>{reply.text}"
        )


class ThinkingSwitch:
    """The search for one endpoint's switch. `current` is what to send, and is empty at first."""

    def __init__(self, endpoint: Endpoint, dialect: Dialect) -> None:
        self._endpoint = endpoint
        self._switches = [_TEMPLATE, _EFFORT, _DEEPSEEK, _OPENROUTER]
        if dialect.require_parameters:
            self._switches.reverse()
        # OpenAI's models never think in their text.
        self._may_hide = profile(endpoint.model) == Profile()
        # What the user has said about thinking stands.
        is_set = re.search("think|reasoning", endpoint.extra_body or "")
        if is_set or endpoint.reasoning_effort not in (None, "none"):
            self._switches = []
        elif endpoint.reasoning_effort:
            self._switches.remove(_EFFORT)
        self.current: Switch = {}
        self._untried = list(self._switches)
        # Whether its answers come with thinking that stays on. None until that is known.
        self.thinks: bool | None = None if self._switches else True
        # The switches under which a reply has come with no thinking.
        self._proven: list[Switch] = []
        # Whether thoughts have come with tags, and whether without an opening one.
        self._tags_seen = self._template_opens = False
        self._told = False
        self._answered: set[str] = set()

    def read(self, step: str, reply: Reply, sent: Switch) -> Reply:
        """Give the reply, or a `CutThought` if it has thinking that may yet be turned off."""
        # A model can also stop by itself in the middle of a thought.
        unended = reply.text.startswith("<think>") and separate_thinking(reply.text).start is None
        is_whole, tagged = reply.finish_reason != "length" and not unended, _thinks(reply)
        if is_whole and not tagged:
            self._answered.add(step)
            if reply.text.strip():
                self._prove(sent)
            return reply
        self._tags_seen |= tagged
        mark_thinking(reply, certain=self._template_opens and sent not in self._proven)
        thinks = _thinks(reply)
        self._template_opens |= thinks and (not tagged or _has_closing_tag_alone(reply.text))
        if not thinks and self._only_ran_on(step, reply, sent):
            self._answered.add(step)
            if sent:
                self._prove(sent)
            return reply
        if sent != self.current or self._next():
            return CutThought(**asdict(reply))
        self.thinks = thinks or self.thinks
        if is_whole:
            self._answered.add(step)
        elif thinks and step not in self._answered and not separate_thinking(reply.text).answer:
            self.thinks = None if self._switches else True  # The user may now turn it off.
            return CutThought(**asdict(reply), stop=self._stop(step))
        return reply

    def refused(self, sent: Switch) -> bool:
        """Tell whether the switch may be what the server refused. If so, another is sent next."""
        if not sent or sent in self._proven:
            return False
        if sent == self.current:
            self._next()
        return True

    def _only_ran_on(self, step: str, reply: Reply, sent: Switch) -> bool:
        """Tell whether a text with no tag is a long answer. If in doubt, the switches are tried."""
        may_be_untagged = self._may_hide and not self._tags_seen and sent not in self._proven
        return not may_be_untagged or bool(_BEGINNINGS[STEPS[step].kind].match(reply.text))

    def _prove(self, sent: Switch) -> None:
        """Record that a reply came with no thinking under this switch."""
        if sent not in self._proven:
            self._proven.append(sent)
        self.thinks = self.thinks or False
        if sent and not self._told:
            self._told = True
            log.warning(
                "thinking_off",
                message=f"{self._endpoint.model} thinks before it answers, so its thinking is "
                f"turned off with {json.dumps(sent)}.",
            )

    def _next(self) -> bool:
        """Move to the next switch, or at last back to the best so far. False if nothing changed."""
        before = self.current
        best = next(filter(None, reversed(self._proven)), {})
        self.current = self._untried.pop(0) if self._untried else best
        return self.current != before

    def _stop(self, step: str) -> StoppedError:
        cause = (
            "None of the known switches turns its thinking off."
            if self._switches
            else say("Its thinking is as {--reasoning-effort} or {--extra-body} sets it.")
        )
        return StoppedError(
            say(
                "{model} at {provider} thinks until its output cap, and gives no answer to a "
                "{step} call. {cause} Turn it off at the server and resume, give the server's "
                "own switch with {--extra-body}, raise max_tokens in a recipe, or choose a "
                "model that does not think.",
                model=self._endpoint.model,
                provider=self._endpoint.provider,
                step=step,
                cause=cause,
            ),
            change=f"{flag_name(STEPS[step].role)} MODEL",
        )


def _thinks(reply: Reply) -> bool:
    return isinstance(reply, Reasoned) or shows_thinking(reply.text)


def _has_closing_tag_alone(text: str) -> bool:
    thought = "".join(separate_thinking(text).thinking[:1])
    return bool(thought) and not TAG_OR_SPACE.match(thought.lstrip())
