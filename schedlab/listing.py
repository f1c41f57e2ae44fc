"""`schedlab list`: what there is to train and to compare."""

from importlib.metadata import EntryPoint
from inspect import getdoc

from schedlab import plugins
from schedlab.agents import pretrained
from schedlab.agents.catalogue import baselines, installed_policies, players
from schedlab.agents.team import Team
from schedlab.envs.registry import OWN_ENV_ID, RULE_SETS, WORLDS, world_class
from schedlab.errors import SchedlabError
from schedlab.settings import Values
from schedlab.train.registry import LEARNERS, default_learner, spec_of


def list_worlds(world: str | None = None) -> dict[str, Values]:
    """By world, or for one: its Gymnasium id, its rule sets' ids, and its policies and agents.

    An installed world that can't be used has only `broken`, which says why.
    """
    if world:
        return {plugins.world_name(world): _entry(world)}
    worlds = {name: _entry(name) for name in WORLDS}
    for name in sorted(plugins.installed("worlds").keys() - WORLDS):
        try:
            worlds[name] = _entry(name)
        except SchedlabError as error:
            worlds[name] = {"broken": str(error)}
    return worlds


def _entry(world: str) -> Values:
    def described(oracle: bool) -> dict[str, str]:
        return {name: _about(policy) for name, policy in baselines(world).items() if policy.oracle == oracle}

    spec, installed = RULE_SETS[WORLDS[world][0]] if world in WORLDS else None, installed_policies(world)
    trained = pretrained.PREFIX + world
    return {
        "env_id": spec.env_id if spec else OWN_ENV_ID,
        "summary": spec.summary if spec else _first_line(world_class(world)),
        "rule_sets": {RULE_SETS[name].env_id: RULE_SETS[name].summary for name in WORLDS.get(world, ())},
        "baselines": described(oracle=False),
        "oracles": described(oracle=True),
        **{
            role: {name: _about(each) for name, each in known.items()}
            for role, known in players(world).items()
        },
        "pretrained": {trained: pretrained.summary(trained)} if trained in pretrained.names() else {},
        "installed": {name: _about_installed(installed[name]) for name in sorted(installed)},
        "agents": _agents(world),
        "default_agent": default_learner(world),
    }


def _about_installed(entry: EntryPoint) -> str:
    """One that is broken says so, and leaves the others alone."""
    try:
        return _about(plugins.load_installed(entry))
    except SchedlabError as error:
        return f"Broken: {error}"


def _about(policy: object) -> str:
    if isinstance(policy, Team):
        return f"A pair for {' and '.join(policy.players)}, as below."
    return getdoc(getattr(policy, "score", policy)) or ""


def _agents(world: str) -> dict[str, str]:
    has_graph, lines = world_class(world).graph_kind is not None, {}
    for name in dict.fromkeys([*LEARNERS, *sorted(plugins.installed("learners"))]):
        try:
            spec = spec_of(name)
        except SchedlabError as error:
            lines[name] = f"Broken: {error}"
            continue
        if spec.works_in(world) and (has_graph or not spec.needs_graph()):
            lines[name] = _first_line(spec)
    return lines


def _first_line(own: type) -> str:
    return (own.__doc__ or "").strip().partition("\n")[0]
