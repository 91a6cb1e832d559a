"""Noticing that a fault is the run's and not the row's, before it has eaten the budget."""

from collections import defaultdict, deque

from whyscore.defaults import NEARLY_ALL
from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.method.calls import Failed, Read, Reply, Request
from whyscore.method.design import Design
from whyscore.method.replies.beliefs import NO_LOGPROBS, Belief
from whyscore.method.steps import STEPS, logged_as
from whyscore.providers.openai.faults import no_logprobs
from whyscore.wording import flag_name, mostly_bounds

_PROVEN = 100  # answers, after which a step needs a longer run of failures
_FIRST_SCORES = 30  # after which it is clear whether the judge gives only bounds


class FailureGuard:
    """Each kind of check is watched by itself, so that a good one cannot hide a bad one."""

    def __init__(self, design: Design, *, keep_going: bool) -> None:
        self._design, self._keep_going = design, keep_going
        self._answers: dict[str, int] = defaultdict(int)
        self._recent: dict[str, deque[tuple[str, int] | None]] = defaultdict(
            lambda: deque(maxlen=60)
        )
        self._bounds: list[bool] = []

    @property
    def judge_works(self) -> bool:
        return self._answers["check"] > 0

    def answered(self, request: Request, reply: Reply, read: Read) -> None:
        self._answers[name := request.step] += 1
        self._recent[name].append(None)
        is_score = STEPS[name].subject in ("rule", "negation")
        if is_score and len(self._bounds) < _FIRST_SCORES and isinstance(b := read(reply), Belief):
            self._bounds.append(b.one_sided)
            if len(self._bounds) == _FIRST_SCORES <= sum(self._bounds) / NEARLY_ALL:
                log.warning("bounds", message=mostly_bounds(sum(self._bounds), _FIRST_SCORES))

    def failed(self, request: Request, item: int, failure: Failed) -> None:
        """Raises when the run should stop."""
        name = request.step
        self._recent[name].append((failure.reason, item))
        answers = self._answers[name]
        if failure.reason == NO_LOGPROBS:
            # Through a router, a few calls may reach a host that drops them.
            if not self._answers[logged_as(name)] or len(self._alike(name, NO_LOGPROBS, 10)) >= 8:
                raise no_logprobs(self._design.endpoint(name), name)
            return
        span = 60 if answers >= _PROVEN else 20
        # Whatever their reasons: a model that cannot do a step fails it in several ways.
        failures = [each for each in list(self._recent[name])[-span:] if each]
        items = {item for _, item in failures}
        if not self._keep_going and len(failures) >= 0.95 * span and len(items) >= 3:
            seen = min(span, len(self._recent[name]))
            cause = f"{failure.reason} ({failure.detail})" if failure.detail else failure.reason
            raise StoppedError(
                f"{len(failures)} of the last {seen} {name} calls failed alike: {cause}. "
                "Mend the cause and resume, or add --keep-going if those rows really are bad.",
                change=f"{flag_name(STEPS[name].role)} MODEL",
                reason=failure.reason,
            )

    def _alike(self, name: str, reason: str, span: int) -> list[int]:
        return [each[1] for each in list(self._recent[name])[-span:] if each and each[0] == reason]
