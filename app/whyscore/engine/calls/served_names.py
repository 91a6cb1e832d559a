"""Keeping the replies of two models, or of one with and without thinking, out of one run."""

from whyscore.engine.context import Context
from whyscore.errors import StoppedError
from whyscore.phrases import say
from whyscore.store import served

THINKING_OFF = "{} with its thinking off"


class ServedNames:
    """Decides on each name that a server gives to one of a run's models."""

    def __init__(self, context: Context) -> None:
        self._run, self._session, self._state = context.run, context.session, context.retry_state
        # Whether a name that the run's results rest on has lost its acceptance.
        self.revoked = False

    async def admit(self, model: str, name: str) -> None:
        """Raise unless the run may use a reply that was served under this name."""
        if (model, name) in self._state.accepted:
            return
        models = {endpoint.model for endpoint in self._run.design.endpoints.values()}
        others = models - {model} if model in models else set()
        clash = await self._session.write(served.admit, self._run.id, model, name, others)
        if not clash:
            self._state.accepted.add((model, name))
            self._state.refused.discard((model, name))
            return
        self.revoked |= clash.revoked
        if clash.model == model:
            what = f"{model} was served as {clash.name}, and a reply has now come from {name}"
        else:
            what = f"{clash.model} and {model} were both served as {name}"
        raise StoppedError(
            say(
                "{what}. That reply is kept, and is in no result. Put the server right and "
                "resume, or <<resume with {--accept-served-model:True}|press “Also use”>> to use "
                "it all the same.",
                what=what,
            ),
            code="served_model",
            model=model,
            served_model=name,
        )
