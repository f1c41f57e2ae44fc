"""What both ways of gathering experience share: sampling choices, and job-aware exploration."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from schedlab.agents.decisions import Decisions
from schedlab.agents.heuristic import heuristic
from schedlab.agents.network import Agent
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.gpu.exclusive.features import Cluster, Grant
from schedlab.envs.gpu.exclusive.state import GRANT_TURN
from schedlab.train.dl2.spec import Dl2Settings
from schedlab.train.learner import Task

OVERRIDE_CHANCE, LOPSIDED = 0.4, 10


@heuristic
def mend_a_job(grant: Grant, cluster: Cluster) -> float:
    """Starts a job that has nothing, or adds the scarcer role to a lopsided one."""
    workers, servers = grant.workers - grant.more_workers, grant.servers - grant.more_servers
    lacks_servers = grant.more_servers > grant.more_workers == 0 and workers >= LOPSIDED * servers
    lacks_workers = grant.more_workers > grant.more_servers == 0 and servers >= LOPSIDED * workers
    return grant.order if grant.fits and (grant.starts or lacks_servers or lacks_workers) else math.inf


class Played(NamedTuple):
    decisions: Decisions
    actions: Tensor
    log_probabilities: Tensor
    returns: Tensor
    steps: int
    """All that were taken, be they among the `decisions` or not."""


class Player(ABC):
    def __init__(self, task: Task, actor: Agent, simulator: Simulator) -> None:
        self.task, self.actor, self.simulator = task, actor, simulator
        self.settings: Dl2Settings = task.settings
        self.see, self._mend = actor.sight(simulator), mend_a_job.actor(simulator)

    @abstractmethod
    def play(self, rng: np.random.Generator, value: Callable[[Decisions], Tensor]) -> Played:
        """`value` is what the critic expects of decisions."""

    def choose(self, decisions: Decisions, rng: np.random.Generator) -> tuple[np.ndarray, Tensor]:
        """Each decision's action, and the logarithm of the chance that it had."""
        log_probabilities = decisions.log_softmax(self.actor(decisions))
        actions = decisions.sample(log_probabilities, rng)
        if self.settings.no_exploration:
            return actions, of_chosen(log_probabilities, decisions, decisions.beside(actions))
        advice = self._mend()
        is_stop = of_chosen(decisions.candidates[:, 0], decisions, decisions.beside(advice))
        can_mend = ((decisions.kinds == GRANT_TURN) & (is_stop < 0.5)).numpy(force=True)
        # A start already sizes its jobs well, so it is overridden no more often than it strays.
        chance = can_mend * OVERRIDE_CHANCE * (1 if decisions.lags is None else self.settings.straying)
        actions = np.where(rng.random(len(actions)) < chance, advice, actions)
        own = of_chosen(log_probabilities, decisions, decisions.beside(actions))
        if self.settings.no_pairing:
            return actions, own
        # Taken for the policy's own, overrides that it all but rules out would swamp these noisier returns.
        chances = (1 - chance) * own.double().exp().numpy(force=True) + chance * (actions == advice)
        return actions, decisions.beside(chances).log().float()


def of_chosen(values: Tensor, decisions: Decisions, actions: Tensor) -> Tensor:
    """An episode that has ended has no candidates, and gets another's value."""
    return torch.index_select(values, 0, (decisions.offsets[:-1] + actions).clamp(max=len(values) - 1))
