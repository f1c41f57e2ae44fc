"""The options of `export` and `serve`. They import no torch, so that help is quick."""

from typing import Annotated

from msgspec.structs import fields

from schedlab.envs.guard import about_guard
from schedlab.errors import SchedlabError
from schedlab.settings import Settings, about, flag

_FOR_SLURM = (
    "apply",
    "interval_seconds",
    "timeout_seconds",
    "jobs",
    "rounds",
    "guard_hours",
    "cluster",
    "journal",
)


class ExportOptions(Settings):
    out: Annotated[
        str | None,
        about(
            "the .onnx file to write, or .yaml or .conf for a scheduler's settings; by default under runs/"
        ),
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
    trace: Annotated[
        str | None, about("pods whose mix replaces the run's; with --slurm, a log to tune a heuristic on")
    ] = None
    network: Annotated[str | None, about("FILE.py:NAME of your own network, for runs trained with it")] = None
    extend: Annotated[
        str | None, about("FILE.py:NAME of your own features, for a policy that reads them")
    ] = None
    slurm: Annotated[bool, about("rank Slurm's queue with a batch policy, through the site factor")] = False
    apply: Annotated[bool, about("with --slurm, set the site factors; without it, only report")] = False
    interval_seconds: Annotated[
        float, about("with --slurm, the time between rankings", ge=0.1, le=86_400)
    ] = 30.0
    timeout_seconds: Annotated[float, about("with --slurm, how long a command may take", gt=0, le=3600)] = (
        30.0
    )
    jobs: Annotated[
        int, about("with --slurm, how many of each queue's first jobs get a site factor", ge=1, le=100_000)
    ] = 500
    rounds: Annotated[int, about("with --slurm, stop after so many rankings", ge=1)] | None = None
    guard_hours: Annotated[float, about_guard("with --slurm, the run's own or 72")] | None = None
    cluster: Annotated[str | None, about("with --slurm, the cluster of the log that --trace names")] = None
    journal: Annotated[
        str | None, about("with --apply, the file of what was set; by default in the user's state folder")
    ] = None

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.name in _FOR_SLURM and not self.slurm and getattr(self, field.name) != field.default:
                raise SchedlabError(f"{flag(field.name)} is for Slurm. Add --slurm.")
        if self.tls_cert is None and (self.tls_key is not None or self.tls_client_ca is not None):
            raise SchedlabError("--tls-key and --tls-client-ca need --tls-cert.")
