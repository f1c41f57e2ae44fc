"""A batch of environments of one world. Every face of the engine drives this class."""

from collections.abc import Callable
from threading import Event
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from schedlab.envs.engine import kernels
from schedlab.envs.engine.jit import Body, cpu_kernel
from schedlab.envs.engine.threads import all_cores, run_sliced, run_together
from schedlab.envs.world import RUNNING, World
from schedlab.traces.splits import EPISODE

# Waking a thread costs about as much as stepping this many environments.
ENVS_PER_STEPPING_THREAD = 96
SLICES_PER_PLAYING_THREAD = 16
NO_EPISODES = np.zeros(0, EPISODE)


class Observation(NamedTuple):
    """Every legal candidate of every environment, without padding. A finished environment has none."""

    candidates: np.ndarray
    """[N, F]. Environment e owns rows `offsets[e]` to `offsets[e + 1]`. Its action is an index into them."""
    context: np.ndarray
    """[envs, G]"""
    offsets: np.ndarray
    """[envs + 1]"""
    kinds: np.ndarray
    """[envs], indices into the world's kinds of decision."""
    actors: np.ndarray
    """[envs], who decides, in a world with several agents."""


class Chooser(NamedTuple):
    """A policy in the form that the compiled loop calls: a rule, and the arrays that it reads and keeps."""

    choose: kernels.Choose
    data: Any


class Simulator:
    def __init__(
        self,
        world: World,
        envs: int,
        length: int,
        *,
        threads: int | None = None,
        reward: kernels.Reward = kernels.score_gain,
    ) -> None:
        self.world, self.envs, self.length = world, envs, length
        self.threads = threads or all_cores()
        self.reward = reward
        self.batch = world.allocate(envs, length)
        self.turns: np.ndarray = self.batch.turn
        self.turns["step_limit"] = world.step_limit(length)
        self.candidate_width = max(len(kind.candidate_inputs) for kind in world.rules.kinds)
        self.context_width = max(len(kind.context_inputs) for kind in world.rules.kinds)
        # Room for the most candidates there can be. Only the pages that get written cost memory.
        self._candidates = np.empty(self.batch.legal.size * self.candidate_width, np.float32)
        self._stepping_threads = max(1, min(self.threads, envs // ENVS_PER_STEPPING_THREAD))

    @property
    def running(self) -> np.ndarray:
        return np.asarray(self.turns["status"] == RUNNING)

    def reset(self, episodes: np.ndarray) -> None:
        """Begin an episode in each environment."""
        self._check_room(episodes)
        self.episodes = np.array(episodes)
        self._launch(kernels.reset_body(self.world.rules), self.episodes)

    def step(self, actions: np.ndarray) -> np.ndarray:
        """Take one candidate in each running environment, and return an `OUTCOME` for each."""
        arguments = self._step_arguments(actions, NO_EPISODES)
        self._launch(kernels.step_body(self.world.rules, self.reward), arguments)
        return _checked(arguments[1])

    def observe(self) -> Observation:
        """Network inputs. `candidates` is a view of a buffer that the next call overwrites."""
        return self._observe_after(lambda first, last: None)

    def step_and_observe(self, actions: np.ndarray, upcoming: np.ndarray) -> tuple[np.ndarray, Observation]:
        """Like `step` and `observe`, but an environment that ends begins its episode of `upcoming`."""
        self._check_room(upcoming)
        step = cpu_kernel(kernels.step_body(self.world.rules, self.reward))
        arguments = self._step_arguments(actions, upcoming)
        observation = self._observe_after(lambda first, last: step(first, last, self.batch, arguments))
        return _checked(arguments[1]), observation

    def describe(self) -> Observation:
        """Every declared feature in its natural unit, after a first column that marks Stop."""
        offsets, kinds = np.concatenate([[0], np.cumsum(self.turns["choices"])]), self.world.rules.kinds
        candidates = np.zeros((offsets[-1], 1 + max(len(kind.candidate._fields) for kind in kinds)))
        context = np.zeros((self.envs, max(len(kind.context._fields) for kind in kinds)))
        self._launch(kernels.describe_body(self.world.rules), (offsets, candidates, context))
        return Observation(
            candidates, context, offsets, self.turns["kind"].copy(), self.turns["actor"].copy()
        )

    def choose(self, chooser: Chooser) -> np.ndarray:
        """The actions that a compiled policy would take now."""
        actions = np.empty(self.envs, np.int64)
        self._launch(kernels.choose_body(self.world.rules, chooser.choose), (chooser.data, actions))
        return actions

    def play(self, chooser: Chooser) -> None:
        """Run every episode to its end inside the compiled loop."""
        body = kernels.play_body(self.world.rules, self.reward, chooser.choose)
        self._launch(body, chooser.data, slices=SLICES_PER_PLAYING_THREAD * self.threads)

    def schedule(self, env: int) -> pd.DataFrame:
        return self.world.schedule(self.world.rules.view(self.batch, env))

    def _check_room(self, episodes: np.ndarray) -> None:
        if len(episodes) != self.envs or episodes["length"].max() > self.length:
            raise OverflowError(f"there is room for {self.envs} episodes of up to {self.length} jobs")

    def _step_arguments(self, actions: np.ndarray, upcoming: np.ndarray) -> tuple[np.ndarray, ...]:
        actions = np.ascontiguousarray(actions, np.int64).reshape(self.envs)
        return actions, np.zeros(self.envs, kernels.OUTCOME), upcoming

    def _observe_after(self, prepare: Callable[[int, int], None]) -> Observation:
        """Each thread prepares and observes its own slice in one go, as waking it is costly."""
        envs, threads = self.envs, self._stepping_threads
        offsets, kinds, actors = (
            np.zeros(envs + 1, np.int64),
            np.zeros(envs, np.int64),
            np.zeros(envs, np.int64),
        )
        context = np.zeros((envs, self.context_width), np.float32)
        observe = cpu_kernel(kernels.observe_body(self.world.rules, self.candidate_width))
        arguments = (offsets, self._candidates, context, kinds, actors)
        choices = self.turns["choices"]
        counted = [Event() for _ in range(threads)]

        def work(number: int) -> None:
            first, last = envs * number // threads, envs * (number + 1) // threads
            try:
                prepare(first, last)
                ends = choices[first:last].cumsum()
                if number > 0:
                    counted[number - 1].wait()
                offsets[first + 1 : last + 1] = ends + offsets[first]
            finally:
                counted[number].set()
            observe(first, last, self.batch, arguments)

        run_together(work, threads)
        candidates = self._candidates[: offsets[-1] * self.candidate_width].reshape(-1, self.candidate_width)
        return Observation(candidates, context, offsets, kinds, actors)

    def _launch(self, body: Body, arguments: Any, slices: int | None = None) -> None:
        kernel, slices = cpu_kernel(body), slices or self._stepping_threads
        run_sliced(
            lambda first, last: kernel(first, last, self.batch, arguments), self.envs, self.threads, slices
        )


def _checked(outcomes: np.ndarray) -> np.ndarray:
    if outcomes["status"].min() == kernels.REFUSED:
        raise IndexError("each running environment needs the index of one of its candidates")
    return outcomes
