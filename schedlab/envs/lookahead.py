"""Playing on from a snapshot: in its true future, or in futures that a scheduler could expect.

A rule set that has such futures has an `expecting.py`, with `expected(world)` and `redraw(state, seed)`.
"""

from collections.abc import Callable
from functools import cache
from types import ModuleType
from weakref import WeakKeyDictionary

import numpy as np

from schedlab.envs.arrays import AnyState, Table
from schedlab.envs.engine.jit import Body, Rule, rule
from schedlab.envs.engine.kernels import for_one_env
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.parts import part_of
from schedlab.envs.rules import Rules
from schedlab.envs.world import World
from schedlab.errors import SchedlabError

# More rollouts than this take turns, to save memory.
MOST_AT_ONCE = 32

# None for a world that is itself expected.
_EXPECTED: WeakKeyDictionary[World, World | None] = WeakKeyDictionary()


def expected(world: World) -> World:
    """The same world, whose workload holds only what could be known."""
    if world not in _EXPECTED:
        _EXPECTED[world] = other = _expecting(world).expected(world)
        _EXPECTED[other] = None
    return _EXPECTED[world] or world


def redraw(simulator: Simulator, seeds: np.ndarray) -> None:
    """Give each environment of an `expected` world the future that its seed stands for."""
    simulator.run(_redraw_body(simulator.world.rules, _expecting(simulator.world).redraw), seeds)


class Rollouts:
    """From where a simulator's first environment stands. Without seeds, they meet its own future."""

    def __init__(self, world: World) -> None:
        """`world` is as the policy that plays them sees it."""
        self._world = world
        self._simulators: dict[tuple[World, int, int], Simulator] = {}

    def copies(self, simulator: Simulator, count: int, seeds: np.ndarray | None) -> Simulator:
        """The next call may overwrite them."""
        is_true = seeds is None and _EXPECTED.get(simulator.world, True) is not None
        key = self._world if is_true else expected(self._world), count, simulator.length
        if key not in self._simulators:
            self._simulators[key] = simulator.like(*key)
        copies, snapshot = self._simulators[key], simulator.snapshot(0)
        for env in range(count):
            copies.restore(snapshot, env)
        if seeds is not None:
            redraw(copies, seeds)
        return copies

    def scores(
        self,
        simulator: Simulator,
        play: Callable[[Simulator], None],
        candidates: np.ndarray,
        seeds: np.ndarray | None,
    ) -> np.ndarray:
        """[candidates, seeds]: the final score, where each is taken now."""
        futures = 1 if seeds is None else len(seeds)
        firsts, scores = np.repeat(candidates, futures), np.empty(len(candidates) * futures)
        for start in range(0, len(firsts), MOST_AT_ONCE):
            heat = np.arange(start, min(start + MOST_AT_ONCE, len(firsts)))
            copies = self.copies(simulator, len(heat), None if seeds is None else seeds[heat % futures])
            copies.step(firsts[heat])
            play(copies)
            scores[heat] = copies.scores
        return scores.reshape(len(candidates), futures)


def _expecting(world: World) -> ModuleType:
    if module := part_of(type(world), "expecting"):
        return module
    raise SchedlabError(
        f"the {world.name} world can't draw futures, so a search there sees the true one, and is an oracle. "
        "To accept that, use rollouts(oracle=True), or restore() without a future."
    )


@cache
def _redraw_body(rules: Rules, redraw_one: Rule) -> Body:
    @rule
    def redraw_each(state: AnyState, env: int, seeds: Table) -> None:
        redraw_one(state, seeds[env])

    return for_one_env(rules, redraw_each)
