"""For Gymnasium's users: one environment, or a batch of them in one compiled call."""

import gymnasium
import numpy as np
import pandas as pd
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from schedlab.envs.arrays import CUT_OFF, FINISHED
from schedlab.envs.engine.endless import Endless
from schedlab.envs.padding import Info, Padded, make_endless, one_of, refuse_reset_options
from schedlab.envs.world import World
from schedlab.errors import SchedlabError


class SchedulingEnv(gymnasium.Env[Padded, np.int64]):
    """Takes the world's options, `split` and `slots`. Rewards add up to `info["score"]`."""

    def __init__(self, world: str | World, render_mode: str | None = None, **options: object) -> None:
        """Nothing is rendered, but tools that make environments pass a `render_mode`."""
        endless, self._padding = make_endless(world, 1, options)
        self.simulator, self._draw = endless.simulator, endless.draw
        self.observation_space = self._padding.observation_space
        self.action_space = self._padding.action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Padded, Info]:
        refuse_reset_options(options)
        super().reset(seed=seed)
        self.simulator.reset(self._draw(self.np_random, 1))
        return one_of(self._padding.pad(self.simulator.observe()), 0), {}

    def step(self, action: np.int64) -> tuple[Padded, float, bool, bool, Info]:
        if not self.simulator.turns["choices"][0]:
            raise ResetNeeded("No episode is running. Call reset().")
        actions, masked = self._padding.unpad(action)
        outcomes = self.simulator.step(actions)
        reward, score, elapsed, status, _ = outcomes[0].item()
        seen = self.simulator.observe_unanswered(outcomes) if status == CUT_OFF else self.simulator.observe()
        info = {"score": score, "elapsed": elapsed, "masked_action": bool(masked[0])}
        return one_of(self._padding.pad(seen), 0), reward, status == FINISHED, status == CUT_OFF, info

    def action_masks(self) -> np.ndarray:
        return np.asarray(self._padding.masks()[0])

    def schedule(self) -> pd.DataFrame:
        """What the finished episode did: a row a job."""
        return self.simulator.schedule(0)


class SchedulingVectorEnv(VectorEnv[Padded, np.ndarray, np.ndarray]):
    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(
        self, world: str | World | Endless, num_envs: int, render_mode: object = None, **options: object
    ) -> None:
        self.endless, self._padding = make_endless(world, num_envs, options)
        self.simulator = self.endless.simulator
        self.num_envs = num_envs
        self.single_observation_space = self._padding.observation_space
        self.single_action_space = self._padding.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Padded, Info]:
        """With `options={"reset_mask": mask}`, the environments outside the mask play on."""
        options = dict(options or {})  # Wrappers read the mask after this.
        listed = self._listed(options.pop("reset_mask")) if "reset_mask" in options else None
        refuse_reset_options(options)
        super().reset(seed=seed)
        if listed is None or len(listed) == self.num_envs:
            return self._padding.pad(self.endless.reset(self.np_random)), {}
        if not self.simulator.turns["resets"].all():
            raise ResetNeeded("Reset all the environments before you reset some.")
        return self._padding.pad(self.endless.reset_some(listed, self.np_random)), {}

    def step(self, actions: np.ndarray) -> tuple[Padded, np.ndarray, np.ndarray, np.ndarray, Info]:
        indices, masked = self._padding.unpad(actions)
        outcomes, observation = self.endless.step(indices)
        terminated, truncated = outcomes["status"] == FINISHED, outcomes["status"] == CUT_OFF
        ended = terminated | truncated
        values = {"score": outcomes["score"], "elapsed": outcomes["elapsed"], "masked_action": masked}
        info = _info(values, ~ended)
        if ended.any():
            info |= {"final_obs": self._final(terminated, truncated), "_final_obs": ended}
            info |= {"final_info": _info(values, ended), "_final_info": ended}
        return self._padding.pad(observation), outcomes["reward"].copy(), terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        return self._padding.masks()

    def _listed(self, mask: ArrayLike) -> np.ndarray:
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,) or not mask.any():
            raise SchedlabError(f"reset_mask must hold {self.num_envs} booleans, of which some are true.")
        return np.flatnonzero(mask)

    def _final(self, terminated: np.ndarray, truncated: np.ndarray) -> np.ndarray:
        final = np.array([self._padding.final() if has_finished else None for has_finished in terminated])
        if truncated.any():
            unanswered = self._padding.pad(self.endless.unanswered)
            final[truncated] = [one_of(unanswered, env) for env in np.flatnonzero(truncated).tolist()]
        return final


def _info(values: dict[str, np.ndarray], present: np.ndarray) -> Info:
    """Gymnasium marks the environments that have a value under `_name`."""
    marks = {f"_{name}": present for name in values}
    return {name: array * present for name, array in values.items()} | marks
