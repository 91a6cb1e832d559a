"""What /metrics reports."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from whyscore.api.service import Service
from whyscore.store.status import statuses


class Metrics(Collector):
    """From the database, so that they count what workers do too."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        items = GaugeMetricFamily("whyscore_items", "Items by status.", labels=["run", "status"])
        calls = CounterMetricFamily("whyscore_calls", "Calls paid for.", labels=["run"])
        cost = CounterMetricFamily("whyscore_cost_usd", "Dollars spent, if known.", labels=["run"])
        for run in statuses(self._service.database):
            for status in ("pending", "scored", "failed"):
                items.add_metric([run.run, status], getattr(run, status))
            calls.add_metric([run.run], run.calls)
            if run.cost_usd is not None:
                cost.add_metric([run.run], run.cost_usd)
        in_flight = self._service.hub.slots.in_flight
        yield from (
            items,
            calls,
            cost,
            GaugeMetricFamily("whyscore_calls_in_flight", "In this process.", in_flight),
        )
