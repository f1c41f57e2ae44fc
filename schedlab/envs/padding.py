"""Packed observations as the fixed-size arrays that Gymnasium and Stable-Baselines3 need."""

from collections.abc import Iterable
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from gymnasium import spaces

from schedlab import settings
from schedlab.envs.engine.endless import Endless
from schedlab.envs.engine.graphs import Graph
from schedlab.envs.engine.simulator import Observation, Simulator
from schedlab.envs.kinds import NO_NODE
from schedlab.envs.suite import read_suite, require_alike
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.settings import Compute, about

# Inputs are base-2 logarithms of 32-bit floats.
INPUT_BOUND = 128.0
# The arrays that hold nodes' or parts' numbers.
PLACES = ("node_part", "edges", "candidate_node")

Padded = dict[str, np.ndarray]
# What Gymnasium leaves open: the options of `reset`, and what a step tells beside its observation.
Info = dict[str, Any]


class EnvOptions(Compute):
    split: Annotated[Literal["train", "validation", "test", "all"], about("where episodes come from")] = (
        "train"
    )
    slots: Annotated[int, about("how many candidates are shown", ge=2, le=2**16)] = 64
    node_slots: Annotated[int, about("how many of a graph's nodes are shown; 0 for none", ge=0, le=2**20)] = (
        512
    )
    edge_slots: Annotated[int, about("how many of its edges are shown", ge=1, le=2**22)] = 1024


class Group(NamedTuple):
    """The environments that play one trace."""

    trace: str | None
    """Its name, where the user gave a list or a suite."""
    endless: Endless
    padding: "Padding"


def make_groups(world: str | World | Endless, envs: int | None, values: dict[str, object]) -> list[Group]:
    """The traces share `envs`, or else each has one environment. A learner may bring its own."""
    if isinstance(world, Endless):
        return [Group(None, world, Padding(world.simulator, settings.build(EnvOptions, values)))]
    worlds = _worlds(world, values)
    if envs is None:
        envs = len(worlds)
    if envs < len(worlds) > 1:
        raise SchedlabError(f"each environment plays one trace, so raise num_envs to at least {len(worlds)}.")
    shares = np.array_split(np.arange(envs), len(worlds))
    options = settings.build(EnvOptions, values)
    return [
        Group(name, *make_endless(each, len(share), options))
        for (name, each), share in zip(worlds, shares, strict=True)
    ]


def _worlds(world: str | World, values: dict[str, object]) -> list[tuple[str | None, World]]:
    if isinstance(world, World):
        settings.reject_unknown(values, EnvOptions)
        return [(None, world)]
    rule_set = values.pop("rule_set", None)
    suite = read_suite(world, values, EnvOptions)
    if rule_set:
        suite = suite.in_rule_set(str(rule_set))
    is_training = settings.build(EnvOptions, values).split in ("train", "validation")
    worlds = suite.training_worlds() if is_training else suite.worlds()
    require_alike(worlds)
    return [(name if suite.is_listed else None, each) for name, each in worlds.items()]


def make_endless(world: World, envs: int, options: EnvOptions) -> tuple[Endless, "Padding"]:
    length = world.splits.window_length(options.split)
    simulator = Simulator(world, envs, length, threads=options.threads, shows_graph=options.node_slots > 0)
    return Endless(simulator, partial(world.splits.sample, split=options.split)), Padding(simulator, options)


def refuse_reset_options(options: Iterable[str] | None) -> None:
    if options:
        raise SchedlabError(
            f"reset() has no option {', '.join(map(repr, options))}. "
            "Give the world's options, `split` and `slots` when you make the environment."
        )


def one_of(padded: Padded, env: int) -> Padded:
    return {name: array[env] for name, array in padded.items()}


class Padding:
    """Past `slots` candidates, the first and the last `slots / 2` are shown, so Stop always is.

    Of a graph, the first nodes are shown, and the first edges among them. Their empty slots hold -1.
    """

    def __init__(self, simulator: Simulator, options: EnvOptions) -> None:
        self.simulator, slots = simulator, options.slots
        self.slots, self._node_slots, self._edge_slots = slots, options.node_slots, options.edge_slots
        kinds = len(simulator.world.rules.kinds)
        self.action_space: spaces.Discrete[np.int64] = spaces.Discrete(slots)
        self.observation_space: Any = spaces.Dict(
            candidates=spaces.Box(-INPUT_BOUND, INPUT_BOUND, (slots, simulator.candidate_width)),
            mask=spaces.MultiBinary(slots),
            context=spaces.Box(-INPUT_BOUND, INPUT_BOUND, (simulator.context_width,)),
        )
        if kinds > 1:
            self.observation_space["kind"] = spaces.Box(0, kinds - 1, (1,), np.int64)
        if simulator.shows_graph and (graph := simulator.world.rules.graph):
            places = partial(spaces.Box, NO_NODE, self._node_slots - 1, dtype=np.int32)
            self.observation_space.spaces |= {
                "nodes": spaces.Box(-INPUT_BOUND, INPUT_BOUND, (self._node_slots, len(graph.node_inputs))),
                "node_part": places((self._node_slots,)),
                "edges": places((2, self._edge_slots)),
                "candidate_node": places((slots,)),
            }

    def masks(self) -> np.ndarray:
        return self._masks(self.simulator.turns["choices"])

    def pad(self, observation: Observation) -> Padded:
        """New arrays on every call, because learners keep them."""
        choices = observation.offsets[1:] - observation.offsets[:-1]
        mask = self._masks(choices)
        envs, slots = np.nonzero(mask)
        rows = observation.offsets[envs] + self._indices(slots, choices[envs])
        candidates = np.zeros((*mask.shape, self.simulator.candidate_width), np.float32)
        candidates[envs, slots] = observation.candidates[rows]
        padded: Padded = {"candidates": candidates, "mask": mask.view(np.int8)}
        padded["context"] = observation.context
        if "kind" in self.observation_space.spaces:
            padded["kind"] = observation.kinds[:, None]
        return padded | (self._pad_graph(observation.graph, mask, rows) if observation.graph else {})

    def unpad(self, actions: object) -> tuple[np.ndarray, np.ndarray]:
        """Indices among all candidates, and which actions were masked. Those take the first candidate."""
        slots, choices = np.asarray(actions).reshape(self.simulator.envs), self.simulator.turns["choices"]
        if slots.dtype.kind not in "iu" or slots.min() < 0 or slots.max() >= self.slots:
            raise ValueError(f"an action is a whole number from 0 to {self.slots - 1}, not {actions}")
        masked = slots >= choices
        return np.where(masked, 0, self._indices(slots, choices)), masked

    def final(self) -> Padded:
        """What an environment shows once its episode has finished: no candidate."""
        return {
            name: np.full(space.shape, NO_NODE if name in PLACES else 0, space.dtype)
            for name, space in self.observation_space.items()
        }

    def _pad_graph(self, graph: Graph, mask: np.ndarray, rows: np.ndarray) -> Padded:
        """`mask` marks the candidates' slots, and `rows` are the candidates that fill them."""
        envs = len(mask)
        env = graph.owner[graph.part]
        place, part = _places(env), _places(graph.owner)[graph.part]
        shown = place < self._node_slots
        # One more item, which an index of NO_NODE finds.
        slot = np.append(np.where(shown, place, NO_NODE), NO_NODE)

        nodes = np.zeros((envs, self._node_slots, graph.nodes.shape[1]), np.float32)
        parts, edges, anchors = (
            np.full(shape, NO_NODE, np.int32)
            for shape in (nodes.shape[:2], (envs, 2, self._edge_slots), mask.shape)
        )
        nodes[env[shown], place[shown]], parts[env[shown], place[shown]] = graph.nodes[shown], part[shown]
        anchors[mask] = slot[graph.anchors[rows]]

        whole = graph.edges[:, shown[graph.edges].all(0)]
        edge_env = env[whole[0]]
        edge_place = _places(edge_env)
        fits = edge_place < self._edge_slots
        edges[edge_env[fits], :, edge_place[fits]] = slot[whole[:, fits]].T
        return {"nodes": nodes, "node_part": parts, "edges": edges, "candidate_node": anchors}

    def _masks(self, choices: np.ndarray) -> np.ndarray:
        return np.asarray(np.arange(self.slots) < choices[:, None])

    def _indices(self, slots: np.ndarray, choices: np.ndarray) -> np.ndarray:
        return np.asarray(slots + (slots >= self.slots // 2) * np.maximum(choices - self.slots, 0))


def _places(owners: np.ndarray) -> np.ndarray:
    """Each item's place among those of its owner, which lie together."""
    return np.arange(len(owners)) - np.searchsorted(owners, owners)
