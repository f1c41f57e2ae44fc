"""Deciding takes time, one pod after another. One scheduler scores all nodes, or each bids its own score.

Scoring takes `score_ms` for each node, or with `bids` once and two messages. A last message starts the pod.
"""

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.pods.composed.mechanism import Amount, Keys, Measure
from schedlab.envs.pods.composed.state import State, reals


class Settings(Keys):
    score_ms: Amount = 5.0
    message_ms: Amount = 20.0
    bids: bool = False


@rule
def on_bind(state: State, node: Record, pod: Record) -> None:
    """Bids need a call and an answer. Either way, a last message tells the node."""
    cluster = state.cluster
    takes = cluster.score_ms + 2 * cluster.message_ms if cluster.bids else len(state.nodes) * cluster.score_ms
    cluster.decided_at = max(cluster.decided_at, cluster.now) + takes
    delay = cluster.decided_at + cluster.message_ms - cluster.now
    pod.ready += int(delay + 0.5)
    pod.decision_ms += delay
    cluster.decision_ms += delay


MEASURES = [Measure("decision_ms", "mean time to decide (ms)", "decision_ms")]
"""`decision_ms` is how long a pod waited for its decisions."""
CLUSTER = reals("decided_at")
