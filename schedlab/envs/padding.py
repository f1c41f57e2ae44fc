"""Packed observations as the fixed-size arrays that Gymnasium and Stable-Baselines3 need."""

from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import spaces

from schedlab.envs.engine.graphs import Graph
from schedlab.envs.engine.simulator import Observation, Simulator
from schedlab.envs.kinds import NO_NODE
from schedlab.envs.picks import MOST_LOAD_SPREAD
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
    load_spread: Annotated[
        float, about("episodes scale arrival rates by up to e^±this", ge=0, le=MOST_LOAD_SPREAD)
    ] = 0.0


def one_of(padded: Padded, env: int) -> Padded:
    return {name: array[env] for name, array in padded.items()}


class Padding:
    """Past `slots` candidates, the first and the last `slots / 2` are shown, so Stop always is.

    The actions from `slots` on, which lie outside the action space, take the hidden ones between them.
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
        if observation.graph and self._node_slots:
            padded |= self._pad_graph(observation.graph, mask, rows)
        return padded

    def unpad(self, actions: object) -> tuple[np.ndarray, np.ndarray]:
        """Indices among all candidates, and which actions were masked. Those take the first candidate."""
        slots, choices = np.asarray(actions).reshape(self.simulator.envs), self.simulator.turns["choices"]
        is_valid = slots.dtype.kind in "iu" and slots.min() >= 0
        if is_valid and slots.max() < self.slots:
            masked = slots >= choices
            return np.where(masked, 0, self._indices(slots, choices)), masked
        if not is_valid or (slots >= np.maximum(choices, self.slots)).any():
            raise ValueError(f"an action is a whole number from 0 to {self.slots - 1}, not {actions}")
        is_hidden = slots >= self.slots
        indices, masked = self.unpad(np.where(is_hidden, 0, slots))
        return np.where(is_hidden, slots - self.slots + self.slots // 2, indices), masked

    def actions_for(self, indices: np.ndarray, choices: np.ndarray) -> np.ndarray:
        """What `unpad` turns into these indices, among so many `choices`."""
        half, hidden = self.slots // 2, np.maximum(choices - self.slots, 0)
        later = np.where(indices < half + hidden, indices - half + self.slots, indices - hidden)
        return np.where(indices < half, indices, later)

    def hidden(self) -> np.ndarray:
        """How many candidates each environment doesn't show."""
        return np.asarray(np.maximum(self.simulator.turns["choices"] - self.slots, 0))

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
