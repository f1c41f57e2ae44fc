"""From a graph to a scoring network's further inputs: each candidate's node and part, and the whole."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from schedlab.agents.layers import LEAST_SPREAD, Perceptron, ScaledInputs, gathered, making_beside
from schedlab.envs.engine.graphs import Graph
from schedlab.envs.kinds import NO_NODE
from schedlab.errors import SchedlabError

# Embeddings of 8 numbers would do, but matrix products that narrow are slower than these.
WIDTH = 16

MakeEncoder = Callable[[int, int], nn.Module]


class Encoded(NamedTuple):
    """Distinct parts, in the order of their digests."""

    digests: np.ndarray
    first: np.ndarray
    nodes: Tensor
    parts: Tensor
    """Each part's summary, then what it adds to the whole's."""


@dataclass
class Memory:
    """What was encoded for the last step. It holds only while the weights stay as they are."""

    last: Encoded | None = None


class GraphReader(ScaledInputs):
    """Equal parts are encoded once, and one that is in the `Memory` not at all."""

    candidate_outputs, context_outputs = 2 * WIDTH, WIDTH

    def __init__(self, node_features: int, make: MakeEncoder) -> None:
        super().__init__()
        self.encoder = make(node_features, WIDTH)
        self.of_part = Perceptron(node_features + WIDTH, WIDTH, WIDTH)
        self.of_whole = Perceptron(WIDTH, WIDTH, WIDTH)
        self.register_scales(node_features)

    def standardise(self, graph: Graph) -> None:
        nodes = torch.from_numpy(graph.nodes)
        self.centre, self.spread = nodes.mean(0), nodes.std(0, correction=0).clamp(min=LEAST_SPREAD)

    def forward(self, graph: Graph, decisions: int, memory: Memory | None = None) -> tuple[Tensor, Tensor]:
        """[N, 2 W]: a candidate's node and part, or zeros. [B, W]: each decision's whole graph."""
        _, examples, alike = np.unique(graph.digests, return_index=True, return_inverse=True)
        encoded = self._recall(graph, examples, memory) if memory else self._encode(graph, examples)
        summaries, shares = encoded.parts.chunk(2, 1)
        whole = _summed(_take(shares, alike), graph.owner, decisions)

        anchors = graph.anchors.clip(min=0)
        part = graph.part[anchors]
        node = encoded.first[alike[part]] + anchors - graph.first[part]
        embedded = torch.cat([_take(encoded.nodes, node), _take(summaries, alike[part])], 1)
        return embedded.index_fill_(0, _beside(embedded, np.flatnonzero(graph.anchors == NO_NODE)), 0), whole

    def read_one(self, nodes: Tensor, edges: Tensor, part: Tensor, anchors: Tensor) -> tuple[Tensor, Tensor]:
        """Like `forward` for one decision, in tensors whose sizes follow from the inputs' alone, for ONNX.

        Parts are numbered below the number of nodes, in any order.
        """
        inputs = (nodes - self.centre) / self.spread
        # One more node stands for none, so that the encoder never meets an empty graph.
        encoded = self.encoder(nn.functional.pad(inputs, (0, 0, 0, 1)), edges)[:-1]
        summaries = gathered(self.of_part(torch.cat([inputs, encoded], 1)), part, nodes.shape[0]).asinh()
        is_used = torch.zeros_like(part).scatter(0, part, 1)[:, None]
        whole = (self.of_whole(summaries) * is_used).sum(0, keepdim=True).asinh()
        embedded = nn.functional.pad(torch.cat([encoded, summaries.index_select(0, part)], 1), (0, 0, 1, 0))
        return embedded.index_select(0, anchors - NO_NODE), whole

    def _encode(self, graph: Graph, parts: np.ndarray) -> Encoded:
        sizes = graph.sizes[parts]
        first, rows = _ranges(graph.first[parts], sizes)
        places = np.full(len(graph.nodes), -1)
        places[rows] = np.arange(len(rows))
        edges = places[graph.edges.compress(places[graph.edges[0]] >= 0, axis=1)]

        inputs = (
            _take(torch.as_tensor(graph.nodes), rows).to(self.centre.device) - self.centre
        ) / self.spread
        edge_index = _beside(inputs, edges)
        with making_beside(inputs):
            nodes = self.encoder(inputs, edge_index)
        if nodes.shape != (len(rows), WIDTH):
            raise SchedlabError(
                f"{type(self.encoder).__name__} must give {WIDTH} numbers a node, "
                f"but gave the shape {list(nodes.shape)} for {len(rows)} nodes."
            )
        owners = np.repeat(np.arange(len(parts)), sizes)
        summaries = _summed(self.of_part(torch.cat([inputs, nodes], 1)), owners, len(parts))
        return Encoded(
            graph.digests[parts], first, nodes, torch.cat([summaries, self.of_whole(summaries)], 1)
        )

    def _recall(self, graph: Graph, parts: np.ndarray, memory: Memory) -> Encoded:
        last, digests = memory.last, graph.digests[parts]
        if last is None:
            memory.last = self._encode(graph, parts)
            return memory.last
        found = np.searchsorted(last.digests, digests).clip(max=len(last.digests) - 1)
        is_new = last.digests[found] != digests
        starts, nodes, summaries = last.first[found], last.nodes, last.parts
        if is_new.any():
            new = self._encode(graph, parts[is_new])
            starts[is_new], found[is_new] = len(nodes) + new.first, len(summaries) + np.arange(len(new.first))
            nodes, summaries = torch.cat([nodes, new.nodes]), torch.cat([summaries, new.parts])
        first, rows = _ranges(starts, graph.sizes[parts])
        memory.last = Encoded(digests, first, _take(nodes, rows), _take(summaries, found))
        return memory.last


def _ranges(starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each range begins once they are laid end to end, and all their items."""
    first = sizes.cumsum() - sizes
    return first, np.repeat(starts - first, sizes) + np.arange(sizes.sum())


def _beside(values: Tensor, indices: np.ndarray) -> Tensor:
    return torch.from_numpy(indices).to(values.device)


def _take(values: Tensor, rows: np.ndarray) -> Tensor:
    return values.index_select(0, _beside(values, rows))


def _summed(values: Tensor, owners: np.ndarray, count: int) -> Tensor:
    """Squashed, so that a graph ten times the size of those in training stays in range."""
    sums = values.new_zeros(count, values.shape[1]).index_add_(0, _beside(values, owners), values)
    return sums.asinh()
