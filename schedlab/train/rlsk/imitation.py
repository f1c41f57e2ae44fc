"""Fitting RLSK's network to a teacher, who sees queues and speeds that the network doesn't."""

import numpy as np
import torch
from torch import Tensor, nn

from schedlab.agents.federation.rlsk import PaperView, RlskAgent
from schedlab.agents.hardware import torch_threads
from schedlab.agents.policy import NO_OWN_CODE, Policy
from schedlab.envs.engine.streams import derive_rng
from schedlab.progress import doing
from schedlab.train.beginning import teacher_named
from schedlab.train.learner import Task
from schedlab.train.optimiser import Adam, descend

ENVS, MOST_STEPS, BATCH, LEARNING_RATE = 256, 1500, 512, 0.01


def imitate(task: Task, agent: RlskAgent) -> None:
    teacher = teacher_named(task.world, task.settings.imitate, NO_OWN_CODE, task.threads)
    updates = task.settings.imitation_updates
    rng, optimiser = derive_rng(task.seed, 0), Adam(agent.parameters(), fused=True)
    with torch_threads(1), doing("Imitating the teacher"):
        states, clusters = _watch(task, teacher, rng, min(updates, MOST_STEPS))
        for update in range(updates if len(states) else 0):
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
            rows = torch.from_numpy(rng.integers(len(states), size=BATCH))
            descend(optimiser, nn.functional.cross_entropy(agent.network(states[rows]), clusters[rows]))
    optimiser.zero_grad()


def _watch(task: Task, teacher: Policy, rng: np.random.Generator, steps: int) -> tuple[Tensor, Tensor]:
    simulator, states, clusters = task.simulator(ENVS), [], []
    view, act = PaperView(simulator), teacher.actor(simulator)
    for step in range(steps):
        if step == 0 or not simulator.running.any():
            simulator.reset(task.episodes(rng, ENVS))
        actions, running = act(), simulator.running
        states.append(view.state()[running])
        clusters.append(simulator.batch.legal[running, actions[running]])
        simulator.step(actions)
    return torch.from_numpy(np.concatenate(states)), torch.from_numpy(np.concatenate(clusters)).long()
