"""Both halves of KaiS learn from the same episodes, which go frame by frame in step."""

from statistics import fmean

import numpy as np
from torch.optim import Optimizer

from schedlab.agents.hardware import torch_threads
from schedlab.agents.network import Agent
from schedlab.envs.edge.features import DISPATCH
from schedlab.envs.engine.simulator import Simulator
from schedlab.train.kais.dispatch import Dispatch
from schedlab.train.kais.orchestration import Orchestration
from schedlab.train.kais.spec import KaisSettings, KaisSpec
from schedlab.train.learner import Learner, Task
from schedlab.train.optimiser import anneal, average_network

# An imitated dispatcher is too sure of itself to explore. Dividing its scores leaves its best choices alone.
SOFTENING = 8


class Kais(KaisSpec, Learner):
    takes_shaped_reward = True
    per_trace = ("critic.",)  # It has an input for each access point.

    def __init__(self, task: Task, agent: Agent) -> None:
        super().__init__(task, agent)
        self.settings: KaisSettings = task.settings
        self.simulator = task.on_cpu.simulator(self.settings.sequences * self.settings.rollouts)
        self.actor = task.learning_copy(agent)
        if self.settings.imitate != "none":
            self.actor.get_parameter(f"networks.{DISPATCH.name}.output").data /= SOFTENING
        self.dispatch = Dispatch(task, self.simulator, self.actor)
        self.orchestration = Orchestration(task, self.simulator, self.actor)

    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        settings, rng = self.settings, self.task.rng(iteration)
        anneal(self.dispatch.optimiser, settings.learning_rate, progress)
        anneal(self.orchestration.optimiser, settings.frame_learning_rate, progress)
        self.dispatch.entropy_weight = self.orchestration.entropy_weight = settings.entropy * (1 - progress)
        self.simulator.reset(np.repeat(self.task.episodes(rng, settings.sequences), settings.rollouts))
        with torch_threads(1):  # torch's operations are too small to share.
            self._play(rng)
        average_network(self.agent, self.actor, iteration, settings.averaging)
        return int(self.simulator.turns["steps"].sum()), self._metrics()

    def _play(self, rng: np.random.Generator) -> None:
        self.dispatch.play_frame(rng)
        rounds, frames = [], []
        while self.simulator.running.any():
            rounds.append(self.orchestration.play_round(rng))
            earned = self.dispatch.play_frame(rng)
            frames.append(self.orchestration.papers_reward() if self.settings.paper_reward else earned)
        with self.task.timing("learning"):
            self.orchestration.learn(rounds, frames, rng)
            self.dispatch.await_critic()
            self.task.gradients.finish()

    def worth_of_episodes(self, played: Simulator) -> np.ndarray:
        cluster = played.batch.cluster
        cost_mb = cluster["cost_mb"] / played.turns["length"]
        return np.asarray(played.scores - self.settings.cost_weight * cost_mb)

    def _metrics(self) -> dict[str, float]:
        simulator = self.simulator
        metrics = {
            "train/return": float(simulator.turns["score"].mean()),
            "train/cost_mb": float(simulator.batch.cluster["cost_mb"].mean() / simulator.length),
        }
        for role, trainer in (("dispatch", self.dispatch), ("orchestration", self.orchestration)):
            metrics |= {f"losses/{role}_{name}": fmean(values) for name, values in trainer.metrics.items()}
            trainer.metrics.clear()
        return metrics

    def named_optimisers(self) -> dict[str, Optimizer]:
        return {
            "dispatch.optimiser": self.dispatch.optimiser,
            "critic.optimiser": self.dispatch.critic_optimiser,
            "orchestration.optimiser": self.orchestration.optimiser,
        }
