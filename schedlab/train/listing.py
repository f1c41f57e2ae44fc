"""`schedlab list`: what there is to train and to compare."""

from collections.abc import Callable, Iterable
from inspect import getdoc
from typing import Any

from schedlab import plugins
from schedlab.agents import pretrained
from schedlab.agents.catalogue import baselines, installed_policies, players
from schedlab.agents.team import Team
from schedlab.envs.registry import OWN_ENV_ID, RULE_SETS, WORLDS, world_class
from schedlab.errors import SchedlabError
from schedlab.train.options import LEARNERS
from schedlab.train.presets import preset


def list_worlds(world: str | None = None) -> dict[str, dict[str, Any]]:
    """By world, or for one: its Gymnasium id, and its policies and agents, each with a line about it.

    An installed world that can't be used has only `broken`, which says why.
    """
    learners = _lines(plugins.installed("learners").keys() - LEARNERS, _about_learner)
    if world:
        return {plugins.world_name(world): _entry(world, learners)}
    worlds = {name: _entry(name, learners) for name in WORLDS}
    for name in sorted(plugins.installed("worlds").keys() - WORLDS):
        try:
            worlds[name] = _entry(name, learners)
        except SchedlabError as error:
            worlds[name] = {"broken": str(error)}
    return worlds


def _entry(world: str, installed_learners: dict[str, str]) -> dict[str, Any]:
    def described(oracle: bool) -> dict[str, str]:
        return {name: _about(policy) for name, policy in baselines(world).items() if policy.oracle == oracle}

    spec, installed = RULE_SETS[WORLDS[world][0]] if world in WORLDS else None, installed_policies(world)
    has_graph = world_class(world).graph_kind is not None
    trained = pretrained.PREFIX + world
    return {
        "env_id": spec.env_id if spec else OWN_ENV_ID,
        "summary": spec.summary if spec else _first_line(world_class(world)),
        "baselines": described(oracle=False),
        "oracles": described(oracle=True),
        **{
            role: {name: _about(each) for name, each in known.items()}
            for role, known in players(world).items()
        },
        "pretrained": {trained: pretrained.summary(trained)} if trained in pretrained.names() else {},
        "installed": _lines(installed, lambda name: _about(plugins.load_installed(installed[name]))),
        "agents": {
            name: learner.summary
            for name, learner in LEARNERS.items()
            if (has_graph or not learner.needs_graph) and learner.world in (None, world)
        }
        | installed_learners,
        "default_agent": preset(world)["agent"],
    }


def _lines(names: Iterable[str], about: Callable[[str], str]) -> dict[str, str]:
    """One that is broken says so, and leaves the others alone."""
    lines = {}
    for name in sorted(names):
        try:
            lines[name] = about(name)
        except SchedlabError as error:
            lines[name] = f"Broken: {error}"
    return lines


def _about(policy: object) -> str:
    if isinstance(policy, Team):
        return f"A pair for {' and '.join(policy.players)}, as below."
    return getdoc(getattr(policy, "score", policy)) or ""


def _about_learner(name: str) -> str:
    from schedlab.train.recipe import find_learner  # It imports torch, which built-in learners are spared.

    return _first_line(find_learner(name))


def _first_line(own: type) -> str:
    return (own.__doc__ or "").strip().partition("\n")[0]
