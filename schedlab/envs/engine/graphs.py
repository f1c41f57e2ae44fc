"""The graphs of a batch of environments, packed into one."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from schedlab.envs.arrays import RUNNING, AnyState, Table
from schedlab.envs.engine.inputs import scaled_copy, squash
from schedlab.envs.engine.jit import Body, Data, Rule, rule
from schedlab.envs.engine.kernels import for_one_env
from schedlab.envs.kinds import NO_NODE
from schedlab.envs.rules import Rules

_COUNTED = ("nodes", "edges", "parts", "choices")
_MULTIPLIER = 0x2545F4914F6CDD1D


class Graph(NamedTuple):
    """M nodes in C parts, such as the stages of C jobs. A part's nodes lie together."""

    nodes: np.ndarray
    """[M, D], as networks read them."""
    edges: np.ndarray
    """[2, E]: sources, then targets."""
    part: np.ndarray
    """[M]: each node's part."""
    first: np.ndarray
    """[C]: each part's first node."""
    owner: np.ndarray
    """[C]: each part's decision."""
    digests: np.ndarray
    """[C]: equal where two parts have the same nodes and edges."""
    anchors: np.ndarray
    """[N]: each candidate's node, or `NO_NODE`."""

    @property
    def sizes(self) -> np.ndarray:
        """[C]: each part's number of nodes."""
        return np.diff(self.first, append=len(self.nodes))

    @classmethod
    def join(
        cls,
        graphs: Sequence["Graph"],
        decisions: Sequence[int],
        stack: Callable[[Data], Data] = np.concatenate,
    ) -> "Graph":
        """`decisions` counts each graph's. `stack` joins the nodes, which may lie on a GPU."""
        shifted, nodes, parts, owners = [], 0, 0, 0
        for graph, count in zip(graphs, decisions, strict=True):
            anchors = np.where(graph.anchors == NO_NODE, NO_NODE, graph.anchors + nodes)
            places = (graph.edges + nodes, graph.part + parts, graph.first + nodes, graph.owner + owners)
            shifted.append((graph.nodes, *places, graph.digests, anchors))
            nodes, parts, owners = nodes + len(graph.nodes), parts + len(graph.first), owners + count
        all_nodes, edges, *others = zip(*shifted, strict=True)
        return cls(stack(all_nodes), np.concatenate(edges, axis=1), *map(np.concatenate, others))


def blank_graph(turns: np.ndarray, width: int) -> tuple[Graph, np.ndarray, np.ndarray, np.ndarray]:
    """The kernel's arguments: a graph, its nodes flat, room for their ids, and offsets of `_COUNTED`."""
    offsets = np.zeros((len(_COUNTED), len(turns) + 1), np.int64)
    running = turns["status"] == RUNNING
    for row, name in zip(offsets, _COUNTED, strict=True):
        (turns[name] * running).cumsum(out=row[1:])
    nodes, edges, parts, candidates = offsets[:, -1].tolist()
    shapes = ((2, edges), nodes, parts, parts, parts, candidates)
    graph = Graph(np.empty((nodes, width), np.float32), *(np.empty(shape, np.int64) for shape in shapes))
    return graph, graph.nodes.reshape(-1), np.empty(nodes, np.int64), offsets


@cache
def graph_body(rules: Rules) -> Body:
    write = graph_writer(rules)

    @rule
    def observe_graph(state: AnyState, env: int, arguments: Data) -> None:
        graph, flat, ids, offsets = arguments
        if state.turn.status == RUNNING:
            write(state, env, graph, flat, ids, offsets[:, env], offsets[:, env + 1])

    return for_one_env(rules, observe_graph)


@cache
def graph_writer(rules: Rules) -> Rule:
    """It fills the arrays of a `Graph` from `low` to `high`, which have a place for each of `_COUNTED`."""
    assert rules.graph
    outline, describe = rules.graph.outline, rules.graph.describe
    copy, width = scaled_copy(rules.graph.node_inputs.values(), offset=0), len(rules.graph.node_inputs)

    @rule
    def write_graph(
        state: AnyState, env: int, graph: Data, flat: Table, all_ids: Table, low: Data, high: Data
    ) -> None:
        _, edges, all_parts, first, owner, digests, all_anchors = graph
        ids, parts = all_ids[low[0] : high[0]], all_parts[low[0] : high[0]]
        sources, targets = edges[0][low[1] : high[1]], edges[1][low[1] : high[1]]
        anchors = all_anchors[low[3] : high[3]]
        outline(state, ids, parts, sources, targets, anchors)

        for index in range(len(ids)):
            node, part = low[0] + index, low[2] + parts[index]
            parts[index] = part
            if index == 0 or parts[index - 1] != part:
                first[part], owner[part], digests[part] = node, env, 1
            row = flat[node * width : (node + 1) * width]
            copy(describe(state, ids[index]), row)
            digest = digests[part]
            for column in range(width):
                digest = _folded(digest, np.float32(row[column]).view(np.int32))
            digests[part] = digest
        squash(flat[low[0] * width : high[0] * width])

        for index in range(len(sources)):
            part = parts[sources[index]]
            sources[index] += low[0]
            targets[index] += low[0]
            ends = (sources[index] - first[part] + 1 << 32) + targets[index] - first[part]
            digests[part] = _folded(digests[part], ends)
        for index in range(len(anchors)):
            if anchors[index] != NO_NODE:
                anchors[index] += low[0]

    return write_graph


@rule
def _folded(digest: int, value: Data) -> int:
    mixed: int = (digest ^ value) * _MULTIPLIER
    return mixed ^ (mixed >> 29 & 0x7FFFFFFFF)
