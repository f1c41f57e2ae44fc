"""The built-in network plays and finds its gradient in compiled code, on CPU threads or on the GPU."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from schedlab.agents.hardware import as_tensor
from schedlab.agents.network import Agent
from schedlab.agents.scorer import scorer_in
from schedlab.agents.start.compiled import LagArrays, lag_writer
from schedlab.envs.engine.simulator import Simulator
from schedlab.train.learner import Task
from schedlab.train.ppo.buffer import OUTCOMES, PLACE, RolloutBuffer, Shape, rollout_body
from schedlab.train.ppo.gradient import COUNT, LOSSES, Minibatch, Terms, gradient_body
from schedlab.train.ppo.rollout import Rollout
from schedlab.train.ppo.spec import PpoSettings

# The environments' buffers share this many bytes, but have room for at least so many candidates a decision.
BUFFER_BYTES, LEAST_CANDIDATES = 2**30, 32
# Outcomes, advantages and the critic's layers.
OTHER_FLOATS_A_STEP = 256
FLOAT = np.dtype(np.float32)


def bytes_per_env(task: Task) -> int:
    """What a rollout and its learning take on a GPU, beside the world's state."""
    one, settings = Simulator(task.world, 1, task.episode_length), task.settings
    shape = Shape(one.candidate_width + 1, one.context_width, settings.hidden)
    per_step = shape.floats(1, LEAST_CANDIDATES) + 2 * (shape.features + shape.context) + OTHER_FLOATS_A_STEP
    once = (
        shape.floats(1, one.most_choices) + 7 * one.most_choices + len(one.world.rules.kinds) * shape.weights
    )
    return int(FLOAT.itemsize * (settings.horizon * per_step + once))


class Compiled:
    def __init__(self, task: Task, actor: Agent, anchor: Agent | None) -> None:
        self.task, self.actor, self.anchor = task, actor, anchor
        self.settings: PpoSettings = task.settings
        self.simulator = simulator = task.simulator(self.settings.envs)
        self.features = simulator.candidate_width + bool(actor.start)
        self.shape = shape = Shape(self.features, simulator.context_width, self.settings.hidden)
        lags = [lag_writer(simulator, kind, actor.start.get(kind.name)) for kind in actor.kinds]
        self._lag_writers = tuple(write for write, _ in lags)
        self._lags = tuple(LagArrays(*map(simulator.resident, arrays)) for _, arrays in lags)
        envs, horizon, kinds, zeros = simulator.envs, self.settings.horizon, len(actor.kinds), simulator.zeros
        most = simulator.most_choices
        room = max(BUFFER_BYTES // FLOAT.itemsize // envs, horizon * shape.floats(1, LEAST_CANDIDATES))
        self.buffer = RolloutBuffer(
            weights=zeros((kinds, shape.weights), FLOAT),
            inputs=zeros((envs, min(room, horizon * shape.floats(1, most)) + shape.floats(1, most)), FLOAT),
            places=zeros((envs, horizon), PLACE),
            outcomes=zeros((horizon, envs, len(OUTCOMES)), FLOAT),
            summaries=zeros((horizon + 1, envs, shape.features + shape.context + 2), FLOAT),
            unanswered=zeros((horizon, envs, shape.features + shape.context + 2), FLOAT),
            scratch=zeros((envs, 4 * most), FLOAT),
        )
        self.minibatch = Minibatch(
            order=zeros((horizon,), np.int64),
            gains=zeros((horizon, envs), FLOAT),
            anchor=zeros((kinds, shape.weights), FLOAT),
            gradients=zeros((envs, kinds, shape.weights), FLOAT),
            sums=zeros((envs, COUNT + 1), FLOAT),
        )
        self._weights, self._outcomes = as_tensor(self.buffer.weights), as_tensor(self.buffer.outcomes)
        self._summaries, self._unanswered = map(as_tensor, (self.buffer.summaries, self.buffer.unanswered))
        self._minibatch = Minibatch(*map(as_tensor, self.minibatch))
        self.device, self._has_begun = self._weights.device, False

    @torch.no_grad()
    def play(self, rng: np.random.Generator) -> Rollout:
        task, simulator = self.task, self.simulator
        if not self._has_begun:
            simulator.reset(task.episodes(rng, simulator.envs))
            self._has_begun = True
        self._weights.copy_(self._weights_of(self.actor))
        if self.anchor:
            self._minibatch.anchor.copy_(self._weights_of(self.anchor))
        with task.timing("simulation"):
            drawn = task.episodes(rng, simulator.envs * math.ceil(self.settings.horizon / simulator.length))
            simulator.check_room(drawn)
            upcoming, seed = simulator.resident(drawn.reshape(simulator.envs, -1)), int(rng.integers(2**62))
            body = rollout_body(simulator.world.rules, simulator.reward, self.shape, self._lag_writers)
            simulator.run(body, (self.buffer, self._lags, upcoming, seed))
        rewards, statuses, durations, squares = (self._outcomes[..., at].clone() for at in OUTCOMES)
        if weight := self.settings.tail_weight:
            # Squares grow twice as fast as their root, in relative terms.
            sizes = task.processes.total(torch.stack([rewards.abs().mean(), squares.mean()]))
            rewards -= weight / 2 * squares * sizes[0] / (sizes[1] + 1e-12)
        return Rollout(self._summaries, rewards, statuses, durations, self._unanswered)

    def backward(self, steps: Tensor, gains: Tensor) -> dict[str, Tensor]:
        settings, minibatch, weights = self.settings, self._minibatch, self._weights_of(self.actor)
        self._weights.copy_(weights.detach())
        minibatch.order[: len(steps)] = steps.sort().values
        minibatch.gains.copy_(gains)
        minibatch.gradients.zero_()
        minibatch.sums.zero_()
        terms = Terms(settings.clip, settings.entropy, settings.anchor, self.anchor is not None)
        self.simulator.run(gradient_body(self.shape), (self.buffer, self.minibatch, terms, len(steps)))
        sums = minibatch.sums.sum(0)
        count = sums[COUNT].clamp(min=1)
        sums = sums / count
        torch.autograd.backward(weights, minibatch.gradients.sum(0) / count)
        losses = {
            f"losses/{name}": loss
            for name, loss in zip(LOSSES, sums, strict=False)
            if self.anchor or name != "drift"
        }
        return losses | {"train/off_tape": 1 - count / (len(steps) * self.simulator.envs)}

    def _weights_of(self, agent: Agent) -> Tensor:
        return torch.stack([self._widened(agent, kind).flatten() for kind in agent.networks])

    def _widened(self, agent: Agent, kind: str) -> Tensor:
        scorer = scorer_in(agent, kind)
        own_lag, any_lag = int(kind in agent.start), self.features - self.simulator.candidate_width
        sizes = [len(scorer.candidate) - own_lag, own_lag, len(scorer.context), 2]
        wanted = self.simulator.candidate_width, any_lag, self.shape.context, 2
        blocks = zip(torch.split(scorer.raw_weights(), sizes), wanted, strict=True)
        return torch.cat([nn.functional.pad(block, (0, 0, 0, rows - len(block))) for block, rows in blocks])
