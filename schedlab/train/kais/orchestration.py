"""The graph policy gradient: a node, then its change, judged by the frames that follow."""

import sys
from functools import partial

import numpy as np

from schedlab.agents.network import Agent
from schedlab.envs.edge.features import DISPATCH
from schedlab.envs.edge.orchestration import PICK_NODE
from schedlab.envs.engine.simulator import Simulator
from schedlab.train.kais.trainer import Trainer, lead_over_others
from schedlab.train.learner import Task
from schedlab.train.sampling.compiled import new_sampler
from schedlab.train.sampling.sampler import Block, Notes

Round = tuple[Block, Notes]


class Orchestration(Trainer):
    def __init__(self, task: Task, simulator: Simulator, actor: Agent) -> None:
        dispatchers = set(actor.networks[DISPATCH.name].parameters())
        super().__init__(task, simulator, (each for each in actor.parameters() if each not in dispatchers))
        self.sampler = new_sampler(task, simulator, actor, [PICK_NODE.role], "cluster.cost_mb")

    def play_round(self, rng: np.random.Generator) -> Round:
        """Some environment must be waiting for it."""
        self.sampler.refresh()
        return self.sampler.play(rng, sys.maxsize, np.full(self.simulator.envs, np.inf))

    def papers_reward(self) -> np.ndarray:
        """The queues are counted for each node, or the reward would vanish in any but a tiny cluster."""
        edge_nodes = len(self.simulator.batch.tables.nodes) - 1
        return np.asarray(np.exp(-self.simulator.batch.nodes["waiting"][:, :edge_nodes].mean(1)))

    def learn(self, rounds: list[Round], frames: list[np.ndarray], rng: np.random.Generator) -> None:
        """`frames` are the rewards of the frame after each round.

        A round's steps share most of their graphs, so each round is one update.
        """
        blocks = [block for block, _ in rounds]
        rewards = [self.earned(each.rewards, np.diff(each.gauges, axis=0)) for each in blocks]
        alike = self.simulator.envs if self.settings.no_pairing else self.settings.rollouts
        gains = round_gains(rewards, frames, self.settings.frame_gamma, alike)
        spread = np.concatenate([[], *(gain[each.taken] for gain, each in zip(gains, blocks, strict=True))])
        for index in rng.permutation(len(rounds)):
            (block, notes), scaled = (
                rounds[index],
                (gains[index] / (spread.std() + 1e-9)).astype(np.float32, "C"),
            )
            count = int(block.taken.sum())
            self.update(
                partial(self.sampler.backward, [(notes, scaled)], self.entropy_weight, 1 / count), count
            )


def round_gains(
    rounds: list[np.ndarray], frames: list[np.ndarray], gamma: float, rollouts: int
) -> list[np.ndarray]:
    """From each round's rewards, as [steps, envs], and those of the frame after it.

    A step's gain is its return, less what the other rollouts of its arrivals had ahead at that step.
    """
    gains, later = [], 0.0
    for within, after in zip(rounds[::-1], frames[::-1], strict=True):
        returns = within[::-1].cumsum(0)[::-1] + after + gamma * later
        leads = lead_over_others(returns.ravel(), np.arange(returns.size) // rollouts)
        gains.append(leads.reshape(returns.shape))
        later = returns[0]
    return gains[::-1]
