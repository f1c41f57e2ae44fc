"""What a policy sees in the pods world. Nothing here reads a lifetime, or a pod that is yet to arrive."""

from typing import Annotated, NamedTuple

import numpy as np

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature, Kind
from schedlab.envs.pods.binding import gap_of, request_of
from schedlab.envs.pods.node import class_bit, class_of, is_fraction, usable_after
from schedlab.envs.pods.state import MIB, PLACE_BITS, State
from schedlab.traces.pods.model import MILLI

# Counted beside an episode's pods, so that a share of its first few isn't taken at face value.
FIRST_PODS = 20


class Node(NamedTuple):
    """Nodes in one state where the pod fits, and a GPU if it asks for a share. "Left" is with the pod on."""

    cpu_left: Annotated[float, Feature("millicores", 8000, "free CPU")]
    memory_left: Annotated[float, Feature("MiB", 32768, "free memory")]
    gpu_left: Annotated[float, Feature("thousandths", 1000, "free GPU, over the whole node")]
    card_left: Annotated[float, Feature("thousandths", 200, "free on the GPU that the pod would share")]
    idle_left: Annotated[float, Feature("cards", 1, "GPUs that nobody uses")]
    opens: Annotated[float, Feature("cards", 1, "idle GPUs that the pod would take")]
    fragmentation: Annotated[float, Feature("thousandths", 500, "GPU left that a typical pod can't use")]
    fragmentation_change: Annotated[float, Feature("thousandths", 100, "what the pod adds to that")]
    cpu_spare: Annotated[
        float, Feature("thousandths", 500, "the GPU that the CPU left would feed, less GPU left")
    ]
    memory_spare: Annotated[float, Feature("thousandths", 500, "the same for memory")]
    stranded_change: Annotated[
        float, Feature("thousandths", 100, "what the pod adds to GPU that can't be fed")
    ]
    gaps_alike: Annotated[float, Feature("of cards", 0.01, "shared GPUs with as much free as `card_left`")]
    gaps_before: Annotated[float, Feature("of cards", 0.01, "those with as much free as this GPU has now")]
    fillers: Annotated[
        float, Feature("of pods", 0.02, "those placed so far that would fill `card_left` to 0.1")
    ]
    gpus: Annotated[float, Feature("cards", 2, "what the node has")]
    pods: Annotated[float, Feature("pods", 2, "those on it now")]
    nodes: Annotated[float, Feature("nodes", None, "how many are in this state")]
    cpu: Annotated[float, Feature("millicores", None, "what the node can allocate")]
    memory: Annotated[float, Feature("MiB", None, "the same")]
    without_cpu: Annotated[float, Feature("pods", None, "those that ask for none, with this one")]
    without_memory: Annotated[float, Feature("pods", None, "the same")]
    hosts_alike: Annotated[float, Feature("flag", None, "whether it has a GPU pod of this one's class")]
    hosts_others: Annotated[float, Feature("flag", None, "whether it has one of another class")]


class Pod(NamedTuple):
    """The pod to place, and the cluster as a whole."""

    cpu: Annotated[float, Feature("millicores", 4000, "what it asks for")]
    memory: Annotated[float, Feature("MiB", 16384, "the same")]
    gpu: Annotated[float, Feature("thousandths", 500, "the same, over all its GPUs")]
    shares: Annotated[float, Feature("flag", 1, "whether it asks for a share of a GPU")]
    cpu_used: Annotated[float, Feature("of all", 0.5, "what is allocated")]
    idle_cards: Annotated[float, Feature("of all", 0.1, "GPUs that nobody uses")]
    pending: Annotated[float, Feature("pods", 2, "the others that wait")]
    priority: Annotated[float, Feature("", None, "the pod's")]
    most_cpu: Annotated[float, Feature("millicores", None, "the most that any node has")]
    most_gpu: Annotated[float, Feature("thousandths", None, "the same")]


@rule
def describe(state: State, candidate: int) -> Node:
    # Unsigned indices spare the check for negative ones.
    cluster, index, place = state.cluster, np.uint64(candidate >> PLACE_BITS), candidate % (1 << PLACE_BITS)
    node, gpus = state.nodes[index], state.gpus[index]
    request, facts = request_of(state, cluster.pod), state.mix.facts[0]
    cpu, memory = node.cpu_free - request.cpu, node.memory_free - request.memory
    gpu, on_gpu = node.gpu_free - request.gpus * request.share, MILLI
    card_left, gaps = 0, (0.0, 0.0, 0.0)
    if is_fraction(request):
        on_gpu = int(gpus[place].free)
        card_left, gaps = on_gpu - request.share, _gaps(state, on_gpu, on_gpu - request.share)
    opens = request.gpus if on_gpu == MILLI else 0
    after = usable_after(state.mix, node, gpus, request, on_gpu)
    return Node(
        float(cpu),
        memory / MIB,
        float(gpu),
        float(card_left),
        float(node.idle - opens),
        float(opens),
        gpu - after / facts.pods,
        (node.usable - after + (gpu - node.gpu_free) * facts.pods) / facts.pods,
        cpu * facts.gpu_per_cpu - gpu,
        memory * facts.gpu_per_memory - gpu,
        _stranded(facts, cpu, memory, gpu) - _stranded(facts, node.cpu_free, node.memory_free, node.gpu_free),
        gaps[0],
        gaps[1],
        gaps[2],
        float(node.gpus),
        float(node.pods),
        float(node.identical),
        float(node.cpu),
        node.memory / MIB,
        float(node.without_cpu + (1 if request.cpu == 0 else 0)),
        float(node.without_memory + (1 if request.memory == 0 else 0)),
        1.0 if node.classes & class_bit(class_of(request)) else 0.0,
        1.0 if node.classes & ~class_bit(class_of(request)) else 0.0,
    )


@rule
def _gaps(state: State, before: int, left: int) -> tuple[float, float, float]:
    """`gaps_alike`, `gaps_before` and `fillers`."""
    gap, per_gpu = gap_of(state, left), 1 / max(state.cluster.gpus, 1)
    return (
        gap.gpus * (left > 0) * per_gpu,
        gap_of(state, before).gpus * (before < MILLI) * per_gpu,
        gap.fillers / (state.cluster.stays + FIRST_PODS),
    )


@rule
def _stranded(facts: Record, cpu: int, memory: int, gpu: int) -> float:
    return float(max(0.0, gpu - min(cpu * facts.gpu_per_cpu, memory * facts.gpu_per_memory)))


@rule
def survey(state: State) -> Pod:
    cluster, setting, request = state.cluster, state.setting[0], request_of(state, state.cluster.pod)
    return Pod(
        float(request.cpu),
        request.memory / MIB,
        float(request.gpus * request.share),
        1.0 if is_fraction(request) else 0.0,
        1 - cluster.cpu_free / cluster.cpu,
        cluster.idle / max(cluster.gpus, 1),
        float(max(cluster.pending - 1, 0)),
        float(request.priority),
        float(setting.most_cpu),
        float(setting.most_gpu),
    )


PICK_NODE = Kind("node", Node, Pod, describe, survey)
