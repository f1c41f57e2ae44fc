"""Dispatchers and orchestrators. A baseline is one of each, named like `greedy+hpa`.

Each pair's knobs are tuned for that pair, by throughput rate alone. `gsp-ss` is only inspired by GSP-SS,
whose shadow schedule is a linear program.
"""

import math
from dataclasses import replace

from schedlab.agents.edge.firmament import CLOUD_TOLLS, Firmament, misses, tolled_finish
from schedlab.agents.edge.hpa import Hpa
from schedlab.agents.edge.queue_feedback import QueueFeedback
from schedlab.agents.heuristic import Heuristic, Knobs, RandomChoice, Score, heuristic
from schedlab.agents.policy import Policy
from schedlab.agents.team import Team
from schedlab.envs.edge.features import DISPATCH, Request, Target, glance_at_target
from schedlab.envs.edge.orchestration import Change, Frame, Node
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.kinds import Kind

# Past any time in seconds, so that a score can rank one group of targets behind another.
BEHIND = 1e9
# A swap leaves its memory idle until the image comes.
LONGEST_PULL_WAIT_S = 20
GLANCE = replace(DISPATCH, describe=glance_at_target)


class Unprojected(Heuristic):
    """A dispatcher that reads no projection. Making one stores things, so the compiler can't leave it out."""

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        return super().chooser(simulator, GLANCE if kind.as_built is DISPATCH else kind)


def unprojected(score: Score) -> Heuristic:
    return Unprojected(rule(score))


@unprojected
def cloud(target: Target, request: Request) -> float:
    """Always the cloud."""
    return -target.cloud


@unprojected
def local(target: Target, request: Request) -> float:
    """The least utilised node of the request's access point, or else the cloud."""
    return target.utilisation if target.local else BEHIND - target.cloud


@unprojected
def greedy(target: Target, request: Request) -> float:
    """The least utilised node, the cloud included, and the nearest of those."""
    return target.utilisation + 1e-6 * target.transfer


@heuristic(tune=CLOUD_TOLLS)
def earliest_finish(target: Target, request: Request, knobs: Knobs) -> float:
    """Where it is projected to end first, with a toll on the cloud, unless a deadline would be missed."""
    return tolled_finish(target, knobs) + BEHIND * misses(target)


@heuristic
def static(node: Node, frame: Frame) -> float:
    """The first replicas stay."""
    return math.inf


@heuristic(tune={"least_gain": (0.12, 0.04, 0.2)})
def gsp_ss(node: Node, frame: Frame, knobs: Knobs) -> float:
    """Greedy placement: the addition or swap that gains most in a shadow schedule, while any does."""
    return -node.gain if node.gain > knobs.least_gain and node.pull_wait <= LONGEST_PULL_WAIT_S else math.inf


@gsp_ss.follow_up("change")
def _best_change(change: Change, node: Node, knobs: Knobs) -> float:
    return -change.gain


DISPATCHERS: dict[str, Policy] = {
    "cloud": cloud,
    "random": RandomChoice(),
    "local": local,
    "greedy": greedy,
    "earliest-finish": earliest_finish,
    "firmament": Firmament(grid=CLOUD_TOLLS),
}
ORCHESTRATORS: dict[str, Policy] = {
    "static": static,
    "hpa": Hpa(grid={"target": (0.5, 0.35, 0.65)}),
    "gsp-ss": gsp_ss,
    "queue-feedback": QueueFeedback(grid={"wait": (0.5, 0.1, 2)}),
}
PLAYERS = {"dispatch": DISPATCHERS, "orchestration": ORCHESTRATORS | {"random": RandomChoice()}}

BASELINES = {
    f"{first}+{second}": Team({"dispatch": dispatcher, "orchestration": orchestrator})
    for first, dispatcher in DISPATCHERS.items()
    for second, orchestrator in ORCHESTRATORS.items()
    if dispatcher is not cloud or orchestrator is static  # Replicas are nothing to the cloud.
}
