"""Packed observations as the fixed-size arrays that Gymnasium and Stable-Baselines3 need."""

from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import spaces

from schedlab.envs.engine.graphs import Graph
from schedlab.envs.engine.simulator import Observation, Simulator
from schedlab.envs.kinds import NO_NODE
from schedlab.envs.picks import MOST_LOAD_SPREAD
from schedlab.envs.slots import fill_candidates, fill_graph, find_candidates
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
        return np.asarray(np.arange(self.slots) < self.simulator.turns["choices"][:, None])

    def pad(self, observation: Observation) -> Padded:
        """New arrays on every call, because learners keep them."""
        offsets, packed = observation.offsets, observation.candidates
        envs, width = len(offsets) - 1, packed.shape[1]
        candidates, mask = (
            np.empty((envs, self.slots * width), np.float32),
            np.empty((envs, self.slots), np.int8),
        )
        fill_candidates(packed.reshape(-1), offsets, width, candidates, mask)
        padded: Padded = {"candidates": candidates.reshape(envs, self.slots, width), "mask": mask}
        padded["context"] = observation.context
        if "kind" in self.observation_space.spaces:
            padded["kind"] = observation.kinds[:, None]
        if observation.graph and self._node_slots:
            padded |= self._pad_graph(observation.graph, offsets)
        return padded

    def unpad(self, actions: object) -> tuple[np.ndarray, np.ndarray]:
        """Indices among all candidates, and which actions were masked. Those take the first candidate."""
        given, envs = np.asarray(actions), self.simulator.envs
        indices, masked = np.empty(envs, np.int64), np.empty(envs, bool)
        if given.dtype.kind in "iu":
            slots = given.astype(np.int64).reshape(envs)
            if find_candidates(slots, self.simulator.turns, self.slots, indices, masked):
                return indices, masked
        raise ValueError(f"an action is a whole number from 0 to {self.slots - 1}, not {actions}")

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

    def _pad_graph(self, graph: Graph, offsets: np.ndarray) -> Padded:
        envs, space = len(offsets) - 1, self.observation_space
        nodes = np.zeros((envs, *space["nodes"].shape), np.float32)
        parts, edges, anchors = (np.full((envs, *space[name].shape), NO_NODE, np.int32) for name in PLACES)
        fill_graph(graph, offsets, np.empty(len(graph.nodes), np.int64), (nodes, parts, edges, anchors))
        return {"nodes": nodes, "node_part": parts, "edges": edges, "candidate_node": anchors}
