"""Baselines and checkpoints that act in a Gymnasium environment."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from schedlab import settings
from schedlab.agents.lookup import PolicyLike, find_sole
from schedlab.agents.own_rules import bare
from schedlab.agents.policy import Actor, OwnCode
from schedlab.agents.team import Team
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.groups import Group
from schedlab.envs.gym_env import SchedulingEnv
from schedlab.envs.lookahead import Rollouts
from schedlab.envs.vector_env import SchedulingVectorEnv
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.eval.tuning import tuned

if TYPE_CHECKING:
    from schedlab.eval.adapting import Adapting

MOST_FUTURES = 10_000
Seed = int | np.random.Generator | None
Code = str | Sequence[str] | None


class Player:
    """A policy in one trace's environments, tuned as `compare` tunes it."""

    def __init__(self, group: Group, wanted: PolicyLike, own: OwnCode) -> None:
        self._found = found = find_sole(group.world, wanted, own)
        self.name, self._group, self._own = found.name, group, own
        self._policy = self._tuned = tuned(group.world, found.policy, group.options.threads, found.name)
        self.world: World = self._policy.world_for(group.world)
        # The environment's simulator, the one that the policy reads, and its actor there.
        self._seat: tuple[Simulator, Simulator, Actor] | None = None
        self._rollouts = Rollouts(self.world)
        # The episode that its weights are being fitted to.
        self._adapting: tuple[object, Adapting] | None = None

    @property
    def own_options(self) -> settings.Values:
        """Those of the world that it plays under, where they aren't the environment's."""
        given = settings.as_dict(self._group.world.options)
        return {
            name: own for name, own in settings.as_dict(self.world.options).items() if given.get(name) != own
        }

    @cached_property
    def _under_its_setting(self) -> World:
        """The environment keeps its features, though the policy may read others."""
        world = copy(self.world)
        world.rules = self._group.world.rules
        return world

    def actions(self) -> np.ndarray:
        simulator = self._simulator()
        if simulator.is_restored:
            self._refuse_a_plan()
        if not self._seat or self._seat[0] is not simulator:
            is_alike = simulator.world.rules == self.world.rules
            seen = simulator if is_alike else simulator.like(self.world, simulator.envs, simulator.length)
            self._seat = simulator, seen, self._policy.actor(seen)
        _, seen, act = self._seat
        for env in range(simulator.envs) if seen is not simulator else ():
            seen.restore(simulator.snapshot(env), env)
        with self._policy.at_work():
            return self._group.padding.actions_for(act(), simulator.turns["choices"])

    def rollouts(self, actions: np.ndarray, seeds: np.ndarray | None) -> np.ndarray:
        simulator = self._searched()
        candidates = np.array([self._group.padding.unpad(action)[0][0] for action in actions], int)
        return self._rollouts.scores(simulator, self._policy.play, candidates, seeds)

    def adapt(self, generations: int, rng: np.random.Generator) -> None:
        from schedlab.eval.adapting import Adapting  # torch is slow to import, and heuristics don't need it.

        simulator = self._searched()
        self._adapting = self._adapting or (self._episode(), Adapting(self._found, self.world, self._own))
        for _ in range(generations):
            self._adapting[1].improve(self._rollouts, simulator, rng)
        self._policy, self._seat = self._adapting[1].policy(), None

    def _episode(self) -> object:
        return self._group.simulator.turns["resets"][0], self._group.simulator.episodes.item(0)

    def _searched(self) -> Simulator:
        self._refuse_a_plan()
        if not (simulator := self._simulator()).running[0]:
            raise SchedlabError("the episode has ended, so there is nothing to search. Call reset().")
        return simulator

    def _simulator(self) -> Simulator:
        simulator = self._group.simulator
        if not simulator.turns["resets"].all():
            raise SchedlabError("no episode has begun. Call reset() before the actor.")
        if self._adapting and self._adapting[0] != self._episode():
            self._policy, self._adapting, self._seat = self._tuned, None, None
        if simulator.world.options != self.world.options:
            if simulator.turns["steps"].any():
                own = ", ".join(f"{name}={value!r}" for name, value in self.own_options.items())
                raise SchedlabError(
                    f"{self.name} plays under another setting than this episode has. Let it make the first "
                    f"decision, or make the environment with {own or 'that setting'}."
                )
            self._group.restart_in(self._under_its_setting)
        return self._group.simulator

    def _refuse_a_plan(self) -> None:
        policy = bare(self._policy)
        players = policy.players.values() if isinstance(policy, Team) else [policy]
        if any(getattr(each, "keeps_a_plan", False) for each in players):
            raise SchedlabError(
                f"{self.name} keeps a plan, which no snapshot holds. Search with another policy."
            )


class GymActor:
    """Call it for the next action, or for those of a batch. It reads the simulator, not the observation."""

    def __init__(self, env: object, policy: PolicyLike, own: OwnCode) -> None:
        self._envs, self._wanted, self._own = _inside(env), policy, own
        self._is_single = isinstance(getattr(env, "unwrapped", env), SchedulingEnv)
        self._players: dict[Group, Player] = {}
        self.players()

    def __call__(self, observation: object = None) -> int | np.ndarray:
        actions = np.concatenate([player.actions() for player in self.players()])
        return int(actions[0]) if self._is_single else actions

    def rollouts(
        self, actions: ArrayLike, *, futures: int = 4, seed: Seed = None, oracle: bool = False
    ) -> np.ndarray:
        """[actions, futures]: the episode's score if each action is taken now, and the policy plays on.

        All actions meet the same futures, which are drawn from what could be known. An `oracle` gets one
        column, for the true future.
        """
        if not 1 <= futures <= MOST_FUTURES:
            raise SchedlabError(f"rollouts() takes from 1 to {MOST_FUTURES:,} futures, not {futures}.")
        seeds = None if oracle else np.random.default_rng(seed).integers(2**62, size=futures)
        return self._searcher().rollouts(np.ravel(actions), seeds)

    def adapt(self, generations: int, *, seed: Seed = None) -> None:
        """Fit a checkpoint's weights to this episode, in drawn futures. The next starts afresh."""
        self._searcher().adapt(generations, np.random.default_rng(seed))

    def players(self) -> list[Player]:
        groups = [group for env in self._envs for group in env.groups]
        for group in groups:
            if group not in self._players:
                self._players[group] = Player(group, self._wanted, self._own)
        return [self._players[group] for group in groups]

    def _searcher(self) -> Player:
        if not self._is_single:
            raise SchedlabError("a search takes one environment, not a batch. Use gymnasium.make.")
        return self.players()[0]


def actor_in(
    env: object, policy: PolicyLike, *, network: Code = None, encoder: Code = None, allow_pickle: bool = False
) -> GymActor:
    """A POLICY of `compare`, as a function that gives its next action in that environment.

    The environment may be wrapped, a batch, or a `VecEnv`. docs/how-to/gymnasium.md explains it.
    """
    return GymActor(env, policy, OwnCode(network, encoder, allow_pickle))


def _inside(env: object) -> list[SchedulingEnv | SchedulingVectorEnv]:
    """Ours, under any wrappers and in any batch of this process."""
    inner = getattr(env, "unwrapped", env)
    inner = getattr(inner, "vector", inner)
    if isinstance(inner, SchedulingEnv | SchedulingVectorEnv):
        return [inner]
    if hasattr(inner, "envs"):
        return [ours for each in inner.envs for ours in _inside(each)]
    raise SchedlabError(
        f"a policy needs one of schedlab's environments in this process, not a {type(inner).__name__}. "
        "Use gymnasium.make, gymnasium.make_vec or schedlab.Sb3VecEnv."
    )
