"""Schedulers for nodes and GPUs that differ."""

import math

from schedlab.agents.heuristic import Knobs
from schedlab.agents.pods.kube import deviation
from schedlab.agents.pods.specialist import BEHIND, specialist
from schedlab.envs.pods.composed.features import OTHER_GPUS, WITHOUT_GPU, Features
from schedlab.traces.pods.model import MILLI


@specialist("instruction_sets", "speeds")
def kubehice(node: Features, pod: Features, knobs: Knobs) -> float:
    """Only nodes of the pod's instruction set, and there the most CPU left, scaled by speed."""
    return -float(node.cpu_left * node.speed) / MILLI if node.native else math.inf


@specialist("devices", "speeds", takes=WITHOUT_GPU, tune={"patience": (1, 3, 10)})
def kubcg(node: Features, pod: Features, knobs: Knobs) -> float:
    """The CPU or GPU where it would end first by its application's history, or it waits for a GPU."""
    takes = pod.estimate / (node.speed * node.device_pace)
    return takes if not node.unusual or takes < knobs.patience * pod.gpu_wait + pod.estimate else math.inf


@specialist("interconnect", takes=OTHER_GPUS)
def gaiagpu(node: Features, pod: Features, knobs: Knobs) -> float:
    """The tightest GPU for a share, and for whole GPUs the smallest subtree, sparing large idle ones."""
    return BEHIND * node.levels + node.breaks + node.card_left / MILLI


@specialist("devices", tune={"load": (0, 0.5, 2)})
def kubfbs(node: Features, pod: Features, knobs: Knobs) -> float:
    """The node whose CPU, memory and GPU would be most evenly used, with a tuned liking for a low load."""
    cpu, memory = node.cpu_asked, node.memory_asked
    gpu = 1 - node.gpu_left / (MILLI * node.gpus) if node.gpus else (cpu + memory) / 2
    return deviation(cpu, memory, gpu) + knobs.load * ((cpu + memory + gpu) / 3)
