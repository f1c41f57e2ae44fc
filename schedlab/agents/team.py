"""A policy for each role of a world, such as a dispatcher and an orchestrator."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

import numpy as np

from schedlab.agents.policy import Actor, ByKind, CompiledPolicy, Policy
from schedlab.envs.arrays import AnyState
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.kernels import PAUSE
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.kinds import Kind


class Team(Policy):
    """The players take turns, so that each is compiled once, whoever it plays with."""

    def __init__(self, players: Mapping[str, Policy]) -> None:
        """By role. A player that is a team plays that role alone."""
        self.players: dict[str, Policy] = {
            role: player.players[role] if isinstance(player, Team) else player
            for role, player in players.items()
        }
        self.oracle = any(player.oracle for player in self.players.values())
        self.plays_in_turn = any(player.plays_in_turn for player in self.players.values())

    @property
    def knobs(self) -> dict[str, float]:
        return {name: value for player in self.players.values() for name, value in player.knobs.items()}

    @property
    def needs_python(self) -> bool:
        return any(player.needs_python for player in self.players.values())

    def variants(self) -> list[Policy]:
        line_ups = list(itertools.product(*(player.variants() for player in self.players.values())))
        return [Team(dict(zip(self.players, each, strict=True))) for each in line_ups]

    @contextmanager
    def at_work(self) -> Iterator[None]:
        with ExitStack() as stack:
            for player in self.players.values():
                stack.enter_context(player.at_work())
            yield

    def actor(self, simulator: Simulator) -> Actor:
        actors = {role: self._player(role).actor(simulator) for role in self.players}

        def act() -> np.ndarray:
            actions = np.zeros(simulator.envs, np.int64)
            for role, actor in actors.items():
                if (deciding := simulator.deciding(role)).any():
                    with simulator.only(deciding):
                        actions[deciding] = actor()[deciding]
            return actions

        return act

    def play(self, simulator: Simulator) -> None:
        if self.plays_in_turn:
            super().play(simulator)
            return
        if simulator.on_gpu and not self.needs_python:
            # Taking turns would wait for the host at each change of role.
            players = {role: each for role, each in self.players.items() if isinstance(each, CompiledPolicy)}
            ByKind({kind.name: players[kind.role] for kind in simulator.world.rules.kinds}).play(simulator)
            return
        spells = [self.spell(simulator, role) for role in self.players]
        with self.at_work():
            while simulator.running.any():
                for spell in spells:
                    spell()

    def spell(self, simulator: Simulator, role: str) -> Callable[[], None]:
        """A function that plays until no environment waits for that role."""
        player = self._player(role)
        if isinstance(player, CompiledPolicy):
            chooser = simulator.linked(player.whole_chooser(simulator))
            return lambda: simulator.play(chooser)
        act = player.actor(simulator)

        def step_through() -> None:
            while (deciding := simulator.deciding(role)).any():
                with simulator.only(deciding):
                    simulator.step(act())

        return step_through

    def _player(self, role: str) -> Policy:
        player = self.players[role]
        return InRole(player, role) if isinstance(player, CompiledPolicy) else player


class InRole(CompiledPolicy):
    """It leaves the compiled loop at another role's decision."""

    def __init__(self, policy: CompiledPolicy, role: str) -> None:
        self.policy, self.role = policy, role

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        return self.policy.chooser(simulator, kind) if kind.role == self.role else Chooser(_pause, 0)


@rule
def _pause(state: AnyState, env: int, unused: object) -> int:
    return PAUSE
