"""Several schedulers take pods in turn, and each sees what the others bind only after a lag.

A choice that no longer fits is a conflict, which brings its scheduler up to date. The pod is then offered
on the true state, as to a central scheduler, where Stop sends it back to wait out a backoff.
"""

from typing import Annotated, NamedTuple

from msgspec import Meta

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Amount, Keys, Measure, Positive
from schedlab.envs.pods.composed.placing import count_requests
from schedlab.envs.pods.composed.state import SECOND, State, integers
from schedlab.envs.pods.node import fits_without_gpus
from schedlab.envs.pods.state import NEVER

MAX_SCHEDULERS = 32


class Settings(Keys):
    schedulers: Annotated[int, Meta(ge=1, le=MAX_SCHEDULERS)] = 4
    lag_s: Amount = 1.0
    backoff_s: Positive = 1.0


class Pod(NamedTuple):
    has_conflicted: Annotated[float, Feature("flag", 1, "whether its last choice failed")]


@rule
def _scheduler(state: State, pod: int) -> int:
    return int(pod % int(state.cluster.schedulers))


@rule
def hide(state: State, pod: Record) -> None:
    cluster, own = state.cluster, _scheduler(state, pod.number)
    cluster.viewer, cluster.unseen = own, cluster.stays if pod.has_conflicted else cluster.seen[own]
    _count_unseen(state, -1)


@rule
def reveal(state: State) -> None:
    _count_unseen(state, 1)
    state.cluster.unseen = NEVER


@rule
def _count_unseen(state: State, sign: int) -> None:
    cluster = state.cluster
    for index in range(cluster.stays - 1, cluster.unseen - 1, -1):
        stay = state.stays[index]
        if cluster.now - stay.start >= SECOND * cluster.lag_s:
            return
        if stay.end == NEVER and _scheduler(state, stay.pod) != cluster.viewer:
            count_requests(state, state.nodes[stay.node], state.pods[stay.pod], sign)


@rule
def _meant_to_overcommit(state: State, node: Record, pod: Record) -> bool:
    if node.cpu_slack == 0:
        return False
    hide(state, pod)
    seemed_full = node.cpu_free - node.cpu_slack < pod.cpu
    reveal(state)
    return bool(seemed_full)


@rule
def conflicts(state: State, node: Record, pod: Record) -> bool:
    cpu = node.cpu_free - (0 if _meant_to_overcommit(state, node, pod) else node.cpu_slack)
    pod.has_conflicted = 0
    if cpu < pod.cpu or not fits_without_gpus(node, pod):
        note_conflict(state, pod)
    return bool(pod.has_conflicted)


@rule
def note_conflict(state: State, pod: Record) -> None:
    state.cluster.seen[_scheduler(state, pod.number)] = state.cluster.stays
    state.cluster.conflicts += 1
    pod.conflicts, pod.has_conflicted = pod.conflicts + 1, 1


@rule
def lets_wait(state: State, pod: Record) -> bool:
    return bool(pod.has_conflicted)


@rule
def on_wait(state: State, pod: Record) -> None:
    cluster, app = state.cluster, state.apps[pod.app]
    if pod.has_conflicted:
        app.wake = cluster.now + int(SECOND * cluster.backoff_s)
        pod.has_conflicted, cluster.wake = 0, min(cluster.wake, app.wake)


@rule
def survey(state: State, pod: Record) -> Pod:
    return Pod(float(pod.has_conflicted))


MEASURES = [Measure("conflicts_pct", "conflicts for 100 pods", "conflicts", scale=100)]
"""`conflicts_pct` counts the conflicts for 100 pods."""
POD = integers("has_conflicted")
CLUSTER = {"seen": f"{MAX_SCHEDULERS}i8", **integers("viewer unseen")}
