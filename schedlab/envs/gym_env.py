"""For Gymnasium's users: one environment, or a batch of them in one compiled call."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

import gymnasium
import numpy as np
import pandas as pd
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from schedlab.envs.arrays import CUT_OFF, FINISHED
from schedlab.envs.engine.endless import Endless
from schedlab.envs.engine.simulator import Observation
from schedlab.envs.padding import Group, Info, Padded, make_groups, one_of, refuse_reset_options
from schedlab.envs.world import World
from schedlab.errors import SchedlabError


class SchedulingEnv(gymnasium.Env[Padded, np.int64]):
    """Takes the world's options, `split` and `slots`. Rewards add up to `info["score"]`.

    Of several traces, each episode draws one, which `info["trace"]` names.
    """

    def __init__(self, world: str | World, render_mode: str | None = None, **options: object) -> None:
        """Nothing is rendered, but tools that make environments pass a `render_mode`."""
        self._groups = make_groups(world, None, options)
        self._turn_to(self._groups[0])
        self.observation_space = self._padding.observation_space
        self.action_space = self._padding.action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Padded, Info]:
        refuse_reset_options(options)
        super().reset(seed=seed)
        if len(self._groups) > 1:
            self._turn_to(self._groups[self.np_random.integers(len(self._groups))])
        self.simulator.reset(self._draw(self.np_random, 1))
        return one_of(self._padding.pad(self.simulator.observe()), 0), dict(self._trace)

    def step(self, action: np.int64) -> tuple[Padded, float, bool, bool, Info]:
        if not self.simulator.turns["choices"][0]:
            raise ResetNeeded("No episode is running. Call reset().")
        actions, masked = self._padding.unpad(action)
        outcomes = self.simulator.step(actions)
        reward, score, elapsed, status, _ = outcomes[0].item()
        seen = self.simulator.observe_unanswered(outcomes) if status == CUT_OFF else self.simulator.observe()
        info = {"score": score, "elapsed": elapsed, "masked_action": bool(masked[0]), **self._trace}
        return one_of(self._padding.pad(seen), 0), reward, status == FINISHED, status == CUT_OFF, info

    def action_masks(self) -> np.ndarray:
        return np.asarray(self._padding.masks()[0])

    def schedule(self) -> pd.DataFrame:
        """What the finished episode did: a row a job."""
        return self.simulator.schedule(0)

    def _turn_to(self, group: Group) -> None:
        self.simulator, self._draw, self._padding = group.endless.simulator, group.endless.draw, group.padding
        self._trace = {} if group.trace is None else {"trace": group.trace}


class SchedulingVectorEnv(VectorEnv[Padded, np.ndarray, np.ndarray]):
    """Several traces share the environments evenly, and each environment keeps its trace."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(
        self, world: str | World | Endless, num_envs: int, render_mode: object = None, **options: object
    ) -> None:
        self._groups = groups = make_groups(world, num_envs, options)
        sizes = [group.endless.simulator.envs for group in groups]
        self._shares = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
        self._traces = np.repeat(np.array([group.trace for group in groups], object), sizes)
        self.endless, self.simulator = groups[0].endless, groups[0].endless.simulator
        self.num_envs = num_envs
        self.single_observation_space = groups[0].padding.observation_space
        self.single_action_space = groups[0].padding.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Padded, Info]:
        """With `options={"reset_mask": mask}`, the environments outside the mask play on."""
        options = dict(options or {})  # Wrappers read the mask after this.
        mask = self._checked(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        refuse_reset_options(options)
        super().reset(seed=seed)
        if not (mask.all() or self.simulator.turns["resets"].all()):
            raise ResetNeeded("Reset all the environments before you reset some.")
        seen = [self._reset(group.endless, mask[share]) for group, share in self._by_share()]
        return self._padded(seen), self._named(mask)

    def step(self, actions: np.ndarray) -> tuple[Padded, np.ndarray, np.ndarray, np.ndarray, Info]:
        actions = np.asarray(actions).reshape(self.num_envs)
        # All are checked before any is played.
        chosen = [group.padding.unpad(actions[share]) for group, share in self._by_share()]
        stepped = [group.endless.step(each[0]) for group, each in zip(self._groups, chosen, strict=True)]
        outcomes, masked = _joined([each[0] for each in stepped]), _joined([each[1] for each in chosen])
        terminated, truncated = outcomes["status"] == FINISHED, outcomes["status"] == CUT_OFF
        ended = terminated | truncated
        values = {"score": outcomes["score"], "elapsed": outcomes["elapsed"], "masked_action": masked}
        info = _info(values, ~ended) | self._named(np.ones_like(ended))
        if ended.any():
            final = [_final(group, terminated[share], truncated[share]) for group, share in self._by_share()]
            info |= {"final_obs": _joined(final), "_final_obs": ended}
            info |= {"final_info": _info(values, ended) | self._named(ended), "_final_info": ended}
        observation = self._padded([each[1] for each in stepped])
        return observation, outcomes["reward"].copy(), terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        return _joined([group.padding.masks() for group in self._groups])

    def _by_share(self) -> Iterator[tuple[Group, slice]]:
        return zip(self._groups, self._shares, strict=True)

    def _checked(self, mask: ArrayLike) -> np.ndarray:
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,) or not mask.any():
            raise SchedlabError(f"reset_mask must hold {self.num_envs} booleans, of which some are true.")
        return mask

    def _reset(self, endless: Endless, mask: np.ndarray) -> Observation:
        if mask.all():
            return endless.reset(self.np_random)
        if mask.any():
            return endless.reset_some(np.flatnonzero(mask), self.np_random)
        return endless.simulator.observe()

    def _padded(self, seen: list[Observation]) -> Padded:
        parts = [group.padding.pad(each) for group, each in zip(self._groups, seen, strict=True)]
        return {name: _joined([part[name] for part in parts]) for name in parts[0]}

    def _named(self, present: np.ndarray) -> Info:
        return {} if self._traces[0] is None else {"trace": self._traces.copy(), "_trace": present.copy()}


def _final(group: Group, terminated: np.ndarray, truncated: np.ndarray) -> np.ndarray:
    final = np.array([group.padding.final() if has_finished else None for has_finished in terminated])
    if truncated.any():
        unanswered = group.padding.pad(group.endless.unanswered)
        final[truncated] = [one_of(unanswered, env) for env in np.flatnonzero(truncated).tolist()]
    return final


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    """One trace's aren't copied."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _info(values: dict[str, np.ndarray], present: np.ndarray) -> Info:
    """Gymnasium marks the environments that have a value under `_name`."""
    marks = {f"_{name}": present for name in values}
    return {name: array * present for name, array in values.items()} | marks
