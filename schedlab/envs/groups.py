"""The environments of each trace, behind Gymnasium's one environment and its batch."""

import copy
from collections.abc import Sequence
from functools import partial

import numpy as np

from schedlab import plugins, settings
from schedlab.envs.engine.endless import Endless
from schedlab.envs.engine.kernels import score_gain
from schedlab.envs.engine.simulator import Observation, Simulator
from schedlab.envs.origin import note_origin
from schedlab.envs.padding import EnvOptions, Padding
from schedlab.envs.picks import DRAW, Pick, picked
from schedlab.envs.registry import world_options
from schedlab.envs.rules import Reward, own_reward
from schedlab.envs.suite import read_suite, require_alike
from schedlab.envs.world import World
from schedlab.errors import SchedlabError, unknown_name
from schedlab.traces.splits import EPISODE

# Simulators for other lengths or settings, which are kept in case they are wanted again.
MOST_KEPT = 4


class Group:
    """The environments that play one trace."""

    def __init__(self, trace: str | None, endless: Endless, options: EnvOptions) -> None:
        """`trace` is its name, where the user gave a list or a suite."""
        self.trace, self.options = trace, options
        self.endless, self.simulator = endless, endless.simulator
        self.padding = Padding(self.simulator, options)
        self.world, self._usual_length = self.simulator.world, self.simulator.length
        self._kept = {(self.world, self._usual_length): endless}

    def __deepcopy__(self, memo: dict[int, object]) -> "Group":
        other = copy.copy(self)
        other.endless, other.padding = copy.deepcopy(self.endless, memo), copy.copy(self.padding)
        other.simulator = other.padding.simulator = other.endless.simulator
        other._kept = {(self.simulator.world, self.simulator.length): other.endless}
        return other

    def use(self, world: World, length: int) -> None:
        """Turn to a simulator of `world`, its own under some setting, with room for `length` jobs."""
        key, simulator = (world, max(length, self._usual_length)), self.simulator
        if key == (simulator.world, simulator.length):
            return
        endless = self._kept.pop(key, None)
        endless = endless or Endless(simulator.like(world, simulator.envs, key[1]), self.endless.draw)
        endless.take_over(self.endless)
        self._kept = dict([*self._kept.items(), (key, endless)][-MOST_KEPT:])
        self.endless, self.simulator = endless, endless.simulator
        self.padding.simulator = self.simulator

    def restart_in(self, world: World) -> None:
        """Begin the same episodes again."""
        episodes = self.simulator.turns[list(EPISODE.names or ())].astype(EPISODE)
        self.use(world, self.simulator.length)
        self.simulator.reset(episodes)

    def picked(self, pick: Pick, drawn: np.ndarray) -> np.ndarray:
        return picked(pick, drawn, self.world.splits, self.options.split)

    def reset(self, mask: np.ndarray, rng: np.random.Generator, picks: Sequence[Pick]) -> Observation:
        """The environments outside the mask play on."""
        if mask.all() and not self.endless.own_rngs and all(pick is DRAW for pick in picks):
            self.use(self.world, 0)
            return self.endless.reset(rng)
        if mask.any():
            (envs,) = mask.nonzero()
            drawn = self.endless.next_episodes(envs, rng)[:, None]
            episodes = np.concatenate([*map(self.picked, (picks[env] for env in envs.tolist()), drawn)])
            longest = int(episodes["length"].max())
            if mask.all():
                self.use(self.world, longest)
            elif longest > self.simulator.length:
                raise SchedlabError(f"to make room for {longest:,} jobs, reset all the environments.")
            self.endless.begin(envs, episodes)
        return self.simulator.observe()


def make_groups(world: str | World | Endless, envs: int | None, values: dict[str, object]) -> list[Group]:
    """The traces share `envs`, or else each has one environment. A learner may bring its own."""
    if isinstance(world, Endless):
        return [Group(None, world, settings.build(EnvOptions, values))]
    reward, worlds = values.pop("reward", None), _worlds(world, values)
    if envs is None:
        envs = len(worlds)
    if envs < len(worlds) > 1:
        raise SchedlabError(f"each environment plays one trace, so raise num_envs to at least {len(worlds)}.")
    shares = np.array_split(np.arange(envs), len(worlds))
    options = settings.build(EnvOptions, values)
    groups = [
        Group(name, make_endless(each, len(share), options, _reward(reward, each)), options)
        for (name, each), share in zip(worlds, shares, strict=True)
    ]
    note_origin(
        groups[0].padding.observation_space, [each for _, each in worlds], options, groups[0].simulator.reward
    )
    return groups


def make_endless(world: World, envs: int, options: EnvOptions, reward: Reward = score_gain) -> Endless:
    length, shows_graph = world.splits.window_length(options.split), options.node_slots > 0
    simulator = Simulator(
        world, envs, length, threads=options.threads, reward=reward, shows_graph=shows_graph
    )
    draw = partial(world.splits.sample, split=options.split, load_spread=options.load_spread)
    return Endless(simulator, draw)


def _worlds(world: str | World, values: dict[str, object]) -> list[tuple[str | None, World]]:
    if isinstance(world, World):
        settings.reject_unknown(values, EnvOptions)
        return [(None, world)]
    rule_set = values.pop("rule_set", None)
    if values.pop("old_defaults", False):
        values = world_options(world).with_old_defaults(values)
    suite = read_suite(world, values, EnvOptions)
    if rule_set:
        suite = suite.in_rule_set(str(rule_set))
    is_training = settings.build(EnvOptions, values).split in ("train", "validation")
    worlds = suite.training_worlds() if is_training else suite.worlds()
    require_alike(worlds)
    return [(name if suite.is_listed else None, each) for name, each in worlds.items()]


def _reward(given: object, world: World) -> Reward:
    named = {"objective": score_gain, "shaped": world.rules.shaped_reward or score_gain}
    if given is None or (isinstance(given, str) and not plugins.is_reference(given)):
        if (name := (given or "objective").lower()) not in named:
            raise unknown_name("reward", name, [*named, "FILE.py:NAME"])
        return named[name]
    return own_reward(given)
