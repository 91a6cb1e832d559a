"""Everything that decides a run's results. It is frozen when the run starts."""

from typing import Literal

from msgspec import Struct

from whyscore.method.calls import Step
from whyscore.method.steps import Method

Role = Literal["model", "judge_model", "explain_model", "predict_model"]
ROLES: dict[Step, Role] = {
    "extract": "model",
    "negate": "model",
    "check": "judge_model",
    "explain": "explain_model",
    "predict": "predict_model",
}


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
