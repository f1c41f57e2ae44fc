"""Which node gets the pod. Published scores are highest first, so they are negated here.

`best-fit`, `dot-product`, `gpu-packing`, `gpu-clustering`, `fgd` and `random` are those of FGD's simulator,
with its scores in whole points. Borg's formula isn't published.
"""

import math

from schedlab.agents.heuristic import POLICY_STREAM, Knobs, RandomChoice, heuristic
from schedlab.agents.pods import cloud, colocation, fog, hardware, tenants
from schedlab.agents.pods.kube import MOST, RATIO, Profile
from schedlab.agents.pods.specialist import Specialist
from schedlab.agents.pods.stock import StockScheduler, stock_chooser
from schedlab.agents.policy import CompiledPolicy, Policy
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.engine.streams import uniform
from schedlab.envs.kinds import Kind
from schedlab.envs.pods.features import PICK_NODE, Node, Pod
from schedlab.envs.pods.identical import nodes_behind
from schedlab.envs.pods.state import PLACE_BITS, State
from schedlab.traces.pods.model import MILLI

GPU_WEIGHTS = (0, 1, 4)


def kube_default() -> Profile:
    """kube-scheduler as it comes: the sum of `least-allocated` on CPU and memory, and `balanced`."""
    return Profile()


def least_allocated(gpu_weight: int) -> Profile:
    """The node with the largest shares left, with a tuned weight on GPUs."""
    return Profile(gpu=gpu_weight, balance=0)


def most_allocated(gpu_weight: int) -> Profile:
    """The node with the largest shares in use, with a tuned weight on GPUs."""
    return Profile(MOST, gpu=gpu_weight, balance=0)


def capacity_ratio(gpu_weight: int, peak: int) -> Profile:
    """A score that rises with use up to a tuned peak and then falls, with a tuned weight on GPUs."""
    shape = ((0, 0), (peak, 10), (100, 2)) if peak < 100 else ((0, 0), (100, 10))
    return Profile(RATIO, gpu=gpu_weight, balance=0, shape=shape)


def balanced(with_gpu: bool) -> Profile:
    """The node whose resources would be most evenly used. Whether GPUs count is tuned."""
    return Profile(fit=0, balances_gpu=with_gpu)


@heuristic
def best_fit(node: Node, pod: Pod) -> float:
    """The node with the least CPU and GPU left, as shares of the largest node's."""
    return -int(100 * (1 - node.cpu_left / pod.most_cpu / 2 - node.gpu_left / max(pod.most_gpu, 1) / 2))


@heuristic
def dot_product(node: Node, pod: Pod) -> float:
    """The smallest product of the pod's demand and the node's free CPU and GPU."""
    cpu = (node.cpu_left + pod.cpu) * pod.cpu / pod.most_cpu**2
    return -int(100 * (1 - (cpu + (node.gpu_left + pod.gpu) * pod.gpu / max(pod.most_gpu, 1) ** 2) / 2))


@heuristic
def gpu_packing(node: Node, pod: Pod) -> float:
    """A GPU that is in use, then an idle GPU on a node in use, then an idle node."""
    if pod.gpu == 0:
        return 0
    if node.idle_left + node.opens == node.gpus:
        return -max(33 - node.gpus, node.gpus)
    return -max(50 - node.opens, 33) if node.opens else int((node.card_left + pod.gpu) / 100) - 100


@heuristic
def gpu_clustering(node: Node, pod: Pod) -> float:
    """Beside pods that ask for as many GPUs, and then the node with the least GPU free."""
    if pod.gpu == 0:
        return 0
    company = 75 - 25 * node.hosts_others if node.hosts_alike else 25 - 25 * node.hosts_others
    return -company - int(25 * (pod.most_gpu - node.gpu_left - pod.gpu) / pod.most_gpu)


@heuristic
def fgd(node: Node, pod: Pod) -> float:
    """Fragmentation gradient descent: the node and GPU where fragmentation grows least."""
    return -int(100 / (1 + math.exp(min(node.fragmentation_change / MILLI, 50))))


@heuristic
def tetris(node: Node, pod: Pod) -> float:
    """The largest product of the pod's demand and the node's free resources, as shares of the node."""
    cpu = pod.cpu * (node.cpu_left + pod.cpu) / node.cpu**2
    memory = pod.memory * (node.memory_left + pod.memory) / node.memory**2
    return -(cpu + memory + pod.gpu * (node.gpu_left + pod.gpu) / (MILLI * max(node.gpus, 1)) ** 2)


@heuristic(tune={"tightness": (0.03, 0.3), "card": (0.3, 1, 3)})
def borg(node: Node, pod: Pod, knobs: Knobs) -> float:
    """Inspired by Borg's hybrid score: strand few resources, with a tuned liking for a tight fit."""
    cpu, memory = node.cpu_left / node.cpu, node.memory_left / node.memory
    stranded = abs(cpu - memory) - abs(cpu + pod.cpu / node.cpu - memory - pod.memory / node.memory)
    tight = knobs.tightness * (cpu + memory) + knobs.card * node.card_left / MILLI
    return float(node.stranded_change / MILLI + stranded + tight)


@heuristic(tune={"small": (0, 0.6), "care": (1, 0.3, 3)})
def tight_fit(node: Node, pod: Pod, knobs: Knobs) -> float:
    """The fewest idle GPUs opened, and the fullest GPU and node. Small nodes and little waste are tuned."""
    left = node.card_left / MILLI + (node.gpu_left + knobs.small * node.gpus * MILLI) / max(pod.most_gpu, 1)
    return node.opens + 0.7 * left + knobs.care * (node.fragmentation_change + node.stranded_change) / MILLI


@rule
def _any_node_and_gpu(state: State, env: int, unused: int) -> int:
    turn, nodes = state.turn, 0
    for position in range(turn.choices):
        nodes += nodes_behind(state, position)
    left, chosen = int(uniform(turn.seed, POLICY_STREAM, 2 * turn.steps) * nodes), -1
    while left >= 0:
        chosen += 1
        left -= nodes_behind(state, chosen)
    # The GPUs from the fullest that fits on all do, and a candidate stands for those up to the next one's.
    fullest = state.legal[chosen]
    index = fullest >> PLACE_BITS
    fitting = (index << PLACE_BITS) + state.nodes[index].gpus - fullest
    gpu = fullest + int(uniform(turn.seed, POLICY_STREAM, 2 * turn.steps + 1) * fitting)
    while chosen + 1 < turn.choices and state.legal[chosen + 1] <= gpu:
        chosen += 1
    return chosen


class RandomNode(CompiledPolicy):
    """Any node that fits, and any of its GPUs that does."""

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        if kind.as_built is PICK_NODE:
            return Chooser(_any_node_and_gpu, 0)
        if kind.follow_up:
            return stock_chooser(simulator, kind, Profile().as_record())
        return RandomChoice().chooser(simulator, kind)


EVERYWHERE: dict[str, Policy] = {
    "kube-default": StockScheduler(kube_default),
    "least-allocated": StockScheduler(least_allocated, grid={"gpu_weight": GPU_WEIGHTS}),
    "most-allocated": StockScheduler(most_allocated, grid={"gpu_weight": GPU_WEIGHTS}),
    "capacity-ratio": StockScheduler(capacity_ratio, grid={"gpu_weight": GPU_WEIGHTS, "peak": (100, 70)}),
    "balanced": StockScheduler(balanced, grid={"with_gpu": (0, 1)}),
    "random": RandomNode(),
}
PACKERS = best_fit, dot_product, gpu_packing, gpu_clustering, fgd, tetris, borg, tight_fit
SPECIALISTS = {
    each.name: each
    for scenario in (fog, cloud, colocation, hardware, tenants)
    for each in vars(scenario).values()
    if isinstance(each, Specialist)
}
BASELINES = EVERYWHERE | {each.__name__.replace("_", "-"): each for each in PACKERS}
COMPOSED_BASELINES = EVERYWHERE | SPECIALISTS
