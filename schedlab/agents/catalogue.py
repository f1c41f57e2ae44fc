"""Each world's baselines by name, and the policies of installed packages. A world goes by its `key`."""

import itertools
from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint
from inspect import isfunction
from pkgutil import resolve_name

from schedlab import plugins
from schedlab.agents.heuristic import RandomChoice, heuristic
from schedlab.agents.policy import Policy
from schedlab.agents.team import Team
from schedlab.envs.registry import RULE_SETS, WORLDS, world_class
from schedlab.envs.world import World
from schedlab.errors import SchedlabError


def baselines(world: str) -> Mapping[str, Policy]:
    """Of all its rule sets, and oracles included."""
    found: dict[str, Policy] = {}
    for scenarios in [RULE_SETS[name].scenarios for name in WORLDS.get(world, ())] or [()]:
        known = _baselines(world_class(world, *scenarios[:1]))
        found |= {name: policy for name, policy in known.items() if name not in found}
    return found


def players(world: str) -> Mapping[str, Mapping[str, Policy]]:
    """In a world with several roles, each role's heuristics."""
    return _players(world_class(world))


def playable(world: World) -> Mapping[str, Policy]:
    """Those that can play in its scenario."""
    return {name: policy for name, policy in _baselines(type(world)).items() if policy.can_play(world)}


def baselines_for(world: World) -> dict[str, Policy]:
    """Those that suit its workload."""
    return {name: policy for name, policy in playable(world).items() if policy.suits(world)}


def standard_baseline(world: str) -> str:
    """The one that sites run today."""
    return world_class(world).standard_baseline or next(iter(baselines(world)))


def standard_in(world: World) -> str:
    return world.standard_baseline or next(iter(playable(world)))


def installed_policies(world: str) -> dict[str, EntryPoint]:
    """The entry points named `WORLD.NAME`, by NAME."""
    prefix, every = f"{plugins.world_name(world)}.", plugins.installed("policies")
    return {name.removeprefix(prefix): entry for name, entry in every.items() if name.startswith(prefix)}


@cache
def _baselines(world: type[World]) -> Mapping[str, Policy]:
    if isinstance(world.baselines, str):
        named: Mapping[str, Policy] = resolve_name(world.baselines)
        return named
    if not (by_role := _players(world)):
        return _policies(world, world.baselines)
    line_ups = itertools.product(*(each.items() for each in by_role.values()))
    return {
        "+".join(name for name, _ in each): Team(dict(zip(by_role, (one for _, one in each), strict=True)))
        for each in line_ups
    }


@cache
def _players(world: type[World]) -> Mapping[str, Mapping[str, Policy]]:
    if isinstance(world.players, str):
        named: Mapping[str, Mapping[str, Policy]] = resolve_name(world.players)
        return named
    roles = dict.fromkeys(kind.role for kind in world.kinds)
    return {role: _policies(world, world.players.get(role, {})) for role in roles} if len(roles) > 1 else {}


def _policies(world: type[World], given: Mapping[str, object]) -> dict[str, Policy]:
    known: dict[str, Policy] = {}
    for name, each in given.items():
        if isinstance(each, Policy):
            known[str(name).lower()] = each
        elif isfunction(score := getattr(each, "py_func", each)):
            known[str(name).lower()] = heuristic(score)
        else:
            raise SchedlabError(
                f"{world.__name__}'s baseline {name} must be a function `score(candidate, context)`."
            )
    known.setdefault("random", RandomChoice())
    return known
