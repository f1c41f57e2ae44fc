"""The batch of environments as a Stable-Baselines3 `VecEnv`. Importing this imports torch."""

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from schedlab.envs.engine.endless import Endless
from schedlab.envs.origin import with_origin_of
from schedlab.envs.padding import Info, Padded
from schedlab.envs.picks import pick_of
from schedlab.envs.vector_env import SchedulingVectorEnv
from schedlab.envs.world import World
from schedlab.errors import SchedlabError

TOLD = ("score", "elapsed", "masked_action", "hidden_candidates")


class Sb3VecEnv(VecEnv):
    """`num_envs` environments of a world, with the options of its Gymnasium environment.

    Every array is a box of floats: `VecNormalize` refuses other spaces, and buffers would round integers.
    """

    def __init__(self, world: str | World | Endless, num_envs: int, **options: object) -> None:
        if "autoreset_mode" in options:
            raise SchedlabError("Stable-Baselines3 always resets in the same step. Leave out autoreset_mode.")
        self.vector = SchedulingVectorEnv(world, num_envs, **options)  # type: ignore[arg-type]
        space = self.vector.groups[0].padding.observation_space
        boxes = spaces.Dict([(name, _float_box(each)) for name, each in space.items()])
        super().__init__(num_envs, with_origin_of(space, boxes), self.vector.single_action_space)
        self.metadata.update(self.vector.metadata)  # type: ignore[arg-type]

    def reset(self) -> Padded:
        names = {name for options in self._options for name in options}
        options = {name: [each.get(name) for each in self._options] for name in names}
        # One seed for the batch. SB3's `seed + index` would give runs 0 and 1 the same episodes.
        observation, info = self.vector.reset(seed=self._seeds[0], options=options)
        told = [name for name in ("hidden_candidates", "trace") if name in info]
        self.reset_infos = [{name: info[name][env] for name in told} for env in range(self.num_envs)]
        self._reset_seeds()
        self._reset_options()
        return _floats(observation)

    def set_options(self, options: list[Info] | Info | None = None) -> None:
        for each in options if isinstance(options, list) else [options]:
            pick_of(each)
        super().set_options(options)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observation, rewards, terminated, truncated, info = self.vector.step(self._actions)
        ended = terminated | truncated
        infos: list[Info] = [
            {"score": score, "elapsed": elapsed, "masked_action": masked, "hidden_candidates": hidden}
            for score, elapsed, masked, hidden in zip(*(info[name].tolist() for name in TOLD), strict=True)
        ]
        for each, trace in zip(infos, info.get("trace", ()), strict=False):
            each["trace"] = trace
        for env in np.flatnonzero(ended).tolist():
            infos[env] |= {
                name: values.item(env) for name, values in info["final_info"].items() if name in TOLD
            }
            infos[env]["terminal_observation"] = _floats(info["final_obs"][env])
            infos[env]["TimeLimit.truncated"] = bool(truncated[env])
        return _floats(observation), rewards.astype(np.float32), ended, infos

    def get_images(self) -> list[np.ndarray | None]:
        frames = self.vector.render() or [None] * self.num_envs
        return [frame if isinstance(frame, np.ndarray) else None for frame in frames]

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


def _float_box(space: spaces.Box | spaces.MultiBinary) -> spaces.Box:
    if isinstance(space, spaces.MultiBinary):
        return spaces.Box(0, 1, space.shape)
    return spaces.Box(space.low.astype(np.float32), space.high.astype(np.float32))


def _floats(observation: Padded) -> Padded:
    return {name: array.astype(np.float32, copy=False) for name, array in observation.items()}
