"""kube-scheduler's resource scores, as of release 1.34, and the settings that weigh them.

As there, ties are drawn, GPUs count only for a pod that asks for them, and a missing request counts as 100
millicores or 200 MiB. Unlike there, so does a request of 0, and it goes by the pod and not by the container.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from schedlab.agents.heuristic import POLICY_STREAM
from schedlab.envs.arrays import Record, Table, record
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.streams import random_bits, stream_key
from schedlab.envs.pods.features import Node, Pod, describe, survey
from schedlab.envs.pods.identical import nodes_behind
from schedlab.envs.pods.state import State
from schedlab.traces.pods.model import MILLI

# What NodeResourcesFit counts for a pod that asks for none.
DEFAULT_MILLICORES, DEFAULT_MIB = 100, 200
LEAST, MOST, RATIO = range(3)

PROFILE = record(
    strategy="i8",
    cpu="i8",
    memory="i8",
    gpu="i8",
    fit="i8",
    balance="i8",
    balances_gpu="i8",
    curve="101i8",  # The score at each percentage in use.
)


class Profile(NamedTuple):
    """The scheduler's settings. A resource or a plug-in whose weight is 0 is left out."""

    strategy: int = LEAST
    cpu: int = 1
    memory: int = 1
    gpu: int = 0
    fit: int = 1
    balance: int = 1
    balances_gpu: bool = False
    shape: Sequence[tuple[int, int]] = ((0, 0), (100, 10))
    """For `RATIO`: points of utilisation in percent, and a score from 0 to 10."""

    def as_record(self) -> np.ndarray:
        """An array of one."""
        used, (ends, scores) = np.arange(101), np.array(self.shape).T
        right = np.searchsorted(ends, used).clip(1, len(ends) - 1)
        left, rise = right - 1, 10 * np.diff(scores)[right - 1]
        gone = used.clip(ends[0], ends[-1]) - ends[left]
        curve = 10 * scores[left] + np.trunc(rise * gone / (ends[right] - ends[left]))
        return np.array([(*self[:-1], curve)], PROFILE)


@rule
def total_score(node: Node, pod: Pod, profile: Record) -> float:
    fit = profile.fit * fit_score(node, pod, profile) if profile.fit else 0
    return float(fit + (profile.balance * balanced_score(node, pod, profile) if profile.balance else 0))


@rule
def fit_score(node: Node, pod: Pod, profile: Record) -> int:
    """NodeResourcesFit. GPUs count only for a pod that asks for them."""
    cpu = _resource_score(node.cpu_left - DEFAULT_MILLICORES * node.without_cpu, node.cpu, profile)
    memory = _resource_score(node.memory_left - DEFAULT_MIB * node.without_memory, node.memory, profile)
    gpu, total, weights = 0, 0, 0
    if pod.gpu > 0 and profile.gpu > 0:
        gpu = _resource_score(node.gpu_left, MILLI * node.gpus, profile)
    for score, weight in ((cpu, profile.cpu), (memory, profile.memory), (gpu, profile.gpu * (pod.gpu > 0))):
        if score > 0 or profile.strategy != RATIO:
            total, weights = total + score * weight, weights + weight
    return int(total / max(weights, 1) + (0.5 if profile.strategy == RATIO else 0))


@rule
def _resource_score(left: float, capacity: float, profile: Record) -> int:
    if profile.strategy == LEAST:
        return int(max(left, 0) * 100 / capacity)
    used = int(min(capacity - left, capacity) * 100 / capacity)
    return int(profile.curve[used]) if profile.strategy == RATIO else used


@rule
def balanced_score(node: Node, pod: Pod, profile: Record) -> int:
    """NodeResourcesBalancedAllocation, which passes over a pod that asks for nothing."""
    has_gpu = pod.gpu > 0 and profile.balances_gpu == 1
    if pod.cpu == 0 and pod.memory == 0 and not has_gpu:
        return 0
    cpu, memory = (node.cpu - node.cpu_left) / node.cpu, (node.memory - node.memory_left) / node.memory
    spread = abs(cpu - memory) / 2
    if has_gpu:
        gpu = (MILLI * node.gpus - node.gpu_left) / (MILLI * node.gpus)
        spread = deviation(cpu, memory, gpu)
    return int((1 - spread) * 100)


@rule
def deviation(cpu: float, memory: float, gpu: float) -> float:
    mean = (cpu + memory + gpu) / 3
    return math.sqrt(((cpu - mean) ** 2 + (memory - mean) ** 2 + (gpu - mean) ** 2) / 3)


@rule
def highest_total(state: State, env: int, profiles: Table) -> int:
    """As the real one does, it draws among the nodes that tie. A share goes on the fullest GPU."""
    pod, profile = survey(state), profiles[env % len(profiles)]
    best, highest, tied = 0, -math.inf, 0.0
    key = random_bits(stream_key(state.turn.seed, POLICY_STREAM), state.turn.steps)
    for index in range(state.turn.choices):
        if nodes_behind(state, index) == 0:
            continue
        node = describe(state, state.legal[index])
        score = total_score(node, pod, profile)
        if score > highest:
            best, highest, tied = index, score, node.nodes
        elif score == highest:
            tied += node.nodes
            if random_bits(key, index) * tied < node.nodes * 2**32:
                best = index
    return best
