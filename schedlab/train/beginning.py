"""A new run's agent: another run's, a scoring rule with no correction yet, an imitation, or random."""

from schedlab import plugins
from schedlab.agents.checkpoint import Checkpoint, restore_agent
from schedlab.agents.hardware import torch_threads
from schedlab.agents.lookup import find_sole
from schedlab.agents.network import Agent
from schedlab.agents.policy import NO_OWN_CODE, OwnCode, Policy
from schedlab.agents.scorer import add_start, build_on, standardise
from schedlab.agents.start.baselines import as_start, never_idle
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.eval.tuning import best_baseline, tuned
from schedlab.progress import doing
from schedlab.train.learner import Learner, Task
from schedlab.train.recipe import BEST_BASELINE, NONE, Recipe, run_to_start_from
from schedlab.train.start import Start, best_start, named_start, start_as
from schedlab.train.straying import scale_to_stray
from schedlab.train.warm_start import own_decisions, warm_start


def new_learner(recipe: Recipe, task: Task) -> Learner:
    return recipe.learner_of(task, first_agent(recipe, task)[0])


def first_agent(recipe: Recipe, task: Task) -> tuple[Agent, str | None]:
    """It, and the name of the policy that it plays just as."""
    init, imitate = recipe.settings.init, recipe.settings.imitate
    if run := run_to_start_from(recipe.world, init):
        return _taken_from(run, recipe, task), init
    if recipe.learner.architecture:
        if init != NONE:
            raise SchedlabError(f"{recipe.options.agent} can't start as a rule. Give --init one of its runs.")
        return recipe.untrained_agent(task), None
    if start := _start(recipe):
        plain = recipe.new_agent(encoder=None)
        with doing("Scaling the inputs"):
            start_as(recipe.tasks(task), plain, start, recipe.learner.samples_its_choices)
        return _built_on(plain, recipe, task), start.name
    agent = recipe.untrained_agent(task)
    warm_start(task, agent, _teacher(recipe, imitate if init == NONE else init), recipe.own_code)
    if init != NONE and _takes_a_start(recipe) and not recipe.encoder:
        add_start(agent, never_idle(recipe.world))
    return agent, None


def _takes_a_start(recipe: Recipe) -> bool:
    return recipe.learner.corrects_a_start and not recipe.options.network


def _built_on(plain: Agent, recipe: Recipe, task: Task) -> Agent:
    """The learner's agent, which makes the choices of one that has the built-in network and no encoder."""
    agent, straying = plain, getattr(recipe.settings, "straying", None)
    if not (recipe.encoder or straying):
        return agent
    with torch_threads(1), doing("Scaling the inputs"):
        sample = own_decisions(task, plain)
        if straying:
            scale_to_stray(plain, sample, straying)
        if recipe.encoder:
            standardise(agent := recipe.untrained_agent(task), sample)
            build_on(agent, plain)
    return agent


def _start(recipe: Recipe) -> Start | None:
    """Where no baseline is a score, or the network can't start as one, the best is imitated."""
    init, world = recipe.settings.init, recipe.world
    if init == NONE:
        return None
    if init == BEST_BASELINE:
        return best_start(recipe.all_worlds, recipe.threads) if _takes_a_start(recipe) else None
    found = find_sole(world, init, recipe.own_code)
    if not _takes_a_start(recipe):
        raise _cannot_start(recipe, f"as {found.name}")
    if as_start(world, found.policy):  # Asked first, since tuning takes long.
        policy = tuned(world, found.policy, recipe.threads, found.name)
        if start := named_start(world, found.name, policy):
            return start
    raise SchedlabError(
        f"an agent can't start as {found.name}, which is no arithmetic on the features that agents see. "
        "Use --imitate in place of --init."
    )


def _cannot_start(recipe: Recipe, how: str) -> SchedlabError:
    who = "your network" if recipe.options.network else recipe.options.agent
    return SchedlabError(
        f"{who} can't start {how}, as it can't correct a rule. Use --imitate in place of --init."
    )


def _taken_from(run: Checkpoint, recipe: Recipe, task: Task) -> Agent:
    metadata, init = run.metadata, recipe.settings.init
    run.require_world(recipe.world.name)
    if metadata.start and not _takes_a_start(recipe):
        raise _cannot_start(recipe, f"from {init}")
    is_plain = _takes_a_start(recipe) and not metadata.encoder
    has_other_encoder = not is_plain and _kind_of(metadata.encoder) != _kind_of(recipe.encoder)
    differences = {
        "another kind of agent": metadata.architecture != recipe.learner.architecture,
        f"--hidden {metadata.hidden}": metadata.hidden != recipe.settings.hidden,
        f"--without {metadata.without}": metadata.without != recipe.settings.without,
        "another --network": bool(metadata.config.get("network")) != bool(recipe.options.network),
        f"--encoder {metadata.encoder or NONE}": has_other_encoder,
    }
    for difference in filter(differences.get, differences):
        raise SchedlabError(
            f"{init} was trained with {difference}. Keep to that, or use --imitate for --init."
        )
    if is_plain:
        return _built_on(restore_agent(run, recipe.world, NO_OWN_CODE), recipe, task)
    return restore_agent(run, recipe.world, recipe.own_code)


def _kind_of(encoder: str | None) -> str | None:
    """A user's file may have moved, and the checkpoint checks its code."""
    return encoder and plugins.short_name(encoder)


def _teacher(recipe: Recipe, name: str) -> Policy | None:
    return None if name == NONE else teacher_named(recipe.world, name, recipe.own_code, recipe.threads)


def teacher_named(world: World, name: str, own_code: OwnCode, threads: int) -> Policy:
    if name == BEST_BASELINE:
        return best_baseline(world, threads)
    return tuned(world, find_sole(world, name, own_code).policy, threads)
