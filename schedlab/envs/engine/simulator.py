"""A batch of environments of one world. Every interface to the engine drives this class."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from schedlab.envs.arrays import CUT_OFF, FINISHED, HELD, RUNNING
from schedlab.envs.engine import kernels
from schedlab.envs.engine.addresses import by_address
from schedlab.envs.engine.graphs import Graph, blank_graph, graph_body
from schedlab.envs.engine.jit import Body, Data, cpu_kernel
from schedlab.envs.engine.kernels import Chooser as Chooser
from schedlab.envs.engine.snapshots import Memory, Snapshot
from schedlab.envs.engine.threads import all_cores, run_sliced
from schedlab.envs.rules import Reward
from schedlab.envs.world import World
from schedlab.traces.splits import EPISODE

# With fewer, waking a thread for one step costs more than it saves.
ENVS_PER_STEPPING_THREAD = 128
SLICES_PER_PLAYING_THREAD = 16
RUNS_PER_THREAD = 4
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
    graph: Graph | None = None
    """Only from a simulator that `shows_graph`."""

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """What the observing kernel fills."""
        return self.candidates, self.context, self.offsets, self.kinds, self.actors


class Simulator:
    on_gpu = False

    def __init__(
        self,
        world: World,
        envs: int,
        length: int,
        *,
        threads: int | None = None,
        reward: Reward = kernels.score_gain,
        shows_graph: bool = False,
    ) -> None:
        self.world, self.envs, self.length = world, envs, length
        self.threads = threads or all_cores()
        self.reward, self.shows_graph = reward, shows_graph
        self.batch = world.allocate(envs, length)
        self.turns["step_limit"], self.turns["sign"] = world.step_limit(length), world.objective.sign
        self.candidate_width = max(len(kind.candidate_inputs) for kind in world.rules.kinds)
        self.context_width = max(len(kind.context_inputs) for kind in world.rules.kinds)
        self.most_choices: int = self.batch.legal.shape[1]
        self._stepping_threads = max(1, min(self.threads, envs // ENVS_PER_STEPPING_THREAD))
        self.episodes = np.zeros(envs, EPISODE)
        self.is_restored = False
        """Whether a snapshot has been put back since the last reset."""
        self._memories: dict[int, Memory] = {}

    def __deepcopy__(self, memo: dict[int, object]) -> "Simulator":
        """The copy shares the world, and so its trace."""
        other = self.like(self.world, self.envs, self.length)
        for env in range(self.envs):
            other.restore(self.snapshot(env), env)
        return other

    def like(self, world: World, envs: int, length: int) -> "Simulator":
        """A new one on the CPU, with the same reward, threads and graph."""
        return Simulator(
            world, envs, length, threads=self.threads, reward=self.reward, shows_graph=self.shows_graph
        )

    @property
    def turns(self) -> np.ndarray:
        turns: np.ndarray = self.batch.turn
        return turns

    @cached_property
    def _candidates(self) -> np.ndarray:
        """Room for the most there can be. Only the pages that get written cost memory."""
        return np.empty(self.envs * self.most_choices * self.candidate_width, np.float32)

    @property
    def running(self) -> np.ndarray:
        return np.asarray(self.turns["status"] == RUNNING)

    @property
    def scores(self) -> np.ndarray:
        """Higher is better. Leaving an episode unfinished is worst of all."""
        return np.where(self.turns["status"] == FINISHED, self.turns["score"], -np.inf)

    def deciding(self, role: str) -> np.ndarray:
        """The environments whose next decision is that role's."""
        is_its = np.array([kind.role == role for kind in self.world.rules.kinds])
        return np.asarray(self.running & is_its[self.turns["kind"]])

    @contextmanager
    def only(self, which: np.ndarray) -> Iterator[None]:
        """Meanwhile, the environments outside a mask show nothing and take no step."""
        held = self.running & ~which
        choices = self.turns["choices"][held]
        self.turns["status"][held], self.turns["choices"][held] = HELD, 0
        try:
            yield
        finally:
            self.turns["status"][held], self.turns["choices"][held] = RUNNING, choices

    def reset(self, episodes: np.ndarray) -> None:
        """Begin an episode in each environment."""
        self.check_room(episodes)
        self.episodes, self.is_restored = np.array(episodes).reshape(self.envs), False
        self._launch(kernels.reset_body(self.world.rules), self.episodes)

    def step(self, actions: np.ndarray) -> np.ndarray:
        """Take one candidate in each running environment, and return an `OUTCOME` for each."""
        actions = np.ascontiguousarray(actions, np.int64).reshape(self.envs)
        outcomes = np.zeros(self.envs, kernels.OUTCOME)
        self._launch(kernels.step_body(self.world.rules, self.reward), (actions, outcomes, NO_EPISODES))
        check_outcomes(outcomes)
        return outcomes

    def snapshot(self, env: int) -> Snapshot:
        return Snapshot(self.world, self.length, self.episodes.item(env), self._memory(env).read())

    def restore(self, snapshot: Snapshot, env: int) -> None:
        """Of any environment of a simulator with this world's arrays and this `length`."""
        # Policies that plan tell a new episode by this count, so it never goes back.
        resets = self.turns["resets"]
        before = resets.item(env)
        self._memory(env).write(snapshot.contents)
        if resets.item(env) < before:
            resets[env] = before
        self.episodes[env], self.is_restored = snapshot.episode, True

    def cut_off(self, which: np.ndarray) -> None:
        """End the running episodes that a mask picks."""
        which = which & self.running
        self.turns["status"][which], self.turns["choices"][which] = CUT_OFF, 0

    def observe(self) -> Observation:
        """Network inputs. `candidates` is a view of a buffer that the next observation overwrites."""
        seen = self.blank_observation()
        self.turns["choices"].cumsum(out=seen.offsets[1:])
        self._launch(kernels.observe_body(self.world.rules, self.candidate_width), seen.arrays)
        return seen._replace(candidates=self.packed(seen.candidates, seen.offsets), graph=self.graph())

    def observe_unanswered(self, outcomes: np.ndarray) -> Observation:
        """Right after a step, with the decisions at which it cut episodes off. The arrays are new."""
        cut = outcomes["status"] == CUT_OFF
        self.turns["status"][cut], self.turns["choices"][cut] = RUNNING, outcomes["choices"][cut]
        seen = self.observe()
        self.cut_off(cut)
        return seen._replace(candidates=seen.candidates.copy())

    def graph(self) -> Graph | None:
        """New arrays on every call."""
        if not (self.shows_graph and self.world.rules.graph):
            return None
        arguments = blank_graph(self.turns, len(self.world.rules.graph.node_inputs))
        self._launch(graph_body(self.world.rules), arguments)
        return arguments[0]

    def blank_observation(self) -> Observation:
        """Arrays for the kernels to fill. `candidates` is the whole flat buffer."""
        envs = self.envs
        offsets, kinds, actors = (np.zeros(size, np.int64) for size in (envs + 1, envs, envs))
        context = np.zeros((envs, self.context_width), np.float32)
        return Observation(self._candidates, context, offsets, kinds, actors)

    def packed(self, buffer: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return buffer[: offsets[-1] * self.candidate_width].reshape(-1, self.candidate_width)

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
        actions, (choose, data) = np.empty(self.envs, np.int64), self.linked(chooser)
        self._launch(kernels.choose_body(self.world.rules, choose), (data, actions))
        return actions

    def play(self, chooser: Chooser) -> None:
        """Run every episode to its end, or to a `PAUSE`, inside the compiled loop."""
        choose, data = self.linked(chooser)
        body = kernels.play_body(self.world.rules, self.reward, choose)
        self._launch(body, data, slices=SLICES_PER_PLAYING_THREAD * self.threads)

    def resident(self, array: np.ndarray) -> Data:
        """The array where kernels run, for `run`."""
        return array

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> Data:
        """A new resident array."""
        return self.resident(np.zeros(shape, dtype))

    def run(self, body: Body, arguments: Data) -> None:
        """Long work for each environment, on resident arrays. On a GPU it doesn't wait for the end."""
        self._launch(body, arguments, slices=1 + RUNS_PER_THREAD * (self.threads - 1))

    def wait(self) -> None:
        """Until all that was `run` has ended."""

    def schedule(self, env: int) -> pd.DataFrame:
        return self.world.schedule(self.world.rules.view(self.batch, env))

    def timeline(self, env: int) -> pd.DataFrame:
        return self.world.timeline(self.world.rules.view(self.batch, env))

    def check_room(self, episodes: np.ndarray) -> None:
        if episodes["length"].max() > self.length:
            raise OverflowError(f"there is room for episodes of up to {self.length} jobs")

    def linked(self, chooser: Chooser) -> Chooser:
        """The same, made ready for this simulator, which is worth doing once for many launches."""
        return by_address(chooser, self.world.rules.view, self.batch)

    def _memory(self, env: int) -> Memory:
        if env not in self._memories:
            self._memories[env] = Memory(self.world, self.batch, env)
        return self._memories[env]

    def _launch(self, body: Body, arguments: Data, slices: int | None = None) -> None:
        kernel, slices = cpu_kernel(body), slices or self._stepping_threads
        run_sliced(
            lambda first, last: kernel(first, last, self.batch, arguments), self.envs, self.threads, slices
        )


def check_outcomes(outcomes: np.ndarray) -> None:
    if outcomes["status"].min() == kernels.REFUSED:
        raise IndexError("each running environment needs the index of one of its candidates")
