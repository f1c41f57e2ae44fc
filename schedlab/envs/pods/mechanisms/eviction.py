"""Each period, a node whose pods want too much CPU evicts its newest batch job, which keeps its progress.

Too much is over `evict_above` times its CPUs. A job that has had four stays is spared.
"""

from schedlab.envs.engine.jit import rule
from schedlab.envs.pods.composed.mechanism import Keys, Positive
from schedlab.envs.pods.composed.placing import may_be_taken_off
from schedlab.envs.pods.composed.state import State
from schedlab.envs.pods.state import NONE


class Settings(Keys):
    evict_above: Positive = 1.1


@rule
def tick(state: State) -> None:
    for index in range(len(state.nodes)):
        node = state.nodes[index]
        each = node.first if node.used > state.cluster.evict_above * node.cpu else NONE
        while each != NONE:
            pod = state.pods[each]
            if pod.is_running and not pod.is_service and may_be_taken_off(pod):
                pod.must_leave = 1
                break
            each = pod.next


NEEDS = ["usage"]
