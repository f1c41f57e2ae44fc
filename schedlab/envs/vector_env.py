"""A batch of environments in one compiled call, as a Gymnasium `VectorEnv`."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from schedlab.envs.engine.endless import Endless
from schedlab.envs.padding import Padded, make_endless
from schedlab.envs.world import CUT_OFF, FINISHED, World


class SchedulingVectorEnv(VectorEnv[Padded, np.ndarray, np.ndarray]):
    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(
        self, world: str | World | Endless, num_envs: int, render_mode: str | None = None, **options: Any
    ) -> None:
        self.endless, self._padding = make_endless(world, num_envs, options)
        self.simulator = self.endless.simulator
        self.num_envs = num_envs
        self.single_observation_space = self._padding.observation_space
        self.single_action_space = self._padding.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Padded, dict[str, Any]]:
        super().reset(seed=seed)
        return self._padding.pad(self.endless.reset(self.np_random)), {}

    def step(self, actions: np.ndarray) -> tuple[Padded, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        indices, masked = self._padding.unpad(actions)
        outcomes, observation = self.endless.step(indices)
        terminated, truncated = outcomes["status"] == FINISHED, outcomes["status"] == CUT_OFF
        ended = terminated | truncated
        values = {"score": outcomes["score"], "elapsed": outcomes["elapsed"], "masked_action": masked}
        info = _info(values, ~ended)
        if ended.any():
            final = np.array([self._padding.final() if has_ended else None for has_ended in ended])
            info |= {"final_obs": final, "_final_obs": ended}
            info |= {"final_info": _info(values, ended), "_final_info": ended}
        return self._padding.pad(observation), outcomes["reward"].copy(), terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        return self._padding.masks()


def _info(values: dict[str, np.ndarray], present: np.ndarray) -> dict[str, Any]:
    """Gymnasium marks the environments that have a value under `_name`."""
    return {name: array * present for name, array in values.items()} | {
        f"_{name}": present for name in values
    }
