"""From a user's options to everything that a run is made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from inspect import isclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from msgspec.structs import replace

from schedlab import plugins, settings
from schedlab.agents.catalogue import baselines
from schedlab.agents.checkpoint import check_agent, new_agent
from schedlab.agents.lookup import find_one
from schedlab.agents.policy import OwnCode, Policy
from schedlab.envs.engine.devices import CPU
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.kernels import score_gain
from schedlab.envs.engine.threads import all_cores
from schedlab.envs.registry import make_world, world_options
from schedlab.envs.rules import Reward
from schedlab.envs.world import World
from schedlab.errors import SchedlabError, unknown_name
from schedlab.eval.tuning import best_baseline, tuned
from schedlab.train.learner import Learner, Task
from schedlab.train.options import DEFAULT_MINUTES, LEARNERS, GraphSettings, LearnerSettings, TrainOptions
from schedlab.train.peers import ALONE, Peers
from schedlab.train.presets import learner_preset, preset
from schedlab.train.warm_start import warm_start

BEST_BASELINE = "best-baseline"


@dataclass(frozen=True)
class Recipe:
    world: World
    options: TrainOptions
    learner: type[Learner]
    settings: LearnerSettings
    reward: Reward
    given: frozenset[str]
    """The names of the options that aren't left to their defaults."""
    peers: Peers = ALONE
    device: str = CPU
    fitted: dict[str, int] = field(default_factory=dict)
    """Settings that were fitted to the card. They aren't stored, so that another device fits its own."""

    @property
    def config(self) -> dict[str, Any]:
        resolved = settings.resolved(self.world.options, self.options, self.settings)
        return {name: value for name, value in resolved.items() if name not in self.fitted}

    @property
    def encoder(self) -> str | None:
        chosen = self.settings.encoder if isinstance(self.settings, GraphSettings) else None
        return None if chosen == "none" else chosen

    @property
    def own_code(self) -> OwnCode:
        return OwnCode(self.options.network, self.encoder)

    def task(self) -> Task:
        world, shows_graph = self.world.for_training(), self.encoder is not None
        chosen = replace(self.settings, **self.fitted)
        return Task(
            world, chosen, self.options.seed, self._threads, self.reward, shows_graph, self.device, self.peers
        )

    @cached_property
    def teacher(self) -> Policy | None:
        imitate = self.settings.imitate
        if imitate == "none":
            return None
        # Tuning may take minutes, which a mistake in the pupil needn't wait for.
        check_agent(self.world, self.settings.hidden, self.options.network, self.encoder)
        if imitate == BEST_BASELINE:
            return best_baseline(self.world, self._threads)
        return tuned(self.world, find_one(self.world, imitate, self.own_code), self._threads)

    @property
    def _threads(self) -> int:
        return self.options.threads or max(1, all_cores() // self.peers.local_size)

    def new_learner(self, task: Task) -> Learner:
        world = self.world
        if self.learner.papers_network:
            return self.learner(task, self.learner.own_agent(world, task))
        agent = new_agent(world, self.settings.hidden, self.options.network, self.encoder)
        warm_start(task, agent, self.teacher)
        return self.learner(task, agent)


def make_recipe(world: str, values: Mapping[str, Any]) -> Recipe:
    """Checks the options, and writes nothing."""
    options = settings.build(TrainOptions, values)
    if options.minutes and options.steps:
        raise SchedlabError("give --minutes or --steps, not both.")
    name = options.agent or str(preset(world)["agent"])
    name = name if plugins.is_reference(name) else name.lower()
    options = replace(
        options, agent=name, minutes=None if options.steps else options.minutes or DEFAULT_MINUTES
    )
    learner = find_learner(name)
    if name in LEARNERS and LEARNERS[name].world not in (None, world):
        raise SchedlabError(f"--agent {name} is for the {LEARNERS[name].world} world, not for {world}.")
    _reject_other_learners_options(name, learner, values.keys() - world_options(world).__struct_fields__)
    made = make_world(world, values, TrainOptions, learner.Settings)
    if name in LEARNERS and (scenario := getattr(made.options, "scenario", None)) in LEARNERS[name].not_in:
        raise SchedlabError(f"--agent {name} can't train in --scenario {scenario}. Use es or ppo.")
    made.splits.for_choosing()
    usual = learner_preset(world, name, settings.as_dict(made.options))
    for unknown in usual.keys() - learner.Settings.__struct_fields__:
        raise unknown_name(f"option of {name} in the preset:", unknown, learner.Settings.__struct_fields__)
    chosen = settings.build(learner.Settings, {**usual, **values})
    chosen = replace(chosen, imitate=_teacher_as_stored(world, chosen.imitate))
    if learner.papers_network and (options.network or chosen.imitate != "none"):
        raise SchedlabError(f"{name} trains a network of its own, so it takes no --network or --imitate.")
    if isinstance(chosen, GraphSettings) and chosen.encoder:
        spelled = plugins.absolute if plugins.is_reference(chosen.encoder) else str.lower
        chosen = replace(chosen, encoder=spelled(chosen.encoder))
    shaped = made.rules.shaped_reward if learner.takes_shaped_reward else None
    reward = (
        (learner.own_reward or shaped or score_gain) if options.reward is None else _reward(options.reward)
    )
    return Recipe(made, options, learner, chosen, reward, frozenset(values))


def _teacher_as_stored(world: str, name: str) -> str:
    if name.lower() in ("none", BEST_BASELINE, *baselines(world)):
        return name.lower()
    path = str(Path(name).resolve()) if name and Path(name).exists() else name
    return name if plugins.is_reference(path) else path  # A link mustn't turn a folder's name into code's.


def find_learner(name: str) -> type[Learner]:
    if name in LEARNERS:
        learner = resolve_name(LEARNERS[name].learner)
    elif plugins.is_reference(name):
        learner = plugins.load(name)
    elif name in (installed := plugins.installed("learners")):
        learner = plugins.load_installed(installed[name])
    else:
        raise unknown_name("agent", name, [*LEARNERS, *installed])
    if not (
        isclass(learner) and issubclass(learner, Learner) and issubclass(learner.Settings, LearnerSettings)
    ):
        raise SchedlabError(
            f"{name} must be a subclass of schedlab.Learner, and its Settings of Learner.Settings."
        )
    return learner


def _reject_other_learners_options(name: str, learner: type[Learner], given: set[str]) -> None:
    for option in given.difference(learner.Settings.__struct_fields__):
        if owners := [other for other, spec in LEARNERS.items() if option in spec.settings.__struct_fields__]:
            raise SchedlabError(
                f"{settings.flag(option)} is an option of --agent {owners[0]}, not of {name}."
            )


def _reward(reference: str) -> Reward:
    function = plugins.load(reference)
    function = getattr(function, "py_func", function)
    if not hasattr(function, "__code__"):
        raise SchedlabError(f"{reference} must be a function `reward(before, after)`.")
    reward: Reward = rule(function)
    return reward
