"""What a policy sees of a node and a pod under any mechanisms. None of it reads a pod's own lifetime."""

from typing import Annotated, NamedTuple, Protocol

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.placing import cpu_asked
from schedlab.envs.pods.composed.state import ALL_GPUS, NOT_FIRST, SECOND, State
from schedlab.envs.pods.state import MIB

# What kube-scheduler would never do.
OVERCOMMITS, WITHOUT_GPU, OTHER_GPUS = 1, 2, 4


class Node(NamedTuple):
    """A node where the pod fits. What is "left" or "asked" is with the pod on."""

    cpu_left: Annotated[float, Feature("millicores", 1000, "CPU that no pod asks for")]
    memory_left: Annotated[float, Feature("MiB", 2048, "the same of memory")]
    gpu_left: Annotated[float, Feature("thousandths", 1000, "the same of GPUs")]
    cpu_asked: Annotated[float, Feature("of the node", 0.5, "its pods' requests")]
    memory_asked: Annotated[float, Feature("of the node", 0.5, "the same of memory")]
    pods: Annotated[float, Feature("pods", 2, "those on it now")]
    services: Annotated[float, Feature("pods", 2, "the services among them")]
    alike: Annotated[float, Feature("pods", 1, "those of this pod's application")]
    longest: Annotated[float, Feature("s", 300, "until the last of them ends, by estimates")]
    cpu: Annotated[float, Feature("millicores", 4000, "what the node can allocate")]
    memory: Annotated[float, Feature("MiB", None, "the same")]
    gpus: Annotated[float, Feature("cards", None, "the same")]
    without_cpu: Annotated[float, Feature("pods", None, "those that ask for none, with this one")]
    without_memory: Annotated[float, Feature("pods", None, "the same")]
    is_off: Annotated[float, Feature("flag", None, "whether it would have to be rented")]
    unusual: Annotated[
        float, Feature("bits", None, "1 if it overcommits, 2 if without its GPU, 4 if not on the first GPUs")
    ]


class Pod(NamedTuple):
    cpu: Annotated[float, Feature("millicores", 1000, "what it asks for")]
    memory: Annotated[float, Feature("MiB", 2048, "the same")]
    gpu: Annotated[float, Feature("thousandths", 500, "the same, over all its GPUs")]
    is_service: Annotated[float, Feature("flag", 1, "whether it is a service, and not a batch job")]
    estimate: Annotated[float, Feature("s", 300, "what its application's pods take, less what it has run")]
    replicas: Annotated[float, Feature("pods", 2, "those of its application that wait, with it")]
    pending: Annotated[float, Feature("pods", 4, "the others that wait")]
    cpu_used: Annotated[float, Feature("of all", 0.5, "what is allocated")]


class Features(Protocol):
    """A `Node` or a `Pod`, with the features that the cluster's mechanisms add."""

    def __getattr__(self, name: str) -> float: ...


class Cluster(NamedTuple):
    """The context of the decisions that aren't about one pod."""

    pending: Annotated[float, Feature("pods", 4, "those that wait")]
    cpu_used: Annotated[float, Feature("of all", 0.5, "what is allocated")]


@rule
def unusual(node: Record, pod: Record, gpu_mask: int) -> int:
    overcommits = OVERCOMMITS if node.cpu_free - node.cpu_slack < pod.cpu else 0
    without_gpu = WITHOUT_GPU if pod.gpus > 0 and gpu_mask == 0 else 0
    return overcommits | without_gpu | (OTHER_GPUS if gpu_mask & NOT_FIRST else 0)


@rule
def estimate(state: State, pod: Record) -> float:
    """In milliseconds. One that is overdue is given a tenth as long again."""
    usual = state.apps[pod.app].estimate
    return float(max(usual - pod.ran, pod.ran / 10))


@rule
def estimated_end(state: State, pod: Record) -> int:
    return int(max(pod.ready, state.cluster.now) + int(estimate(state, pod)))


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    asked, memory = cpu_asked(node) + pod.cpu, node.memory_free - pod.memory
    return Node(
        float(node.cpu - asked),
        memory / MIB,
        float(node.gpu_free - (pod.gpus * pod.share if gpu_mask & ALL_GPUS else 0)),
        asked / node.cpu,
        1 - memory / node.memory,
        float(node.pods),
        float(node.services),
        float(node.hosted[pod.app]),
        max(0, node.last_end - state.cluster.now) / SECOND,
        float(node.cpu),
        node.memory / MIB,
        float(node.gpus),
        float(node.without_cpu + (1 if pod.cpu == 0 else 0)),
        float(node.without_memory + (1 if pod.memory == 0 else 0)),
        float(1 - node.is_on),
        float(unusual(node, pod, gpu_mask)),
    )


def is_idle(pod: Features) -> bool:
    """A cluster whose GPUs are all taken may use only a fifth of its CPUs."""
    return pod.cpu_used <= 0.1


@rule
def survey_cluster(state: State) -> Cluster:
    return Cluster(float(state.cluster.pending), state.cluster.cpu_asked / state.cluster.cpu)


@rule
def survey(state: State, pod: Record) -> Pod:
    cluster = state.cluster
    return Pod(
        float(pod.cpu),
        pod.memory / MIB,
        float(pod.gpus * pod.share),
        float(pod.is_service),
        estimate(state, pod) / SECOND,
        float(state.apps[pod.app].waiting),
        float(cluster.pending - 1),
        cluster.cpu_asked / cluster.cpu,
    )
