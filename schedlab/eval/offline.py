"""A policy's decisions as a Minari data set, for offline RL and imitation."""

import math
import os
import shutil
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import gymnasium
import numpy as np

from schedlab import plugins, settings
from schedlab.agents.lookup import PolicyLike
from schedlab.envs.gym_env import SchedulingEnv
from schedlab.envs.registry import OWN_ENV_ID
from schedlab.errors import SchedlabError
from schedlab.eval.acting import Code, GymActor, actor_in
from schedlab.files import writing
from schedlab.progress import each_of
from schedlab.settings import Settings, about

try:
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.storage import get_dataset_path
except ImportError:
    raise SchedlabError("this needs Minari: pip install 'schedlab[offline]'.") from None

# Slots grow by so many, where a choice would be hidden.
MORE_SLOTS = 32
FILES = (*settings.PATHS, settings.SUITE)


class RecordOptions(Settings):
    episodes: Annotated[int, about("how many to record", ge=1, le=10**6)]
    seed: Annotated[int, about("draws the episodes", ge=0)]


def record_dataset(
    world: str,
    policy: PolicyLike,
    dataset_id: str,
    *,
    episodes: int = 10,
    seed: int = 0,
    network: Code = None,
    encoder: Code = None,
    allow_pickle: bool = False,
    **options: object,
) -> minari.MinariDataset:
    """Record episodes where `minari.load_dataset(dataset_id)` finds them. Options are the environment's."""
    chosen, name = settings.build(RecordOptions, {"episodes": episodes, "seed": seed}), _unused(dataset_id)
    seeds = np.random.default_rng(chosen.seed).integers(2**31, size=chosen.episodes).tolist()
    values = {key: _as_json(key, value) for key, value in options.items()}

    def made() -> tuple[SchedulingEnv, GymActor]:
        env = gymnasium.make(f"schedlab:{OWN_ENV_ID}", world=_as_json("world", world), **values).unwrapped
        assert isinstance(env, SchedulingEnv)
        return env, actor_in(env, policy, network=network, encoder=encoder, allow_pickle=allow_pickle)

    env, actor = made()
    player, slots = actor.players()[0], _slots_needed(env, actor, seeds)
    changes = player.own_options
    if slots > env.groups[0].padding.slots:
        if "slots" in values:
            raise SchedlabError(f"{player.name} picks candidates that are hidden. Raise slots to {slots}.")
        changes["slots"] = math.ceil(slots / MORE_SLOTS) * MORE_SLOTS
    if changes:
        values |= changes
        env, actor = made()

    description = f"{player.name} in schedlab's {player.world.name} world"
    try:
        with writing(get_dataset_path(name)), warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "`(code_permalink|author|author_email|eval_env)` is set to None"
            )
            buffers = (_recorded(env, actor, each) for each in each_of(seeds, "Recording the episode {}"))
            return minari.create_dataset_from_buffers(
                name,
                buffers,  # One at a time, to save memory.
                env,
                algorithm_name=player.name,
                description=description,
            )
    except BaseException:
        shutil.rmtree(get_dataset_path(name), ignore_errors=True)
        raise


def _unused(dataset_id: str) -> str:
    try:
        parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise SchedlabError(f"name a data set like 'batch/easy-v0', not {dataset_id!r}.") from None
    if (folder := get_dataset_path(dataset_id)).exists():
        raise SchedlabError(f"{folder} exists. Raise the data set's version, or delete it.")
    return dataset_id


def _as_json(name: str, value: object) -> settings.Value:
    """Minari keeps the options, to make the environment again from any folder."""
    if callable(value):
        raise SchedlabError(f"a data set keeps its options as text, so give {name} as 'FILE.py:NAME'.")
    if isinstance(value, list | tuple):
        return [_as_json(name, each) for each in value]
    if isinstance(value, dict):
        return {key: _as_json(key, each) for key, each in value.items()}
    if isinstance(value, os.PathLike) or (isinstance(value, str) and name in FILES):
        return str(Path(value).resolve())
    if isinstance(value, str) and plugins.is_reference(value):
        return plugins.absolute(value)
    return value.item() if isinstance(value, np.generic) else value


def _slots_needed(env: SchedulingEnv, actor: GymActor, seeds: Sequence[int]) -> int:
    """The fewest that show every choice. Half of them show the first candidates, and half the last."""
    most = 2
    for seed in each_of(seeds, "Trying the episode {}"):
        env.reset(seed=seed)
        while env.simulator.running[0]:
            (index,), _ = env.groups[0].padding.unpad(actor())
            choices = env.simulator.turns["choices"][0]
            most = max(most, int(min(choices, 2 * index + 2, 2 * (choices - index) - 1)))
            env.simulator.step(np.array([index]))
    return most


def _recorded(env: SchedulingEnv, actor: GymActor, seed: int) -> EpisodeBuffer:
    observation, _ = env.reset(seed=seed)
    seen, steps = [observation], []
    while env.simulator.running[0]:
        action = np.int64(actor())
        if action not in env.action_space:
            raise SchedlabError("the policy picked a hidden candidate, as it didn't on a trial. Raise slots.")
        observation, *outcome, _ = env.step(action)
        seen.append(observation)
        steps.append((action, *outcome))
    actions, rewards, terminations, truncations = map(list, zip(*steps, strict=True))
    return EpisodeBuffer(
        seed=seed,
        observations={name: np.stack([each[name] for each in seen]) for name in observation},
        actions=actions,
        rewards=rewards,
        terminations=terminations,
        truncations=truncations,
    )
