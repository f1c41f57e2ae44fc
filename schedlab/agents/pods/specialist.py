"""A published scheduler: it knows some mechanisms, and does as the stock one does about the rest.

A scheduler that names mechanisms joins where those are on. Unless that is its subject, it overcommits, rents,
drains and backs off as `kube-default` does. Its ties go to the emptiest node.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from schedlab.agents.heuristic import Grid, Knobs, Score, Tunable, lowest_first, lowest_ranked
from schedlab.agents.pods.kube import Profile
from schedlab.agents.pods.stock import backing_off, may_wait, mechanisms_of, stock_chooser, waste
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.kernels import Choose
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.kinds import Kind
from schedlab.envs.pods.composed.features import Features
from schedlab.envs.pods.composed.state import State
from schedlab.envs.world import World

# Past any score, so that one group of nodes ranks behind another.
BEHIND = 1e6
TIE_BREAK = 1e-5


@dataclass
class Specialist(Tunable):
    name: str
    about: str
    needs: tuple[str, ...]
    scores: dict[str, Score] = field(default_factory=dict)
    """By kind of decision: `score(candidate, context, knobs)`, lowest first."""
    takes: int = 0
    """The bits of `unusual` that it is willing to score."""
    better_scores: dict[str, Score] = field(default_factory=dict)
    """By a mechanism that it doesn't need: its score of a node where that is on too."""

    def __post_init__(self) -> None:
        self.__doc__ = f"{self.about} Mechanisms: {', '.join(self.needs)}."

    def can_play(self, world: World) -> bool:
        return set(self.needs) <= set(mechanisms_of(world))

    def also(self, decision: str) -> Callable[[Score], Score]:
        """A decorator for its score in another kind of decision, where the cluster has that."""

        def add(score: Score) -> Score:
            self.scores[decision] = rule(score)
            return score

        return add

    def under(self, mechanism: str) -> Callable[[Score], Score]:
        """A decorator for its score of a node where it can read that mechanism's features too."""

        def add(score: Score) -> Score:
            self.better_scores[mechanism] = rule(score)
            return score

        return add

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        score = self.scores.get(kind.name)
        if score is None:
            return stock_chooser(simulator, kind, Profile().as_record())
        if kind.follow_up:
            return Chooser(lowest_first(kind, score, False, True), self.knob_record())
        for mechanism in mechanisms_of(simulator.world):
            score = self.better_scores.get(mechanism, score)
        score = guarded(kind, score, self.takes, "autoscaling" in self.needs, "schedulers" in self.needs)
        return Chooser(_lowest_node(kind, score), self.knob_record())


def specialist(
    *needs: str, decision: str = "node", takes: int = 0, tune: Grid | None = None
) -> Callable[[Score], Specialist]:
    """A decorator for a score, whose name and docstring become the scheduler's."""

    def make(score: Score) -> Specialist:
        name = score.__name__.replace("_", "-")
        return Specialist(name, score.__doc__ or "", needs, {decision: rule(score)}, takes, grid=tune or {})

    return make


@rule
def fullness(node: Features) -> float:
    """kube-scheduler's two resource scores add up to a liking for the node where this is least."""
    return float(max(node.cpu_asked, node.memory_asked))


@cache
def guarded(kind: Kind, score: Score, takes: int, rents: bool, retries: bool) -> Score:
    """What a score doesn't know of goes as under the stock scheduler.

    Ties go to the emptiest node, and so does a pod that it would leave waiting but can't.
    """
    backs_off = backing_off(kind)

    @rule
    def score_or_decline(state: State, node: Features, pod: Features, knobs: Knobs) -> float:
        if int(node.unusual) & ~takes or (backs_off(state, pod) and not retries):
            return math.inf
        own = score(node, pod, knobs)
        if own == math.inf and not may_wait(state) and not node.unusual:
            return BEHIND * (2000 + float(node.is_off) * waste(node)) + fullness(node)
        if node.is_off and not rents and own < math.inf:
            return BEHIND * (1000 + waste(node))
        return own + TIE_BREAK * fullness(node)

    return score_or_decline


@cache
def _lowest_node(kind: Kind, score: Score) -> Choose:
    describe = kind.describe

    @rule
    def rank_node(state: State, candidate: int, pod: Features, knobs: Knobs) -> float:
        return score(state, describe(state, candidate), pod, knobs)

    return lowest_ranked(kind, rank_node)
