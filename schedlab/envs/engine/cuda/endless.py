"""Endless environments whose states stay on the GPU."""

from functools import cache

import numpy as np

from schedlab.envs.arrays import CUT_OFF, RUNNING, AnyState, Table
from schedlab.envs.engine import kernels
from schedlab.envs.engine.endless import Draw, Endless
from schedlab.envs.engine.jit import Body, rule
from schedlab.envs.engine.simulator import Observation, Simulator
from schedlab.envs.rules import Rules


class EndlessOnGpu(Endless):
    """It plays as on the CPU, with a launch for each part of a step."""

    def __init__(self, simulator: Simulator, draw: Draw) -> None:
        self.simulator, self.draw, self.own_rngs = simulator, draw, {}

    def reset(self, rng: np.random.Generator) -> Observation:
        self.simulator.reset(self.draw(rng, self.simulator.envs))
        self._rng, self._upcoming = rng, self.draw(rng, self.simulator.envs)
        return self.simulator.observe()

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, Observation]:
        simulator, outcomes = self.simulator, self.simulator.step(actions)
        if CUT_OFF in outcomes["status"]:
            self.unanswered = simulator.observe_unanswered(outcomes)
        if (ended := outcomes["status"] != RUNNING).any():
            simulator.run(_restart_body(simulator.world.rules), simulator.resident(self._upcoming))
            self._upcoming[ended] = self.draw(self._rng, int(ended.sum()))
            outcomes["choices"] = simulator.turns["choices"]
        return outcomes, simulator.observe()


@cache
def _restart_body(rules: Rules) -> Body:
    begin = kernels.beginning(rules)

    @rule
    def restart(state: AnyState, env: int, upcoming: Table) -> None:
        if state.turn.status != RUNNING:
            begin(state, upcoming[env])

    return kernels.for_one_env(rules, restart)
