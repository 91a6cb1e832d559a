"""Everything that decides a run's results. It is frozen when the run starts."""

from typing import Literal

from msgspec import Struct

from whyscore.method.calls import Step
from whyscore.method.steps import Method
from whyscore.wording import flag_name

Role = Literal["model", "judge_model", "explain_model", "predict_model"]
ROLES: dict[Step, Role] = {
    "extract": "model",
    "negate": "model",
    "check": "judge_model",
    "explain": "explain_model",
    "predict": "predict_model",
}
MODELS = tuple(dict.fromkeys(ROLES.values()))
METHOD_SETTINGS = ("temperature", "top_logprobs", "draw", "check_applies", "check_contradicts")


class Endpoint(Struct, frozen=True):
    """One model at one provider. The embedded model has no base URL."""

    model: str
    provider: str
    base_url: str | None = None
    reasoning_effort: str | None = None


class Design(Struct, frozen=True):
    method: Method
    recipe_name: str
    endpoints: dict[Role, Endpoint]
    # The settings from which the endpoints were worked out, for `--like` to start from.
    given: dict[str, str]

    def endpoint(self, step: Step) -> Endpoint:
        return self.endpoints[ROLES[step]]


def differences(stored: Design, new: Design) -> list[str]:
    """The settings that affect results and differ, each with both values."""
    pairs: dict[str, tuple[object, object]] = {}
    for role in MODELS:
        old, now = stored.endpoints[role], new.endpoints[role]
        if role == "model" or role in new.given:
            pairs[role] = old.model, now.model
        if old.model == now.model:
            apart = (
                role == "judge_model" and {"judge_base_url", "judge_provider"} & new.given.keys()
            )
            for name in ("provider", "reasoning_effort"):
                if (both := (getattr(old, name), getattr(now, name)))[0] != both[1]:
                    pairs[f"judge_{name}" if apart and name == "provider" else name] = both
    pairs |= {
        name: (getattr(stored.method, name), getattr(new.method, name)) for name in METHOD_SETTINGS
    }
    judges = [
        f"sample ({d.method.samples})" if d.method.samples else "logprobs" for d in (stored, new)
    ]
    pairs["judge"] = judges[0], judges[1]
    if stored.method.recipe != new.method.recipe:
        pairs["recipe"] = f"{stored.recipe_name} as it was then", new.recipe_name
    return [
        f"{flag_name(name)} is {old}, not {now}" for name, (old, now) in pairs.items() if old != now
    ]
