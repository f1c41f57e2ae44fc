"""What Prometheus scrapes."""

from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from schedlab.deploy.kubernetes.view import ClusterView
from schedlab.deploy.kubernetes.watch import Informer

BUCKETS_S = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5)


class Metrics:
    def __init__(self, view: ClusterView, informers: Sequence[Informer]) -> None:
        self._view, self._informers = view, informers
        self.registry = CollectorRegistry()
        self.requests = Counter(
            "schedlab_requests", "Requests, by verb and status.", ["verb", "code"], registry=self.registry
        )
        self.seconds = Histogram(
            "schedlab_request_seconds", "Time to answer.", ["verb"], buckets=BUCKETS_S, registry=self.registry
        )
        self.registry.register(self)
        ProcessCollector(registry=self.registry)

    def collect(self) -> Iterator[Metric]:
        nodes, bound, assumed = self._view.counts()
        yield GaugeMetricFamily("schedlab_nodes", "Nodes in the view.", nodes)
        yield GaugeMetricFamily("schedlab_bound_pods", "Pods seen bound, that haven't ended.", bound)
        yield GaugeMetricFamily("schedlab_assumed_pods", "Pods placed, but not yet seen bound.", assumed)
        outcomes = CounterMetricFamily("schedlab_assumptions", "How assumptions ended.", labels=["outcome"])
        for outcome, count in self._view.outcomes.items():
            outcomes.add_metric([outcome], count)
        synced = GaugeMetricFamily("schedlab_synced", "Whether a watch is running.", labels=["resource"])
        breaks = CounterMetricFamily("schedlab_watch_breaks", "Watches that broke.", labels=["resource"])
        for informer in self._informers:
            synced.add_metric([informer.resource.name], informer.synced)
            breaks.add_metric([informer.resource.name], informer.breaks)
        yield from (outcomes, synced, breaks)
