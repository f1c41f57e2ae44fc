"""The built-in graph networks play inside the compiled loop, and find their gradient there, on all cores."""

from collections.abc import Sequence

import numpy as np
import torch

from schedlab.agents.layers import Head
from schedlab.agents.network import Agent
from schedlab.agents.policy import for_all_kinds
from schedlab.agents.scorer import Corrected
from schedlab.agents.start.compiled import lag_writer
from schedlab.envs.arrays import rows
from schedlab.envs.engine.devices import CPU
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.train.learner import Task
from schedlab.train.sampling.head import head_layers
from schedlab.train.sampling.kernels import NO_HEAD, Architecture, Notebook, gradient_kernel, sampling_rule
from schedlab.train.sampling.noting import Scratch, new_scratch
from schedlab.train.sampling.reader import ENCODERS, reader_layers
from schedlab.train.sampling.sampler import Block, Sampler
from schedlab.train.sampling.scorer import Sizes
from schedlab.train.sampling.stepped import SteppedSampler
from schedlab.train.sampling.tape import Encoding, Room, Tape, copy_into, new_encoding, new_tape
from schedlab.train.sampling.weights import SHARES, FlatWeights, Layer

# A wider layer would take minutes to compile, and torch multiplies it well.
MOST_HIDDEN = 128


def new_sampler(task: Task, simulator: Simulator, actor: Agent, roles: Sequence[str], gauge: str) -> Sampler:  # type: ignore[type-arg]
    networks = {type(actor.networks[kind.name]) for kind in actor.kinds if kind.role in roles}
    is_compiled = (
        task.device == CPU
        and type(actor.reader and actor.reader.encoder) in ENCODERS
        and networks in ({Head}, {Corrected})
        and task.settings.hidden <= MOST_HIDDEN
    )
    return (CompiledSampler if is_compiled else SteppedSampler)(task, simulator, actor, roles, gauge)


class CompiledSampler(Sampler[Tape]):
    def __init__(
        self, task: Task, simulator: Simulator, actor: Agent, roles: Sequence[str], gauge: str
    ) -> None:
        super().__init__(task, simulator, actor, roles, gauge)
        assert actor.reader
        self.reader, self.kinds = actor.reader, [kind for kind in actor.kinds if kind.role in roles]
        has_lags, envs = isinstance(actor.networks[self.kinds[0].name], Corrected), simulator.envs
        self.sizes = Sizes(simulator.candidate_width, simulator.context_width, task.settings.hidden, has_lags)
        self.weights = FlatWeights(self._layers, task.threads)
        places, read = self.weights.places, len(reader_layers(self.reader))
        by_kind = np.reshape(places[read:], (len(self.kinds), -1))
        heads = np.full(len(actor.kinds), NO_HEAD)
        heads[self.is_own] = by_kind[:, 0]
        self.network = Architecture(
            type(self.reader.encoder),
            len(self.reader.centre),
            places[:read],
            self.sizes,
            tuple((by_kind[0] - by_kind[0, 0]).tolist()),
        )
        lags, writers = rows(envs, simulator.most_choices, np.float32), []
        for kind in actor.kinds:
            write, arrays = lag_writer(
                simulator, kind, actor.start.get(kind.name) if kind in self.kinds else None
            )
            writers.append(Chooser(write, arrays._replace(lags=lags)))
        write_lags, for_lags = for_all_kinds(writers)
        self._rule = sampling_rule(simulator.world.rules, self.network, write_lags, gauge)
        scales = torch.stack([self.reader.centre, self.reader.spread]).numpy()
        fixed = self.weights.values, heads, scales, np.zeros(2, np.int64), np.zeros(envs)
        scores = rows(max(envs, SHARES), 2 * simulator.most_choices, np.float32)
        self._book = Notebook(*fixed, *self._blank(Room()), scores, lags, for_lags)
        self._make_room(Room())

    def refresh(self) -> None:
        with torch.no_grad():
            self.weights.load()

    def play(self, rng: np.random.Generator, steps: int, limits: np.ndarray) -> tuple[Block, Tape]:
        simulator, turns = self.simulator, self.simulator.turns
        self._book.plan[:], self._book.limits[:] = (rng.integers(2**62), steps), limits
        self._book.tape.cursors[:] = 0
        with self.task.timing("simulation"):
            while True:
                simulator.play(self._chooser)
                simulator.cut_off(self.read_gauge() >= limits)
                cursors = self._book.tape.cursors
                if not (self.deciding & (cursors["steps"] < steps)).any():
                    break
                more = 1, turns["choices"], turns["parts"], turns["nodes"], turns["edges"]
                needs = (
                    int((cursors[name] + each).max()) for name, each in zip(Room._fields, more, strict=True)
                )
                self._make_room(
                    Room(
                        *(
                            has if has >= need else 2 * need
                            for has, need in zip(self._room, needs, strict=True)
                        )
                    )
                )
            tape = self._new_tape(Room(*(max(1, cursors[name].max()) for name in Room._fields)))
            copy_into(tape, self._book.tape)
        taken = np.arange(tape.steps.shape[1])[:, None] < cursors["steps"]
        totals, gauges = (
            np.vstack([np.where(taken, tape.steps[name].T, now), now])
            for name, now in (("total_reward", turns["total_reward"]), ("gauge", self.read_gauge()))
        )
        return Block(taken, np.diff(totals, axis=0), gauges), tape

    def backward(
        self, blocks: Sequence[tuple[Tape, np.ndarray]], entropy_weight: float, scale: float
    ) -> np.ndarray:
        kernel, terms = gradient_kernel(self.network), (float(self.task.settings.clip), float(entropy_weight))
        shared = self.weights.values, self._book.heads, self._encodings, self._book.scores, terms

        def work(share: int, gradient: np.ndarray, sums: np.ndarray) -> None:
            for tape, gains in blocks:
                kernel(share, gradient, sums, tape, gains, shared)

        return self.weights.backward(work, scale)

    def _layers(self) -> list[Layer]:
        heads = (head_layers(self.actor.networks[kind.name], kind, self.sizes) for kind in self.kinds)
        return [*reader_layers(self.reader), *(layer for head in heads for layer in head)]

    def _new_tape(self, room: Room) -> Tape:
        return new_tape(
            self.simulator.envs, room, self.sizes.row, self.sizes.context, self.network.node_features
        )

    def _blank(self, room: Room) -> tuple[Tape, Scratch, Encoding]:
        envs = self.simulator.envs
        return (
            self._new_tape(room),
            new_scratch(envs, room, self.network.node_features),
            new_encoding(envs, room),
        )

    def _make_room(self, room: Room) -> None:
        """What has been noted stays."""
        book, (tape, scratch, encodings) = self._book, self._blank(room)
        copy_into((*tape, *scratch, *encodings), (*book.tape, *book.scratch, *book.encodings))
        self._room, self._book = room, book._replace(tape=tape, scratch=scratch, encodings=encodings)
        self._chooser = self.simulator.linked(Chooser(self._rule, self._book))
        self._encodings = new_encoding(2 * SHARES, room)
