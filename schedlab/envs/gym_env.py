"""One environment, for Gymnasium's users."""

import gymnasium
import numpy as np
import pandas as pd

from schedlab.envs.arrays import CUT_OFF, FINISHED
from schedlab.envs.padding import Info, Padded, make_endless, one_of, refuse_reset_options
from schedlab.envs.world import World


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
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset().")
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
