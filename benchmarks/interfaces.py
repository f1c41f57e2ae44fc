"""Steps a second through each interface on one thread, and the limit that they could come to."""

from collections.abc import Callable
from functools import cache

import gymnasium
import numpy as np

from benchmarks.store import Figures
from schedlab.agents.compiled_scorer import CHUNK, padded
from schedlab.agents.heuristic import RandomChoice
from schedlab.agents.policy import CompiledPolicy
from schedlab.envs.arrays import AnyState, Table, rows
from schedlab.envs.engine.inputs import candidate_writer, context_writer
from schedlab.envs.engine.jit import Data, rule
from schedlab.envs.engine.kernels import Choose
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.kinds import Kind
from schedlab.envs.padding import Padded
from schedlab.envs.registry import RULE_SETS, WORLDS, make_world
from schedlab.envs.world import World
from schedlab.eval.speed import ENVS_PER_THREAD, median_rate


class Reader(CompiledPolicy):
    """It works out every feature as a network gets it, and then picks at random, as the timed steps do."""

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        room = padded(len(kind.context_inputs)) + CHUNK * padded(len(kind.candidate_inputs))
        at_random = RandomChoice().chooser(simulator, kind).choose
        return Chooser(_reading(kind, at_random), rows(simulator.envs, room, np.dtype(np.float32)))


@cache
def _reading(kind: Kind, choose: Choose) -> Choose:
    context_width = padded(len(kind.context_inputs))
    write_candidates = candidate_writer(kind, padded(len(kind.candidate_inputs)))
    write_context = context_writer(kind)

    @rule
    def read_and_choose(state: AnyState, env: int, scratch: Table) -> int:
        write_context(state, scratch[env][:context_width])
        for first in range(0, state.turn.choices, CHUNK):
            write_candidates(
                state, first, min(CHUNK, state.turn.choices - first), scratch[env][context_width:]
            )
        return choose(state, env, 0)

    return read_and_choose


def rates(world: str, seconds: float) -> Figures:
    from schedlab import Sb3VecEnv  # It imports torch.

    made, rule_set = make_world(world, {}), RULE_SETS[WORLDS[world][0]]
    length, plain = made.splits.window_length("train"), {"node_slots": 0}

    def through_gymnasium(**options: int) -> float:
        envs = gymnasium.make_vec(rule_set.env_id, ENVS_PER_THREAD, threads=1, **options)  # type: ignore[arg-type]
        return _stepping(envs.reset(seed=0)[0], lambda actions: envs.step(actions)[0], length, seconds)

    figures = {"limit": limit(made, seconds), "make_vec": through_gymnasium(**plain)}
    if rule_set.has_graph:
        figures["make_vec_graph"] = through_gymnasium()
    theirs = Sb3VecEnv(made, ENVS_PER_THREAD, threads=1, **plain)
    theirs.seed(0)
    figures["sb3"] = _stepping(theirs.reset(), lambda actions: theirs.step(actions)[0], length, seconds)
    return dict(figures)


def limit(world: World, seconds: float) -> float:
    """Steps a second of whole episodes, with no Python between them."""
    rng = np.random.default_rng(0)
    simulator = Simulator(world, ENVS_PER_THREAD, world.splits.window_length("train"), threads=1)

    def play() -> int:
        simulator.reset(world.splits.sample(rng, simulator.envs))
        Reader().play(simulator)
        return int(simulator.turns["steps"].sum())

    return median_rate(play, seconds)


def _stepping(seen: Padded, step: Callable[[np.ndarray], Data], lead_in: int, seconds: float) -> float:
    """Any slot but Stop's, at random, once queues have built up."""
    rng, envs = np.random.default_rng(0), np.arange(ENVS_PER_THREAD)

    def once() -> int:
        nonlocal seen
        legal = np.count_nonzero(seen["mask"], axis=1)
        choices = legal - seen["candidates"][envs, legal - 1, 0]
        seen = step((rng.random(len(envs)) * choices).astype(int))
        return len(envs)

    for _ in range(lead_in):
        once()
    return median_rate(once, seconds)
