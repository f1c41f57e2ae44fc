"""A graph that another simulator describes, packed by the engine's own kernel."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from schedlab.agents.metadata import as_record
from schedlab.deploy.named_features import Columns
from schedlab.envs.arrays import RUNNING, TURN, Table
from schedlab.envs.engine.graphs import Graph, blank_graph, graph_body
from schedlab.envs.engine.jit import Kernel, cpu_kernel, rule, view_rule
from schedlab.envs.kinds import NO_NODE, Feature, GraphKind
from schedlab.envs.observing.decision import NamedGraph
from schedlab.envs.rules import Rules
from schedlab.errors import SchedlabError


class _Turn(NamedTuple):
    status: int = RUNNING


class _Given(NamedTuple):
    nodes: np.ndarray
    order: np.ndarray
    """The nodes part by part. The other fields count them in this order."""
    parts: np.ndarray
    edges: np.ndarray
    anchors: np.ndarray
    turn: _Turn = _Turn()


def packed(graph: NamedGraph | None, columns: Columns, candidates: int) -> Graph:
    given = _checked(graph, columns, candidates)
    turns = np.zeros(1, TURN)
    turns["nodes"], turns["edges"], turns["choices"] = len(given.nodes), len(given.edges), candidates
    turns["parts"] = given.parts[-1] + 1
    arguments = blank_graph(turns, len(columns.features))
    _kernel(tuple(columns.features.items()))(0, 1, given, arguments)
    return arguments[0]


def _checked(graph: NamedGraph | None, columns: Columns, candidates: int) -> _Given:
    keys = NamedGraph.__annotations__
    if missing := [key for key in keys if not isinstance(graph, Mapping) or key not in graph]:
        raise SchedlabError(f"this policy reads a graph, and the decision's lacks {', '.join(missing)}.")
    assert graph is not None
    nodes = columns.natural(graph["nodes"])
    if not (count := len(nodes)):
        raise SchedlabError("the graph needs at least one node.")
    labels = _integers(graph, "node_part", (count,), f"an integer for each of the {count} nodes")
    edges = _integers(graph, "edges", (-1, 2), f"pairs of nodes, from 0 to {count - 1}", range(count))
    wanted = f"a node from 0 to {count - 1}, or -1, for each of the {candidates} candidates"
    anchors = _integers(graph, "candidate_node", (candidates,), wanted, range(NO_NODE, count))
    if len(across := edges[labels[edges[:, 0]] != labels[edges[:, 1]]]):
        raise SchedlabError(
            f"the graph's edge {across[0].tolist()} joins two parts. Give both nodes one part."
        )
    order = np.argsort(labels, kind="stable")
    places, parts = np.argsort(order), np.unique(labels[order], return_inverse=True)[1]
    return _Given(nodes, order, parts, places[edges], np.where(anchors == NO_NODE, NO_NODE, places[anchors]))


def _integers(
    graph: Mapping[str, object], key: str, shape: tuple[int, ...], wanted: str, allowed: range | None = None
) -> np.ndarray:
    """-1 in `shape` is any length."""
    fault = SchedlabError(f"the graph's {key} must hold {wanted}.")
    try:
        values = np.asarray(graph[key])
    except ValueError:
        raise fault from None
    if values.size == 0 and shape[0] == -1:
        return np.zeros((0, *shape[1:]), np.int64)
    fits = values.ndim == len(shape) and shape in (values.shape, (-1, *values.shape[1:]))
    if not fits or values.dtype.kind not in "iu":
        raise fault
    if allowed and not allowed.start <= values.min() <= values.max() < allowed.stop:
        raise fault
    return np.ascontiguousarray(values, np.int64)


@cache
def _kernel(features: tuple[tuple[str, Feature], ...]) -> Kernel:
    width = len(features)

    @rule
    def describe(given: _Given, node: int) -> object:
        return to_fixed_tuple(given.nodes[node], width)

    graph = GraphKind(as_record(dict(features)), _outline, describe)
    return cpu_kernel(graph_body(Rules(_view, NotImplemented, NotImplemented, NotImplemented, (), graph)))


@view_rule
def _view(given: _Given, env: int) -> _Given:
    return given


@rule
def _outline(given: _Given, ids: Table, parts: Table, sources: Table, targets: Table, anchors: Table) -> None:
    for node in range(len(ids)):
        ids[node], parts[node] = given.order[node], given.parts[node]
    for edge in range(len(sources)):
        sources[edge], targets[edge] = given.edges[edge, 0], given.edges[edge, 1]
    for candidate in range(len(anchors)):
        anchors[candidate] = given.anchors[candidate]
