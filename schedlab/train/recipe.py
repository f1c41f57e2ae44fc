"""From a user's options to everything that a run is made of, and to the device that it runs on."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from schedlab import plugins, settings
from schedlab.agents import pretrained
from schedlab.agents.catalogue import playable
from schedlab.agents.checkpoint import Checkpoint, new_agent, sole_checkpoint
from schedlab.agents.metadata import BEGINNINGS, inputs_of
from schedlab.agents.network import Agent
from schedlab.agents.policy import OwnCode
from schedlab.agents.scorer import switch_off
from schedlab.envs.engine import devices
from schedlab.envs.engine.devices import AUTO, CPU, CUDA
from schedlab.envs.engine.kernels import score_gain
from schedlab.envs.engine.threads import all_cores
from schedlab.envs.registry import WORLDS, rule_set_of, world_options
from schedlab.envs.rules import Reward, own_reward
from schedlab.envs.suite import Suite, read_suite, require_alike
from schedlab.envs.world import World
from schedlab.errors import SchedlabError, unknown_name
from schedlab.eval.rollout import device_for
from schedlab.settings import Values
from schedlab.train.learner import Learner, Task
from schedlab.train.options import DEFAULT_MINUTES, TrainOptions
from schedlab.train.processes import ALONE, Processes
from schedlab.train.registry import (
    LEARNERS,
    as_stored,
    default_learner,
    find_learner,
    learner_preset,
    spec_of,
)
from schedlab.train.spec import LearnerSettings, LearnerSpec
from schedlab.train.suite_learner import SuiteLearner

NONE, BEST_BASELINE = "none", "best-baseline"


@dataclass(frozen=True)
class Recipe:
    suite: Suite
    worlds: Mapping[str, World]
    """The traces that it trains on, by name."""
    options: TrainOptions
    learner: type[Learner]
    settings: LearnerSettings
    reward: Reward
    given: frozenset[str]
    """The names of the options that aren't left to their defaults."""
    processes: Processes = ALONE
    device: str = CPU
    fitted: dict[str, int] = field(default_factory=dict)
    """Settings that were fitted to the GPU. They aren't stored, so that another device fits its own."""

    @property
    def world(self) -> World:
        """The first, for whatever takes only one."""
        return self.all_worlds[0]

    @property
    def all_worlds(self) -> list[World]:
        return list(self.worlds.values())

    @property
    def config(self) -> Values:
        resolved = self.suite.config(self.worlds) | settings.resolved(self.options, self.settings)
        return {name: value for name, value in resolved.items() if name not in self.fitted}

    @property
    def encoder(self) -> str | None:
        return self.learner.encoder_in(self.settings)

    @property
    def own_code(self) -> OwnCode:
        return OwnCode(self.options.network, self.encoder)

    def task(self, world: World | None = None) -> Task:
        world, chosen = (world or self.world).for_training(), structs.replace(self.settings, **self.fitted)
        seed, shows_graph = self.options.seed, self.encoder is not None
        where = self.device, self.processes, len(self.worlds), self.learner.learns_on_device
        return Task(world, chosen, seed, self.threads, self.reward, shows_graph, *where)

    def tasks(self, first: Task) -> list[Task]:
        """One for each trace."""
        return [first, *map(self.task, self.all_worlds[1:])]

    def learner_of(self, task: Task, agent: Agent) -> Learner:
        """`task` is the first trace's."""
        if len(self.worlds) == 1:
            return self.learner(task, agent)
        return SuiteLearner(self.learner, dict(zip(self.worlds, self.tasks(task), strict=True)), agent)

    @property
    def threads(self) -> int:
        return self.options.threads or max(1, all_cores() // self.processes.local_size)

    def untrained_agent(self, task: Task) -> Agent:
        if self.learner.architecture:
            return self.learner.own_agent(self.world, task)
        return self.new_agent(self.encoder)

    def new_agent(self, encoder: str | None) -> Agent:
        agent = new_agent(self.world, self.settings.hidden, self.options.network, encoder)
        switch_off(agent, {*self.settings.without.lower().replace(",", " ").split()} - {NONE})
        return agent


def make_recipe(world: str, values: Mapping[str, object]) -> Recipe:
    """Checks the options, and writes nothing."""
    options = settings.build(TrainOptions, values)
    if options.minutes and options.steps:
        raise SchedlabError("give --minutes or --steps, not both.")
    name = as_stored(options.agent or default_learner(world))
    minutes = None if options.steps else options.minutes or DEFAULT_MINUTES
    options, learner = structs.replace(options, agent=name, minutes=minutes), find_learner(name)
    _reject_other_learners_options(name, learner, values.keys() - world_options(world).__struct_fields__)
    suite = read_suite(world, values, TrainOptions, learner.Settings)
    worlds = _worlds_for(name, learner, suite)
    made = next(iter(worlds.values()))
    usual = learner_preset(world, name, settings.as_dict(made.options), options.preset)
    for unknown in usual.keys() - learner.Settings.__struct_fields__:
        raise unknown_name(f"option of {name} in the preset:", unknown, learner.Settings.__struct_fields__)
    if (
        options.reward or options.network or not made.tail
    ) and "tail_weight" in learner.Settings.__struct_fields__:
        usual["tail_weight"] = 0.0
    if options.network:
        usual.pop("without", None)
    chosen = _with_one_beginning(made, settings.build(learner.Settings, {**usual, **values}), values, usual)
    asked = {"network": options.network, "imitate": chosen.imitate != NONE, "without": chosen.without != NONE}
    if any(asked[option] for option in learner.refused_options()):
        flags = " or ".join(map(settings.flag, learner.refused_options()))
        other = next(each for each in LEARNERS if not spec_of(each).refused_options())
        raise SchedlabError(f"{name} takes no {flags}. Use another learner, such as --agent {other}.")
    if encoder := learner.encoder_in(chosen):
        spelled = plugins.absolute if plugins.is_reference(encoder) else str.lower
        chosen = structs.replace(chosen, encoder=spelled(encoder))
    shaped = made.rules.shaped_reward if learner.takes_shaped_reward else None
    usual_reward = learner.own_reward or shaped or score_gain
    reward = usual_reward if options.reward is None else own_reward(options.reward)
    return Recipe(suite, worlds, options, learner, chosen, reward, frozenset(values))


def _worlds_for(name: str, learner: type[Learner], suite: Suite) -> dict[str, World]:
    for trace in suite.trained:
        with suite.naming(trace):
            _require_supported_world(name, learner, suite.key, suite.entries[trace].values)
    worlds = suite.training_worlds()
    for trace, world in worlds.items():
        with suite.naming(trace):
            world.splits.for_choosing()
    if learner.architecture:
        require_alike(worlds, lambda world: inputs_of(world, None, learner.architecture))
    return worlds


def _with_one_beginning(
    world: World, chosen: LearnerSettings, given: Collection[str], preset: Collection[str]
) -> LearnerSettings:
    """Whichever of `init` and `imitate` the user names, or else the preset, replaces the other's default."""
    named = [each for each in BEGINNINGS if each in given] or [each for each in BEGINNINGS if each in preset]
    for option in BEGINNINGS:
        policy = getattr(chosen, option) if option in named or not named else NONE
        chosen = structs.replace(chosen, **{option: _policy_as_stored(world, policy)})
    if NONE not in (chosen.init, chosen.imitate):
        raise SchedlabError("give --init or --imitate, not both.")
    if run := run_to_start_from(world, chosen.init):
        inherited = {"hidden": run.metadata.hidden, "without": run.metadata.without}
        return structs.replace(chosen, **{name: inherited[name] for name in inherited if name not in given})
    return chosen


def run_to_start_from(world: World, init: str) -> Checkpoint | None:
    """The checkpoint that `--init` names, unless it names a rule."""
    is_rule = init in (NONE, BEST_BASELINE, *playable(world)) or plugins.is_reference(init)
    return (
        sole_checkpoint(init) if not is_rule and (pretrained.is_named(init) or Path(init).exists()) else None
    )


def _policy_as_stored(world: World, name: str) -> str:
    if name.lower() in (NONE, BEST_BASELINE, *playable(world)):
        return name.lower()
    path = str(Path(name).resolve()) if name and Path(name).exists() else name
    return name if plugins.is_reference(path) else path  # A link mustn't turn a folder's name into code's.


def _require_supported_world(
    name: str, spec: type[LearnerSpec], world: str, values: Mapping[str, object]
) -> None:
    spec.require_world(name, world)
    if spec.worlds and world in WORLDS:
        options = settings.as_dict(settings.build(world_options(world), values))
        if not {world, rule_set_of(world, options)}.intersection(spec.worlds):
            scenario = options.get("scenario")
            raise SchedlabError(f"--agent {name} can't train in --scenario {scenario}. Use another --agent.")


def _reject_other_learners_options(name: str, learner: type[Learner], given: set[str]) -> None:
    for option in given.difference(learner.Settings.__struct_fields__):
        for other in LEARNERS:
            if option in spec_of(other).Settings.__struct_fields__:
                raise SchedlabError(
                    f"{settings.flag(option)} is an option of --agent {other}, not of {name}."
                )


def placed(recipe: Recipe, processes: Processes = ALONE) -> Recipe:
    options = recipe.options
    if processes.size > 1 and not recipe.learner.supports_torchrun:
        others = ", ".join(name for name in LEARNERS if spec_of(name).supports_torchrun)
        raise SchedlabError(f"{options.agent} trains in one process. Leave out torchrun, or use {others}.")
    devices.require(options.device)
    recipe = replace(recipe, processes=processes)
    if _may_use_gpu(recipe):
        with devices.trying_gpu(options.device):
            return _on_faster_device(recipe)
    return recipe


def _may_use_gpu(recipe: Recipe) -> bool:
    options, learner = recipe.options, recipe.learner
    # A run of given steps must repeat, and timings don't. And another size would change what is learned.
    is_sized = learner.sized_by(options, recipe.settings) in recipe.given
    may_choose = options.device == AUTO and not options.steps and is_sized
    is_wanted = options.device == CUDA or (may_choose and not devices.why_no_gpu())
    return is_wanted and learner.can_use_cuda(options, recipe.settings)


def _on_faster_device(recipe: Recipe) -> Recipe:
    devices.select_gpu(recipe.processes.local_rank)
    if not (name := recipe.learner.sized_by(recipe.options, recipe.settings)):
        return replace(recipe, device=CUDA)
    task = recipe.task()
    envs_per_unit, _ = recipe.learner.gpu_needs(task)
    if name not in recipe.given:
        from schedlab.envs.engine.cuda.memory import fitting_envs

        envs = min(
            fitting_envs(each.world, each.episode_length, recipe.learner.gpu_needs(each)[1], 1 / each.traces)
            for each in recipe.tasks(task)
        )
        return replace(recipe, device=CUDA, fitted={name: max(1, round(envs / envs_per_unit))})
    envs = round(getattr(recipe.settings, name) * envs_per_unit)
    device = device_for(recipe.options.device, task.world, envs, task.episode_length, task.threads)
    return replace(recipe, device=device)
