"""Asking a policy what it would choose if features were other than they are.

It plays in a stand-in for the world, whose whole state is a table of features. So any policy that goes by
features alone can be asked, whatever it is made of.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple, cast

import numpy as np

from schedlab.agents.own_rules import bare
from schedlab.agents.policy import Policy
from schedlab.agents.team import Team
from schedlab.envs.arrays import TURN, Record, Table, records
from schedlab.envs.engine.jit import Rule, written_out
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.kinds import STOP, Kind
from schedlab.envs.rules import Rules, view_of
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.eval.explain.choices import Choices

# What is taken in each decision.
Ask = Callable[[Choices], np.ndarray]

# Of its real choices, it must repeat so many. Rounding in a batch of another size may turn a near tie.
LEAST_REPEATED = 0.98


class Shown(NamedTuple):
    values: Table
    turn: Record
    legal: Table


def asker(world: World, policy: Policy, seen: Choices) -> Ask | None:
    """None if it goes by more than that decision's features: by a plan, a graph, chance or the future."""
    player = bare(policy)
    player = player.players[seen.kind.role] if isinstance(player, Team) else player
    if not len(seen) or player.oracle or getattr(player, "keeps_a_plan", False):
        return None
    if len(world.rules.roles) > 1:
        player = Team({seen.kind.role: player})
    ask = partial(_ask, policy.world_for(world), player)
    try:
        repeated = np.mean(ask(seen) == seen.taken)
    except (SchedlabError, AttributeError):  # It reads a part of the world's state that the table lacks.
        return None
    return ask if repeated >= LEAST_REPEATED else None


def _ask(world: World, policy: Policy, choices: Choices) -> np.ndarray:
    simulator = Simulator(cast(World, _Table(world, choices)), len(choices), 1, threads=1)
    act = policy.actor(simulator)
    if simulator.shows_graph and world.rules.graph and choices.kind.has_graph:
        raise SchedlabError("a table of features has no graph.")
    with policy.at_work():
        return act()


class _Table:
    """A world with an environment for each of the decisions."""

    def __init__(self, world: World, choices: Choices) -> None:
        self._world, self._choices, self.rules = world, choices, _from_table(world.rules)

    def __getattr__(self, name: str) -> object:
        return getattr(self._world, name)

    def allocate(self, envs: int, length: int) -> Shown:
        choices, turn = self._choices, records(envs, TURN)
        turn["first"], turn["choices"] = choices.firsts, choices.counts + choices.may_stop
        turn["kind"] = [kind.name for kind in self.rules.kinds].index(choices.kind.name)
        legal = np.tile(np.arange(choices.counts.max() + 1, dtype=np.int32), (envs, 1))
        legal[np.arange(envs), choices.counts] = STOP
        return Shown(np.ascontiguousarray(choices.values), turn, legal)


@cache
def _from_table(rules: Rules) -> Rules:
    return rules._replace(view=view_of(Shown), kinds=tuple(map(_read_from_table, rules.kinds)), graph=None)


def _read_from_table(kind: Kind) -> Kind:
    def reader(parameters: str, row: str, record: type[NamedTuple], first: int) -> Rule:
        cells = ", ".join(f"row[{first + at}]" for at in range(len(record._fields)))
        lines = [f"row = state.values[state.turn.first + {row}]", f"return Features({cells})"]
        return written_out("features", parameters, lines, Features=record)

    describe = reader("state, candidate", "candidate", kind.candidate, 0)
    survey = reader("state", "0", kind.context, len(kind.candidate._fields))
    return replace(kind, describe=describe, survey=survey, foresee=None)
