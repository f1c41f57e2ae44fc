"""Applications belong to tenants, each with a promised share. What one leaves, others may use.

Applications are dealt to tenants in order of their number of pods, so the first tenant has the most.
"""

from typing import Annotated

import numpy as np
from msgspec import Meta

from schedlab.envs.arrays import Record, Table
from schedlab.envs.engine.jit import rule
from schedlab.envs.pods.composed.mechanism import Keys, Measure, Positive, Source
from schedlab.envs.pods.composed.state import State, Tables, integers
from schedlab.traces.pods.model import MILLI

MAX_TENANTS = 16
RESOURCES = 3


class Settings(Keys):
    shares: Annotated[tuple[Positive, ...], Meta(min_length=1, max_length=MAX_TENANTS)] = (1.0, 1.0, 1.0, 1.0)


def prepare(tables: Tables, source: Source) -> None:
    """The first tenants get the applications with most pods, whatever their shares."""
    shares, apps = np.array(source.settings.shares), tables.apps
    apps["tenant"] = np.arange(len(apps)) * len(shares) // len(apps)
    tables.cluster["tenants"] = len(shares)
    tables.cluster["quota"][0, : len(shares)] = shares / shares.sum()


@rule
def _add(amounts: Table, tenant: int, pod: Record, gpus: int, sign: int) -> None:
    amounts[RESOURCES * tenant] += sign * pod.cpu
    amounts[RESOURCES * tenant + 1] += sign * pod.memory
    amounts[RESOURCES * tenant + 2] += sign * gpus * pod.share


@rule
def dominant(cluster: Record, amounts: Table, tenant: int) -> float:
    """A tenant's largest share of any of the cluster's resources, in `cluster.held` or `cluster.wanted`."""
    at = RESOURCES * tenant
    gpu = amounts[at + 2] / max(MILLI * cluster.gpus, 1)
    return float(max(amounts[at] / cluster.cpu, amounts[at + 1] / cluster.memory, gpu))


@rule
def on_arrival(state: State, pod: Record) -> None:
    _add(state.cluster.wanted, state.apps[pod.app].tenant, pod, pod.gpus, 1)


@rule
def on_bind(state: State, node: Record, pod: Record) -> None:
    _add(state.cluster.held, state.apps[pod.app].tenant, pod, pod.gpus if pod.gpu_mask else 0, 1)


@rule
def on_leave(state: State, node: Record, pod: Record) -> None:
    _add(state.cluster.held, state.apps[pod.app].tenant, pod, pod.gpus if pod.gpu_mask else 0, -1)
    _add(state.cluster.wanted, state.apps[pod.app].tenant, pod, pod.gpus, -1 if pod.left == 0 else 0)


@rule
def rate_cluster(state: State) -> None:
    cluster, owed = state.cluster, 0.0
    for tenant in range(cluster.tenants):
        due = min(cluster.quota[tenant], dominant(cluster, cluster.wanted, tenant))
        owed += max(0.0, due - dominant(cluster, cluster.held, tenant))
    cluster.owed_s_rate = owed


MEASURES = [Measure("unfairness_pct", "share owed to tenants (%)", "owed_s", -1, "span_s", 100, "cluster")]
"""`unfairness_pct` adds up the dominant shares that tenants want, are promised and don't hold, for each
second of arrivals.
"""
APP = integers("tenant")
"""`tenant` is an index into `shares`."""
CLUSTER = {
    "tenants": "i8",
    "quota": f"{MAX_TENANTS}f8",
    **dict.fromkeys(("held", "wanted"), f"{RESOURCES * MAX_TENANTS}i8"),
}
