"""For Gymnasium's users: a batch of environments that steps in one compiled call."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from schedlab.envs.arrays import CUT_OFF, FINISHED
from schedlab.envs.engine.endless import Endless
from schedlab.envs.engine.simulator import Observation, Simulator
from schedlab.envs.groups import Group, make_groups
from schedlab.envs.padding import Info, Padded, one_of
from schedlab.envs.picks import picks_of
from schedlab.envs.rendering.modes import METADATA, Rendered, checked_mode, rendered
from schedlab.envs.world import World
from schedlab.errors import SchedlabError, unknown_name


class SchedulingVectorEnv(VectorEnv[Padded, np.ndarray, np.ndarray]):
    """Several traces share the environments evenly, and each environment keeps its trace."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(
        self,
        world: str | World | Endless,
        num_envs: int,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        **options: object,
    ) -> None:
        self.render_mode, self.autoreset_mode = checked_mode(render_mode), _autoreset_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.groups = groups = make_groups(world, num_envs, options)
        sizes = [group.simulator.envs for group in groups]
        self._shares = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
        self._traces = np.repeat(np.array([group.trace for group in groups], object), sizes)
        self.num_envs, self._has_begun = num_envs, False
        self.single_observation_space = groups[0].padding.observation_space
        self.single_action_space = groups[0].padding.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    @property
    def endless(self) -> Endless:
        return self.groups[0].endless

    @property
    def simulator(self) -> Simulator:
        return self.groups[0].simulator

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Padded, Info]:
        """With `options={"reset_mask": mask}`, the environments outside the mask play on."""
        options = dict(options or {})  # Wrappers read the mask after this.
        mask = self._checked(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        picks = picks_of(options, self.num_envs)
        if not (mask.all() or self._has_begun):
            raise ResetNeeded("Reset all the environments before you reset some.")
        self._seed(seed, mask)
        seen = [group.reset(mask[share], self.np_random, picks[share]) for group, share in self._by_share()]
        self._has_begun = True
        return self._padded(seen), self._hidden() | self._named(mask)

    def step(self, actions: np.ndarray) -> tuple[Padded, np.ndarray, np.ndarray, np.ndarray, Info]:
        mode, groups = self.autoreset_mode, self.groups
        is_idle = mode is AutoresetMode.DISABLED and not all(each.simulator.running.all() for each in groups)
        if is_idle or not self._has_begun:
            raise ResetNeeded("An environment has no episode running. Call reset().")
        actions = np.asarray(actions).reshape(self.num_envs)
        # All are checked before any is played.
        chosen = [group.padding.unpad(actions[share]) for group, share in self._by_share()]
        restarts = mode is AutoresetMode.SAME_STEP
        stepped = [
            group.endless.step(indices) if restarts else group.endless.step_and_wait(indices)
            for group, (indices, _) in zip(groups, chosen, strict=True)
        ]
        outcomes, masked = _joined([each[0] for each in stepped]), _joined([each[1] for each in chosen])
        terminated, truncated = outcomes["status"] == FINISHED, outcomes["status"] == CUT_OFF
        ended = terminated | truncated
        values = {"score": outcomes["score"], "elapsed": outcomes["elapsed"], "masked_action": masked}
        has_played = ~ended if restarts else _joined([each.simulator.turns["steps"] > 0 for each in groups])
        info = _info(values, has_played) | self._hidden() | self._named(np.ones_like(ended))
        if restarts and ended.any():
            final = [_final(group, terminated[share], truncated[share]) for group, share in self._by_share()]
            info |= {"final_obs": _joined(final), "_final_obs": ended}
            info |= {"final_info": _info(values, ended) | self._named(ended), "_final_info": ended}
        observation = self._padded([each[1] for each in stepped])
        return observation, outcomes["reward"].copy(), terminated, truncated, info

    def render(self) -> tuple[Rendered, ...] | None:
        if not (mode := self.render_mode):
            return None
        return tuple(frame for group in self.groups for frame in rendered(group.padding, mode))

    def action_masks(self) -> np.ndarray:
        return _joined([group.padding.masks() for group in self.groups])

    def _by_share(self) -> Iterator[tuple[Group, slice]]:
        return zip(self.groups, self._shares, strict=True)

    def _checked(self, mask: ArrayLike) -> np.ndarray:
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,) or not mask.any():
            raise SchedlabError(f"reset_mask must hold {self.num_envs} booleans, of which some are true.")
        return mask

    def _seed(self, seed: int | Sequence[int | None] | None, mask: np.ndarray) -> None:
        """One seed serves the whole batch. A list gives each environment a generator of its own."""
        if seed is None:
            return
        seeds = np.array(seed, object)
        if seeds.shape not in ((), mask.shape):
            raise SchedlabError(f"give reset() one seed, or a list of {self.num_envs}.")
        if not seeds.shape:
            super().reset(seed=seeds.item())
        for group, share in self._by_share():
            envs = np.flatnonzero(mask[share]).tolist()
            if seeds.shape:
                own = {env: seeds[share][env] for env in envs if seeds[share][env] is not None}
                group.endless.seed_each({env: seeding.np_random(int(each))[0] for env, each in own.items()})
            else:
                kept = group.endless.own_rngs.keys() - envs
                group.endless.own_rngs = {env: group.endless.own_rngs[env] for env in kept}

    def _padded(self, seen: list[Observation]) -> Padded:
        parts = [group.padding.pad(each) for group, each in zip(self.groups, seen, strict=True)]
        return {name: _joined([part[name] for part in parts]) for name in parts[0]}

    def _hidden(self) -> Info:
        hidden = _joined([group.padding.hidden() for group in self.groups])
        return {"hidden_candidates": hidden, "_hidden_candidates": np.ones(self.num_envs, bool)}

    def _named(self, present: np.ndarray) -> Info:
        return {} if self._traces[0] is None else {"trace": self._traces.copy(), "_trace": present.copy()}


def _autoreset_mode(given: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(given)
    except ValueError:
        raise unknown_name("autoreset_mode", str(given), [mode.value for mode in AutoresetMode]) from None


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
