"""The extender's socket, and its TLS."""

import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from schedlab.deploy.kubernetes.options import ServeOptions
from schedlab.errors import SchedlabError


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
