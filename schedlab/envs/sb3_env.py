"""The batch of environments as a Stable-Baselines3 `VecEnv`. Importing this imports torch."""

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from schedlab.envs.engine.endless import Endless
from schedlab.envs.gym_env import SchedulingVectorEnv
from schedlab.envs.padding import Info, Padded, refuse_reset_options
from schedlab.envs.world import World


class Sb3VecEnv(VecEnv):
    """`num_envs` environments of a world, with the options of its Gymnasium environment."""

    def __init__(self, world: str | World | Endless, num_envs: int, **options: object) -> None:
        self.vector = SchedulingVectorEnv(world, num_envs, **options)
        super().__init__(num_envs, self.vector.single_observation_space, self.vector.single_action_space)

    def reset(self) -> Padded:
        # One seed for the batch. SB3's `seed + index` would give runs 0 and 1 the same episodes.
        observation, info = self.vector.reset(seed=self._seeds[0])
        if "trace" in info:
            self.reset_infos = [{"trace": name} for name in info["trace"]]
        self._reset_seeds()
        return observation

    def set_options(self, options: list[Info] | Info | None = None) -> None:
        for each in options if isinstance(options, list) else [options]:
            refuse_reset_options(each)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observation, rewards, terminated, truncated, info = self.vector.step(self._actions)
        ended = terminated | truncated
        infos: list[Info] = []
        told = [name for name in ("score", "elapsed", "masked_action", "trace") if name in info]
        for env in range(self.num_envs):
            source = info["final_info"] if ended[env] else info
            infos.append({name: source[name][env] for name in told})
            if ended[env]:
                infos[env]["terminal_observation"] = info["final_obs"][env]
                infos[env]["TimeLimit.truncated"] = bool(truncated[env])
        return observation, rewards.astype(np.float32), ended, infos

    def env_method(
        self, method_name: str, *args: object, indices: VecEnvIndices = None, **kwargs: object
    ) -> list[object]:
        results = getattr(self.vector, method_name)(*args, **kwargs)
        return [results[env] for env in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[object]:
        return [getattr(self.vector, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: object, indices: VecEnvIndices = None) -> None:
        raise AttributeError("these environments take their options when they are made")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        self.vector.close()
