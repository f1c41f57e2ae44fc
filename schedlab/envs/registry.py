"""The worlds and their rule sets by name. Entries are import strings, so that listing them loads nothing."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.resources import files
from inspect import isclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

import gymnasium

from schedlab import plugins, settings
from schedlab.envs.extension.options import Extensible
from schedlab.errors import SchedlabError, unknown_name
from schedlab.progress import doing

if TYPE_CHECKING:
    from schedlab.envs.world import World


class RuleSet(NamedTuple):
    """One simulator. It lies in `envs/WORLD/`, or in a folder below if its world has several."""

    env_id: str
    summary: str
    world_class: str
    values: tuple[str, ...] = ()
    """Those of `option` that lead to it. Any other leads to its world's first rule set."""
    option: str = "scenario"
    has_graph: bool = False
    """Whether its class has a `graph_kind`, so that help needn't import it."""


RULE_SETS = {
    "batch": RuleSet(
        "schedlab/Batch-v1",
        "rigid HPC jobs with user estimates on P processors, with backfilling",
        "BatchWorld",
        option="machine",
    ),
    "batch.nodes": RuleSet(
        "schedlab/BatchNodes-v0",
        "the same on nodes with memory and GPUs, in partitions, as Slurm has them",
        "NodesWorld",
        ("nodes",),
        option="machine",
    ),
    "dag": RuleSet(
        "schedlab/Dag-v1",
        "Spark-style jobs, each a graph of stages, on identical executors",
        "DagWorld",
        has_graph=True,
    ),
    "gpu.exclusive": RuleSet(
        "schedlab/Gpu-v1", "deep-learning jobs, rigid or elastic, on GPUs of several types", "ExclusiveWorld"
    ),
    "gpu.shared": RuleSet(
        "schedlab/SharedGpu-v0", "deep-learning jobs that share GPUs", "SharedWorld", ("shared",)
    ),
    "edge": RuleSet(
        "schedlab/Edge-v0",
        "requests with deadlines on edge nodes and a cloud, and the replicas that serve them",
        "EdgeWorld",
        has_graph=True,
    ),
    "federation": RuleSet(
        "schedlab/Federation-v0",
        "batch jobs with several resources, each sent to one of several unequal clusters",
        "FederationWorld",
    ),
    "pods.timed": RuleSet(
        "schedlab/Pods-v1",
        "Kubernetes pods that come and go on CPU and GPU nodes, with shared GPUs",
        "TimedWorld",
        ("timed",),
    ),
    "pods.fill": RuleSet("schedlab/FillPods-v0", "pods that never leave", "FillWorld", ("fill",)),
    "pods.composed": RuleSet(
        "schedlab/ComposedPods-v0",
        "pods on a cluster with mechanisms such as autoscaling, failures and quotas",
        "ComposedWorld",
        ("fog", "cloud", "colocation", "hardware", "tenants", "own"),
    ),
}
# Each world's rule sets.
WORLDS = {
    world: [name for name in RULE_SETS if name.partition(".")[0] == world]
    for world in (name.partition(".")[0] for name in RULE_SETS)
}
# Takes any world, as `world=`.
OWN_ENV_ID = "schedlab/Own-v0"
# A version keeps its workload, so that scores under one id stay comparable.
EARLIER_ENV_IDS: dict[str, dict[str, str | None]] = {
    "schedlab/Batch-v0": {"world": "batch", "scenario": "lublin"},
    "schedlab/Dag-v0": {"world": "dag", "scenario": "paper"},
    "schedlab/Pods-v0": {"world": "pods", "scenario": "fill"},
}
# The same, by world, where naming the scenario would change how a trace is played.
OLD_DEFAULTS_ENV_IDS = {"gpu": "schedlab/Gpu-v0"}


def register_with_gymnasium() -> None:
    given: dict[str, Mapping[str, object]] = {**EARLIER_ENV_IDS, OWN_ENV_ID: {"world": None}}
    for world, env_id in OLD_DEFAULTS_ENV_IDS.items():
        given[env_id] = {"world": world, "old_defaults": True}
    for world, (first, *others) in WORLDS.items():
        given[RULE_SETS[first].env_id] = {"world": world}
        given |= {RULE_SETS[name].env_id: {"world": world, "rule_set": name} for name in others}
    for env_id, keywords in given.items():
        gymnasium.register(
            env_id,
            entry_point="schedlab.envs.gym_env:SchedulingEnv",
            vector_entry_point="schedlab.envs.gym_env:SchedulingVectorEnv",
            kwargs=dict(keywords),
        )


def rule_set_of(world: str, values: Mapping[str, object]) -> str:
    """`values` are the world's options, as it has settled them."""
    chosen = (name for name in WORLDS[world] if values.get(RULE_SETS[name].option) in RULE_SETS[name].values)
    return next(chosen, WORLDS[world][0])


def leading_to(rule_set: str) -> dict[str, str]:
    """The least options that do."""
    return {wanted.option: wanted.values[0]} if (wanted := RULE_SETS[rule_set]).values else {}


def options_in(rule_set: str, values: Mapping[str, object]) -> Mapping[str, object]:
    """`values`, with what leads to the rule set, unless they already do."""
    options, wanted = world_options(rule_set.partition(".")[0]), RULE_SETS[rule_set]
    named = values.get(wanted.option)
    if named is not None and str(named) not in wanted.values:
        raise unknown_name(f"{wanted.option} of {wanted.env_id}:", str(named), wanted.values)
    with suppress(SchedlabError):  # The world's default scenario may refuse what these take.
        if getattr(settings.build(options, values), wanted.option) in wanted.values:
            return values
    return {**values, wanted.option: named or wanted.values[0]}


def world_class(key: str, values: Mapping[str, object] | None = None) -> "type[World]":
    """A world's `key` is a built-in or an installed world's name, or a `FILE.py:NAME`."""
    if not isinstance(key, str):
        raise SchedlabError(f"name a world by text, as in world='FILE.py:NAME', not by {key!r}.")
    if key in WORLDS:
        name = rule_set_of(key, values or {})
        found = resolve_name(f"schedlab.envs.{name}.world:{RULE_SETS[name].world_class}")
    elif plugins.is_reference(key):
        found = plugins.load(key)
    elif key.lower() in (installed := plugins.installed("worlds")):
        found = plugins.load_installed(installed[key.lower()])
    else:
        raise unknown_name("world", key, [*WORLDS, *installed, "FILE.py:NAME"])
    # These import Numba, which help shouldn't wait for.
    from schedlab.envs.checks.inspection import check_class
    from schedlab.envs.world import World

    if not (isclass(found) and issubclass(found, World)):
        raise SchedlabError(f"{key} must be a subclass of schedlab.worlds.World.")
    if key not in WORLDS and (name := plugins.world_name(key)) in WORLDS:
        raise SchedlabError(f"{key} has the name of the built-in {name} world. Rename it.")
    if found.is_guarded:
        with plugins.blaming_class(found, key):
            check_class(found)
    return found


def world_options(key: str) -> type[settings.Settings]:
    """The class's `Options`. A built-in world's are found without importing it, so that help is quick."""
    if key not in WORLDS:
        return world_class(key).Options
    options: type[settings.Settings] = resolve_name(f"schedlab.envs.{key}.options:{key.title()}Options")
    return options


def has_graph(key: str) -> bool:
    """In any of its rule sets."""
    if key not in WORLDS:
        return world_class(key).graph_kind is not None
    return any(RULE_SETS[name].has_graph for name in WORLDS[key])


def make_world(key: str, values: Mapping[str, object], *others: type[settings.Settings]) -> "World":
    """Each of `values` must be an option of the world, or a field of one of `others`."""
    from schedlab.envs.checks.outcomes import blaming_if_guarded
    from schedlab.envs.checks.rehearsal import try_out

    options = world_options(key)
    settings.reject_unknown(values, options, *others)
    taken = {"world", "policy", "policies", "config", "help", "json", "run"}
    taken.update(*(kind.__struct_fields__ for kind in others))
    for name in taken.intersection(options.__struct_fields__):
        raise SchedlabError(f"{key} has the option {settings.flag(name)}, as the command does. Rename it.")
    chosen = settings.build(options, values).settled()
    made, name = world_class(key, settings.as_dict(chosen)), plugins.world_name(key)
    if isinstance(chosen, Extensible) and chosen.extend:
        made = resolve_name("schedlab.envs.extension.world:extended")(made, chosen.extend)
    with doing(f"Making the {name} world"), blaming_if_guarded(made, key):
        world = made(chosen)
    world.key, world.name = key, name
    if world.is_guarded:
        try_out(world)
    return world


@cache
def read_preset(world: str) -> Mapping[str, object]:
    """A built-in world's default agent and hyperparameters, which lie in its folder."""
    return tomllib.loads((files(f"schedlab.envs.{world}") / "preset.toml").read_text(encoding="utf-8"))
