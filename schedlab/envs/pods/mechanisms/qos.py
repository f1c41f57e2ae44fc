"""Services get a node's CPUs first, and batch jobs are throttled to what is left."""

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.pods.composed.state import State, integers


@rule
def count(state: State, node: Record, pod: Record) -> None:
    node.services_use += pod.use * pod.is_service * pod.is_running


@rule
def share_out(state: State, node: Record) -> None:
    node.service_pace = node.cpu / max(node.services_use, node.cpu)
    node.batch_pace = min(max(node.cpu - node.services_use, 0) / max(node.used - node.services_use, 1), 1.0)


NEEDS = ["usage"]
TOTALS = integers("services_use")
