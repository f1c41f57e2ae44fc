"""Steps on the GPU, with observations packed into torch tensors. The host only queues the work."""

import numpy as np
import torch

from schedlab.agents.hardware import as_tensor
from schedlab.envs.engine import kernels
from schedlab.envs.engine.simulator import Simulator


class CudaSteps:
    """Each environment plays its episode again and again."""

    def __init__(self, simulator: Simulator, episodes: np.ndarray) -> None:
        self._simulator, envs, zeros = simulator, simulator.envs, simulator.zeros
        rules, width = simulator.world.rules, simulator.candidate_width
        actions, outcomes = zeros((envs,), np.int64), zeros((envs,), kernels.OUTCOME)
        seen = (
            zeros((envs * simulator.most_choices * width,), np.float32),
            zeros((envs, simulator.context_width), np.float32),
            *(zeros((size,), np.int64) for size in (envs + 1, envs, envs)),
        )
        upcoming = simulator.resident(episodes)
        self._step = kernels.step_body(rules, simulator.reward), (actions, outcomes, upcoming)
        self._observe = kernels.observe_body(rules, width), seen
        flat, self.context, self.offsets = map(as_tensor, seen[:3])
        self.candidates, self._actions = flat.view(-1, width), as_tensor(actions)
        self._choices = as_tensor(outcomes.view(np.int32)).view(envs, -1)[:, -1]
        simulator.reset(episodes)
        self._choices.copy_(torch.from_numpy(simulator.turns["choices"].copy()))
        self._look()

    def step(self, actions: torch.Tensor) -> None:
        """Afterwards, the first `offsets[-1]` rows of `candidates` are the next decisions'."""
        self._actions.copy_(actions)
        self._simulator.run(*self._step)
        self._look()

    def step_at_random(self) -> None:
        """Any candidate but Stop."""
        ends = self.offsets[1:]
        choices = ends - self.offsets[:-1] - self.candidates[ends - 1, 0]
        self.step((torch.rand_like(choices) * choices).minimum(choices - 1).clamp(min=0))

    def _look(self) -> None:
        torch.cumsum(self._choices, 0, dtype=torch.int64, out=self.offsets[1:])
        self._simulator.run(*self._observe)
