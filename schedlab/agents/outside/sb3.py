"""Stable-Baselines3's models, in memory or in their zip files."""

import re
from collections.abc import Mapping
from functools import partial
from inspect import signature
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize

from schedlab import plugins
from schedlab.agents.hardware import torch_threads
from schedlab.agents.outside.policy import Act, OutsidePolicy
from schedlab.envs.padding import Padded
from schedlab.errors import SchedlabError

# What differs between the seeds of one experiment.
INCIDENTAL = ("seed", "verbose", "start_time", "num_timesteps", "tensorboard_log", "exploration_rate")
SCHEDULES = ("lr_schedule", "clip_range", "clip_range_vf")


class Model(NamedTuple):
    policy: OutsidePolicy
    seed: int | None
    settings: str
    """The same for the seeds of one experiment."""


def from_model(model: BaseAlgorithm | BasePolicy, name: str) -> Model:
    if isinstance(model, BasePolicy):
        return Model(_policy(name, model, None), None, str(id(model)))
    return _model(name, model.policy, vars(model), model.get_vec_normalize_env())


def from_zip(path: Path) -> Model:
    """It unpickles, and so runs whatever the file says. The algorithm isn't saved, nor needed to act."""
    try:
        data, weights, _ = load_from_zip_file(path, device="cpu")
        if not data:
            raise ValueError("it holds no data")
        made = data["policy_class"]
        schedule = {"lr_schedule": lambda _: 0.0} if _takes_a_schedule(made) else {}
        policy = made(data["observation_space"], data["action_space"], **schedule, **data["policy_kwargs"])
        policy.load_state_dict(weights["policy"])
    except Exception as error:
        raise SchedlabError(
            f"{path} is no model of Stable-Baselines3: {plugins.last_words(error)}"
        ) from error
    return _model(str(path), policy, data, None)


def _takes_a_schedule(made: type[BasePolicy]) -> bool:
    parameters = signature(made).parameters.values()
    return any(each.name == "lr_schedule" or each.kind == each.VAR_POSITIONAL for each in parameters)


def _model(name: str, policy: BasePolicy, saved: Mapping[str, object], scaler: VecNormalize | None) -> Model:
    if scaler is None and _was_normalised(saved):
        raise SchedlabError(
            f"{name} was trained under VecNormalize, whose settings a model doesn't hold. In Python, load it "
            "with `env=VecNormalize.load(...)`, or give its `.policy` if `norm_obs` was false."
        )
    plain = {
        key: [value(left) for left in (0.0, 0.5, 1.0)] if key in SCHEDULES and callable(value) else value
        for key, value in saved.items()
        if key in SCHEDULES
        or (isinstance(value, int | float | str) and key[0] != "_" and key not in INCIDENTAL)
    }
    plain["policy_kwargs"] = re.sub(r" at 0x\w+", "", repr(saved.get("policy_kwargs")))
    weights = [(key, tuple(value.shape)) for key, value in policy.state_dict().items()]
    budget, seed = saved.get("_total_timesteps"), saved.get("seed")
    settings = repr((type(policy).__name__, sorted(plain.items()), weights, budget, scaler is None))
    return Model(_policy(name, policy, scaler), seed if isinstance(seed, int) else None, settings)


def _was_normalised(saved: Mapping[str, object]) -> bool:
    """Only under VecNormalize do these differ. On-policy models don't tell whether it scaled only rewards."""
    original, seen = saved.get("_last_original_obs"), saved.get("_last_obs")
    if not (isinstance(original, Mapping) and isinstance(seen, Mapping)):
        return False
    return any(not np.array_equal(original[key], seen[key]) for key in seen)


def _policy(name: str, policy: BasePolicy, scaler: VecNormalize | None) -> OutsidePolicy:
    if not isinstance(space := policy.observation_space, spaces.Dict):
        raise SchedlabError(
            f"{name} was trained on a {type(space).__name__}, and environments show a Dict. "
            "Give `compare` a function that applies your wrappers to an observation, and asks the model."
        )
    takes_masks = "action_masks" in signature(policy.predict).parameters

    def begin(envs: int) -> Act:
        memory: list[np.ndarray] = []  # A recurrent policy's, each as [layers, envs, width].

        def act(seen: Padded, which: np.ndarray) -> np.ndarray:
            masks = {"action_masks": seen["mask"].astype(bool)} if takes_masks else {}
            before = tuple(each[:, which] for each in memory) or None
            shown = scaler.normalize_obs(seen) if scaler else seen
            actions, after = policy.predict(shown, state=before, deterministic=True, **masks)
            if after and not memory:
                memory.extend(np.zeros((len(each), envs, each.shape[2]), each.dtype) for each in after)
            for kept, new in zip(memory, after or (), strict=True):
                kept[:, which] = new
            return actions

        return act

    return OutsidePolicy(name, begin, space, setting=partial(torch_threads, 1))
