"""The check that every world must pass."""

import warnings
from collections.abc import Mapping

import numpy as np
from gymnasium.utils.env_checker import check_env, data_equivalence
from numpy.typing import ArrayLike

from schedlab import settings
from schedlab.agents.catalogue import baselines_for
from schedlab.agents.heuristic import Explorer
from schedlab.envs.arrays import FINISHED
from schedlab.envs.checks.outcomes import faults_of, measures_of, picture_of
from schedlab.envs.checks.rehearsal import rehearse
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.gym_env import SchedulingEnv
from schedlab.envs.kinds import NO_NODE, STOP
from schedlab.envs.registry import make_world, world_options
from schedlab.envs.vector_env import SchedulingVectorEnv
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.eval.leaks import check_leaks
from schedlab.eval.rollout import play
from schedlab.files import PathLike
from schedlab.progress import doing
from schedlab.traces.splits import make_episodes

ENVS = 4


def check_world(world: str | World, *, config: PathLike | None = None, **options: object) -> None:
    """Raise an `AssertionError` or a `SchedlabError` that names the fault. Short episodes keep it quick."""
    if not isinstance(world, World):
        world = named_world(world, config, options)
    check_rules(world)
    check_leaks(world)


def named_world(key: str, config: PathLike | None, options: Mapping[str, object]) -> World:
    return make_world(key, settings.merged(config, options, key, world_options(key)))


@doing("Checking the rules")
def check_rules(world: World) -> None:
    """All but the leak test."""
    if world.is_guarded:
        _check_guarded(world)
    _check_outcomes(world)
    slots = max(2, world.allocate(1, world.splits.window_length("train")).legal.shape[1])
    with warnings.catch_warnings(action="error"):
        check_env(SchedulingEnv(world), skip_render_check=True)
    _check_one_env(world, slots)
    _check_vector_env(world, slots)
    _check_masked_action(world, slots + 1)
    _check_snapshot(world)
    if world.rules.graph:
        _check_graph(world)


def _check_guarded(world: World) -> None:
    """Plain Python comes first, as it gives a mistake's line."""
    again = make_world(world.key, settings.as_dict(world.options))
    if again.workload_id != world.workload_id:
        raise SchedlabError(f"{world.key}: jobs() or state() differs from call to call. Seed its generator.")
    episodes = world.splits.sample(np.random.default_rng(6), ENVS, load_spread=0.3)
    # A comparison also plays a whole split, which overruns any array that is sized by the window.
    longer = make_episodes([0], min(world.splits.jobs, 2 * world.splits.window))
    for episode in (*episodes, *longer):
        rehearse(world, episode)
    timelines = {}
    for name, policy in baselines_for(world).items():
        try:
            played = play(world, policy, episodes, 1)
        except SchedlabError as error:
            raise SchedlabError(f"under the baseline {name}, {error}") from error
        _check_episodes(played, f"the choices of {name}")
        timelines[name] = played.timeline(0)
    picture_of(world, timelines)


def _require(holds: ArrayLike, fault: str) -> None:
    if not np.all(holds):
        raise AssertionError(fault)


def _check_episodes(played: Simulator, choices: str) -> None:
    world = played.world
    _require(played.turns["status"] == FINISHED, f"an episode doesn't finish under {choices}")
    for env, turn in enumerate(played.turns):
        faults = faults_of(world, played.timeline(env), played.episodes[env])
        _require(not faults, f"{choices} fail the audit: {'; '.join(faults)}")
        objective = world.objective.sign * measures_of(world, played.schedule(env))[world.objective.measure]
        _require(
            np.isclose(turn.total_reward, objective, 1e-6, 1e-9),
            f"rewards don't add up to the objective: {turn.total_reward:.8g}, not {objective:.8g}",
        )


def _check_outcomes(world: World) -> None:
    episodes = world.splits.sample(np.random.default_rng(0), ENVS, load_spread=0.3)
    played, reversed_ = play(world, Explorer(), episodes, 1), play(world, Explorer(), episodes[::-1], 2)
    _check_episodes(played, "legal actions")
    for env in range(ENVS):
        same = played.schedule(env).equals(reversed_.schedule(ENVS - 1 - env))
        _require(same, "an episode depends on its place in the batch")


def _check_one_env(world: World, slots: int) -> None:
    env = SchedulingEnv(world, slots=slots)
    first = _walk(env, seed=1)
    _walk(env, seed=2)
    _require(data_equivalence(_walk(env, seed=1), first, exact=True), "the same seed gives another episode")
    compiled = play(world, Explorer(), env.simulator.episodes)
    _require(env.schedule().equals(compiled.schedule(0)), "stepping and the compiled loop disagree")


def _walk(env: SchedulingEnv, seed: int) -> list[object]:
    observation, _ = env.reset(seed=seed)
    trail: list[object] = []
    act, ended = Explorer().actor(env.simulator), False
    while not ended:
        _check_mask(env, observation)
        observation, reward, terminated, truncated, info = env.step(act()[0])
        trail.append((observation, reward, info))
        ended = terminated or truncated
    return trail


def _check_mask(env: SchedulingEnv, observation: dict[str, np.ndarray]) -> None:
    legal = env.simulator.batch.legal[0, : env.simulator.turns["choices"][0]]
    mask = observation["mask"].astype(bool)
    _require(observation in env.observation_space, "an observation lies outside its space")
    _require(len(set(legal)) == max(len(legal), 1), "a decision has no candidate, or has one twice")
    _require(STOP not in legal[:-1], "Stop isn't the last candidate")
    _require(mask == (np.arange(len(mask)) < len(legal)), "the mask doesn't match the candidates")
    _require(mask == env.action_masks(), "action_masks() differs from the observation's mask")
    _require(observation["candidates"][mask, 0] == (legal == STOP), "Stop isn't marked")
    _require(observation["candidates"][~mask] == 0, "a masked slot isn't empty")


def _check_vector_env(world: World, slots: int) -> None:
    envs = SchedulingVectorEnv(world, ENVS, slots=slots)
    envs.reset(seed=3)
    compiled = play(world, Explorer(), envs.simulator.episodes)
    act, returns, running = Explorer().actor(envs.simulator), np.zeros(ENVS), np.ones(ENVS, bool)
    while running.any():
        _, rewards, terminated, truncated, _ = envs.step(act())
        returns += rewards * running
        running &= ~(terminated | truncated)
    same = np.isclose(returns, compiled.turns["total_reward"], 1e-7, 0)
    _require(same, "the batch and the compiled loop disagree")


def _check_snapshot(world: World) -> None:
    """It is put back over the end of another episode, so that what it leaves out would show."""
    episodes = world.splits.sample(np.random.default_rng(7), 2)
    whole, paused = play(world, Explorer(), episodes, 1), Simulator(world, 1, int(episodes["length"][0]))
    paused.reset(episodes[:1])
    act = Explorer().actor(paused)
    for _ in range(whole.turns["steps"][0] // 2):
        paused.step(act())
    whole.restore(paused.snapshot(0), 1)
    Explorer().play(whole)
    _require(whole.timeline(1).equals(whole.timeline(0)), "an episode goes on otherwise from its snapshot")


def _check_graph(world: World) -> None:
    simulator = Simulator(world, ENVS, world.splits.window_length("train"), shows_graph=True)
    simulator.reset(world.splits.sample(np.random.default_rng(5), ENVS))
    act = Explorer().actor(simulator)
    while simulator.running.any():
        seen = simulator.observe()
        graph, owner = seen.graph, np.repeat(np.arange(ENVS), np.diff(seen.offsets))
        assert graph is not None
        sizes = graph.sizes
        _require(np.isfinite(graph.nodes), "a node's feature isn't finite")
        _require(sizes > 0, "the parts aren't those that the turn counts")
        _require(np.array_equal(graph.part, np.repeat(range(len(sizes)), sizes)), "a part's nodes lie apart")
        _require(np.isin(graph.edges, range(len(graph.nodes))), "an edge leads nowhere")
        _require(graph.part[graph.edges[0]] == graph.part[graph.edges[1]], "an edge joins two parts")
        anchored = graph.anchors != NO_NODE
        anchors_owner = graph.owner[graph.part[graph.anchors[anchored]]]
        _require(anchors_owner == owner[anchored], "a candidate's node is another environment's")
        simulator.step(act())


def _check_masked_action(world: World, slots: int) -> None:
    env, steps = SchedulingEnv(world, slots=slots), []
    for action in (0, slots - 1):
        env.reset(seed=4)
        steps.append(env.step(np.int64(action)))
    _require([step[-1]["masked_action"] for step in steps] == [False, True], "a masked action isn't flagged")
    same = data_equivalence(steps[1][:-1], steps[0][:-1], exact=True)
    _require(same, "a masked action doesn't take the first candidate")
