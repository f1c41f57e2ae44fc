"""What a cluster does as it comes: kube-scheduler, and where nodes are rented, the cluster autoscaler.

They never overcommit, and take a pod's first GPUs. With `[images]` they add `ImageLocality`. With
`[autoscaling]` they rent a node, by least waste, only for a pod that fits nowhere. With `[migration]` too,
they drain a node that has been under half full for ten minutes, if all its pods fit elsewhere.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from schedlab.agents.heuristic import (
    POLICY_STREAM,
    Knobs,
    Tunable,
    choices_without_stop,
    lowest_first,
    the_first,
)
from schedlab.agents.pods.kube import Profile, highest_total, total_score
from schedlab.envs.arrays import Table
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.kernels import Choose
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.engine.streams import random_bits, stream_key
from schedlab.envs.kinds import Kind
from schedlab.envs.pods.composed.features import Cluster, Features
from schedlab.envs.pods.composed.state import State
from schedlab.envs.pods.features import PICK_NODE
from schedlab.envs.pods.mechanisms.migration import Move
from schedlab.envs.world import World

# ImageLocality gives 0 to 100 between these, for a pod of one container.
SMALL_IMAGE_MB, LARGE_IMAGE_MB = 23 * 1.048576, 1000 * 1.048576
UNNEEDED_FOR_S = 600


@dataclass
class StockScheduler(Tunable):
    score: Callable[..., Profile]
    """Gives its settings, from its knobs by name."""

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        return stock_chooser(simulator, kind, self.score(**self.knobs).as_record())


def stock_chooser(simulator: Simulator, kind: Kind, profiles: np.ndarray) -> Chooser:
    """Environments take the `profiles` in turn."""
    if kind.as_built is PICK_NODE:
        return Chooser(highest_total, profiles)
    if not kind.follow_up:
        return Chooser(_highest_usual(kind), profiles)
    if kind.name == "move" and "autoscaling" in mechanisms_of(simulator.world):
        return Chooser(lowest_first(kind, _drain_the_unneeded, False, True), np.zeros(1))
    return Chooser(the_first, 0)


def mechanisms_of(world: World) -> tuple[str, ...]:
    return getattr(world, "mechanisms", ())


@rule
def _drain_the_unneeded(move: Move, cluster: Cluster, knobs: Knobs) -> float:
    """A node that has been under half full for ten minutes, if all its pods fit elsewhere."""
    return draining(move, move.low_for >= UNNEEDED_FOR_S)


@rule
def draining(move: Move, is_unneeded: bool) -> float:
    """The emptiest of the nodes that are unneeded and can be emptied, each to its end, and then nobody."""
    return move.asked - 2 - move.is_draining if is_unneeded and move.can_empty else move.moves


@rule
def image_locality(node: Features, pod: Features) -> int:
    stored = node.has_image * pod.image * pod.image_spread
    counted = min(max(stored, SMALL_IMAGE_MB), LARGE_IMAGE_MB) - SMALL_IMAGE_MB
    return int(100 * counted / (LARGE_IMAGE_MB - SMALL_IMAGE_MB))


@rule
def _no_images(node: Features, pod: Features) -> int:
    return 0


@rule
def waste(node: Features) -> float:
    """By which the autoscaler's least-waste expander picks the type to rent. It is at most 2."""
    return float(2 - node.cpu_asked - node.memory_asked)


@cache
def _highest_usual(kind: Kind) -> Choose:
    describe, survey = kind.describe, kind.survey
    locality = image_locality if "has_image" in kind.candidate._fields else _no_images
    backs_off = backing_off(kind)

    @rule
    def highest_usual(state: State, env: int, profiles: Table) -> int:
        """It rents only for a pod that fits nowhere, and backs off after a conflict."""
        pod, profile, count = survey(state), profiles[env % len(profiles)], choices_without_stop(state)
        best, highest, tied = count % state.turn.choices, -math.inf, 0
        key = random_bits(stream_key(state.turn.seed, POLICY_STREAM), state.turn.steps)
        for index in range(0 if backs_off(state, pod) else count):
            node = describe(state, state.legal[index])
            if not node.unusual:
                score = (
                    -1 - waste(node) if node.is_off else total_score(node, pod, profile) + locality(node, pod)
                )
                tied = 1 if score > highest else tied + (1 if score == highest else 0)
                if score >= highest and random_bits(key, index) * tied < 2**32:
                    best, highest = index, score
        return int(best)

    return highest_usual


@rule
def may_wait(state: State) -> bool:
    return bool(choices_without_stop(state) < state.turn.choices)


def backing_off(kind: Kind) -> Callable[[State, Features], bool]:
    return _after_a_conflict if "has_conflicted" in kind.context._fields else _never


@rule
def _after_a_conflict(state: State, pod: Features) -> bool:
    return bool(pod.has_conflicted) and may_wait(state)


@rule
def _never(state: State, pod: Features) -> bool:
    return False
