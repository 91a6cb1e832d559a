"""Noticing that a fault is the run's and not the row's, before it has eaten the budget."""

from collections import defaultdict, deque

from whyscore.errors import StoppedError
from whyscore.method.calls import Failed, Step
from whyscore.method.design import ROLES, Design
from whyscore.method.tokens import NO_LOGPROBS
from whyscore.providers.outcomes import no_logprobs
from whyscore.wording import flag_name

_PROVEN = 100  # answers, after which a step needs a longer run of failures


class Watch:
    def __init__(self, design: Design, *, keep_going: bool) -> None:
        self._design, self._keep_going = design, keep_going
        self._answers: dict[Step, int] = defaultdict(int)
        self._recent: dict[Step, deque[tuple[str, int] | None]] = defaultdict(
            lambda: deque(maxlen=60)
        )

    @property
    def judge_works(self) -> bool:
        return self._answers["check"] > 0

    def answered(self, step: Step) -> None:
        self._answers[step] += 1
        self._recent[step].append(None)

    def failed(self, step: Step, item: int, failure: Failed) -> None:
        """Raises when the run should stop."""
        self._recent[step].append((failure.reason, item))
        answers = self._answers[step]
        if failure.reason == NO_LOGPROBS:
            # Through a router, a few calls may reach a host that drops them.
            if not answers or len(self._alike(step, NO_LOGPROBS, 10)) >= 8:
                raise no_logprobs(self._design.endpoint(step), step)
            return
        span = 60 if answers >= _PROVEN else 20
        items = self._alike(step, failure.reason, span)
        if not self._keep_going and len(items) >= 0.95 * span and len(set(items)) >= 3:
            seen = min(span, len(self._recent[step]))
            cause = f"{failure.reason} ({failure.detail})" if failure.detail else failure.reason
            raise StoppedError(
                f"{len(items)} of the last {seen} {step} calls failed alike: {cause}. "
                "Mend the cause and resume, or add --keep-going if those rows really are bad.",
                change=f"{flag_name(ROLES[step])} MODEL",
                reason=failure.reason,
            )

    def _alike(self, step: Step, reason: str, span: int) -> list[int]:
        return [each[1] for each in list(self._recent[step])[-span:] if each and each[0] == reason]
