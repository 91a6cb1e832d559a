"""Everything that decides a run's results. It is frozen when the run starts."""

from collections.abc import Iterable, Iterator
from typing import get_args

from msgspec import Struct

from whyscore.method.steps import STEPS, Method, Role
from whyscore.phrases import joined, setting

MODELS: tuple[Role, ...] = get_args(Role)
# Those that a setting of the same name gives as they are.
METHOD_SETTINGS = [
    n for n in Method.__struct_fields__ if n not in ("recipe", "samples", "decisions", "steered")
]


class Endpoint(Struct, frozen=True):
    """One model at one provider. The embedded model has no base URL."""

    model: str
    provider: str
    base_url: str | None = None
    reasoning_effort: str | None = None
    # More request fields, as the text of a JSON object with sorted keys.
    extra_body: str | None = None


class Design(Struct, frozen=True):
    method: Method
    recipe_name: str
    endpoints: dict[Role, Endpoint]
    # The settings from which the endpoints were worked out, for `--like` to start from.
    given: dict[str, str]

    def endpoint(self, step: str) -> Endpoint:
        return self.endpoints[STEPS[step].role]


class Change(Struct):
    """A setting that affects results, with its value in each of two designs."""

    name: str
    old: str
    new: str


def described(changes: Iterable[Change]) -> str:
    said = (setting(each.name) + f" is {each.old}, not {each.new}" for each in changes)
    return joined("; ", said)


def differences(stored: Design, new: Design) -> list[Change]:
    pairs = dict(_model_settings(stored, new))
    for name in (*METHOD_SETTINGS, "judge"):
        pairs[name] = getattr(stored.method, name), getattr(new.method, name)
    if stored.method.samples and new.method.samples:
        pairs["samples"] = stored.method.samples, new.method.samples
    if stored.method.recipe != new.method.recipe:
        pairs["recipe"] = f"{stored.recipe_name} as it was then", new.recipe_name
    return [Change(name, str(old), str(now)) for name, (old, now) in pairs.items() if old != now]


def _model_settings(stored: Design, new: Design) -> Iterator[tuple[str, tuple[object, object]]]:
    """Give each setting of the models under the name of the flag that set it."""
    judge_is_apart = bool({"judge_base_url", "judge_provider"} & new.given.keys())
    for role in MODELS:
        old, now = stored.endpoints[role], new.endpoints[role]
        if old.model != now.model:
            yield role if role in new.given else "model", (old.model, now.model)
            continue
        if old.provider != now.provider:
            name = "judge_provider" if role == "judge_model" and judge_is_apart else "provider"
            yield name, (old.provider, now.provider)
        if old.reasoning_effort != now.reasoning_effort:
            yield "reasoning_effort", (old.reasoning_effort, now.reasoning_effort)
        if old.extra_body != now.extra_body:
            is_own = role == "judge_model" and "judge_extra_body" in new.given
            yield "judge_extra_body" if is_own else "extra_body", (old.extra_body, now.extra_body)
