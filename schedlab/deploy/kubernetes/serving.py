"""`schedlab serve`: a policy as an extender of kube-scheduler."""

import gc
import ipaddress
import logging
import ssl

from schedlab import plugins, settings
from schedlab.agents.lookup import PolicyLike
from schedlab.agents.policy import OwnCode
from schedlab.deploy.kubernetes.listening import listen, reserve, tls_context
from schedlab.deploy.kubernetes.options import ServeOptions
from schedlab.deploy.kubernetes.ranking import load_ranker
from schedlab.deploy.kubernetes.view import ClusterView
from schedlab.errors import SchedlabError
from schedlab.files import PathLike

try:
    import uvicorn
    from starlette.applications import Starlette

    from schedlab.deploy.kubernetes.app import make_app
    from schedlab.deploy.kubernetes.connection import connect
    from schedlab.deploy.kubernetes.watch import node_informer, pod_informer
except ModuleNotFoundError as missing:
    raise SchedlabError(f"serving needs {missing.name}: pip install 'schedlab[kubernetes]'.") from None

# Longer than the scheduler's 90 s, so that a connection never closes under one of its requests.
KEEP_ALIVE_S = 120
SHUTDOWN_S = 5

log = logging.getLogger(__name__)


def serve(policy: PolicyLike, *, config: PathLike | None = None, **options: object) -> None:
    """Answer kube-scheduler until interrupted. Options are the command's flags."""
    chosen = settings.only(ServeOptions, config, options)
    tls = tls_context(chosen)
    api = connect(chosen.kubeconfig)
    with api.api_client, reserve(chosen) as listener:
        with plugins.blaming_any_file():
            ranker = load_ranker(policy, OwnCode(chosen.network), chosen.trace)
        view = ClusterView(ranker, chosen.assume_seconds)
        with node_informer(api, view) as nodes, pod_informer(api, view) as pods:
            server = _server(make_app(view, (nodes, pods), chosen.max_body_mib), tls)
            url = listen(listener, chosen)
            log.info("Serving at %s, with %d nodes and %d bound pods.", url, *view.counts()[:2])
            if not (chosen.tls_client_ca or ipaddress.ip_address(listener.getsockname()[0]).is_loopback):
                log.warning("Whoever reaches this port can sway placements. Consider --tls-client-ca.")
            gc.freeze()  # A full collection over Numba's and torch's objects would stall an answer.
            try:
                server.run([listener])
            finally:
                gc.unfreeze()


def _server(app: Starlette, tls: ssl.SSLContext | None) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        ssl_context_factory=None if tls is None else lambda *_: tls,
        timeout_keep_alive=KEEP_ALIVE_S,
        timeout_graceful_shutdown=SHUTDOWN_S,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
    )
    return uvicorn.Server(config)
