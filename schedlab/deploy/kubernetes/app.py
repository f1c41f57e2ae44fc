"""The extender's HTTP endpoints."""

import logging
from collections.abc import Callable, Sequence
from http import HTTPStatus

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from schedlab.deploy.kubernetes.metrics import Metrics
from schedlab.deploy.kubernetes.verbs import filter_nodes, prioritize
from schedlab.deploy.kubernetes.view import ClusterView
from schedlab.deploy.kubernetes.watch import Informer
from schedlab.deploy.kubernetes.wire import Question, read_question
from schedlab.errors import SchedlabError

VERBS: dict[str, Callable[[ClusterView, Question], object]] = {
    "filter": filter_nodes,
    "prioritize": prioritize,
}
OUT_OF_SYNC = "the view of the cluster is out of sync."

log = logging.getLogger(__name__)


def make_app(view: ClusterView, informers: Sequence[Informer], max_body_mib: int) -> Starlette:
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

    routes = [
        *map(route, VERBS),
        Route("/healthz", alive),
        Route("/readyz", ready),
        Route("/metrics", scrape),
    ]
    return Starlette(routes=routes, max_body_size=max_body_mib * 2**20)


def _refuse(verb: str, status: int, reason: str) -> Response:
    """The reason is logged too, because the scheduler reports only the status."""
    log.warning("Refused to %s: %.300r", verb, reason)
    return _json({"Error": reason}, status)


def _json(content: object, status: int = HTTPStatus.OK) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")
