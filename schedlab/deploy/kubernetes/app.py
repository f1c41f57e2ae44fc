"""The extender's HTTP endpoints, and what Prometheus scrapes from one of them."""

import logging
from collections.abc import Iterator
from http import HTTPStatus

import msgspec
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from schedlab.deploy.kubernetes.verbs import filter_nodes, prioritize, read_question
from schedlab.deploy.kubernetes.view import ClusterView
from schedlab.deploy.kubernetes.watch import Informers
from schedlab.errors import SchedlabError

VERBS = {"filter": filter_nodes, "prioritize": prioritize}
OUT_OF_SYNC = "the view of the cluster is out of sync."
BUCKETS_S = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5)

log = logging.getLogger(__name__)


def make_app(view: ClusterView, informers: Informers, max_body_mib: int) -> Starlette:
    """Answers are worked out in the event loop: the scheduler asks about one pod at a time."""
    metrics = Metrics(view, informers)

    def synced() -> bool:
        return all(informer.synced for informer in informers)

    async def answer(verb: str, request: Request) -> Response:
        try:
            question = read_question(await request.body())
        except HTTPException as error:  # Only the limit on its size raises this.
            return _refuse(verb, error.status_code, f"the body is past --max-body-mib {max_body_mib}.")
        except (SchedlabError, ClientDisconnect) as error:
            return _refuse(verb, HTTPStatus.BAD_REQUEST, str(error) or "the body was cut short.")
        if not synced():
            return _json({"Error": OUT_OF_SYNC}, HTTPStatus.SERVICE_UNAVAILABLE)
        try:
            return _json(VERBS[verb](view, question))
        except Exception:
            log.exception("The policy failed to %s for pod %s.", verb, question.uid)
            return _json({"Error": "the policy failed. See the log."}, HTTPStatus.INTERNAL_SERVER_ERROR)

    def route(verb: str) -> Route:
        async def measured(request: Request) -> Response:
            with metrics.seconds.labels(verb).time():
                response = await answer(verb, request)
            metrics.requests.labels(verb, int(response.status_code)).inc()
            return response

        return Route(f"/{verb}", measured, methods=["POST"])

    async def alive(_: Request) -> Response:
        return PlainTextResponse("ok")

    async def ready(_: Request) -> Response:
        if synced():
            return PlainTextResponse("ok")
        return PlainTextResponse(OUT_OF_SYNC, HTTPStatus.SERVICE_UNAVAILABLE)

    async def scrape(_: Request) -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    probes = Route("/healthz", alive), Route("/readyz", ready), Route("/metrics", scrape)
    return Starlette(routes=[*map(route, VERBS), *probes], max_body_size=max_body_mib * 2**20)


def _refuse(verb: str, status: int, reason: str) -> Response:
    """The reason is logged too, because the scheduler reports only the status."""
    log.warning("Refused to %s: %.300r", verb, reason)
    return _json({"Error": reason}, status)


def _json(content: object, status: int = HTTPStatus.OK) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


class Metrics:
    def __init__(self, view: ClusterView, informers: Informers) -> None:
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
            synced.add_metric([informer.name], informer.synced)
            breaks.add_metric([informer.name], informer.breaks)
        yield from (outcomes, synced, breaks)
