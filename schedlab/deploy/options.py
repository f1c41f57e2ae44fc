"""The options of `export` and `serve`. They import no torch, so that help is quick."""

from typing import Annotated

from schedlab.errors import SchedlabError
from schedlab.settings import Settings, about


class ExportOptions(Settings):
    out: Annotated[
        str | None,
        about("the .onnx file to write, or .yaml for a scheduler's settings; by default under runs/"),
    ] = None
    scheduler_name: Annotated[
        str, about("in YAML, the schedulerName that pods give to use it", min_length=1, max_length=253)
    ] = "schedlab"
    network: Annotated[str | None, about("FILE.py:NAME of your own network, for runs trained with it")] = None
    encoder: Annotated[str | None, about("FILE.py:NAME of your own encoder, for runs trained with it")] = None


class ServeOptions(Settings):
    host: Annotated[str, about("the address to listen on", min_length=1)] = "127.0.0.1"
    port: Annotated[int, about("the port to listen on; 0 takes a free one", ge=0, le=65535)] = 8888
    kubeconfig: Annotated[
        str | None, about("by default $KUBECONFIG or ~/.kube/config, or else the pod's service account")
    ] = None
    tls_cert: Annotated[str | None, about("serve HTTPS with this PEM certificate")] = None
    tls_key: Annotated[str | None, about("the certificate's key, unless that file holds it")] = None
    tls_client_ca: Annotated[str | None, about("admit only clients that this authority has signed")] = None
    max_body_mib: Annotated[int, about("the largest request, in MiB", ge=1)] = 256
    assume_seconds: Annotated[
        float, about("how long a placed pod counts, if it isn't seen bound", gt=0, le=86_400)
    ] = 60.0
    trace: Annotated[str | None, about("a list of pods, whose mix replaces the one that the run holds")] = (
        None
    )
    network: Annotated[str | None, about("FILE.py:NAME of your own network, for runs trained with it")] = None

    def __post_init__(self) -> None:
        if self.tls_cert is None and (self.tls_key is not None or self.tls_client_ca is not None):
            raise SchedlabError("--tls-key and --tls-client-ca need --tls-cert.")
