"""`schedlab serve`: a policy as an extender of kube-scheduler, with its socket and its TLS."""

import gc
import ipaddress
import logging
import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from schedlab import plugins
from schedlab.agents.lookup import PolicyLike
from schedlab.agents.policy import OwnCode
from schedlab.deploy.kubernetes.ranking import load_ranker
from schedlab.deploy.kubernetes.view import ClusterView
from schedlab.deploy.options import ServeOptions
from schedlab.errors import SchedlabError

try:
    import uvicorn
    from starlette.applications import Starlette

    from schedlab.deploy.kubernetes.app import make_app
    from schedlab.deploy.kubernetes.watch import connect, node_informer, pod_informer
except ModuleNotFoundError as missing:
    raise SchedlabError(f"serving needs {missing.name}: pip install 'schedlab[kubernetes]'.") from None

# Longer than the scheduler's 90 s, so that a connection never closes under one of its requests.
KEEP_ALIVE_S = 120
SHUTDOWN_S = 5

log = logging.getLogger(__name__)


def serve(policy: PolicyLike, chosen: ServeOptions) -> None:
    tls = tls_context(chosen)
    api = connect(chosen.kubeconfig)
    with api.api_client, reserve(chosen) as listener:
        with plugins.blaming_any_file():
            ranker = load_ranker(policy, OwnCode(chosen.network, extend=chosen.extend), chosen.trace)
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


@contextmanager
def reserve(options: ServeOptions) -> Iterator[socket.socket]:
    """A bound socket. Until `listen` it refuses callers, who would otherwise hang while a policy loads."""
    with _blaming_address(options):
        family, kind, protocol, _, address = socket.getaddrinfo(
            options.host, options.port, proto=socket.IPPROTO_TCP
        )[0]
        # asyncio turns Nagle's 40 ms delay off only where the protocol is named.
        listener = socket.socket(family, kind, protocol)
    with listener:
        with _blaming_address(options):
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
            listener.bind(address)
        yield listener


def listen(listener: socket.socket, options: ServeOptions) -> str:
    """Gives the URL at which it now listens."""
    with _blaming_address(options):
        listener.listen()
    host, port = listener.getsockname()[:2]
    return f"{'https' if options.tls_cert else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


@contextmanager
def _blaming_address(options: ServeOptions) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or "not a host's name"
        raise SchedlabError(
            f"can't listen on {options.host} port {options.port}: {reason}. Choose another --host or --port."
        ) from None


def tls_context(options: ServeOptions) -> ssl.SSLContext | None:
    if options.tls_cert is None:
        return None
    for file in (options.tls_cert, options.tls_key, options.tls_client_ca):
        if file is not None and not Path(file).is_file():
            raise SchedlabError(f"can't read {file}: no such file.")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(options.tls_cert, options.tls_key, password=_refuse_passphrase)
    except OSError as error:
        raise SchedlabError(
            f"can't use {options.tls_cert}: {_reason(error)}. --tls-cert and --tls-key must be a PEM pair."
        ) from None
    if options.tls_client_ca is not None:
        context.verify_mode = ssl.CERT_REQUIRED
        try:
            context.load_verify_locations(options.tls_client_ca)
        except OSError as error:
            raise SchedlabError(
                f"can't use {options.tls_client_ca}: {_reason(error)}. --tls-client-ca must be in PEM."
            ) from None
    return context


def _refuse_passphrase() -> NoReturn:
    raise SchedlabError("the TLS key has a passphrase. Give --tls-key one without.")


def _reason(error: OSError) -> str:
    if isinstance(error, ssl.SSLError):
        return (error.reason or "no certificate or no key").replace("_", " ").lower()
    return str(error.strerror)
