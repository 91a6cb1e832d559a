"""The prices of one run's calls, and the charge for each reply."""

from whyscore.engine.context import Context
from whyscore.errors import StoppedError
from whyscore.log import log
from whyscore.method.calls import Reply, Request
from whyscore.providers.prices import Charge, Price, charge_for, price_needed, price_of


class Billing:
    def __init__(self, context: Context, *, batch: bool) -> None:
        self._run, self._batch = context.run, batch
        self._prices: dict[tuple[str, bool], Price | None] = {}
        self._warned = False

    def at_most(self, request: Request) -> float:
        """What to set aside for a call."""
        if price := self._price(request):
            return price.at_most(request)
        if self._run.terms.max_cost is not None:
            raise StoppedError(price_needed(self._run.design.endpoint(request.step).model))
        return 0.0

    def charge(self, request: Request, reply: Reply) -> Charge:
        charge = charge_for(request, reply, self._price(request))
        if charge.misreported and not self._warned:
            self._warned = True
            log.warning(
                "usage_misreported",
                message=f"{self._run.design.endpoint(request.step).provider} reports token counts "
                "that cannot be true. The cost of those calls is guessed from their text, and the "
                "most that they could cost stays set aside.",
            )
        return charge

    def _price(self, request: Request) -> Price | None:
        if (kind := (request.step, request.decision)) not in self._prices:
            endpoint, given = self._run.design.endpoint(request.step), self._run.terms.prices
            price = price_of(endpoint, given, batch=self._batch, decision=request.decision)
            self._prices[kind] = price
        return self._prices[kind]
