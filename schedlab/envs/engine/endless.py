"""Environments that begin a new episode in the step that ends the old one, as learners want them."""

from collections.abc import Callable, Mapping
from copy import deepcopy

import numpy as np

from schedlab.envs.arrays import CUT_OFF
from schedlab.envs.engine import kernels
from schedlab.envs.engine.jit import cpu_kernel
from schedlab.envs.engine.simulator import Observation, Simulator, check_outcomes
from schedlab.envs.engine.workers import WorkerPool
from schedlab.traces.splits import EPISODE

# (a generator, a count): that many episodes.
Draw = Callable[[np.random.Generator, int], np.ndarray]
LEAST_ENVS_PER_THREAD = 32


class Endless:
    unanswered: Observation
    """After a step that cut episodes off, the decisions at which it did."""

    def __init__(self, simulator: Simulator, draw: Draw) -> None:
        self.simulator, self.draw = simulator, draw
        envs, rules = simulator.envs, simulator.world.rules
        self._actions, self._outcomes = np.zeros(envs, np.int64), np.zeros(envs, kernels.OUTCOME)
        self._upcoming = np.zeros(envs, EPISODE)
        self._seen = simulator.blank_observation()
        phases = kernels.step_and_observe_phases(rules, simulator.reward, simulator.candidate_width)
        threads = max(1, min(simulator.threads, envs // LEAST_ENVS_PER_THREAD))
        arguments = (self._actions, self._outcomes, self._upcoming), self._seen.arrays
        self._workers = WorkerPool(phases, envs, threads, simulator.batch, arguments)
        self._rng = np.random.default_rng(0)
        self.own_rngs: dict[int, np.random.Generator] = {}

    def __deepcopy__(self, memo: dict[int, object]) -> "Endless":
        other = Endless(deepcopy(self.simulator, memo), self.draw)
        other.take_over(self)
        other._rng, other.own_rngs = deepcopy((self._rng, self.own_rngs), memo)
        return other

    def take_over(self, other: "Endless") -> None:
        """Go on with the episodes that the other would have played next."""
        self._rng, self.own_rngs, self._upcoming[:] = other._rng, other.own_rngs, other._upcoming

    def reset(self, rng: np.random.Generator) -> Observation:
        """`rng` draws these episodes and all later ones."""
        self._rng = rng
        self.simulator.reset(self.draw(rng, self.simulator.envs))
        self._draw_upcoming(np.arange(self.simulator.envs))
        return self.simulator.observe()

    def seed_each(self, rngs: Mapping[int, np.random.Generator]) -> None:
        """These environments draw their episodes from generators of their own."""
        self.own_rngs |= rngs
        self._draw_upcoming(np.array(list(rngs), int))

    def next_episodes(self, envs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For `begin`. `rng` draws these and all later ones, where an environment has no generator."""
        self._rng = rng
        self._draw_upcoming(np.setdiff1d(envs, list(self.own_rngs)))
        return np.asarray(self._upcoming[envs])

    def begin(self, envs: np.ndarray, episodes: np.ndarray) -> None:
        """The environments that aren't listed play on."""
        self.simulator.check_room(episodes)
        self._upcoming[envs] = episodes
        self._begin_upcoming(envs)
        self._draw_upcoming(envs)

    def step_and_wait(self, actions: np.ndarray) -> tuple[np.ndarray, Observation]:
        """Like `step`, but an episode that ends shows its end. The next step only begins another."""
        (waiting,) = self.simulator.turns["status"].nonzero()
        outcomes = self.simulator.step(actions)
        if len(waiting):
            outcomes[waiting] = 0
            self.begin(waiting, self._upcoming[waiting])
        if CUT_OFF in outcomes["status"]:
            return outcomes, self.simulator.observe_unanswered(outcomes)
        return outcomes, self.simulator.observe()

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, Observation]:
        """An `OUTCOME` for each environment, and the next observation, which may be of a new episode."""
        self._actions[:] = np.reshape(actions, len(self._actions))
        self._workers.run()
        statuses = self._outcomes["status"]
        (ended,) = statuses.nonzero()
        if len(ended):
            if CUT_OFF in statuses[ended].tolist():
                self._leave_cut_off()
            self._draw_upcoming(ended)
            check_outcomes(self._outcomes)
        # As bytes, because NumPy copies records field by field.
        outcomes = self._outcomes.view(np.uint8).copy().view(kernels.OUTCOME)
        candidates, context, offsets, kinds, actors = self._seen.arrays
        return outcomes, Observation(
            self.simulator.packed(candidates, offsets),
            context.copy(),
            offsets.copy(),
            kinds.copy(),
            actors.copy(),
            self.simulator.graph(),
        )

    def _leave_cut_off(self) -> None:
        """The kernel leaves these few as they stand, since learners bootstrap from their last decision."""
        simulator = self.simulator
        self.unanswered = simulator.observe_unanswered(self._outcomes)
        self._begin_upcoming(np.flatnonzero(self._outcomes["status"] == CUT_OFF))
        self._outcomes["choices"] = simulator.turns["choices"]
        # Candidates go straight into the buffer that both observations share.
        for kept, new in zip(self._seen.arrays[1:], simulator.observe().arrays[1:], strict=True):
            kept[:] = new

    def _begin_upcoming(self, envs: np.ndarray) -> None:
        simulator = self.simulator
        reset = cpu_kernel(kernels.reset_body(simulator.world.rules))
        for env in envs.tolist():
            reset(env, env + 1, simulator.batch, self._upcoming)
        simulator.episodes[envs] = self._upcoming[envs]

    def _draw_upcoming(self, envs: np.ndarray) -> None:
        if not len(envs):
            return
        if self.own_rngs:
            episodes = np.concatenate([self.draw(self.own_rngs.get(env, self._rng), 1) for env in envs])
        else:
            episodes = self.draw(self._rng, len(envs))
        self.simulator.check_room(episodes)
        self._upcoming[envs] = episodes
